"""Loads libquern, declares the functions of quern.h, and makes the process's one context."""

from __future__ import annotations

import ctypes
import importlib
import json
import os
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_ssize_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from ._errors import DeviceError, Error, ForkError, InputError, NoDeviceError

# These follow QuernStatus. Any other status of a failure raises Error.
OK, RUNNING = 0, 1
ERRORS: dict[int, type[Error]] = {2: InputError, 3: NoDeviceError, 4: DeviceError, 7: ForkError}


class Array(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_char_p),
        ("data", c_void_p),
        ("rank", c_size_t),
        ("shape", c_size_t * 3),
        ("strides", c_ssize_t * 3),
        ("unit", c_char_p),
    )


class Progress(ctypes.Structure):
    _fields_ = (("phase", c_char_p), ("unit", c_char_p), ("done", c_uint64), ("total", c_uint64))


# For each function, the type that it returns and then those of its arguments.
_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "context_new": (c_void_p,),
    "describe": (c_char_p, c_void_p),
    "input_new": (c_void_p, POINTER(Array), c_size_t, POINTER(c_char_p)),
    "input_free": (None, c_void_p),
    "job_new": (c_void_p, c_void_p, c_char_p),
    "job_set": (None, c_void_p, c_char_p, c_char_p),
    "job_add_input": (None, c_void_p, c_char_p, c_void_p),
    "job_wait": (c_int, c_void_p, c_double, POINTER(Progress)),
    "job_cancel": (None, c_void_p),
    "job_next_message": (c_char_p, c_void_p, POINTER(c_int)),
    "job_error": (c_char_p, c_void_p),
    "job_json": (c_char_p, c_void_p),
    "job_array": (POINTER(Array), c_void_p, c_size_t),
    "job_free": (None, c_void_p),
}


def _load() -> ctypes.CDLL:
    path = os.environ.get("QUERN_LIBRARY") or str(Path(__file__).with_name("libquern.so"))
    # This loads the interpreter's own libcrypto. Under conda, the library's dependencies would
    # otherwise mix the system's libcrypto with conda's newer libssl, and fail to load.
    importlib.import_module("hashlib")
    try:
        library = ctypes.CDLL(path)
    except OSError as error:
        raise ImportError(
            f"cannot load quern's library: {error}; install the package with pip, or name a built "
            "libquern.so in QUERN_LIBRARY"
        ) from error
    for name, (returned, *arguments) in _FUNCTIONS.items():
        function = getattr(library, f"quern_{name}")
        function.restype, function.argtypes = returned, arguments
    return library


lib = _load()
# It is never freed: the devices and their kernels are to last as long as the process.
context: int = lib.quern_context_new()
_description = json.loads(lib.quern_describe(context))
VERSION: str = _description["version"]
COMMANDS: dict[str, dict[str, Any]] = _description["commands"]
