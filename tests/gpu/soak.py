"""This part keeps every workload in one queue, with injected faults and killed workers."""

from __future__ import annotations

import os
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from signal import SIGKILL, SIGTERM

from harness.checks import CheckError, grep, require, tail
from harness.meters import used_mib
from harness.parts import part
from harness.processes import Json, Process, environment, run, show, start
from harness.queues import Queue
from harness.samples import (
    EXPONENT,
    GAMMA_SEARCH,
    RES64_AT_200000,
    SMALL_CATALOGUE,
    WAVES_SEARCH,
    write_catalogues,
    write_sources,
)

BUDGET_GIB = 16
DURATION_S = 300
OVERTIME_S = 240  # The jobs that are still queued at the end get this long.
KILL_EVERY_S = 10


@dataclass
class Job:
    """A command is queued again and again, and each of its results is checked."""

    command: str
    is_right: Callable[[Json], bool]
    id: int | None = None
    queued_at: float = 0
    right_results: int = 0

    def add(self) -> None:
        """Queue the command."""
        self.id = int(run(f"quern add --gpus 0.2 --quiet -- {self.command}").output)
        self.queued_at = time.monotonic()

    def tend(self, end: float) -> None:
        """Check the result if the job has ended, and queue it again if half its time is left."""
        answer = run(f"quern log {self.id} --json").json()
        state, result = answer["state"], answer["result"]
        if state in ("waiting", "running"):
            return
        if state != "done":
            raise CheckError(f"`{self.command}` ended as {state}:\n{tail(answer['log'])}")
        try:
            right = self.is_right(result)
        except LookupError:
            right = False
        require(right, f"`{self.command}` gave {result}")
        self.right_results += 1
        if "--iters" in self.command:
            remove_checkpoints()
        self.id = None
        now = time.monotonic()
        if now + (now - self.queued_at) / 2 < end:
            self.add()


def remove_checkpoints() -> None:
    """Make the partial test start afresh, as it would else resume at its last iteration."""
    checkpoints = list(Path("checkpoints").glob(f"prp-{EXPONENT}.ckpt*"))
    require(checkpoints, "the partial test left no checkpoint")
    for checkpoint in checkpoints:
        checkpoint.unlink()


def finds(factor: str) -> Callable[[Json], bool]:
    """Return the check that P-1 has found a factor."""
    return lambda result: factor in result["factors"]


def best_has(key: str, low: float, high: float) -> Callable[[Json], bool]:
    """Return the check that a value of the best candidate is in [low, high)."""
    return lambda result: low <= result["candidates"][0][key] < high


def make_jobs() -> list[Job]:
    """Write the inputs, and return the jobs. The pair count is held against an undisturbed one."""
    write_sources()
    count = f"pairs {write_catalogues('small', SMALL_CATALOGUE)} --bins lin:0:64:256"
    bins = run(f"quern {count} --recheck all --json --quiet").json()["bins"]
    return [
        Job(f"prp {EXPONENT} --iters 200000", lambda got: got["res64"] == RES64_AT_200000),
        Job("prp 859433", lambda got: got["status"] == "P" and "md5" in got["proof"]),
        Job("ll 216091", lambda got: got["status"] == "P"),
        Job("pm1 86014009 --b1 15015 --b2 100000", finds("262147231459344118478999")),
        # This job would take more memory than there is.
        Job("pm1 86001449 --b1 20000 --b2 10000000", finds("64262023024984019615711")),
        Job("gfn -n 14 -b 67234 --proof", lambda got: got["verdict"] == "prp" and "pkey" in got),
        Job(count, lambda got: got["bins"] == bins),
        Job("bursts beam.fil --dm 0:2000:0.5 --snr 8", best_has("sample", 123455, 123457)),
        Job(
            "ffa beam.fil --dm 0:200:1 --pmin 0.2 --pmax 2", best_has("period_s", 0.24999, 0.25001)
        ),
        Job(f"{GAMMA_SEARCH} --f1dot -1e-11:0", best_has("freq", 205.43209, 205.4322)),
        Job(
            f"{WAVES_SEARCH} --f2dot 1e-15 --f1dot -3e-9:0:1e-13",
            best_has("freq", 100.00999, 100.01001),
        ),
    ]


def kill_a_worker() -> bool:
    """Kill the worker of a random job, and tell whether there was one."""
    running = Queue(".").jobs_with("pid")
    if not running:
        return False
    try:
        os.kill(random.choice(running)["pid"], SIGKILL)
    except ProcessLookupError:
        return False
    return True


def harass(supervisor: Process, jobs: list[Job], began: float) -> tuple[int, int]:
    """Tend the jobs until all have ended. Return the count of kills, and the most MiB in use."""
    end = began + DURATION_S
    next_kill = began + KILL_EVERY_S
    kills = most_mib = 0
    while queued := [job for job in jobs if job.id is not None]:
        supervisor.require_running()
        if time.monotonic() >= end + OVERTIME_S:
            raise CheckError(f"jobs are left:\n{run('quern status').output}")
        used = used_mib()
        if used > max(most_mib, BUDGET_GIB * 1024):
            show("nvidia-smi --query-compute-apps=pid,used_memory --format=csv")
            show("quern devices")
        most_mib = max(most_mib, used)
        if next_kill <= time.monotonic() < end and kill_a_worker():
            kills += 1
            next_kill = time.monotonic() + KILL_EVERY_S
        for job in queued:
            job.tend(end)
        time.sleep(0.5)
    return kills, most_mib


@part
def soak() -> None:
    """All workloads stay right and within 16 GiB through five minutes of faults and kills."""
    with environment(QUERN_VRAM_BUDGET=f"{BUDGET_GIB}G"):
        jobs = make_jobs()
        began = time.monotonic()
        for job in jobs:
            job.add()
        command = "env QUERN_INJECT=corrupt:3,device:60000 quern run --watch --checkpoint-every 3"
        with start(command) as supervisor:
            kills, most_mib = harass(supervisor, jobs, began)
            supervisor.stop(SIGTERM, quiet=True)
    for job in jobs:
        print(f"{job.right_results} right results of {job.command}")
    logs = "".join(log.read_text(errors="replace") for log in Path("logs").glob("*.log"))
    faults, rollbacks = len(grep("injected fault", logs)), len(grep("going back", logs))
    print(
        f"in {time.monotonic() - began:.0f} s and at most {most_mib} MiB, "
        f"with {kills} workers killed, {faults} faults and {rollbacks} rollbacks"
    )
    require(faults, "no fault was injected")
    require(rollbacks, "no job went back")
    require(most_mib <= BUDGET_GIB * 1024, "that is over the budget")
    require(kills and most_mib, "no worker was seen on the card")
