"""These parts time P-1 factoring."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from signal import SIGKILL

from harness.checks import find_all, print_lines, require
from harness.meters import used_mib
from harness.parts import part
from harness.processes import Process, environment, start

STAGE_2_CHECK = r"multiplication (\d+) checked"
STRETCH_S = 30


@contextmanager
def in_stage_2(exponent: int, folder: str, stretch_s: int = STRETCH_S) -> Iterator[Process]:
    """Start a job, and yield it once its stage 2 has run from one check to the next."""
    options = f"--b1 20000 --b2 30000000 --dir {folder} --checkpoint-every {stretch_s}"
    with start(f"quern pm1 {exponent} {options}") as job:
        job.wait_for_log(STAGE_2_CHECK, times=2)
        yield job


def multiplication_us(log: str) -> float:
    """Return the microseconds of a multiplication between the last two checks."""
    before, after = map(int, find_all(STAGE_2_CHECK, log)[-2:])
    return 1e6 * STRETCH_S / (after - before)


def share_budget(gib: int) -> None:
    """Time one job alone, and then beside a second."""
    folder = f"sharing-{gib}G"
    with environment(QUERN_VRAM_BUDGET=f"{gib}G"), in_stage_2(105809299, folder) as first:
        alone_us, alone_mib = multiplication_us(first.log), used_mib()
        with in_stage_2(105809351, folder) as second:
            both_mib = used_mib()
            first.send(SIGKILL)
            second.send(SIGKILL)
            logs = first.wait().log, second.wait().log
    print_lines("stage|checked|share", "".join(logs))
    first_us, second_us = map(multiplication_us, logs)
    print(
        f"alone {alone_us:.1f} us; together {first_us:.1f} and {second_us:.1f} us, "
        f"which is {100 * alone_us * (1 / first_us + 1 / second_us):.1f} % of that rate"
    )
    print(f"alone {alone_mib} MiB, and together {both_mib} MiB")
    require(alone_mib and both_mib, "no job was seen on the card")
    require(max(alone_mib, both_mib) <= gib * 1024, "that is over the budget")


@part
def pm1_speed() -> None:
    """Time a squaring of stage 1 and a multiplication of stage 2."""
    with environment(QUERN_VRAM_BUDGET="8G"), in_stage_2(105809299, "pm1", 4) as job:
        job.send(SIGKILL)  # The whole stage would take minutes.
        print_lines("transform of|checked", job.wait().log)


@part
def pm1_sharing() -> None:
    """Time stage 2 alone and in twos, in 16 GiB and in 8."""
    share_budget(16)
    share_budget(8)
