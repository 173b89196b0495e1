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
def scan_load() -> None:
    """Measure the host's load during whole searches, and repeat each with a limit of 1 GiB."""
    write_sources()
    measure_load(f"{GAMMA_SEARCH} --f1dot -2e-11:0")
    measure_load(f"{WAVES_SEARCH} --f1dot -3e-9:0:1e-14 --method resamp")
    measure_load(f"{WAVES_SEARCH} --f1dot -3e-9:0:5e-13 --method demod")
