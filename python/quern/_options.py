"""From keywords to the options of a command, by the library's own tables."""

from __future__ import annotations

import difflib
import inspect
import os
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

from ._errors import InputError
from ._input import Input, unit_of
from ._library import COMMANDS

Function = TypeVar("Function", bound=Callable[..., Any])


# A list gives each of these options once for each of its items.
_REPEATED = ("range", "data2", "random2", "shifted", "shifted2")


def in_keywords(message: str) -> str:
    """Spells each --some-option of a text as its keyword."""
    # A command that the text quotes is left as it is.
    option = r"`[^`]*`|(?<![\w-])--([a-z][a-z0-9-]*)"
    return re.sub(
        option, lambda found: f"`{_keyword(found[1])}`" if found[1] else found[0], message
    )


def _keyword(option: str) -> str:
    return option.replace("-", "_")


def text_of(value: Any) -> str:
    """One value as it would be typed, with every digit."""
    if not isinstance(value, float):
        if isinstance(value, (int, np.integer)):
            return str(int(value))
        if isinstance(value, (str, os.PathLike)):
            if "\0" in os.fsdecode(value):
                raise InputError(f"{value!r} has a null character")
            return os.fsdecode(value)
    return repr(float(value)).removesuffix(".0")


def _texts_of(keyword: str, form: str, value: Any) -> Iterator[str | Input]:
    if unit_of(value):
        raise InputError(
            f"`{keyword}` takes plain numbers or a text, and has the unit {value.unit}"
        )
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not isinstance(value, (list, tuple, range)):
        yield value if isinstance(value, Input) else text_of(value)
    elif keyword in _REPEATED and isinstance(value, list):
        for item in value:
            yield from _texts_of(keyword, form, item)
    elif value and isinstance(value[0], (list, tuple, np.ndarray)):
        raise InputError(f"`{keyword}` has more than one dimension; give a flat list")
    elif ":" in form and not isinstance(value, tuple):
        raise InputError(f"`{keyword}` takes the tuple of {form}, and not a list of values")
    else:
        yield (":" if ":" in form else ",").join(map(text_of, value))


def settings(command: str, keywords: dict[str, Any]) -> Iterator[tuple[str, str | Input | None]]:
    """Yields each option with its value, which is None for a flag."""
    known = COMMANDS[command]["options"]
    for keyword, value in keywords.items():
        option = keyword.replace("_", "-")
        if option not in known:
            close = difflib.get_close_matches(keyword, map(_keyword, known), 1)
            hint = f"did you mean `{close[0]}`?" if close else "help() lists them"
            raise TypeError(f"`{keyword}` is not a keyword of {command}; {hint}")
        form = known[option]["value"]
        if value is None or (form is None and not value):
            continue
        if isinstance(value, (bool, np.bool_)) != (form is None):
            raise TypeError(f"`{keyword}` takes {form or 'True or False'}, and not {value!r}")
        if form is None:
            yield option, None
        else:
            yield from ((option, text) for text in _texts_of(keyword, form, value))


def _describe(name: str, option: dict[str, Any]) -> str:
    words = in_keywords(option["help"]).removesuffix("; also -o").replace(" and not to stdout", "")
    words += f" (default: {option['default']})" if option["default"] else ""
    indented = textwrap.indent(textwrap.fill(words, 88), "    ")
    return f"{_keyword(name)} : {option['value'] or 'bool'}\n{indented}"


def with_options(command: str, but: Iterable[str] = ()) -> Callable[[Function], Function]:
    """Puts the command's options into a function's help and signature, in the place of `**`."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        own = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
        hidden = {*but, *signature.parameters}
        options = {
            name: option
            for name, option in COMMANDS[command]["options"].items()
            if _keyword(name) not in hidden
        }
        added = [
            inspect.Parameter(keyword, inspect.Parameter.KEYWORD_ONLY, default=None)
            for keyword in [*map(_keyword, options), "progress"]
        ]
        vars(function)["__signature__"] = signature.replace(parameters=own + added)
        function.__doc__ = "\n".join(
            [
                inspect.cleandoc(function.__doc__ or ""),
                "\nOther Parameters\n----------------",
                *(_describe(name, option) for name, option in options.items()),
                "progress : bool or function\n    whether to show a long job's progress (default: "
                "in a terminal or a notebook), or a\n    function to call with the units done and "
                "their total",
            ]
        )
        return function

    return decorate
