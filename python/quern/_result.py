"""The result of a search, a fold or a prime test."""

from __future__ import annotations

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _plots
from ._job import Output


def _flatten(row: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in row.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}_")
        else:
            yield prefix + key, value


def _column(values: list[Any]) -> NDArray[Any]:
    array = np.array(values)
    return array.astype(np.float64) if array.dtype == object else array


class Table(dict[str, NDArray[Any]]):
    """Columns by name. A table with no rows has every column, and each is empty."""

    def __missing__(self, name: str) -> NDArray[Any]:
        if self:
            raise KeyError(f"{name!r} is not among the columns {', '.join(self)}")
        return np.empty(0)


def _table(rows: list[dict[str, Any]]) -> Table:
    flat = [dict(_flatten(row)) for row in rows]
    names = dict.fromkeys(name for row in flat for name in row)
    return Table({name: _column([row.get(name) for row in flat]) for name in names})


def _convert(key: str, value: Any) -> Any:
    if isinstance(value, dict) and "candidates" in value:
        return Result(Output(value, {}))
    if not isinstance(value, list):
        return value
    if key == "candidates" or (value and isinstance(value[0], dict)):
        return _table(value)
    return value if value and isinstance(value[0], str) else _column(value)


class Result(SimpleNamespace):
    """Has an attribute for each key that the command prints under `--json`.

    A list of numbers is an array. A list of rows, such as `candidates`, is a dict of arrays by
    column, with NaN where a row has no value. `info` is the JSON itself.
    """

    info: dict[str, Any]

    def __init__(self, output: Output | None = None) -> None:
        info, arrays = output or ({}, {})
        converted = {key.replace("-", "_"): _convert(key, value) for key, value in info.items()}
        converted.update({name: array for name, array in arrays.items() if name != "text"})
        super().__init__(info=info, **converted)

    def plot(self, ax: Any = None) -> Any:
        """Draws the candidates or the profile, and returns matplotlib's axes."""
        return _plots.result(vars(self), ax)

    def __repr__(self) -> str:
        return f"<quern.Result: {self.info.get('summary', ', '.join(self.info))}>"
