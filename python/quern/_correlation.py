"""The result of counting pairs. The library has worked out every number in it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _plots
from ._errors import InputError
from ._input import Input, file_of
from ._job import Output, Path, run

Reals = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Counts:
    """The pairs of one kind, such as DD. Each array is shaped like the bins."""

    pairs: NDArray[np.uint64]
    """The number of pairs; zeros for the RR that is expected in a box."""
    weight: Reals
    """The sum of the pairs' weights."""
    norm: float | Reals
    """What the weights are divided by. Split randoms have one for each bin of separation."""
    mean: Reals | None
    """With `mean_separations`, the weighted mean separation; NaN where there is no pair."""
    _saved_rr: NDArray[np.uint8] | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False)
class Statistic:
    """A function of separation: w, xi, wp, or with a first axis for their orders the multipoles."""

    names: tuple[str, ...]
    sep: Reals
    value: Reals
    error: Reals
    """The jackknife's error, or with no patches Poisson's."""
    cov: Reals | None
    """The jackknife's covariance of `value.ravel()`."""
    samples: Reals | None
    """The value without each patch, with a first axis for the patches."""

    def plot(self, ax: Any = None) -> Any:
        """Draws the values with their errors, and returns matplotlib's axes."""
        return _plots.statistic(self.names, self.sep, self.value, self.error, ax)


class Correlation:
    """Pair counts, and the correlation that is formed from them.

    Attributes
    ----------
    mode : "theta", "r", "smu" or "rppi"
    edges, sight_edges : the edges of separation, and those of mu or pi
    sep : each bin's mean separation if that was asked for, and else its middle
    xi, xi_error : the correlation in each bin, and its error
    dd, dr, rd, rr, ds, sd, ss : each is a Counts, or None
    labels, centres : of the jackknife's patches, or None
    info : the settings, the catalogues and the totals, as `--json` gives them
    """

    def __init__(self, output: Output) -> None:
        self.info, self._arrays = output
        self.mode: str = self.info["settings"]["mode"]
        self._has_sight = self.mode in ("smu", "rppi")
        self.edges: Reals = self._arrays["edges"]
        self.sight_edges = self._arrays["sight_edges"] if self._has_sight else None
        self.sep: Reals = self._arrays.get("mean", (self.edges[:-1] + self.edges[1:]) / 2)
        self.xi = self._shaped(self._arrays["xi"])
        self.xi_error = self._shaped(self._arrays["xi_errors"])
        self.labels, self.centres = self._arrays.get("labels"), self._arrays.get("centres")
        self.dd = self._counts("dd")
        self.dr, self.rd, self.rr, self.ds, self.sd, self.ss = (
            self._counts(kind) if f"{kind}_pairs" in self._arrays else None
            for kind in ("dr", "rd", "rr", "ds", "sd", "ss")
        )

    def _shaped(self, cells: NDArray[Any]) -> NDArray[Any]:
        return cells if self._has_sight else cells[:, 0]

    def _counts(self, kind: str) -> Counts:
        norms, mean = self._arrays[f"{kind}_norms"][0], self._arrays.get(f"{kind}_mean")
        return Counts(
            self._shaped(self._arrays[f"{kind}_pairs"]),
            self._shaped(self._arrays[f"{kind}_weights"][0]),
            float(norms[0]) if norms[0] == norms[-1] else norms,
            None if mean is None else self._shaped(mean),
            self._arrays.get("saved_rr") if kind == "rr" else None,
        )

    def _saved(self) -> Input:
        return file_of(self._arrays["saved_counts"])

    def _again(self, **options: Any) -> Correlation:
        return Correlation(run("combine", [("counts", self._saved())], options))

    def rebin(
        self,
        bins: int | ArrayLike | None = None,
        *,
        mu: int | None = None,
        pi: ArrayLike | None = None,
        pi_max: float | None = None,
        cross_patch: str | None = None,
    ) -> Correlation:
        """Merges counts, and forms the correlation anew.

        `bins` is how many bins of separation to merge, or the edges to keep. `mu` is the number
        of bins from 0 to 1, which makes wedges, and `pi` has the edges to keep from 0 up.
        `cross_patch` changes the jackknife's rule.
        """
        merging = {"rebin" if isinstance(bins, (int, np.integer)) else "bins": bins}
        return self._again(
            **merging, mu_bins=mu, pi_edges=pi, pi_max=pi_max, cross_patch=cross_patch
        )

    def _statistic(self, names: Sequence[str], rows: int | list[int]) -> Statistic:
        values, cov, samples = (self._arrays.get(k) for k in ("values", "covariance", "samples"))
        if values is None or self.rr is None:
            raise InputError("with no randoms and no box there is no correlation, only `dd`")
        places = np.arange(values.size).reshape(values.shape)[rows].ravel()
        return Statistic(
            tuple(names),
            self.sep,
            values[rows],
            self._arrays["errors"][rows],
            None if cov is None else cov[np.ix_(places, places)],
            None if samples is None else samples[:, rows],
        )

    def poles(self, orders: Sequence[int] = (0, 2, 4)) -> Statistic:
        """The multipoles of counts in s and mu. The odd ones need `signed=True`."""
        if self.mode != "smu":
            raise InputError("multipoles need counts in s and mu; give correlate both")
        known = [0, 2, 4] if len(self._arrays["values"]) == 3 else [0, 1, 2, 3, 4]
        if not set(orders) <= set(known):
            raise InputError(f"these counts have the multipoles {known}, and not {list(orders)}")
        return self._statistic([f"xi{n}" for n in orders], [known.index(n) for n in orders])

    def wp(self, pi_max: float | None = None) -> Statistic:
        """The projected correlation of counts in rp and pi, up to the edge `pi_max`."""
        if self.mode != "rppi":
            raise InputError("wp needs counts in rp and pi; give correlate both")
        return (self if pi_max is None else self.rebin(pi_max=pi_max))._statistic(["wp"], 0)

    def statistic(self) -> Statistic:
        """w(theta), xi(r), the even multipoles or wp, whichever the bins are for."""
        if self._has_sight:
            return self.poles() if self.mode == "smu" else self.wp()
        return self._statistic(["w" if self.mode == "theta" else "xi"], 0)

    def plot(self, ax: Any = None) -> Any:
        """Draws `statistic()`, and returns matplotlib's axes."""
        return self.statistic().plot(ax)

    def save(self, path: Path) -> None:
        """Writes the file of `quern pairs --save-counts`, for `load` or `quern combine`."""
        self._again(save_counts=path)

    def __repr__(self) -> str:
        return f"<quern.Correlation: {self.mode} in {self.xi.shape} bins; {self.info['summary']}>"
