"""These parts time the Fourier search and the folding of candidates. They need NumPy."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import Any

from filterbanks import SAMPLE_S, TOP_MHZ, Filterbank
from harness.checks import print_lines, require
from harness.parts import part
from harness.processes import Json, run, show

PULSAR_HZ = 211.3571
PULSAR_FDOT = 6e-4
PULSAR_DM = 83.0
SERIES = 16
SAMPLES = 1 << 23
INF = """ Number of bins in the time series      =  {samples}
 Width of each time series bin (sec)    =  {sample_s}
 Barycentered?           (1 yes, 0 no)  =  1
 Dispersion measure (cm-3 pc)           =  {dm}
"""


def pulses(times: Any, middle_s: float, fdot: float) -> Any:
    """Return whether the pulsar is on, which it is for a tenth of each turn."""
    since = times - middle_s
    return (PULSAR_HZ + fdot * since / 2) * since % 1 < 0.1


def write_beam(name: str) -> None:
    """Write the 2 GiB of 1024 channels, with a binary pulsar in every 64th channel."""
    np = import_module("numpy")  # The other parts run without NumPy.
    filterbank = Filterbank(1024)
    filterbank.write_sigproc(name)
    size = Path(name).stat().st_size
    data = np.memmap(name, "u1", "r+", size % (1 << 31)).reshape(-1, filterbank.channels)
    times = (np.arange(len(data)) + 0.5) * SAMPLE_S
    for channel, mhz in list(enumerate(filterbank.mhz()))[::64]:
        delay_s = PULSAR_DM / 2.41e-4 * (mhz**-2 - TOP_MHZ**-2)
        data[pulses(times - delay_s, times[-1] / 2, PULSAR_FDOT), channel] += 1


def write_series(name: str, *, is_dirty: bool) -> str:
    """Write series with a faint pulsar; if dirty, also with a buzz and 2000 bright lines."""
    np = import_module("numpy")
    random = np.random.default_rng(1)
    times = (np.arange(SAMPLES) + 0.5) * SAMPLE_S
    common = 0.02 * pulses(times, times[-1] / 2, PULSAR_FDOT / 16)
    if is_dirty:
        lines = np.zeros(SAMPLES // 2 + 1, complex)
        lines[random.integers(100, len(lines), 2000)] = 10 ** random.uniform(1, 2.5, 2000)
        common += np.fft.irfft(lines) * SAMPLES**0.5 + 3 * (times * 50.013 % 1 < 0.02)
    for dm in range(SERIES):
        (random.standard_normal(SAMPLES, "f4") + common).astype("<f4").tofile(f"{name}{dm}.dat")
        Path(f"{name}{dm}.inf").write_text(INF.format(samples=SAMPLES, sample_s=SAMPLE_S, dm=dm))
    return " ".join(f"{name}{dm}.dat" for dm in range(SERIES))


def time_search(name: str, words: str, *, is_warm: bool = True) -> Json:
    """Print the time and the memory of a command. Unless it is warm, it first runs once more."""
    command = f"quern {words} --json --dir search"
    if not is_warm:
        run(command)
    finished = run(command)
    result = finished.json()
    print(f"{name}: {finished.seconds:.2f} s, {result['peak_vram_bytes'] >> 20} MiB of buffers")
    print_lines("checked", finished.log)
    require(result["rollbacks"] == 0, "a check failed")
    return result


def find_pulsar(result: Json) -> Json:
    """Print and return the planted pulsar's row."""
    rows = result["candidates"]
    ranks = [rank for rank, row in enumerate(rows) if abs(row["freq"] - PULSAR_HZ) < 0.005]
    require(ranks, "the planted pulsar is not listed")
    found: Json = rows[ranks[0]]
    print(f"    {len(rows)} rows; the pulsar has rank {ranks[0]}: {found}")
    return found


@part
def fourier_speed() -> None:
    """Run the benchmarks of the Fourier search."""
    show("quern bench fourier --quiet --seconds 0.3 --profile")


@part
def fourier_series() -> None:
    """Time whole searches of 16 series, clean and with heavy interference, and one in 1 GiB."""
    search = f"fourier {write_series('clean', is_dirty=False)}"
    clean = time_search("clean", search, is_warm=False)
    find_pulsar(clean)
    cramped = time_search("in 1 GiB", f"{search} --vram 1G")
    require(cramped["candidates"] == clean["candidates"], "the grant changed the result")
    dirty = time_search("dirty", f"fourier {write_series('dirty', is_dirty=True)}")
    find_pulsar(dirty)
    require(dirty["peak_vram_bytes"] == clean["peak_vram_bytes"], "the data took memory")


@part
def fourier_beam() -> None:
    """Time a whole search of a filterbank of 2 GiB, and the folding of 100 candidates."""
    write_beam("beam.fil")
    search = "fourier beam.fil --dm 0:300"
    result = time_search("the search", search, is_warm=False)
    found = find_pulsar(result)
    cramped = time_search("in 1 GiB", f"{search} --vram 1G")
    require(cramped["candidates"] == result["candidates"], "the grant changed the result")
    others = [f"{0.7 * 1.07**i},0,{3 * i}" for i in range(99)]
    rows = ["freq,fdot,dm", f"{found['freq']},{found['fdot']},{found['dm']}", *others]
    Path("list.csv").write_text("\n".join(rows) + "\n")
    fold = "fold beam.fil --candidates list.csv"
    folded = time_search("100 folds", fold, is_warm=False)["candidates"]
    print(f"    the pulsar has {folded[0]['folded']}")
    require(abs(folded[0]["folded"]["dm"] - PULSAR_DM) < 0.2, "the fold has the wrong DM")
    for extra in ("--vram 1G", "--plots pages --pfd"):
        require(time_search(extra, f"{fold} {extra}")["candidates"] == folded, "the folds changed")
