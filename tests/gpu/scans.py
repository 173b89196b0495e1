"""This part checks the searches for gamma-ray pulsars and gravitational waves."""

from cases import cases, run_cases
from harness.checks import print_lines
from harness.parts import part

# These start hundreds of small searches to try the host's statistics, which need no GPU.
NOISE_TRIALS = ("/findings/noise-trials", "/waves/false-alarms")


@part
def scan_results() -> None:
    """The tests of gamma and waves pass, with the whole blind searches.

    The test programs need libailing_driver.so beside them.
    """
    programs = ("test_gamma_peers", "test_waves_peers", "test_waves", "test_gamma_findings")
    chosen = [case for program in (*programs, "test_gamma") for case in cases(program)]
    report = run_cases(*(case for case in chosen if case[1] not in NOISE_TRIALS))
    print_lines("^# (at most|H =|mean)", report)
