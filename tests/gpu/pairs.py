"""This part checks the pair counts."""

from cases import cases, run_cases
from harness.checks import print_lines
from harness.parts import part


@part
def pairs_results() -> None:
    """Every kernel agrees with brute force, and with the peers' counts in $QUERN_TEST_DATA."""
    report = run_cases(*cases("test_pair_peers"), *cases("test_pair_kernels"))
    print_lines(r"^# w3\.txt", report, optional=True)
