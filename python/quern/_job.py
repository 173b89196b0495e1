"""Runs one job of the library, and waits for it."""

from __future__ import annotations

import ctypes
import json
import logging
import os
import sys
import warnings
from collections.abc import Iterable
from itertools import count
from typing import Any, NamedTuple, Union

import numpy as np
from numpy.typing import NDArray

from ._errors import Error, QuernWarning
from ._input import Input
from ._library import ERRORS, OK, RUNNING, Progress, context, lib
from ._options import in_keywords, settings, text_of
from ._progress import Meter

Path = Union[str, "os.PathLike[str]"]

# Python looks for Ctrl-C between two waits. Each wait releases the GIL.
WAIT_S = 0.1

log = logging.getLogger("quern")
_stopping: dict[int, object] = {}


class Output(NamedTuple):
    info: dict[str, Any]
    arrays: dict[str, NDArray[Any]]


def _set(job: int, option: str | None, value: str | Input | None, name: str) -> None:
    if isinstance(value, Input):
        lib.quern_job_add_input(job, name.encode(), value.handle)
        value = name
    lib.quern_job_set(
        job, option and option.encode(), None if value is None else os.fsencode(value)
    )


def _decode(message: bytes) -> str:
    return in_keywords(message.decode(errors="replace"))


def _callers_level() -> int:
    """The `stacklevel` of the first frame outside this package."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("quern."):
        level, frame = level + 1, frame.f_back
    return level


def _pass_on_messages(job: int, meter: Meter) -> None:
    is_warning = ctypes.c_int()
    while message := lib.quern_job_next_message(job, is_warning):
        if is_warning.value:
            meter.clear()
            warnings.warn(_decode(message), QuernWarning, stacklevel=_callers_level())
        elif log.isEnabledFor(logging.INFO):
            meter.clear()
            log.info(_decode(message))


def _wait(job: int, meter: Meter) -> None:
    progress = Progress()
    while (status := lib.quern_job_wait(job, WAIT_S, progress)) == RUNNING:
        _pass_on_messages(job, meter)
        meter.show(progress)
    _pass_on_messages(job, meter)
    if status != OK:
        raise ERRORS.get(status, Error)(_decode(lib.quern_job_error(job)))


def _stop(job: int, inputs: object) -> None:
    """A second Ctrl-C abandons a job whose driver does not answer. Its inputs then stay alive."""
    _stopping[job] = inputs
    lib.quern_job_cancel(job)
    while lib.quern_job_wait(job, WAIT_S, None) == RUNNING:
        continue
    del _stopping[job]
    lib.quern_job_free(job)


def _copy_arrays(job: int, only: str | None) -> dict[str, NDArray[Any]]:
    arrays = {}
    for index in count():
        if not (pointer := lib.quern_job_array(job, index)):
            break
        entry = pointer[0]
        name = entry.name.decode()
        if only not in (None, name):
            continue
        arrays[name] = array = np.empty(entry.shape[: entry.rank], entry.type)
        if array.size:
            ctypes.memmove(array.ctypes.data, entry.data, array.nbytes)
    return arrays


def run(
    command: str,
    operands: Iterable[tuple[str, Any]],
    keywords: dict[str, Any],
    only: str | None = None,
) -> Output:
    """Each operand comes with the name that messages are to use, if it is an Input.

    With `only`, the output has just that array.
    """
    keywords = dict(keywords)
    meter = Meter(command, keywords.pop("progress", None))
    given: list[tuple[str | None, str, str | Input | None]] = [
        (None, name, value if isinstance(value, Input) else text_of(value))
        for name, value in operands
    ]
    given += [(option, option, value) for option, value in settings(command, keywords)]
    names = [name for _, name, _ in given]
    job = lib.quern_job_new(context, command.encode())
    try:
        for place, (option, name, value) in enumerate(given):
            number = f" {names[:place].count(name) + 1}" if names.count(name) > 1 else ""
            _set(job, option, value, f"<{name}{number}>")
        _wait(job, meter)
        output = Output(
            {} if only else json.loads(lib.quern_job_json(job)), _copy_arrays(job, only)
        )
    except BaseException:
        _stop(job, given)
        raise
    finally:
        meter.clear()
    lib.quern_job_free(job)
    return output
