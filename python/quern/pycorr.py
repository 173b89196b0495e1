"""Importing this module gives pycorr, the package of cosmodesi, the engine "quern"."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from pycorr import utils
from pycorr.twopoint_counter import BaseTwoPointCounter, TwoPointCounterError

from ._catalog import Catalog
from ._cells import Sums, mu_bins_for, sums_of
from ._correlation import Reals
from ._pairs import correlate

# The keywords of pycorr's counter that go to `quern.correlate`. All others are for other engines.
PASSED_ON = ("device", "vram", "gentle", "recheck", "progress", "dir")


@cache
def _usual_correction(runs: int) -> Reals:
    """The table that pycorr makes for normalization="counter", to tell it from a user's own."""
    joint = np.zeros((runs, runs))
    for bits, row in enumerate(utils.joint_occurences(runs, noffset=1)[:runs]):
        joint[bits, : bits + 1] = joint[: bits + 1, bits] = row[: bits + 1]
    chances = np.arange(1, runs + 1) / runs
    return joint * np.outer(chances, chances)


class QuernTwoPointCounter(BaseTwoPointCounter):  # type: ignore[misc]
    """Sets `wcounts`, `ncounts` and `sep` as pycorr's own engine does, in double precision."""

    name = "quern"

    def run(self) -> None:
        self.compute_sepsavg[1:] = [False] * (self.ndim - 1)
        first, second = self._mpi_decompose()
        is_auto = self.autocorr and not self.with_mpi
        sets = [first] if is_auto else [first, first if second[0] is None else second]
        sums = self._count(sets)
        if self.with_mpi:
            sums = Sums(*map(self.mpicomm.allreduce, sums))
        self.ncounts, self.wcounts = sums.pairs.astype(np.int64), sums.weight
        if not is_auto and (self.autocorr or getattr(self, "same_shotnoise", False)):
            self._remove_self_pairs()
        self.wcounts[self.ncounts == 0] = 0
        if self.compute_sepsavg[0]:
            self.sep = sums.separation / np.where(self.wcounts == 0, np.nan, self.wcounts)

    def _remove_self_pairs(self) -> None:
        is_cut = any(low > 0 for low, _ in self.selection_attrs.values())
        cell = tuple(np.searchsorted(edges, 1e-12) - 1 for edges in self.edges)
        if not is_cut and self.edges[0][0] == 0 and 0 <= cell[-1] < self.shape[-1]:
            self.ncounts[cell] -= self.size1
            self.wcounts[cell] -= self._sum_auto_weights()

    def _count(self, sets: list[tuple[Any, Any]]) -> Sums:
        catalogs = [self._catalog(*each) for each in sets]
        pip, factor = self._pip()
        result = correlate(
            catalogs[0],
            data2=catalogs[1] if len(catalogs) > 1 else None,
            mean_separations=self.compute_sepsavg[0],
            pip=pip,
            angular_weights=self._angular_weights(),
            # pycorr counts any subset against any other, so no catalogue need fill the box.
            allow="box,shared",
            **self._bins([positions for positions, _ in sets]),
            **self._cuts(),
            **{name: self.attrs[name] for name in PASSED_ON if name in self.attrs},
        )
        sums = sums_of(result.dd, result.sight_edges, self.edges[1] if self.ndim == 2 else None)
        has_both_orders = "both orders" in result.info["settings"]["convention"]
        orders = 1 if len(catalogs) > 1 or has_both_orders else 2
        pairs, weight, separation = (orders * array.reshape(self.shape) for array in sums)
        return Sums(pairs, factor * weight, factor * separation)

    def _catalog(self, positions: Any, weights: Any) -> Catalog:
        n_bytes = self.n_bitwise_weights
        extras: dict[str, Any] = {"weights": weights[n_bytes] if len(weights) > n_bytes else None}
        if n_bytes:
            padded = np.zeros((len(positions[0]), -(-n_bytes // 8) * 8), np.uint8)
            padded[:, :n_bytes] = np.column_stack(weights[:n_bytes])
            extras["bits"] = padded.view(np.uint64)
        if self.mode == "theta":
            return Catalog(ra=positions[0], dec=positions[1], copy=False, **extras)
        return Catalog(positions, box=self.boxsize, copy=False, **extras)

    def _pip(self) -> tuple[str | None, float]:
        """Returns quern's rule, and the ratio of pycorr's number of runs to quern's."""
        if not self.n_bitwise_weights:
            return None, 1
        attrs, runs = self.weight_attrs, -(-self.n_bitwise_weights // 8) * 64 + 1
        table = attrs["correction"]
        if attrs["noffset"] != 1:
            raise TwoPointCounterError("quern takes bitwise weights only with noffset=1")
        if table is None:
            return "total", attrs["nrealizations"] / runs
        if np.shape(table) != (runs, runs) or not np.allclose(table, _usual_correction(runs), 1e-6):
            raise TwoPointCounterError(
                "with normalization='counter', quern needs whole words of 64 bits, and the default "
                "nrealizations, nalways and correction"
            )
        return "counter", 1

    def _angular_weights(self) -> dict[str, Any] | None:
        if self.cos_twopoint_weights is None:
            return None
        theta = np.degrees(np.arccos(self.cos_twopoint_weights.sep[::-1].astype(np.float64)))
        weight = self.cos_twopoint_weights.weight[::-1]
        return {"theta_dd": theta, "a_dd": weight, "theta_dr": theta, "a_dr": weight}

    def _bins(self, positions: list[Any]) -> dict[str, Any]:
        if self.mode in ("theta", "s"):
            return {self.mode: self.edges[0]}
        if self.mode == "rp":
            return {"rp": self.edges[0], "pi": [0, self._depth(positions)], "los": self.los_type}
        signed = {"signed": True, "los": self.los_type}
        if self.mode == "smu":
            return {"s": self.edges[0], "mu": mu_bins_for(self.edges[1]), **signed}
        if self.mode != "rppi":
            raise TwoPointCounterError(f"quern does not count in the mode {self.mode}")
        # An edge and its mirror image may differ in their last digits.
        sides = np.unique(np.append(np.abs(self.edges[1]), 0))
        sides = sides[np.diff(sides, prepend=-np.inf) > 1e-9 * sides[-1]]
        return {"rp": self.edges[0], "pi": sides, **signed}

    def _depth(self, positions: list[Any]) -> float:
        """A pi that no pair reaches."""
        if self.periodic:
            return float(self.boxsize["xyz".index(self.los_type)] / 2)
        largest = max(np.abs(values).max(initial=1) for xyz in positions for values in xyz)
        return 4 * float(largest)

    def _cuts(self) -> dict[str, Any]:
        cuts = {}
        for name, (low, high) in self.selection_attrs.items():
            if name not in ("theta", "rp") or high < (
                180 if name == "theta" else self.edges[0][-1]
            ):
                raise TwoPointCounterError("quern selects pairs only by a least theta or rp")
            cuts[f"min_{name}"] = low if low > 0 else None
        return cuts
