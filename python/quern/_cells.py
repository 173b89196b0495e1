"""Other programs' bins along the line of sight, as sums of the library's."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._correlation import Counts, Reals
from ._errors import InputError

MOST_MU_BINS = 1000


class Sums(NamedTuple):
    """For each cell the pairs, their weight, and the sum of weight times separation."""

    pairs: NDArray[Any]
    weight: Reals
    separation: Reals


def mu_bins_for(edges: Reals) -> int:
    """The fewest equal bins from 0 to 1 that have all of these edges among theirs."""
    counts = np.arange(1, MOST_MU_BINS + 1)
    for edge in edges:
        counts = counts[np.abs(counts * edge - np.round(counts * edge)) < 1e-9]
    if counts.size == 0 or np.abs(edges).max() > 1:
        raise InputError(
            f"the edges of mu must be within 1, and multiples of 1/N for an N up to {MOST_MU_BINS}"
        )
    return int(counts[0])


def sums_of(counts: Counts, counted: Reals | None = None, wanted: Reals | None = None) -> Sums:
    """Merges the second axis from the edges `counted` into the edges `wanted`, if any."""
    mean = 0 if counts.mean is None else np.nan_to_num(counts.mean)
    arrays: list[NDArray[Any]] = [counts.pairs.copy(), counts.weight.copy(), counts.weight * mean]
    if counted is None or wanted is None:
        return Sums(*arrays)
    starts = np.searchsorted((counted[:-1] + counted[1:]) / 2, wanted)
    return Sums(*(np.add.reduceat(a[:, : starts[-1]], starts[:-1], axis=1) for a in arrays))
