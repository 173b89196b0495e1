"""These parts check `quern doctor` and `quern stress` on a healthy card."""

from harness.checks import find_all, grep, require
from harness.parts import part
from harness.processes import attempt, environment, run, show


@part
def doctor() -> None:
    """The doctor finds nothing to warn of on this host."""
    require(not grep("^WARNING", show("quern doctor").output), "a healthy host has a warning")


@part
def stress() -> None:
    """The stress test raises no false alarm in two minutes, and finds each injected flip."""
    print(run("quern stress --minutes 2 --json").json()["verdict"])
    show("test_stress -p /stress/kernels -p /stress/flips")
    with environment(QUERN_INJECT="corrupt:always"):
        damaged = attempt("quern stress --minutes 0")
    print(damaged.text, end="")
    require(damaged.status != 0, "the stress test passed in spite of the flips")
    for address in find_all(r"flipping bit \d+ at (0x[0-9a-f]+)", damaged.text):
        require(f"at {address}: wrote" in damaged.text, f"the flip at {address} was missed")
