"""The tests and the benchmarks both use these numbers and inputs."""

from __future__ import annotations

from .processes import run

# The exponent is that of a Mersenne prime, and the residue is PRPLL's.
EXPONENT = 136279841
RES64_AT_200000 = "eda0f95d9dee5d9b"
ASSIGNMENT = f"0123456789ABCDEF0123456789ABCDEF,1,2,{EXPONENT},-1,77,0"

SMALL_CATALOGUE = 430932
LARGE_CATALOGUE = 4309320

# These searches read the files of `write_sources`, and still need their --f1dot.
GAMMA_SEARCH = "gamma a.fits --weights W --freq 100:300"
WAVES_SEARCH = (
    "waves H1.sft L1.sft --ra 1rad --dec 0.5rad --ref-time 1000000000 --freq 99.995:100.035"
)


def write_sources() -> None:
    """Write a.fits, beam.fil, H1.sft and L1.sft, each with a pulsar."""
    run("write_sources")


def write_catalogues(name: str, points: int) -> str:
    """Write two uniform catalogues, and return their names as arguments of `quern pairs`."""
    for seed in (1, 2):
        run(f"quern mock {points} --seed {seed} --quiet -o {name}{seed}.txt")
    return f"{name}1.txt {name}2.txt"
