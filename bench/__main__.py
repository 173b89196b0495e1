"""These benchmarks measure the figures of docs/performance.md. Give them the whole card."""

import sys
from pathlib import Path

# The harness is that of the GPU tests. It comes last, so that this folder's modules win.
sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "gpu"))

import calls
import fermat
import fourier
import gamma
import health
import mersenne
import pairs
import pm1
import radio
import scans
import scheduling
import starting
from harness.parts import main

MODULES = [
    starting,
    mersenne,
    pm1,
    fermat,
    health,
    scheduling,
    pairs,
    calls,
    radio,
    fourier,
    scans,
    gamma,
]
sys.exit(main(__doc__, MODULES))
