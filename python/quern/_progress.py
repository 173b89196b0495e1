"""Shows how far a long job has got."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable

from ._library import Progress

QUIET_S = 1.0


class Meter:
    """`wanted` is the keyword `progress`."""

    def __init__(self, command: str, wanted: bool | Callable[[int, int], object] | None) -> None:
        self._command, self._wanted = command, wanted
        self._start = time.monotonic()
        self._width = 0

    def show(self, progress: Progress) -> None:
        if self._wanted is None:
            self._wanted = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        seconds = time.monotonic() - self._start
        if not progress.total:
            return
        if callable(self._wanted):
            self._wanted(progress.done, progress.total)
        elif self._wanted and seconds > QUIET_S:
            share = progress.done / progress.total
            self._write(f"{self._command}: {progress.phase.decode()} {share:.1%}, {seconds:.0f} s")

    def clear(self) -> None:
        if self._width:
            self._write("")

    def _write(self, line: str) -> None:
        print(f"\r{line:{self._width}}", end="\r", file=sys.stderr, flush=True)
        self._width = len(line)
