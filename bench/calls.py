"""These parts time calls of the Python package. They need NumPy, and the package to import."""

from __future__ import annotations

import logging
import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from importlib.util import find_spec
from io import StringIO
from pathlib import Path
from typing import Any

from harness.checks import find_all, require
from harness.parts import optional_part
from harness.processes import run

BOX = 1000
PI_MAX = 40


def modules() -> tuple[Any, Any]:
    """Return NumPy and the package. The other parts run without them."""
    return import_module("numpy"), import_module("quern")


def median_ms(name: str, call: Callable[[Any], object], points: int, calls: int) -> float:
    """Time calls on new arrays, after two that may have to compile."""
    random = modules()[0].random.default_rng(1)
    times = []
    for _ in range(2 + calls):
        positions = random.uniform(0, BOX, (3, points))
        start = time.perf_counter()
        call(positions)
        times.append(1e3 * (time.perf_counter() - start))
    times = sorted(times[2:])
    median, ninth = statistics.median(times), times[len(times) * 9 // 10]
    print(f"{name}, {points} points: median {median:.2f} ms; nine in ten within {ninth:.2f} ms")
    return median


@optional_part
def python_wp() -> None:
    """Time wp in a box, and Corrfunc's on all cores if that is installed."""
    np, quern = modules()
    edges = np.geomspace(0.1, 30, 21)
    cores = len(os.sched_getaffinity(0))
    ours = import_module("quern.corrfunc")
    sizes = {50_000: 200, 1_000_000: 20}
    times = {}
    for points, calls in sizes.items():
        times[points] = median_ms(
            "quern.wp", lambda xyz: quern.wp(tuple(xyz), BOX, edges, PI_MAX), points, calls
        )
        median_ms(
            "quern.corrfunc.wp", lambda xyz: ours.wp(BOX, PI_MAX, cores, edges, *xyz), points, calls
        )
    if not find_spec("Corrfunc"):
        return
    peer = import_module("Corrfunc.theory")
    for points, calls in sizes.items():
        theirs = median_ms(
            f"Corrfunc on {cores} cores",
            lambda xyz: peer.wp(BOX, PI_MAX, cores, edges, *xyz),
            points,
            calls,
        )
        print(f"quern.wp is {theirs / times[points]:.1f} times as fast")
        xyz = np.random.default_rng(2).uniform(0, BOX, (3, points))
        both = [each.wp(BOX, PI_MAX, cores, edges, *xyz)["npairs"] for each in (ours, peer)]
        require(np.array_equal(*both), "the counts differ from Corrfunc's")


def counting_s(log: str) -> float:
    """Return the time of counting that a log gives."""
    return sum(map(float, find_all("counted for ([0-9.]+)", log)))


@optional_part
def python_large() -> None:
    """Compare the counting time of a large job in Python with that of the command."""
    np, quern = modules()
    sky = np.random.default_rng(1).uniform(0, 90, (2, 1_200_000, 2))
    np.save("data.npy", sky[0])
    np.save("random.npy", sky[1])
    bins = "lin:0:64:256"
    logger = logging.getLogger("quern")
    logger.setLevel(logging.INFO)
    for _ in range(3):
        command = run(f"quern pairs data.npy random.npy --bins {bins} --json")
        log = StringIO()
        logger.handlers = [logging.StreamHandler(log)]
        start = time.perf_counter()
        result = quern.correlate(*(quern.Catalog(ra=p[:, 0], dec=p[:, 1]) for p in sky), theta=bins)
        print(
            f"the command counts for {counting_s(command.log):.3f} s of {command.seconds:.3f} s, "
            f"and Python for {counting_s(log.getvalue()):.3f} s of "
            f"{time.perf_counter() - start:.3f} s"
        )
        theirs = [row["dr"] for row in command.json()["bins"]]
        require(result.dr.pairs.tolist() == theirs, "the counts differ from the command's")
    logger.setLevel(logging.NOTSET)


def memory() -> str:
    """Return this process's resident memory, and the card's if nvidia-smi knows it."""
    status = Path("/proc/self/status").read_text()
    words = f"{int(find_all(r'VmRSS:.([ 0-9]+)', status)[0]) / 1024:.1f} MiB on the host"
    words += f", {len(list(Path('/proc/self/fd').iterdir()))} open files"
    if Path("/dev/nvidiactl").exists():
        used = run("nvidia-smi --query-gpu=memory.used --format=csv,noheader").output
        words += f", {used.strip()} on the card"
    return words


@optional_part
def python_endurance() -> None:
    """Make 100,000 calls from four threads, check each, and show the memory in use."""
    np, quern = modules()
    boxes = np.random.default_rng(1).uniform(0, 100, (50, 200, 3))
    edges = np.linspace(1, 30, 6)
    expected = [quern.wp(points, 100, edges) for points in boxes]

    def is_right(call: int) -> bool:
        which = call % len(boxes)
        return bool(np.array_equal(quern.wp(boxes[which].copy(), 100, edges), expected[which]))

    start = time.perf_counter()
    with ThreadPoolExecutor(4) as threads:
        for done in range(1000, 100_001, 1000):
            require(all(threads.map(is_right, range(1000))), "a call gave another result")
            if done == 1000 or done % 10_000 == 0:
                print(f"{done} calls in {time.perf_counter() - start:.0f} s: {memory()}")
