"""Corrfunc's pair counters, with its arguments, layouts and conventions, counted by quern.

`nthreads` and the arguments for tuning are taken and ignored. docs/python.md has the differences.
"""

from . import mocks, theory, utils
from .mocks import DDrppi_mocks, DDsmu_mocks, DDtheta_mocks
from .theory import DD, DDrppi, DDsmu, wp, xi
from .utils import convert_3d_counts_to_cf, convert_rp_pi_counts_to_wp

__all__ = [
    "DD",
    "DDrppi",
    "DDrppi_mocks",
    "DDsmu",
    "DDsmu_mocks",
    "DDtheta_mocks",
    "convert_3d_counts_to_cf",
    "convert_rp_pi_counts_to_wp",
    "mocks",
    "theory",
    "utils",
    "wp",
    "xi",
]
