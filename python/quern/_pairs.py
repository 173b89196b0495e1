"""Counting pairs, and adding saved counts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._catalog import Catalog, Points, Randoms, assign_roles
from ._correlation import Correlation, Counts, Reals
from ._errors import InputError
from ._input import Input, file_of, numbers
from ._job import Output, Path, run
from ._options import with_options

# The options that a function sets itself, from its catalogues and its own keywords.
_OF_BINS = ("bins", "mode", "mu_bins", "pi_edges")
_OF_ROLES = ("data2", "random2", "shifted", "shifted2", "load_rr")


def _binning(keywords: dict[str, Any]) -> dict[str, Any]:
    """Takes the keywords of the bins out, and returns their options."""
    theta, s, mu, rp, pi = (keywords.pop(name, None) for name in ("theta", "s", "mu", "rp", "pi"))
    given = [
        (mode, bins)
        for mode, bins in (("theta", theta), ("r" if mu is None else "smu", s), ("rppi", rp))
        if bins is not None
    ]
    if len(given) != 1 or (mu is not None and s is None) or (pi is not None and rp is None):
        raise InputError("give the bins as theta; or s; or s and mu; or rp, with pi or pi_max")
    if mu is not None and np.ndim(mu) != 0:
        raise InputError("mu is the number of equal bins from 0 to 1; `signed` mirrors them")
    options = dict(zip(_OF_BINS, (given[0][1], given[0][0], mu, pi)))
    return {name: value for name, value in options.items() if value is not None}


def _as_file(keyword: str, value: Any) -> Any:
    if isinstance(value, Correlation):
        return value._saved()
    if keyword == "angular_weights" and hasattr(value, "keys"):
        return Input({name: numbers(name, value[name]) for name in value.keys()})  # noqa: SIM118
    return value


def _run(catalogs: dict[str, Randoms], keywords: dict[str, Any], only: str | None = None) -> Output:
    options = _binning(keywords)
    operands, of_catalogs = assign_roles(catalogs, options["mode"] == "theta")
    options.update(of_catalogs)
    for name, value in keywords.items():
        if value is not None and name in options:
            raise TypeError(f"`{name}` is already settled by the bins or by a Catalog")
        options.setdefault(name, _as_file(name, value))
    return run("pairs", operands, options, only)


@with_options("pairs", but=_OF_BINS + _OF_ROLES)
def correlate(
    data: Points,
    randoms: Randoms = None,
    *,
    theta: ArrayLike | None = None,
    s: ArrayLike | None = None,
    mu: int | None = None,
    rp: ArrayLike | None = None,
    pi: ArrayLike | None = None,
    data2: Points | None = None,
    randoms2: Randoms = None,
    shifted: Randoms = None,
    shifted2: Randoms = None,
    rr: Counts | Path | None = None,
    **options: Any,
) -> Correlation:
    """Counts the pairs of data and randoms exactly, and forms their correlation.

    Parameters
    ----------
    data, data2 : a Catalog or a path; `data2` makes a cross correlation
    randoms, randoms2, shifted, shifted2 : the same, or a list of them; a box needs none
    theta, s, rp : the edges of separation, or a text such as "log:0.01:10:20"; give one
    mu : with `s`, the number of equal bins from 0 to 1
    pi : with `rp`, the edges along the line of sight from 0 up; or give `pi_max`
    rr : the `rr` of an earlier result with the same randoms and bins, which is not counted again
    """
    if isinstance(rr, Counts):
        if rr._saved_rr is None:
            raise InputError("`rr` must be the `rr` of a result of correlate that had randoms")
        options["load_rr"] = file_of(rr._saved_rr)
    elif rr is not None:
        options["load_rr"] = rr
    first: dict[str, Randoms] = {"data": data, "randoms": randoms, "shifted": shifted}
    second: dict[str, Randoms] = {"data2": data2, "randoms2": randoms2, "shifted2": shifted2}
    bins = {"theta": theta, "s": s, "mu": mu, "rp": rp, "pi": pi}
    return Correlation(_run({**first, **second}, {**bins, **options}))


def count(first: Points, second: Points | None = None, **keywords: Any) -> Counts:
    """Counts the pairs within one catalogue, each once, or the pairs between two.

    The keywords are those of `correlate`.
    """
    return Correlation(_run({"data": first, "data2": second}, keywords)).dd


def wp(
    positions: ArrayLike,
    box: ArrayLike,
    rp: ArrayLike,
    pi_max: float = 40,
    *,
    weights: ArrayLike | None = None,
    **keywords: Any,
) -> Reals:
    """Returns the projected correlation of points in a periodic box, seen along z.

    `positions` is an array of shape (N, 3), or three arrays, and `rp` has the edges. Fewer than
    two points give zeros. The other keywords are those of `correlate`.
    """
    points = Catalog(positions, box=box, weights=weights, copy=False)
    output = _run(
        {"data": points}, {"rp": rp, "pi_max": pi_max, "pi_bins": 1, **keywords}, "values"
    )
    values: Reals = output.arrays["values"][0]
    return values if len(points) > 1 else np.zeros_like(values)


@with_options("combine")
def combine(regions: Iterable[Correlation | Path], **options: Any) -> Correlation:
    """Adds the counts of separate regions, each a result or a saved file, and rebins them."""
    if isinstance(regions, str):
        raise TypeError("give a list of regions; `load` reads one file")
    return Correlation(run("combine", [("region", _as_file("", r)) for r in regions], options))


def load(path: Path) -> Correlation:
    """Reads what `Correlation.save` or `quern pairs --save-counts` wrote."""
    return combine([path])
