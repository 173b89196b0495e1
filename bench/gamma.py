"""This part times whole searches of `quern gamma`, on ten times the usual count of photons."""

from __future__ import annotations

import csv
import math
import struct
from collections.abc import Sequence
from pathlib import Path
from random import Random

from filterbanks import FITS_BLOCK, fits_header
from harness.checks import require
from harness.parts import part
from harness.processes import run
from scans import time_search

PHOTONS = 70_000
FERMI_HZ = 205.4321
X_RAY_HZ = 0.7654
PLACE = "--ra 06:00:00 --dec +40:00:00"
PAR = f"RAJ 06:00:00\nDECJ +40:00:00\nF0 {FERMI_HZ}\nF1 -3e-13\nPEPOCH 56000\n"


def write_events(name: str, reference: str, system: str, times: Sequence[float]) -> None:
    """Write a FITS table of times in seconds from MJD 56000."""
    table: dict[str, object] = {"XTENSION": "BINTABLE", "BITPIX": 8, "NAXIS": 2, "NAXIS1": 8}
    table |= {"NAXIS2": len(times), "PCOUNT": 0, "GCOUNT": 1, "TFIELDS": 1}
    table |= {"TTYPE1": "TIME", "TFORM1": "D", "EXTNAME": "EVENTS", "MJDREFI": 56000}
    table |= {"TIMEREF": reference, "TIMESYS": system}
    rows = struct.pack(f">{len(times)}d", *times)
    primary = fits_header({"SIMPLE": True, "BITPIX": 8, "NAXIS": 0})
    Path(name).write_bytes(primary + fits_header(table) + rows + bytes(-len(rows) % FITS_BLOCK))


def pulsed(times: Sequence[float], phases: Sequence[float], random: Random) -> list[float]:
    """Return PHOTONS of the times, with twice the rate in a tenth of each turn."""
    kept = [times[i] for i, phase in enumerate(phases) if phase < 0.1 or random.random() < 0.5]
    return kept[:PHOTONS]


def write_inputs() -> None:
    """Write seven years of geocentric photons, and six barycentred snapshots of 1000 s."""
    random = Random(1)
    times = [random.uniform(-1.1e8, 1.1e8) for _ in range(2 * PHOTONS)]
    write_events("steady.fits", "GEOCENTRIC", "TT", times)
    Path("a.par").write_text(PAR)
    run("quern gamma steady.fits --par a.par -o phases.csv")
    rows = csv.DictReader(Path("phases.csv").read_text().splitlines())
    phases = [float(row["phase"]) for row in rows]
    write_events("fermi.fits", "GEOCENTRIC", "TT", pulsed(times, phases, random))
    times = [5580 * random.randrange(6) + random.uniform(0, 1000) for _ in times]
    phases = [math.modf(X_RAY_HZ * time)[0] for time in times]
    write_events("x-ray.fits", "SOLARSYSTEM", "TDB", pulsed(times, phases, random))


def time_pulsar_search(words: str, freq: float) -> None:
    """Print the times of a search, and check what it finds."""
    result = time_search(f"gamma {words} --epoch 56000")
    found = result["candidates"][0]["freq"]
    require(result["significant"] and abs(found - freq) < 1e-5, f"{words} found {found} Hz")


@part
def gamma_commands() -> None:
    """Time whole searches of 70,000 photons, and the scan's share of each."""
    write_inputs()
    time_pulsar_search(f"fermi.fits {PLACE} --freq 100:300 --f1dot -1e-12:0", FERMI_HZ)
    time_pulsar_search("x-ray.fits --freq 0.01:1000", X_RAY_HZ)
