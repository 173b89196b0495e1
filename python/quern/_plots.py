"""Quick looks at results. matplotlib is imported only when one is drawn."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError

_SEPARATIONS = {"w": "theta", "xi": "r", "wp": "rp"}
# For each search, the columns of its candidates to draw as x and y.
_CANDIDATE_AXES = (("time_s", "snr"), ("period_s", "snr"), ("freq", "h"), ("freq", "two_f"))
_PHASE_EDGES = np.linspace(0, 1, 51)


def _axes(ax: Any) -> Any:
    if ax is not None:
        return ax
    try:
        return importlib.import_module("matplotlib.pyplot").gca()
    except ImportError as error:
        raise ImportError(
            "plot() needs matplotlib; install it, or give the job plot='FILE.svg'"
        ) from error


def statistic(
    names: Sequence[str], sep: NDArray[Any], value: NDArray[Any], error: NDArray[Any], ax: Any
) -> Any:
    """Each function is multiplied by the power of the separation that is usual for it."""
    ax = _axes(ax)
    label = _SEPARATIONS.get(names[0], "s")
    power = 2 if label in ("r", "s") else 1
    for name, values, errors in zip(names, np.atleast_2d(value), np.atleast_2d(error)):
        ax.errorbar(sep, sep**power * values, sep**power * errors, marker=".", label=name)
    steps = np.diff(sep)
    ax.set_xscale("log" if len(steps) and steps[-1] > 2 * steps[0] else "linear")
    ax.set(xlabel=label, ylabel=f"{label}{'²' * (power - 1)} {'xi' if label == 's' else names[0]}")
    if label == "s":
        ax.legend()
    return ax


def result(values: dict[str, Any], ax: Any) -> Any:
    if not values.keys() & {"profile", "phases", "candidates"}:
        raise InputError("this result has no candidates and no profile to draw")
    ax = _axes(ax)
    if "profile" in values:
        ax.stairs(values["profile"], np.linspace(0, 1, len(values["profile"]) + 1), baseline=None)
        ax.set(xlabel="phase", ylabel="deviations")
    elif "phases" in values:
        ax.hist(values["phases"], bins=_PHASE_EDGES, weights=values["weights"], histtype="step")
        ax.set(xlabel="phase", ylabel="weighted counts")
    for x, y in _CANDIDATE_AXES:
        if {x, y} <= values.get("candidates", {}).keys():
            ax.scatter(values["candidates"][x], values["candidates"][y])
            ax.set(xlabel=x, ylabel=y)
            break
    return ax
