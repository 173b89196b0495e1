"""These parts check the PRP, Lucas-Lehmer and P-1 tests of Mersenne numbers."""

from __future__ import annotations

from signal import SIGINT, SIGTERM, Signals

from cases import cases, run_cases
from harness.checks import find_all, print_lines, require
from harness.parts import part
from harness.processes import environment, show, start
from harness.queues import Queue
from harness.samples import ASSIGNMENT, EXPONENT, RES64_AT_200000

ROUND_OFF = r"at \d+: round-off"


def print_remarks(pattern: str, report: str) -> None:
    """Print each remark of the test programs that matches, once."""
    print(*sorted(set(find_all(f"^# .*(?:{pattern}).*", report))), sep="\n")


def run_line_past(queue: Queue, iteration: int, signal: Signals) -> None:
    """Run the queue until its test has passed an iteration, and stop it by a signal."""
    with queue.iterating() as supervisor:
        supervisor.wait_until(
            lambda: any(job["done"] > iteration for job in queue.jobs_with("done")),
            f"passing iteration {iteration}",
        )
        print_lines("^(prp-|quern|warning)", supervisor.stop(signal).log)


@part
def line() -> None:
    """A GIMPS work line that is stopped and resumed has PRPLL's residue at iteration 200,000."""
    queue = Queue("line")
    queue.set_prp_lines([ASSIGNMENT])
    run_line_past(queue, 50_000, SIGINT)
    run_line_past(queue, 140_000, SIGTERM)
    text = show(queue.command("prp", f"{EXPONENT} --iters 200000")).text
    require("resuming" in text, "the test did not resume from the work line's checkpoint")
    require(f"iteration 200000: res64 {RES64_AT_200000}" in text, "the residue is wrong")
    run_line_past(queue, 200_000, SIGINT)


@part
def results() -> None:
    """Known residues, whole tests, faults and the round-off at each length's limit are right."""
    faults = ("corrupt-once", "corrupt-always", "stall", "round-off")
    report = run_cases(
        *cases("test_ll", "partial"),
        *cases("test_proofs", "known|injected|certificate"),
        *cases("test_residues"),
        *cases("test_kernels"),
        ("test_ring", "/ring"),
        ("test_ring", "/gerbicz"),
        ("test_loop", "/loop"),
        *(("test_faults", f"/faults/{fault}") for fault in faults),
    )
    print_remarks(f"{ROUND_OFF}|checked: res64 0000000000000009", report)


@part
def ll() -> None:
    """A whole Lucas-Lehmer test finds that 2^859433 - 1 is prime."""
    require("is prime" in show("quern ll 859433 --quiet --dir ll").output, "that is a prime")


@part
def pm1() -> None:
    """P-1 finds known factors while another task uses the card."""
    with start(f"quern prp {EXPONENT} --no-proof --quiet --dir beside") as beside:
        report = run_cases(
            *cases("test_pm1", "large|small|injected"), ("test_pm1_parts", "/pm1/product")
        )
        print(*find_all('^# pm1 .*"errors"', report), sep="\n")
        beside.require_running()


@part
def integer() -> None:
    """Known Mersenne residues, proofs and factors are right with double precision hidden."""
    with environment(QUERN_HIDE_FP64="1"):
        report = run_cases(
            *cases("test_residues", "^(?!.*result-line)"),
            *cases("test_kernels", "integer|q$"),
            *cases("test_ll", "partial|whole"),
            *cases("test_proofs", "known|certificate|cofactors"),
            *cases("test_pm1", "large|small|injected|edges"),
            ("test_fitted", "/fitted"),
        )
    print_remarks(ROUND_OFF, report)
