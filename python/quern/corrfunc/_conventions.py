"""From Corrfunc's arguments to a count, and from the count to Corrfunc's table."""

from __future__ import annotations

import functools
import inspect
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from .._catalog import Catalog
from .._cells import Sums, mu_bins_for, sums_of
from .._correlation import Correlation, Reals
from .._errors import InputError
from .._input import numbers
from .._pairs import correlate

Table = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Corrfunc's arguments after `output_...avg`, which change only its speed.
GRID = "xbin_refine_factor ybin_refine_factor zbin_refine_factor max_cells_per_dim"
SPEED = "copy_particles enable_min_sep_opt c_api_timer"


def with_tuning(names: str) -> Callable[[Function], Function]:
    """Takes further arguments, by position or by name. All but two of them are ignored."""
    further = names.split()

    def decorate(function: Function) -> Function:
        own = function.__code__.co_argcount

        @functools.wraps(function)
        def wrapper(*args: Any, **keywords: Any) -> Any:
            if len(args) > own + len(further):
                raise TypeError(f"{function.__name__} takes {own + len(further)} arguments at most")
            keywords.update(zip(further, args[own:]))
            tuning = {name: keywords.pop(name) for name in further if name in keywords}
            if "weight_type" in tuning:
                keywords["weight_type"] = tuning["weight_type"]
            if tuning.get("c_cell_timer"):
                raise InputError("c_cell_timer times Corrfunc's cells, which quern does not have")
            start = time.perf_counter()
            table = function(*args[:own], **keywords)
            return (table, time.perf_counter() - start) if tuning.get("c_api_timer") else table

        wrapper.__doc__ = f"{inspect.getdoc(function)}\n\nIt also takes {', '.join(further)}."
        return cast(Function, wrapper)

    return decorate


def edges_of(binfile: Any) -> Reals:
    """A file has the lower and the upper edge of a bin on each line."""
    if not isinstance(binfile, (str, os.PathLike)):
        return np.sort(numbers("binfile", binfile).astype(np.float64))
    rows = np.loadtxt(binfile, ndmin=2)
    return np.append(rows[0, 0], rows[:, 1])


def weights_of(weights: Any, weight_type: str | None, size: int) -> NDArray[Any] | None:
    if weight_type not in (None, "pair_product"):
        raise InputError(f"weight_type is {weight_type!r}, and must be None or 'pair_product'")
    if weight_type is None or weights is None:
        return None
    array = numbers("weights", weights)
    array = array[0] if array.ndim == 2 and len(array) == 1 else array
    return np.broadcast_to(array, size) if array.size == 1 else array


def second_of(autocorr: int, *arrays: Any) -> list[tuple[Any, ...]]:
    """The coordinates and the weights of a cross correlation's second catalogue, or nothing."""
    if not autocorr and any(array is None for array in arrays[:-1]):
        raise InputError("a cross correlation needs the coordinates of a second catalogue")
    return [] if autocorr else [arrays]


def pi_edges(pimax: float) -> Reals:
    if pimax < 1:
        raise InputError(f"pimax is {pimax}, and must be at least 1")
    return np.linspace(0, pimax, int(pimax) + 1)


@dataclass
class Cells:
    """Counts with each pair of one catalogue twice."""

    edges: Reals
    sides: Reals | None
    sums: Sums
    is_weighted: bool
    result: Correlation

    def add_self_pairs(self, size: int, weights: NDArray[Any] | None) -> None:
        """Pairs each point with itself, if the bins start at 0."""
        if self.edges[0] == 0:
            self.sums.pairs.flat[0] += np.uint64(size)
            self.sums.weight.flat[0] += (
                size if weights is None else np.sum(np.square(weights, dtype=float))
            )

    def table(self, fields: str, **more: Reals) -> Table:
        """`fields` names the edges, the mean separation, and the upper edge of mu or pi, if any."""
        pairs, weight, separation = (array.ravel() for array in self.sums)
        width = len(pairs) // (len(self.edges) - 1)
        columns = [self.edges[:-1].repeat(width), self.edges[1:].repeat(width)]
        columns.append(separation / np.maximum(pairs, 1))
        if self.sides is not None:
            columns.append(np.tile(self.sides[1:], len(self.edges) - 1))
        named = {**dict(zip(fields.split(), columns)), **more, "npairs": pairs}
        named["weightavg"] = weight / np.maximum(pairs, 1) * self.is_weighted
        table = np.empty(len(pairs), [(name, column.dtype) for name, column in named.items()])
        for name, column in named.items():
            table[name] = column
        return table


def count_cells(
    catalogs: Callable[[bool], list[Catalog]],
    bins: tuple[str, Reals, Reals | None],
    weight_type: str | None,
    with_means: bool,
    *,
    scale: float = 1,
    **options: Any,
) -> Cells:
    """`bins` has the keyword and the edges of the separation, and the edges of mu or pi.

    `catalogs` makes the catalogues, with or without their weights: Corrfunc's mean separations are
    not weighted, so they may take a second count. `scale` is Corrfunc's unit of length in quern's.
    """
    name, edges, sides = bins
    options[name] = edges * scale
    if sides is not None:
        options.update({"mu": mu_bins_for(sides)} if name == "s" else {"pi": sides * scale})

    def count(weighted: bool, means: bool) -> tuple[Correlation, Sums]:
        first, *second = catalogs(weighted)
        result = correlate(first, data2=next(iter(second), None), mean_separations=means, **options)
        sums = sums_of(result.dd, result.sight_edges if name == "s" else None, sides)
        return result, sums if second else Sums(*(array + array for array in sums))

    is_weighted = weight_type is not None
    result, sums = count(is_weighted, with_means and not is_weighted)
    separation = (count(False, True)[1] if with_means and is_weighted else sums).separation
    return Cells(edges, sides, sums._replace(separation=separation / scale), is_weighted, result)
