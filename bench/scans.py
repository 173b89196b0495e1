"""These parts time the searches for gamma-ray pulsars and gravitational waves."""

import shutil

from harness.checks import print_lines, require
from harness.meters import core_percent
from harness.parts import part
from harness.processes import run, show, start
from harness.samples import GAMMA_SEARCH, WAVES_SEARCH, write_sources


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
    search = "quern waves H1.sft L1.sft --ra 1rad --dec 0.5rad --ref-time 1000000000"
    search += " --freq 100:101 --json --dir scan"
    for box in (
        "--f1dot -2e-9",
        "--f1dot -2.1e-9:-1.9e-9",
        "--f1dot -3e-9:0 --segment 432000",
        "--f1dot -2e-9 --segment 432000 --radius 0.3deg",
    ):
        run(f"{search} {box}")  # It compiles the kernels.
        whole = run(f"{search} {box}")
        result = whole.json()
        print(f"{box}: {whole.seconds:.2f} s for {result['templates']:.3g} templates")
        print_lines("should take|checked", whole.log)
        require(result["rollbacks"] == 0, "a check failed")


@part
def scan_load() -> None:
    """Measure the host's load during whole searches, and repeat each with a limit of 1 GiB."""
    write_sources()
    measure_load(f"{GAMMA_SEARCH} --f1dot -2e-11:0")
    measure_load(f"{WAVES_SEARCH} --f1dot -3e-9:0:1e-14 --method resamp")
    measure_load(f"{WAVES_SEARCH} --f1dot -3e-9:0:5e-13 --method demod")
