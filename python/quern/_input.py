"""Arrays that stand in for a file."""

from __future__ import annotations

import weakref
from collections.abc import Mapping
from ctypes import c_char_p
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import InputError
from ._library import Array, lib


def numbers(name: str, values: ArrayLike) -> NDArray[Any]:
    """Returns an array that the library can read, and copies only if it must."""
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked values; leave those rows out, or fill them")
    array = np.asarray(values)
    if array.dtype.kind in "fiub" and array.itemsize <= 8:
        return array
    try:
        return array.astype(np.float64, casting="unsafe" if array.dtype.kind in "fO" else "safe")
    except (TypeError, ValueError):
        raise InputError(f"{name} holds {array.dtype}, and must hold real numbers") from None


def unit_of(values: object) -> str | None:
    """The unit of a quantity or a column, as astropy has them."""
    unit = getattr(values, "unit", None)
    return None if unit is None else str(unit)


class Input:
    """A QuernInput. It borrows its arrays, and keeps them alive."""

    def __init__(
        self,
        arrays: Mapping[str, NDArray[Any]],
        keys: Mapping[str, object] | None = None,
        units: Mapping[str, str | None] | None = None,
    ) -> None:
        self.arrays, self._keys, self._units = dict(arrays), dict(keys or {}), dict(units or {})
        described = (Array * len(arrays))()
        for entry, (name, array) in zip(described, arrays.items()):
            if array.ndim not in (1, 2):
                raise InputError(f"{name} has the shape {array.shape}; give one or two dimensions")
            unit = self._units.get(name)
            entry.name, entry.type = name.encode(), array.dtype.str.encode()
            entry.data, entry.rank = array.ctypes.data, array.ndim
            entry.shape, entry.strides = array.shape, array.strides
            entry.unit = unit.encode() if unit else None
        texts = [f"{k}={v}".encode() for k, v in self._keys.items() if v is not None]
        self.handle: int = lib.quern_input_new(
            described, len(arrays), (c_char_p * (len(texts) + 1))(*texts)
        )
        # At the exit, a daemon thread's job may still be reading the input.
        weakref.finalize(self, lib.quern_input_free, self.handle).atexit = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Input, (self.arrays, self._keys, self._units)


def file_of(content: NDArray[np.uint8]) -> Input:
    """Stands in for a file that quern has made, such as saved counts."""
    return Input({"bytes": content})
