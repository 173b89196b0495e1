"""Pair counts, pulsar searches and prime tests on a GPU: arrays in, and arrays out.

Each function runs the job of a `quern` command in this process, with the same checks and results.
"""

from ._catalog import Catalog
from ._correlation import Correlation, Counts, Statistic
from ._errors import DeviceError, Error, ForkError, InputError, NoDeviceError, QuernWarning
from ._library import VERSION
from ._pairs import combine, correlate, count, load, wp
from ._primes import gfn, ll, pm1, prp, verify
from ._result import Result
from ._searches import Photons, Recording, bursts, dedisperse, ffa, fold, fourier, gamma, waves

__version__: str = VERSION

__all__ = [
    "Catalog",
    "Correlation",
    "Counts",
    "DeviceError",
    "Error",
    "ForkError",
    "InputError",
    "NoDeviceError",
    "Photons",
    "QuernWarning",
    "Recording",
    "Result",
    "Statistic",
    "bursts",
    "combine",
    "correlate",
    "count",
    "dedisperse",
    "ffa",
    "fold",
    "fourier",
    "gamma",
    "gfn",
    "ll",
    "load",
    "pm1",
    "prp",
    "verify",
    "waves",
    "wp",
]
