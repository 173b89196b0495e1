"""These parts time the tests of generalized Fermat numbers, B^(2^N) + 1."""

from __future__ import annotations

import math
from pathlib import Path

from harness.checks import print_lines
from harness.parts import part
from harness.processes import run, show
from squarings import Squarings, shapes_in, time_squarings

# Each pair is N and B.
# fmt: off
USUAL = (
    (15, 330000000), (16, 200000000), (17, 520000000), (18, 18000000), (19, 5500000),
    (20, 8000000), (21, 910000), (22, 660000), (22, 1053460), (22, 2000000), (23, 500000),
)
# N was drawn from 17 to 23, and B from 200,000 to 200 million with an even logarithm.
DRAWN = (
    (18, 59417490), (19, 203964), (19, 452034), (19, 150300772),
    (20, 359718), (20, 790234), (20, 14087834), (22, 59712426),
)
# fmt: on


def squarings(n: int, b: int) -> Squarings:
    """Return a run that outlasts its settling by a second or two on an H100."""
    # Tests of the kernels come before the squarings, and take longer for a large number.
    settling_s = max(1, n - 20)
    iterations = (settling_s + 1) * 1_750_000 // (8 + (1 << n) // 50_000)
    return Squarings(f"{n}:{b}", f"gfn -n {n} -b {b}", iterations, settling_s)


def bits(n: int, b: int) -> float:
    """Return the bits of a number, each of which takes a squaring."""
    return (1 << n) * math.log2(b)


@part
def fermat_speed() -> None:
    """Time real Fermat tests with no tuning step, and measure the host's load."""
    time_squarings([squarings(n, b) for n, b in USUAL])


@part
def fermat_drawn() -> None:
    """Time Fermat tests as `fermat-speed` does, of numbers that were drawn at random."""
    time_squarings([squarings(n, b) for n, b in DRAWN])


@part
def fermat_list() -> None:
    """Time whole tests of eight small candidates, as one list."""
    n, b, count = 16, 200000000, 8
    Path("list").write_text("".join(f"{b + 2 * i}\n" for i in range(count)))
    run(f"quern gfn -n {n} -b {b} --iters 1 --dir first --quiet")
    seconds = show(f"quern gfn -n {n} --list list --dir whole --quiet").seconds
    print(f"{seconds:.2f} s, which is {1e6 * seconds / (count * bits(n, b)):.2f} us a bit")


@part
def fermat_proof() -> None:
    """Measure what the checks and the proof add to a whole test."""
    n, b = 18, 18000000
    shape = shapes_in(run(f"quern gfn -b {b} -n {n} --iters 1 --dir first").log)[-1]
    # A small test with the same shape compiles the proof's kernels.
    run(f"quern gfn -b {b} --dir proof -n 8 --fft {shape} --proof --quiet")
    # Any command takes this long to start the driver, test its kernels and end.
    start_s = run(f"quern gfn -b {b} -n {n} --iters 1 --dir later --quiet").seconds
    whole_s = show(f"quern gfn -b {b} --dir proof -n {n} --proof --quiet").seconds
    print_lines(f"^[^%]*gfn-{n}[^%]*$", Path("proof/quern.log").read_text())
    (variant,) = run(f"quern bench gfn {n},{b} --fft {shape} --seconds 4 --json").json()["variants"]
    bare_s = variant["microseconds"] * 1e-6 * bits(n, b)
    print(
        f"{whole_s:.2f} s, and bare squaring {bare_s:.2f} s: "
        f"{100 * (whole_s / bare_s - 1):.2f} % more, or "
        f"{100 * ((whole_s - start_s) / bare_s - 1):.2f} % without the {start_s:.2f} s of a start"
    )
