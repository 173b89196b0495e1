"""This part checks the radio searches."""

from cases import cases, run_cases
from harness.checks import print_lines
from harness.parts import part


@part
def radio_results() -> None:
    """The tests of dedisperse, bursts and ffa pass at full size, with the spike."""
    programs = ("ffa", "bursts", "cleaning", "sweep", "radio_files", "voltages")
    report = run_cases(*(case for name in programs for case in cases(f"test_{name}")))
    print_lines("^# (noise|S/N|at most)", report)


@part
def fourier_results() -> None:
    """The tests of the Fourier search, of barycentring and of folds pass, at many lengths."""
    programs = ("fourier", "fourier_peers", "frames", "folds")
    report = run_cases(*(case for name in programs for case in cases(f"test_{name}")))
    print_lines("^# (noise|case)", report)
