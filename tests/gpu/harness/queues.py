"""This module sets up the folder of a queue, runs the queue, and reads its status."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .checks import require
from .meters import core_percents
from .processes import Json, Process, run, start


def primes_from(first: int, count: int) -> list[int]:
    """Return so many primes, from a large number on."""
    span = 40 * count + 201
    composite = bytearray(span)
    for divisor in range(2, math.isqrt(first + span) + 1):
        for offset in range(-first % divisor, span, divisor):
            composite[offset] = True
    primes = [first + offset for offset in range(span) if not composite[offset]]
    require(len(primes) >= count, f"there are too few primes just above {first}")
    return primes[:count]


class Queue:
    """A queue lives in a folder, which is made if need be."""

    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)
        self.folder.mkdir(exist_ok=True)
        self.work_file = self.folder / "worktodo.txt"

    def command(self, verb: str, arguments: str = "") -> str:
        """Return a command of quern's for this queue."""
        return f"quern {verb} --dir {self.folder} {arguments}".rstrip()

    def set_prp_lines(self, lines: Iterable[object]) -> None:
        """Replace the work file, all at once. Each item is what follows `PRP=` on a line."""
        draft = self.folder / "draft"
        draft.write_text("".join(f"PRP={line}\n" for line in lines))
        draft.replace(self.work_file)

    def set_count(self, app: str, count: int | None) -> None:
        """Set how many jobs of an app share a card. None leaves that to be measured."""
        config = self.folder / "app_config.xml"
        config.unlink(missing_ok=True)
        if count is not None:
            config.write_text(
                f"<app_config><app><name>{app}</name><gpu_versions>"
                f"<gpu_usage>{1 / count:.8f}</gpu_usage><cpu_usage>0.1</cpu_usage>"
                "</gpu_versions></app></app_config>\n"
            )

    def status(self) -> Json:
        """Return the object of `quern status`."""
        return run(self.command("status", "--json")).json()

    def jobs_with(self, key: str) -> list[Json]:
        """Return the jobs that have a key, such as the `pid` or `done` of those that run."""
        return [job for job in self.status()["jobs"] if key in job]

    @contextmanager
    def iterating(self, options: str = "") -> Iterator[Process]:
        """Start `quern run`, and yield it a second after a prime test has begun."""
        with start(self.command("run", options)) as supervisor:
            supervisor.wait_for_log("transform of")
            time.sleep(1)
            yield supervisor

    def print_load(self, supervisor: Process, seconds: float) -> None:
        """Wait, and print the share of a core that the supervisor and each worker took."""
        pids = [supervisor.pid, *(job["pid"] for job in self.jobs_with("pid"))]
        for pid, percent in core_percents(pids, seconds).items():
            name = "supervisor" if pid == supervisor.pid else "worker"
            print(f"{name} over {seconds:g} s: {percent:.2f} % of a core")
