"""Corrfunc.mocks: counts on the sky, with the line of sight to each pair's midpoint."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._catalog import Catalog
from .._correlation import Reals
from .._errors import InputError
from .._input import numbers
from ._conventions import (
    GRID,
    SPEED,
    Cells,
    Table,
    count_cells,
    edges_of,
    pi_edges,
    second_of,
    weights_of,
    with_tuning,
)

# Corrfunc's two cosmologies, and its rounded speed of light, which shrinks its unit of length.
OMEGA_M = {1: 0.25, 2: 0.302}
LIGHT_KM_S = 299800.0
UNIT_MPC_H = 299792.458 / LIGHT_KM_S
# It takes smaller values of cz for redshifts.
LEAST_CZ = 10


def _third_coordinate(values: Any, cosmology: int, is_comoving_dist: bool) -> dict[str, Any]:
    if is_comoving_dist:
        return {"distance": values}
    if cosmology not in OMEGA_M:
        raise InputError(f"cosmology is {cosmology!r}, and must be 1 or 2")
    cz = numbers("CZ", values).astype(np.float64)
    redshift = cz if cz.max(initial=0) < LEAST_CZ else cz / LIGHT_KM_S
    return {"redshift": redshift, "cosmology": OMEGA_M[cosmology]}


def _count_in_space(
    sets: list[tuple[Any, ...]],
    distances: tuple[int, bool],
    bins: tuple[str, Reals, Reals | None],
    weight_type: str | None,
    with_means: bool,
) -> Cells:
    def catalogs(weighted: bool) -> list[Catalog]:
        return [
            Catalog(
                ra=ra,
                dec=dec,
                weights=weights_of(weights, weight_type, len(ra)) if weighted else None,
                copy=False,
                **(_third_coordinate(third[0], *distances) if third else {}),
            )
            for ra, dec, *third, weights in sets
        ]

    scale = 1 if distances[1] else UNIT_MPC_H
    return count_cells(catalogs, bins, weight_type, with_means, scale=scale, allow="shared")


@with_tuning(f"fast_divide_and_NR_steps {GRID} {SPEED} isa weight_type")
def DDrppi_mocks(
    autocorr: int,
    cosmology: int,
    nthreads: int,
    pimax: float,
    binfile: Any,
    RA1: ArrayLike,
    DEC1: ArrayLike,
    CZ1: ArrayLike,
    weights1: ArrayLike | None = None,
    RA2: ArrayLike | None = None,
    DEC2: ArrayLike | None = None,
    CZ2: ArrayLike | None = None,
    weights2: ArrayLike | None = None,
    is_comoving_dist: bool = False,
    verbose: bool = False,
    output_rpavg: bool = False,
    *,
    weight_type: str | None = None,
) -> Table:
    """Counts pairs by rp and pi."""
    sets = [(RA1, DEC1, CZ1, weights1), *second_of(autocorr, RA2, DEC2, CZ2, weights2)]
    bins = ("rp", edges_of(binfile), pi_edges(pimax))
    cells = _count_in_space(sets, (cosmology, is_comoving_dist), bins, weight_type, output_rpavg)
    return cells.table("rmin rmax rpavg pimax")


@with_tuning(f"fast_divide_and_NR_steps {GRID} {SPEED} isa weight_type")
def DDsmu_mocks(
    autocorr: int,
    cosmology: int,
    nthreads: int,
    mu_max: float,
    nmu_bins: int,
    binfile: Any,
    RA1: ArrayLike,
    DEC1: ArrayLike,
    CZ1: ArrayLike,
    weights1: ArrayLike | None = None,
    RA2: ArrayLike | None = None,
    DEC2: ArrayLike | None = None,
    CZ2: ArrayLike | None = None,
    weights2: ArrayLike | None = None,
    is_comoving_dist: bool = False,
    verbose: bool = False,
    output_savg: bool = False,
    *,
    weight_type: str | None = None,
) -> Table:
    """Counts pairs by s and mu."""
    sets = [(RA1, DEC1, CZ1, weights1), *second_of(autocorr, RA2, DEC2, CZ2, weights2)]
    bins = ("s", edges_of(binfile), np.linspace(0, mu_max, nmu_bins + 1))
    cells = _count_in_space(sets, (cosmology, is_comoving_dist), bins, weight_type, output_savg)
    return cells.table("smin smax savg mumax")


@with_tuning(
    f"fast_acos ra_refine_factor dec_refine_factor max_cells_per_dim {SPEED} isa weight_type"
)
def DDtheta_mocks(
    autocorr: int,
    nthreads: int,
    binfile: Any,
    RA1: ArrayLike,
    DEC1: ArrayLike,
    weights1: ArrayLike | None = None,
    RA2: ArrayLike | None = None,
    DEC2: ArrayLike | None = None,
    weights2: ArrayLike | None = None,
    link_in_dec: bool = True,
    link_in_ra: bool = True,
    verbose: bool = False,
    output_thetaavg: bool = False,
    *,
    weight_type: str | None = None,
) -> Table:
    """Counts pairs by their angle, in degrees."""
    sets = [(RA1, DEC1, weights1), *second_of(autocorr, RA2, DEC2, weights2)]
    bins = ("theta", edges_of(binfile), None)
    cells = _count_in_space(sets, (1, True), bins, weight_type, output_thetaavg)
    if autocorr:
        cells.add_self_pairs(np.size(RA1), weights_of(weights1, weight_type, np.size(RA1)))
    return cells.table("thetamin thetamax thetaavg")
