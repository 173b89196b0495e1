"""This part checks the searches for gamma-ray pulsars and gravitational waves."""

from cases import cases, run_cases
from harness.checks import print_lines
from harness.parts import part


@part
def scan_results() -> None:
    """The tests of gamma and waves pass, with the whole blind searches."""
    report = run_cases(
        *cases("test_gamma"),
        *cases("test_gamma_findings"),
        *cases("test_gamma_peers"),
        *cases("test_waves"),
        *cases("test_waves_peers"),
    )
    print_lines("^# (at most|H =|mean)", report)
