"""This module times the squarings of real Mersenne and Fermat tests, with no tuning step."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass

from harness.checks import find_all
from harness.meters import core_percent
from harness.processes import run_all, start


@dataclass(frozen=True)
class Squarings:
    """A job runs for a few seconds, and its load on the host is measured once it has settled."""

    name: str
    job: str
    iterations: int
    settling_s: int


def shapes_in(log: str) -> list[str]:
    """Return the shape of each transform that a log names."""
    return find_all(r"transform of \S+ words \((.*?)\)", log)


def time_squarings(runs: Sequence[Squarings]) -> None:
    """Compile the kernels of all the jobs side by side, and then time each job alone."""
    run_all(
        [f"quern {each.job} --iters 1 --dir first-{i} --quiet" for i, each in enumerate(runs)],
        at_once=len(runs),
    )
    for i, each in enumerate(runs):
        with start(f"quern {each.job} --iters {each.iterations} --dir timed-{i}") as test:
            test.wait_for_log("transform of")
            time.sleep(each.settling_s)
            load = f"{core_percent(test.pid):.0f} % of a core"
            if not test.is_running():
                load = "too short to measure its load"
            log = test.wait().succeeded().log
        transform = find_all(r"of \S+ words \(.*?\)|[0-9.]+ .iB", log)
        times = find_all("round-off.*each", log)
        print(f"{each.name}: {' '.join(transform + times)}, {load}")
