"""Corrfunc.theory: counts in Cartesian coordinates, with z as the line of sight."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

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

Points = list[tuple[list[NDArray[Any]], Any]]


def _points(sets: list[tuple[Any, ...]], weight_type: str | None) -> Points:
    return [
        ([numbers(*each) for each in zip("XYZ", xyz)], weights_of(w, weight_type, len(xyz[0])))
        for *xyz, w in sets
    ]


def _fit_box(points: Points, boxsize: Any, reach: float) -> list[float]:
    """Moves the points into the box. A side of 0 is their extent, and one of -1 has no period."""
    if boxsize is None:
        raise InputError("periodic=True needs a boxsize")
    sides = []
    for axis, side in enumerate(np.broadcast_to(boxsize, 3).tolist()):
        values = [xyz[axis] for xyz, _ in points if xyz[axis].size] or [np.zeros(1)]
        low, high = float(min(map(np.min, values))), float(max(map(np.max, values)))
        sides.append(side if side > 0 else high - low + (3 * reach if side else 0))
        for xyz, _ in points if low < 0 or high > sides[-1] else []:
            xyz[axis] = np.subtract(xyz[axis], low, dtype=float)
    return sides


def _count(
    points: Points,
    box: Any,
    bins: tuple[str, Reals, Reals | None],
    weight_type: str | None,
    with_means: bool,
    allow: str,
) -> Cells:
    def catalogs(weighted: bool) -> list[Catalog]:
        return [
            Catalog(xyz, box=box, weights=weights if weighted else None, copy=False)
            for xyz, weights in points
        ]

    los = None if bins[2] is None else "z"
    return count_cells(catalogs, bins, weight_type, with_means, los=los, allow=allow)


def _count_any(
    sets: list[tuple[Any, ...]],
    periodic: bool,
    boxsize: Any,
    bins: tuple[str, Reals, Reals | None],
    weight_type: str | None,
    with_means: bool,
) -> Cells:
    points = _points(sets, weight_type)
    reach = max(bins[1][-1], 0 if bins[2] is None else bins[2][-1])
    box = _fit_box(points, boxsize, reach) if periodic else None
    cells = _count(points, box, bins, weight_type, with_means, "box,shared")
    if len(points) == 1:
        # With a second axis, Corrfunc counts the self pairs but loses their weights.
        cells.add_self_pairs(len(sets[0][0]), points[0][1] if bins[2] is None else np.zeros(0))
    return cells


def _correlate(
    boxsize: float,
    arrays: tuple[Any, ...],
    bins: tuple[str, Reals, Reals | None],
    weight_type: str | None,
    with_means: bool,
) -> tuple[Cells, Reals]:
    """Returns the counts, and their excess over Corrfunc's expectation in a box."""
    points = _points([arrays], weight_type)
    cells = _count(points, boxsize, bins, weight_type, with_means, "shared")
    size, weights, rr = len(arrays[0]), points[0][1], cells.result.rr
    before = cells.sums.weight.ravel().copy()
    cells.add_self_pairs(size, weights)
    cells.sides = None
    if size < 2 or rr is None:
        return cells, np.zeros_like(before)
    total = size if weights is None else np.sum(weights, dtype=float)
    expected = total * (total - total / size) * (rr.weight / rr.norm).ravel()
    counted = cells.sums.weight.ravel()
    expected += counted - before
    if weights is not None and cells.edges[0] == 0:
        expected[0] += size  # Corrfunc expects the self pairs both with and without their weights.
    return cells, counted / expected - 1


@with_tuning(f"{GRID} {SPEED} isa weight_type")
def DD(
    autocorr: int,
    nthreads: int,
    binfile: Any,
    X1: ArrayLike,
    Y1: ArrayLike,
    Z1: ArrayLike,
    weights1: ArrayLike | None = None,
    periodic: bool = True,
    boxsize: ArrayLike | None = None,
    X2: ArrayLike | None = None,
    Y2: ArrayLike | None = None,
    Z2: ArrayLike | None = None,
    weights2: ArrayLike | None = None,
    verbose: bool = False,
    output_ravg: bool = False,
    *,
    weight_type: str | None = None,
) -> Table:
    """Counts pairs by their distance."""
    sets = [(X1, Y1, Z1, weights1), *second_of(autocorr, X2, Y2, Z2, weights2)]
    bins = ("s", edges_of(binfile), None)
    return _count_any(sets, periodic, boxsize, bins, weight_type, output_ravg).table(
        "rmin rmax ravg"
    )


