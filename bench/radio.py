"""These parts time the radio searches."""

from __future__ import annotations

import os
import re
import shutil
import time
from collections.abc import Iterable
from pathlib import Path
from signal import SIGTERM
from statistics import median

from filterbanks import BURST_DM, BURST_S, Filterbank
from harness.checks import require
from harness.parts import part
from harness.processes import Json, run, show, start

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


def peak_host_mib(command: str) -> int:
    """Run a command, and return the most of the host's memory that it was seen to hold."""
    peak_kib = 0
    with start(command) as job:
        while job.is_running():
            status = Path(f"/proc/{job.pid}/status").read_text()
            peak_kib = max([peak_kib, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
            time.sleep(0.01)
        job.wait().succeeded()
    return peak_kib >> 10


def time_command(job: str, runs: int = 3) -> Json:
    """Print the median time and the load of a search, its memory, and how long a stop takes."""
    command = f"quern {job} --json --dir search"
    run(command)  # It compiles the kernels.
    before = os.times()
    timed = [run(command) for _ in range(runs)]
    after = os.times()
    cpu_s = sum(after[2:4]) - sum(before[2:4])
    seconds, result = median(each.seconds for each in timed), timed[0].json()
    print(
        f"{job}: {seconds:.2f} s, {cpu_s / sum(each.seconds for each in timed):.1f} cores, "
        f"{result['dms']} DMs, {result['peak_vram_bytes'] >> 20} MiB of buffers, "
        f"{peak_host_mib(command)} MiB on the host; ",
        end="",
    )
    with start(command) as stopped:
        time.sleep(seconds / 2)
        stopped.stop(SIGTERM)
    require(result["rollbacks"] == 0, "a check failed")
    resumed = run(command).json()
    require(resumed["candidates"] == result["candidates"], "the stop changed the result")
    return result


def time_bursts(job: str, runs: int = 3) -> list[Json]:
    """Time a search for bursts, which must find the planted one first."""
    candidates: list[Json] = time_command(f"bursts {job}", runs)["candidates"]
    best = candidates[0]
    print(f"    {len(candidates)} rows; the best has S/N {best['snr']} at DM {best['dm']:.1f}")
    require(abs(best["time_s"] - BURST_S) < 0.01, "the planted burst is not the first")
    require(abs(best["dm"] - BURST_DM) < 2, "the planted burst has the wrong DM")
    return candidates


@part
def radio_commands() -> None:
    """Time whole searches of filterbanks of 2 GiB, and of 20 GiB, with the default cleaning."""
    Filterbank(1024).write_sigproc("1024.fil")
    Filterbank(4096).write_sigproc("4096.fil")
    Filterbank(1024).write_psrfits("1024.sf")
    for job in ("1024.fil --dm 0:1000", "4096.fil --dm 0:2000"):
        require(time_bursts(job) == time_bursts(f"{job} --vram 1G"), "the grant changed the result")
    time_bursts("1024.sf --dm 0:1000")
    time_command("ffa 1024.fil --dm 0:300 --pmin 0.1 --pmax 10")
    Filterbank(1024, times=10).write_sigproc("long.fil")
    time_bursts("long.fil --dm 0:1000", runs=1)
