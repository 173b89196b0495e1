"""These parts measure the queue: its own costs, its choice of jobs at a time, and its fairness."""

from __future__ import annotations

import gzip
import time
from pathlib import Path
from signal import SIGHUP, SIGINT, SIGTERM

from harness.checks import find_all, grep, print_lines, require
from harness.meters import cpu_seconds
from harness.parts import part
from harness.processes import Process, run, run_all, start
from harness.queues import Queue, primes_from
from harness.samples import (
    EXPONENT,
    GAMMA_SEARCH,
    LARGE_CATALOGUE,
    SMALL_CATALOGUE,
    write_catalogues,
    write_sources,
)


def time_status(queue: Queue, when: str) -> None:
    """Time `quern status` as a table, and twice as JSON."""
    for option in ("--all", "--json", "--json"):
        print(f"{when}, status {option}: {run(queue.command('status', option)).seconds:.2f} s")


@part
def queue_size() -> None:
    """Time status and placement, and measure the supervisor's load, with 10,000 jobs waiting."""
    queue = Queue("size")
    with start(queue.command("run", "--watch")) as supervisor:
        time.sleep(2)
        print("With nothing to do:")
        queue.print_load(supervisor, 15)
        exponents = primes_from(EXPONENT, 10_000)
        queue.set_count("prp", 1)
        supervisor.send(SIGHUP)
        queue.set_prp_lines(exponents)
        supervisor.wait_for_log("transform of")
        time.sleep(1)
        placement_s = queue.status()["runs"][0]["placement_seconds"]
        print(f"With 10,000 jobs, a placement pass: {placement_s:g} s")
        time_status(queue, "beside the run")
        queue.print_load(supervisor, 15)
        print_lines("^(prp-|quern|warning)", supervisor.stop(SIGINT).log)
    time_status(queue, "with no run")


def drain_cpu_s(queue: Queue, lines: int) -> float:
    """Return the CPU time of a supervisor and its workers for each of 60 tiny jobs."""
    exponents = primes_from(131, 130)
    work = (f"Test={i + 1:032X},{exponents[i % len(exponents)]},60,1\n" for i in range(lines))
    queue.work_file.write_text("".join(work))
    queue.set_count("ll", 1)
    used_s = []
    with start(queue.command("run")) as supervisor:
        for started in (5, 65):
            supervisor.wait_for_log(": starting", started)
            workers = Path(f"/proc/{supervisor.pid}/task/{supervisor.pid}/children").read_text()
            used_s.append(sum(map(cpu_seconds, [supervisor.pid, *map(int, workers.split())])))
        supervisor.stop(SIGINT, quiet=True)
    return (used_s[1] - used_s[0]) / 60


@part
def queue_drain() -> None:
    """Measure the CPU time of a tiny job, with a short work file and with long ones."""
    drain_cpu_s(Queue("drain"), 100)  # This compiles the kernels.
    for lines in (100, 10_000, 50_000):
        print(f"{lines} lines: {1000 * drain_cpu_s(Queue(f'drain{lines}'), lines):.0f} ms a job")


def prp_throughput(queue: Queue, name: str) -> None:
    """Print the iterations a second of all the tests together, by their own clocks."""
    with queue.iterating() as supervisor:
        time.sleep(7)
        unit_s = [job["seconds_per_unit"] for job in queue.jobs_with("seconds_per_unit")]
        require(unit_s and all(unit_s), f"the tests have not all timed themselves: {unit_s}")
        print(f"{name}: {len(unit_s)} at a time, {sum(1 / s for s in unit_s):.0f} iterations/s")
        supervisor.stop(SIGINT, quiet=True)


def tune_prp_tests(queue: Queue) -> None:
    """Let the queue measure how many PRP tests to run at a time, and then fix each count."""
    queue.set_prp_lines(primes_from(EXPONENT, 6))
    with queue.iterating() as supervisor:
        supervisor.wait_for_log("keeping")
        print_lines("^throughput", supervisor.stop(SIGINT).log)
    prp_throughput(queue, "measured")
    for count in (1, 2, 3, 4):
        queue.set_count("prp", count)
        prp_throughput(queue, "fixed")
    queue.work_file.unlink()


def time_pair_counts(queue: Queue, jobs: int, how: str) -> str:
    """Queue pair counts, which differ a little in their last edge, time them and return the log."""
    add = queue.command("add", "--quiet -- pairs half1.txt.gz half2.txt.gz")
    run_all([f"{add} --bins lin:0:48.000{i + 1}1:256 -o /dev/null" for i in range(jobs)], at_once=8)
    finished = run(queue.command("run"))
    print(f"{jobs} pair counts, {how}: {finished.seconds:.2f} s")
    for line in grep("throughput", finished.log)[-1:]:
        print(line)
    return finished.log


