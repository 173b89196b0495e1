"""This part checks the radio searches."""

from cases import cases, run_cases
from harness.checks import print_lines
from harness.parts import part


@part
def radio_results() -> None:
    """The tests of dedisperse, bursts and ffa pass at full size, with the spike."""
    report = run_cases(*cases("test_ffa"), *cases("test_bursts"), *cases("test_radio_files"))
    print_lines("^# (noise|S/N|at most)", report)
