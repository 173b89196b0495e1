"""These parts measure the doctor, the stress test and the cap."""

import shutil

from harness.checks import find_all
from harness.parts import part
from harness.processes import run, show


@part
def doctor_speed() -> None:
    """Time the doctor with warm caches."""
    run("quern doctor")
    print(f"with warm caches: {show('quern doctor --quiet').seconds:.2f} s")


@part
def stress_speed() -> None:
    """Measure the memory that two minutes of the stress test cover, its bandwidth and its rates."""
    report = run("quern stress --minutes 2 --json").json()
    tested, free = report["tested_bytes"], report["free_bytes"]
    print(f"{tested} of {free} free bytes were tested, which is {100 * tested / free:.1f} %")
    for test in report["tests"]:
        rate = f", {test['rate']:g} {test['unit']}" if "rate" in test else ""
        print(f"{test['name']}: {test['runs']} runs, {test['errors']} errors{rate}")
    print(report["verdict"])


@part
def cap_speed() -> None:
    """Run clpeak with and without a cap, twice each, if it is installed."""
    if not shutil.which("clpeak"):
        print("clpeak is not installed, so nothing is measured")
        return
    for cap in ("", "quern cap 16G --") * 2:
        output = run(f"{cap} clpeak --global-bandwidth --compute-sp --kernel-latency").output
        figures = " ".join(find_all("^.*(?:float4|latency).*", output))
        print(f"{cap or 'no cap'}:", *figures.split())
