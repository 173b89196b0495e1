"""This part times the pair counts."""

from pathlib import Path

from harness.checks import find_all, require
from harness.parts import part
from harness.processes import run, show
from harness.samples import LARGE_CATALOGUE, SMALL_CATALOGUE, write_catalogues
from surveys import write_survey


def time_pairs(name: str, arguments: str, runs: int = 3) -> bytes:
    """Time a count a few times, as the first may have to compile, and return its table."""
    table = Path(f"pairs/{name}.txt")
    for _ in range(runs):
        finished = run(f"quern pairs {arguments} --dir pairs -o {table}")
        reading = "; ".join(find_all("(read in .*), make", finished.log))
        counting_s = sum(map(float, find_all("counted for ([0-9.]+)", finished.log)))
        print(
            f"{name}: the whole command {finished.seconds:.2f} s; {reading}; "
            f"counted for {counting_s:.4f} s"
        )
    return table.read_bytes()


@part
def pairs_speed() -> None:
    """Time the pair-count benchmarks as whole commands, their kernels, and the slicing."""
    small = write_catalogues("small", SMALL_CATALOGUE)
    large = write_catalogues("large", LARGE_CATALOGUE)
    w2 = f"{large} --bins log:0.01:1:20"
    time_pairs("W1", f"{small} --bins lin:0:64:256")
    table = time_pairs("W2", w2)
    # The catalogues have two columns, so RA stands in for a weight.
    time_pairs("W2-jackknife", f"{w2} --weights 1 --jackknife 64")
    cramped = time_pairs("W2-in-16M", f"{w2} --vram 16M", runs=1)
    require(cramped == table, "the grant changed the result")
    time_pairs("W3", f"{large} --bins lin:0:64:256", runs=2)
    show("quern bench pairs --quiet --seconds 0.3")
    for seconds in (0.015, 0.05, 2):
        options = f"--pair-kernel 128x4:1:local:fp64 --slice {seconds} --seconds 4 --quiet"
        print(f"slices of {seconds} s: {run(f'quern bench pairs W1 {options}').output.rstrip()}")


@part
def pairs_survey() -> None:
    """Time the fine bins, the jackknife and the fibre weights of a large survey. It needs NumPy."""
    survey = write_survey()
    fine = f"{survey} --mode smu --bins lin:0:200:200 --mu-bins 100"
    choices = "--signed --mean-separations --min-theta 0.05 --bits BITWEIGHTS"
    time_pairs("coarse", f"{survey} --mode smu --bins lin:0:200:40 --mu-bins 20", runs=2)
    table = time_pairs("fine", fine, runs=2)
    patches = "--bins lin:0:200:50 --mu-bins 100 --jackknife 60"
    time_pairs("patches", f"{survey} --mode smu {patches}", runs=2)
    time_pairs("all-choices", f"{fine} {choices}", runs=2)
    time_pairs("projected", f"{survey} --mode rppi --bins log:0.1:60:40 --pi-max 60", runs=2)
    portable = time_pairs("fine-in-32K", f"{fine} --pair-kernel 256x2:1:24k:fp64", runs=1)
    require(portable == table, "the size of the windows changed the result")
