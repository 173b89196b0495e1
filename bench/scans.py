"""These parts time the searches for gamma-ray pulsars and gravitational waves."""

import shutil

from harness.checks import find_all, print_lines, require
from harness.meters import core_percent
from harness.parts import part
from harness.processes import Json, run, show, start
from harness.samples import GAMMA_SEARCH, WAVES_SEARCH, write_sources

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
REPEATS = 2


def phase_seconds(unit: str, log: str) -> float:
    """Return the time of a phase's steps, from the lines that its checks have logged."""
    total, done = 0.0, 0
    for line in find_all(rf"{unit} \d+\b.* checked: [\d.]+ \w+ each", log):
        words = line.split()
        total += (int(words[1]) - done) * float(words[-3]) * SECONDS[words[-2]]
        done = int(words[1])
    return total


def time_search(words: str) -> Json:
    """Print the times of a search whose kernels have been built, and return its JSON."""
    command = f"quern {words} --json"
    result = run(command).json()
    print(f"{words}: {result['templates']:.3g} templates")
    for _ in range(REPEATS):
        search = run(command)
        require(search.json()["rollbacks"] == 0, "a check failed")
        scan_s = phase_seconds("row", search.log)
        print(
            f"  {search.seconds:.2f} s in all, {scan_s:.2f} s for the scan, "
            f"{search.seconds - scan_s:.2f} s beside the scan, of which "
            f"{phase_seconds('candidate', search.log):.2f} s for the candidates"
        )
    return result


def measure_load(job: str) -> None:
    """Print a search's load in the second after it has timed itself, and repeat it in 1 GiB."""
    with start(f"quern {job} --dir scan") as search:
        search.wait_for_log("should take")
        print(f"{job.split()[0]}: {core_percent(search.pid):.0f} % of a core")
        require("checked" not in search.log, "this card has finished already: widen the search")
        whole = search.wait().succeeded()
    print_lines("templates|checked", whole.log)
    shutil.rmtree("scan")
    cramped = run(f"quern {job} --dir scan --vram 1G --quiet")
    require(cramped.output == whole.output, "the grant changed the result")


@part
def scan_speed() -> None:
    """Run the benchmarks of gamma and waves."""
    for workload in ("gamma", "waves"):
        show(f"quern bench {workload} --quiet --seconds 1 --profile")


@part
def waves_commands() -> None:
    """Time whole searches of 5000 SFTs over 1 Hz, and the share of each that is not the scan."""
    run("write_sources many-sfts")
    search = "waves H1.sft L1.sft --ra 1rad --dec 0.5rad --ref-time 1000000000 --freq 100:101"
    for box in (
        "--f1dot -2e-9",
        "--f1dot -2.1e-9:-1.9e-9",
        "--f1dot -3e-9:0 --segment 432000",
        "--f1dot -2e-9 --segment 432000 --radius 0.3deg",
    ):
        time_search(f"{search} {box}")


@part
def scan_load() -> None:
    """Measure the host's load during whole searches, and repeat each with a limit of 1 GiB."""
    write_sources()
    measure_load(f"{GAMMA_SEARCH} --f1dot -2e-11:0")
    measure_load(f"{WAVES_SEARCH} --f1dot -3e-9:0:1e-14 --method resamp")
    measure_load(f"{WAVES_SEARCH} --f1dot -3e-9:0:5e-13 --method demod")
