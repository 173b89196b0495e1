"""This part checks the tests of generalized Fermat numbers."""

from cases import cases, run_cases
from harness.checks import find_all
from harness.parts import part


@part
def fermat_results() -> None:
    """Residues, proofs and certificates are genefer's, at each change of length or primes."""
    report = run_cases(
        *cases("test_fermat", "partial|whole|limits|files|small|injected|overflow|list-"),
        *cases("test_kernels", ":[23][pw]$"),
    )
    shares = find_all("^(# .*) of the primes", report)
    for fullest in sorted(shares, key=lambda remark: float(remark.split()[-1]))[-3:]:
        print(f"{fullest} of the primes' product")
