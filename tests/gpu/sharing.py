"""These parts check how jobs share a card: under the cap, by the ledger and in the queue."""

from __future__ import annotations

import os
import shutil
import time
from signal import SIGINT, SIGKILL, SIGSTOP, SIGTERM

from harness.checks import grep, print_lines, require
from harness.meters import card_users
from harness.parts import part
from harness.processes import attempt, environment, run, show, start
from harness.queues import Queue, primes_from
from harness.samples import EXPONENT, LARGE_CATALOGUE

TOLERANCE_MIB = 64  # A task's claim may differ by this much from what the driver reports.


def compare_claim(pid: int, what: str, tasks: int = 1, *, waits: bool = False) -> None:
    """Hold what the ledger grants a process, its context included, against NVML's figure."""
    devices = run("quern devices --json").json()["devices"]
    claims = [claim for device in devices for claim in device["claims"] if claim["pid"] == pid]
    require(claims or waits, f"{what} is not in the ledger")
    claimed = round(sum(claim["granted_bytes"] for claim in claims) / 2**20)
    real = dict(card_users()).get(pid, 0)
    print(f"{what}: the ledger has {claimed} MiB, and NVML {real} MiB")
    require(abs(claimed - real) <= TOLERANCE_MIB * tasks, "the ledger and NVML differ")


@part
def cap() -> None:
    """A program under the cap gets five buffers of 44 MiB by each route, and no more."""
    for program in ("greedy_linked", "greedy_dlopen"):
        got = run(f"quern cap 256M -- {program}").output.strip()
        require(got == "5 5 of 256", f"{program} has escaped the cap: {got}")
    if shutil.which("clinfo"):
        print_lines("Global memory size", run("quern cap 256M -- clinfo").output)


@part
def ledger() -> None:
    """Claims agree with the driver's figures, and a killed task's grant goes to one that waits."""
    run(f"quern mock {LARGE_CATALOGUE} --quiet -o points.txt")
    with environment(QUERN_VRAM_BUDGET="2G"), start(f"quern prp {EXPONENT} --dir first") as first:
        first.wait_for_log("transform of")
        with start("quern pairs points.txt points.txt --bins lin:0:64:256 --dir second") as second:
            second.wait_for_log("checked")
            compare_claim(first.pid, "a PRP test")
            compare_claim(second.pid, "a pair count")
            with start(f"quern prp {EXPONENT} --iters 1 --dir waiter") as waiter:
                waiter.wait_for_log("waiting for")
                compare_claim(waiter.pid, "a job that waits", waits=True)
                began = time.monotonic()
                first.send(SIGKILL)
                waiter.wait_for_log(": got")
                print(f"A killed task's grant went to it after {time.monotonic() - began:.2f} s")
                waited = waiter.wait().succeeded()
            second.send(SIGTERM)
            print_lines("waiting|got|share", second.wait().log + waited.log)


def check_shared_context(jobs: Queue) -> None:
    """Run four whole tests at a time."""
    jobs.set_prp_lines([86243, 110503, 132049, 216091])
    jobs.set_count("prp", 4)
    output = show(jobs.command("run", "--quiet")).output
    require(len(grep("is a probable prime", output)) == 4, "those four are all prime")


def check_frozen_worker(jobs: Queue) -> None:
    """Run three tests beside a program, which is job 5, and freeze their worker."""

    def workers() -> list[int]:
        return [job["pid"] for job in jobs.jobs_with("pid") if job["app"] == "prp"]

    show(jobs.command("prp", f"{EXPONENT} --iters 1 --quiet"))
    jobs.set_prp_lines(primes_from(EXPONENT, 3))
    program = "sh -c 'env | grep VISIBLE; sleep 600'"
    show(jobs.command("add", f"--exec --vram 1G --gpus 0.25 -- {program}"))
    with jobs.iterating("--stall-timeout 5") as supervisor:
        time.sleep(2)
        supervisor.wait_until(lambda: len(workers()) == 3, "starting three tests", timeout_s=60)
        worker = workers()[0]
        compare_claim(worker, "a worker with three tests", tasks=3)
        show(jobs.command("status"))
        show(jobs.command("log", "5"))
        os.kill(worker, SIGSTOP)
        supervisor.wait_for_log("restart 1")
        time.sleep(4)
        show(jobs.command("status"))
        print_lines("^(job|warning)", supervisor.stop(SIGINT).log)
    show(jobs.command("cancel", "5 7 8"))


def check_endless_stalls(jobs: Queue) -> None:
    """Make the test that is left, job 6, stall at each start. A short job runs beside it."""
    show(jobs.command("add", "-- prp 127"))
    with environment(QUERN_INJECT="stall:2000"):
        stalled = attempt(jobs.command("run", "--stall-timeout 2"))
    print_lines("stalled|prime|^quern", stalled.text)
    require(stalled.status != 0 and "stalled" in stalled.text, "a job that always stalls must fail")


@part
def queue() -> None:
    """Tasks share a context, a program runs beside them, and the watchdog ends what stalls."""
    jobs = Queue("queue")
    check_shared_context(jobs)
    check_frozen_worker(jobs)
    check_endless_stalls(jobs)


@part
def steering() -> None:
    """A pause frees the card, a program claims all of it, and heat holds its jobs."""
    first, second = Queue("first"), Queue("second")
    first.set_prp_lines([EXPONENT])
    with first.iterating("--no-proof") as supervisor:
        worker = first.jobs_with("pid")[0]["pid"]
        began = time.monotonic()
        show(first.command("pause"))
        supervisor.wait_until(lambda: worker not in dict(card_users()), "freeing the card")
        print(f"A paused test had left the card after {time.monotonic() - began:.1f} s")
        script = "sh -c 'quern prp 86243 --dir inner; sleep 3'"
        run(second.command("add", f"--exec -- {script}"))
        with start(second.command("run")) as other:
            other.wait_until(lambda: "job 1 (pid" in run("quern devices").output, "claiming")
            show(first.command("resume"))
            supervisor.wait_for_log("has device 0 to itself")
            other.wait().succeeded()
        require("probable prime" in run(second.command("log", "1")).output, "the inner test failed")
        supervisor.wait_for_log("resuming from")
        print_lines("^(job|warning)", supervisor.stop(SIGINT).log)
    with start(first.command("run", "--max-temp 20")) as supervisor:
        supervisor.wait_for_log("above --max-temp 20")
        time.sleep(1.5)
        require(
            "--max-temp: device 0" in show(first.command("status")).output, "a job was not held"
        )
        supervisor.stop(SIGINT)
