"""These functions fail a part, and pick from a program's text what a part needs of it."""

from __future__ import annotations

import re


class CheckError(Exception):
    """A part has found a wrong result, or cannot go on."""


def require(holds: object, complaint: str) -> None:
    """Fail the part unless the condition holds. Unlike `assert`, this survives `python3 -O`."""
    if not holds:
        raise CheckError(complaint)


def tail(text: str) -> str:
    """Return the end of a text, for a complaint."""
    return "\n".join(text.splitlines()[-40:])


def grep(pattern: str, text: str) -> list[str]:
    """Return the lines that match, if any."""
    return [line for line in text.splitlines() if re.search(pattern, line)]


def find_all(pattern: str, text: str) -> list[str]:
    """Return every match, or its group if the pattern has one. There must be a match."""
    found = re.findall(pattern, text, re.MULTILINE)
    require(found, f"nothing matches '{pattern}' in:\n{tail(text)}")
    return found


def print_lines(pattern: str, text: str, *, optional: bool = False) -> None:
    """Print the lines that match. There must be one, unless they are optional."""
    lines = grep(pattern, text)
    require(lines or optional, f"no line matches '{pattern}' in:\n{tail(text)}")
    for line in lines:
        print(line)
