"""Corrfunc.utils: its estimator on its tables, which ignores weights and normalises by N^2."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._correlation import Reals
from .._errors import InputError


def convert_3d_counts_to_cf(
    ND1: int,
    ND2: int,
    NR1: int,
    NR2: int,
    D1D2: Any,
    D1R2: Any,
    D2R1: Any,
    R1R2: Any,
    estimator: str = "LS",
) -> Reals:
    """Landy and Szalay's estimate from tables or plain counts; NaN where there is no RR."""
    if "LS" not in estimator and "Landy" not in estimator:
        raise InputError(f"the estimator is {estimator!r}, and must be 'LS'")
    tables = [np.asarray(table) for table in (D1D2, D1R2, D2R1, R1R2)]
    if len({table.shape for table in tables}) > 1:
        raise InputError("the four counts must have the same bins")
    dd, dr, rd, rr = (np.asarray(t["npairs"] if t.dtype.names else t, float) for t in tables)
    first, second = NR1 / ND1, NR2 / ND2
    excess: Reals = first * second * dd - first * dr - second * rd + rr
    return excess / np.where(rr > 0, rr, np.nan)


def convert_rp_pi_counts_to_wp(
    ND1: int,
    ND2: int,
    NR1: int,
    NR2: int,
    D1D2: Any,
    D1R2: Any,
    D2R1: Any,
    R1R2: Any,
    nrpbins: int,
    pimax: float,
    dpi: float = 1.0,
    estimator: str = "LS",
) -> Reals:
    """Sums the estimate of `convert_3d_counts_to_cf` along the line of sight."""
    xi = convert_3d_counts_to_cf(ND1, ND2, NR1, NR2, D1D2, D1R2, D2R1, R1R2, estimator)
    if len(xi) % nrpbins or len(xi) // nrpbins * dpi != pimax:
        raise InputError(
            f"{len(xi)} rows are not {nrpbins} bins of rp by steps of {dpi} to {pimax}"
        )
    wp: Reals = 2 * dpi * xi.reshape(nrpbins, -1).sum(axis=1)
    return wp
