"""Catalogues of points, and the options that give each its role in a count."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from typing import Any, Union

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import InputError
from ._input import Input, numbers, unit_of
from ._job import Path


def _columns_of_positions(xyz: Any) -> dict[str, Any]:
    if isinstance(xyz, (list, tuple)) and len(xyz) == 3 and hasattr(xyz[0], "shape"):
        return dict(zip("xyz", xyz))
    positions = xyz if unit_of(xyz) else numbers("xyz", xyz)
    if positions.size == 0:
        positions = np.empty((0, 3))
    if positions.ndim != 2 or positions.shape[1] != 3:
        raise InputError(
            f"xyz has the shape {positions.shape}; give (N, 3), or three arrays as (x, y, z)"
        )
    return dict(zip("xyz", positions.T))


def _sides_of(box: ArrayLike) -> tuple[float, ...]:
    if unit_of(box):
        raise InputError("box takes plain numbers, in the unit of the positions")
    sides = np.asarray(box).ravel().tolist()
    return tuple(sides * 3 if len(sides) == 1 else sides)


def _distances(cosmology: Any, redshifts: NDArray[Any]) -> Any:
    if hasattr(cosmology, "comoving_distance"):
        return cosmology.comoving_distance(redshifts).to_value("Mpc") * cosmology.h
    return cosmology(redshifts)


class Catalog:
    """Points in space or on the sky. The library sorts them once, for all the counts they are in.

    Parameters
    ----------
    xyz : an array of shape (N, 3), or three arrays
    ra, dec : angles, in degrees unless they are quantities with a unit
    distance, redshift : at most one of them, for counts in three dimensions
    cosmology : for redshifts, Omega_m of flat LCDM or an astropy cosmology, which both give Mpc/h;
        or a function from redshifts to distances
    box : the side of a periodic box, or its three sides
    weights : one for each point
    patch : the whole number that labels each point's jackknife patch
    bits : 64-bit integers of shape (N,) or (N, k), for PIP weights
    copy : with False the arrays are borrowed, and must not change while the catalogue exists
    """

    def __init__(
        self,
        xyz: ArrayLike | None = None,
        *,
        ra: ArrayLike | None = None,
        dec: ArrayLike | None = None,
        distance: ArrayLike | None = None,
        redshift: ArrayLike | None = None,
        cosmology: Any = None,
        box: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        patch: ArrayLike | None = None,
        bits: ArrayLike | None = None,
        copy: bool = True,
    ) -> None:
        on_sky = {"ra": ra, "dec": dec, "distance": distance, "redshift": redshift}
        given = {name: values for name, values in on_sky.items() if values is not None}
        if given if xyz is not None else not {"ra", "dec"} <= given.keys() or len(given) > 3:
            raise InputError("give either xyz, or ra and dec with at most a distance or a redshift")
        if cosmology is not None and redshift is None:
            raise InputError("a cosmology is for redshifts, and none are given")
        self._omega_m = cosmology if isinstance(cosmology, Real) else None
        if cosmology is not None and self._omega_m is None:
            given["distance"] = _distances(cosmology, numbers("redshift", given.pop("redshift")))
        given = given or _columns_of_positions(xyz)
        extras = {"weights": weights, "patch": patch, "bits": bits}
        given.update({name: values for name, values in extras.items() if values is not None})

        arrays = {name: self._column(name, values, copy) for name, values in given.items()}
        self._size = len(next(iter(arrays.values())))
        self._given = frozenset(arrays)
        # Randoms and shifted randoms share the option that names this column.
        arrays.setdefault("weights", np.ndarray((self._size,), float, np.ones(1), strides=(0,)))
        self._input = Input(arrays, units={name: unit_of(given[name]) for name in given})
        self._box = None if box is None else _sides_of(box)

    @staticmethod
    def _column(name: str, values: ArrayLike, copy: bool) -> NDArray[Any]:
        array = numbers(name, values)
        if array.ndim != 1 and (name, array.ndim) != ("bits", 2):
            raise InputError(f"{name} has the shape {array.shape}; give one value for each point")
        return array.copy() if copy else array

    def __len__(self) -> int:
        return self._size

    def __repr__(self) -> str:
        return f"<quern.Catalog: {self._size} points with {', '.join(sorted(self._given))}>"


Points = Union[Catalog, Path]
Randoms = Union[Points, Sequence[Points], None]

# The roles that share options, by what an option's name has before and after it.
_GROUPS = {
    ("", ""): ("data",),
    ("random_", ""): ("randoms", "shifted"),
    ("", "2"): ("data2",),
    ("random_", "2"): ("randoms2", "shifted2"),
}


def _common(what: str, values: set[Any]) -> Any:
    if len(values - {None}) > 1:
        raise InputError(f"the catalogues differ in their {what}: {sorted(values - {None})}")
    return next(iter(values - {None}), None)


def _options_of(roles: dict[str, list[Catalog]], on_sky: bool) -> dict[str, Any]:
    everything = [catalog for members in roles.values() for catalog in members]
    options = {"box": _common("box", {catalog._box for catalog in everything})}
    if not on_sky:
        options["omega_m"] = _common("cosmology", {catalog._omega_m for catalog in everything})
    for (before, after), group in _GROUPS.items():
        members = [catalog for role in group for catalog in roles[role]]
        given = {name for catalog in members for name in catalog._given}
        if members:
            options[f"{before}weights{after}"] = "weights" if "weights" in given else "none"
        if "bits" in given and before:
            raise InputError("randoms cannot have bits; only the data can")
        if "bits" in given or (members and not before and "bits" in options):
            options[f"bits{after}"] = "bits" if "bits" in given else "none"
        if "patch" in given:
            options["patch_column"] = "patch"
    return {name: value for name, value in options.items() if value is not None}


def assign_roles(
    catalogs: dict[str, Randoms], on_sky: bool
) -> tuple[list[tuple[str, Any]], dict[str, Any]]:
    """Returns the operands of `quern pairs`, and the keywords that the catalogues call for."""
    roles: dict[str, list[Any]] = {role: [] for group in _GROUPS.values() for role in group}
    for role, given in catalogs.items():
        if given is not None:
            roles[role] = list(given) if isinstance(given, (list, tuple)) else [given]
    everything = [member for members in roles.values() for member in members]
    options: dict[str, Any] = {}
    if len(roles["data"]) != 1 or len(roles["data2"]) > 1:
        raise InputError("the data must be one catalogue; only randoms may be several")
    if all(isinstance(member, Catalog) for member in everything):
        options = _options_of(roles, on_sky)
        roles = {role: [member._input for member in members] for role, members in roles.items()}
    elif not all(isinstance(member, str) or hasattr(member, "__fspath__") for member in everything):
        raise TypeError("give every catalogue as a quern.Catalog, or every one as a path")
    for role in ("data2", "randoms2", "shifted", "shifted2"):
        if roles[role]:
            options[role.replace("randoms", "random")] = roles[role]
    return [(role, member) for role in ("data", "randoms") for member in roles[role]], options