@with_tuning(f"{GRID} {SPEED} isa weight_type")
def DDrppi(
    autocorr: int,
    nthreads: int,
    pimax: float,
    binfile: Any,
    X1: ArrayLike,
    Y1: ArrayLike,
    Z1: ArrayLike,
    weights1: ArrayLike | None = None,
    periodic: bool = True,
    boxsize: ArrayLike | None = None,
    X2: ArrayLike | None = None,
    Y2: ArrayLike | None = None,
    Z2: ArrayLike | None = None,
    weights2: ArrayLike | None = None,
    verbose: bool = False,
    output_rpavg: bool = False,
    *,
    weight_type: str | None = None,
) -> Table:
    """Counts pairs by rp and pi."""
    sets = [(X1, Y1, Z1, weights1), *second_of(autocorr, X2, Y2, Z2, weights2)]
    bins = ("rp", edges_of(binfile), pi_edges(pimax))
    cells = _count_any(sets, periodic, boxsize, bins, weight_type, output_rpavg)
    return cells.table("rmin rmax rpavg pimax")


@with_tuning(f"fast_divide_and_NR_steps {GRID} {SPEED} isa weight_type")
def DDsmu(
    autocorr: int,
    nthreads: int,
    binfile: Any,
    mu_max: float,
    nmu_bins: int,
    X1: ArrayLike,
    Y1: ArrayLike,
    Z1: ArrayLike,
    weights1: ArrayLike | None = None,
    periodic: bool = True,
    boxsize: ArrayLike | None = None,
    X2: ArrayLike | None = None,
    Y2: ArrayLike | None = None,
    Z2: ArrayLike | None = None,
    weights2: ArrayLike | None = None,
    verbose: bool = False,
    output_savg: bool = False,
    *,
    weight_type: str | None = None,
) -> Table:
    """Counts pairs by s and mu."""
    sets = [(X1, Y1, Z1, weights1), *second_of(autocorr, X2, Y2, Z2, weights2)]
    bins = ("s", edges_of(binfile), np.linspace(0, mu_max, nmu_bins + 1))
    cells = _count_any(sets, periodic, boxsize, bins, weight_type, output_savg)
    return cells.table("smin smax savg mu_max")


@with_tuning(f"{GRID} {SPEED} c_cell_timer isa")
def wp(
    boxsize: float,
    pimax: float,
    nthreads: int,
    binfile: Any,
    X: ArrayLike,
    Y: ArrayLike,
    Z: ArrayLike,
    weights: ArrayLike | None = None,
    weight_type: str | None = None,
    verbose: bool = False,
    output_rpavg: bool = False,
) -> Table:
    """Gives the projected correlation in a periodic box."""
    bins = ("rp", edges_of(binfile), np.array([0.0, pimax]))
    cells, excess = _correlate(boxsize, (X, Y, Z, weights), bins, weight_type, output_rpavg)
    return cells.table("rmin rmax rpavg", wp=2 * pimax * excess)


@with_tuning(f"{GRID} {SPEED} isa")
def xi(
    boxsize: float,
    nthreads: int,
    binfile: Any,
    X: ArrayLike,
    Y: ArrayLike,
    Z: ArrayLike,
    weights: ArrayLike | None = None,
    weight_type: str | None = None,
    verbose: bool = False,
    output_ravg: bool = False,
) -> Table:
    """Gives the correlation in a periodic box."""
    bins = ("s", edges_of(binfile), None)
    cells, excess = _correlate(boxsize, (X, Y, Z, weights), bins, weight_type, output_ravg)
    return cells.table("rmin rmax ravg", xi=excess)
