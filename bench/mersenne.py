"""These parts time the PRP and Lucas-Lehmer tests of Mersenne numbers."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from signal import SIGINT

from harness.checks import print_lines
from harness.parts import optional_part, part
from harness.processes import environment, run, show, start
from harness.queues import Queue
from harness.samples import ASSIGNMENT, EXPONENT
from squarings import Squarings, shapes_in, time_squarings

# fmt: off
USUAL = (1257787, 13466917, 57885161, 77936863, 105809299, EXPONENT, 150000001, 332192831)
# The peers' integer transforms were timed at these exponents.
INTEGER_USUAL = (77936863, 132000007, EXPONENT, 150000001, 200000033, 332192831)
# These two sets were drawn at random from 60 to 400 million.
DRAWN = (111230927, 175527721, 296243239, 303605507, 308605291, 325795487, 354908383, 393231653)
INTEGER_DRAWN = (
    63259169, 122094163, 131393473, 143450597, 168710987, 192827221,
    272456423, 291245483, 335664169, 350847311, 372830737, 375290581,
)
# fmt: on


def time_exponents(exponents: Iterable[int]) -> None:
    """Time a PRP test of each exponent, for about 2.5 s on an H100."""
    time_squarings(
        [
            Squarings(str(p), f"prp {p} --no-proof", 2_500_000 // (5 + p // 1_100_000), 1)
            for p in exponents
        ]
    )


@part
def variants() -> None:
    """Check and time every variant of the PRP benchmark."""
    show("quern bench prp --quiet --seconds 0.5")


@part
def speed() -> None:
    """Time real PRP tests with no tuning step, and measure the host's load."""
    time_exponents(USUAL)


@part
def speed_drawn() -> None:
    """Time PRP tests as `speed` does, at exponents that were drawn at random."""
    time_exponents(DRAWN)


@part
def tuning() -> None:
    """Time a long job's first check, and its trials of more shapes after that."""
    with start(f"quern prp {EXPONENT} --no-proof --dir tuning") as test:
        test.wait_for_log("timing the kernels")
        test.wait_for_log("transform of", times=2)
        test.stop(SIGINT)
    print_lines("transform of|checked|timing| takes ", Path("tuning/quern.log").read_text())


@part
def proofs() -> None:
    """Time the keeping of residues, and a whole test with its proof."""
    for power, kept in ((0, 0), (13, 3)):
        print(f"60,000 iterations at proof power {power}, which keeps {kept} residues:")
        options = f"--iters 60000 --proof-power {power} --checkpoint-every 600 --dir kept-{power}"
        print_lines("checked|disk", run(f"quern prp {EXPONENT} {options}").text)
    print_lines("^(?!device|.*% )", run("quern prp 3021377 --dir proof").text)


@part
def ll_speed() -> None:
    """Time Lucas-Lehmer steps with the check running beside them, and a stop."""
    with start(f"quern ll {EXPONENT} --dir ll") as test:
        test.wait_for_log("checked")
        print_lines("^ll-", test.stop(SIGINT).log)


@part
def integer_speed() -> None:
    """Time PRP tests as `speed` does, with double precision hidden."""
    with environment(QUERN_HIDE_FP64="1"):
        time_exponents(INTEGER_USUAL + INTEGER_DRAWN)


@optional_part
def steady() -> None:
    """Measure the checks' cost and the host's load over five minutes."""
    queue = Queue("steady")
    queue.set_prp_lines([ASSIGNMENT])
    with queue.iterating() as supervisor:
        queue.print_load(supervisor, 314)
        print_lines("^(prp-|quern|warning)", supervisor.stop(SIGINT).log)
    shape = shapes_in((queue.folder / "quern.log").read_text())[-1]
    print("The same transform with no check:")
    show(f"quern bench prp {EXPONENT} --fft {shape} --seconds 10 --quiet")
