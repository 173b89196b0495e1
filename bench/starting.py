"""This part times how long a prime test takes to start."""

import os
import shutil
import tempfile

from harness.parts import part
from harness.processes import run
from harness.samples import EXPONENT

JOBS = (
    f"prp {EXPONENT}",
    "prp 77936863",
    "prp 332192831",
    f"prp {EXPONENT} --fft integer",
    "gfn -n 18 -b 18000000",
    "gfn -n 22 -b 1053460",
)


def seconds_to_start(job: str) -> float:
    """Return the seconds that one iteration takes in a new folder."""
    with tempfile.TemporaryDirectory(dir=".") as folder:
        return run(f"quern {job} --iters 1 --dir {os.path.basename(folder)} --quiet").seconds


@part
def start() -> None:
    """Time a first start, with empty caches, and a later one."""
    for job in JOBS:
        for variable in ("QUERN_CACHE_DIR", "CUDA_CACHE_PATH"):
            if os.path.exists(os.environ[variable]):
                shutil.rmtree(os.environ[variable])
        first, later = seconds_to_start(job), seconds_to_start(job)
        print(
            f"{job}, to a checked and saved iteration: "
            f"first start {first:.2f} s, later start {later:.2f} s"
        )
