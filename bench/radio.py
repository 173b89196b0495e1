"""These parts time the radio searches."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from harness.parts import part
from harness.processes import run, show

HEADER = b"HDR_SIZE 4096\nFREQ 1420\nBW 2.5\nTSAMP 0.4\nNBIT 1\nNDIM 2\nNPOL 1\n"
HEADER_BYTES = 4096
PIECES = 2048
PIECE_BYTES = 4096


def write_work_unit(name: str, with_radar: Iterable[int]) -> None:
    """Write 2^25 samples of one bit. The first half of each listed piece is a radar's tone."""
    samples = bytearray(os.urandom(PIECES * PIECE_BYTES))
    tone = bytes(PIECE_BYTES // 2)
    for piece in with_radar:
        samples[piece * PIECE_BYTES : piece * PIECE_BYTES + len(tone)] = tone
    Path(name).write_bytes(HEADER.ljust(HEADER_BYTES, b"\0") + samples)


@part
def radio_speed() -> None:
    """Run the benchmarks of dedispersion, boxcars and fast folding."""
    for workload in ("dedisperse", "bursts", "ffa"):
        show(f"quern bench {workload} --quiet --seconds 0.5 --profile")


@part
def astropulse() -> None:
    """Time a job of AstroPulse's size, and again with folding and with interference."""
    write_work_unit("quiet.dada", with_radar=())
    write_work_unit("radar.dada", with_radar=range(4, PIECES, 5))
    folding = "ffa --bursts --ffa-every 16 --pmin 0.01 --pmax 1"
    for job in ("bursts quiet.dada", f"{folding} quiet.dada", f"{folding} radar.dada"):
        finished = run(f"quern {job} --dm 55:800.9:0.0525 --json --quiet --dir unit")
        result = finished.json()
        print(
            f"{job}: {finished.seconds:.2f} s, {result['peak_vram_bytes']} bytes of buffers, "
            f"{result['rollbacks']} rollbacks, a log of {os.path.getsize('unit/quern.log')} bytes"
        )
        searches = {job.split()[0]: result, "bursts": result.get("bursts", result)}
        for name, search in searches.items():
            print(f"    {name}: {search['dms']} DMs, {search['dropped']} finds dropped")
        shutil.rmtree("unit")