def tune_pair_counts(queue: Queue) -> None:
    """Let the queue measure how many pair counts to run at a time, and then fix each count."""
    # Unzipping and sorting the catalogues takes about as long as counting their pairs.
    for seed in (1, 2):
        points = run(f"quern mock {SMALL_CATALOGUE} --seed {seed} --quiet").output
        Path(f"half{seed}.txt.gz").write_bytes(gzip.compress(points.encode(), compresslevel=6))
    queue.set_count("pairs", None)
    time_pair_counts(queue, 140, "while measuring")
    time_pair_counts(queue, 48, "as measured")
    for count in (1, 2, 3, 4, 6, 8):
        queue.set_count("pairs", count)
        log = time_pair_counts(queue, 48, f"{count} at a time")
        if count == 1:
            print(*find_all("^.*(?:read in|counted for).*", log)[-2:], sep="\n")


@part
def queue_tuning() -> None:
    """Compare the count of jobs on a card that the queue measures with each fixed one."""
    queue = Queue("tuning")
    tune_prp_tests(queue)
    tune_pair_counts(queue)


def start_job(queue: Queue, supervisor: Process, job: str, at_work: int) -> None:
    """Queue a command or a work line, and wait until so many jobs have made progress."""
    if job.startswith("PRP="):
        with queue.work_file.open("a") as lines:
            print(job, file=lines)
    else:
        run(queue.command("add", f"--gpus 0.5 --quiet -- {job}"))
    supervisor.wait_until(
        lambda: sum(each["done"] > 0 for each in queue.jobs_with("done")) >= at_work,
        f"{at_work} job(s) at work",
        timeout_s=90,
    )


def job_rates(queue: Queue, settling_s: float, at_work: int) -> list[float]:
    """Let the running jobs settle, and return the units a second of each over 5 s."""
    time.sleep(settling_s)
    before = queue.jobs_with("done")
    time.sleep(5)
    after = queue.jobs_with("done")
    require(len(before) == len(after) == at_work, f"{at_work} job(s) should be running: {after}")
    # The status is up to a second old, so its own clock is the one to go by.
    return [
        (new["done"] - old["done"]) / (new["seconds"] - old["seconds"])
        for old, new in zip(before, after)
    ]


def share_card(queue: Queue, first: str, second: str, option: str = "") -> None:
    """Measure the first job alone, both together, and the second alone."""
    queue.set_count("prp", 2)
    with start(queue.command("run", f"--watch --no-proof {option}")) as supervisor:
        start_job(queue, supervisor, first, at_work=1)
        (first_alone,) = job_rates(queue, settling_s=1, at_work=1)
        start_job(queue, supervisor, second, at_work=2)
        first_shared, second_shared = job_rates(queue, settling_s=4, at_work=2)
        run(queue.command("cancel", "1"))
        (second_alone,) = job_rates(queue, settling_s=3, at_work=1)
        supervisor.stop(SIGTERM, quiet=True)
    require(first_alone > 0 and second_alone > 0, "a job made no progress with the card to itself")
    print(
        f"{first}, then {second}: {100 * first_shared / first_alone:.1f} and "
        f"{100 * second_shared / second_alone:.1f} %"
    )


def start_together(queue: Queue, first: str, second: str) -> None:
    """Measure two like jobs that start at one moment, and so in one worker, and then one alone."""
    for job in (first, second):
        run(queue.command("add", f"--gpus 0.5 --quiet -- {job}"))
    with start(queue.command("run")) as supervisor:
        supervisor.wait_for_log("moving to a worker of its own")
        supervisor.wait_for_log(": starting", 3)
        shared = job_rates(queue, settling_s=4, at_work=2)
        run(queue.command("cancel", "1"))
        (alone,) = job_rates(queue, settling_s=2, at_work=1)
        supervisor.stop(SIGTERM, quiet=True)
    percents = " and ".join(f"{100 * rate / alone:.1f}" for rate in shared)
    print(f"{first}, with {second}: {percents} %")


@part
def queue_fairness() -> None:
    """Measure what each of two long jobs on a card keeps of its speed."""
    write_sources()
    prp = f"PRP={EXPONENT}"
    gamma = f"{GAMMA_SEARCH} --f1dot"
    pairs = f"pairs {write_catalogues('large', LARGE_CATALOGUE)} --bins"
    share_card(Queue("prp-gamma"), prp, f"{gamma} -1e-9:0")
    share_card(Queue("pairs-prp"), f"{pairs} lin:0:64:256", prp)
    share_card(Queue("prp-prp"), prp, "PRP=136279879", "--gentle")


@part
def queue_like_jobs() -> None:
    """Measure the same for two searches, and for two pair counts."""
    write_sources()
    gamma = f"{GAMMA_SEARCH} --f1dot"
    pairs = f"pairs {write_catalogues('large', LARGE_CATALOGUE)} --bins"
    share_card(Queue("gamma-gamma"), f"{gamma} -1e-9:0", f"{gamma} -1.1e-9:0")
    share_card(Queue("pairs-pairs"), f"{pairs} lin:0:64:256", f"{pairs} lin:0:60:240")
    start_together(Queue("together"), f"{gamma} -1e-9:0", f"{gamma} -1.1e-9:0")
