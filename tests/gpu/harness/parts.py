"""This module names the parts of a suite, and runs those that the command line asks for."""

from __future__ import annotations

import argparse
import inspect
import io
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from .checks import CheckError
from .processes import environment, show

BUILD = Path(__file__).resolve().parents[3] / "build"


@dataclass(frozen=True)
class Part:
    """A part is a function that runs in an empty folder, and raises CheckError to fail."""

    function: Callable[[], None]
    by_default: bool

    @property
    def name(self) -> str:
        """Return the function's name, with hyphens."""
        return self.function.__name__.replace("_", "-")

    @property
    def summary(self) -> str:
        """Return the first line of the function's docstring."""
        line = (inspect.getdoc(self.function) or "").partition("\n")[0]
        return line if self.by_default else f"{line} It runs only if named."


def part(function: Callable[[], None]) -> Part:
    """Make a function a part."""
    return Part(function, by_default=True)


def optional_part(function: Callable[[], None]) -> Part:
    """Make a function a part that runs only if it is named."""
    return Part(function, by_default=False)


def _choose(description: str | None, parts: dict[str, Part]) -> list[Part]:
    width = max(map(len, parts))
    listing = "\n".join(f"  {name:{width}}  {each.summary}" for name, each in parts.items())
    parser = argparse.ArgumentParser(
        prog=f"python3 {sys.argv[0]}",
        description=description,
        epilog=f"parts:\n{listing}\n\nThe programs come from build/ and build/tests, which "
        "`make test` fills, or else from the PATH.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="PART", help="the parts to run (default: all)")
    names = parser.parse_args().names
    for name in names:
        if name not in parts:
            parser.error(f"there is no part '{name}'; --help lists them")
    return [parts[name] for name in names] or [each for each in parts.values() if each.by_default]


def _variables(scratch: Path) -> dict[str, str]:
    # Each part runs in a folder of its own, so no path may stay relative.
    folders = [str(BUILD), str(BUILD / "tests"), *os.get_exec_path()]
    variables = {
        "PATH": os.pathsep.join(map(os.path.abspath, folders)),
        "QUERN_CACHE_DIR": str(scratch / "cache"),
        "CUDA_CACHE_PATH": str(scratch / "nvidia-cache"),
        "QUERN_LEDGER_DIR": str(scratch / "ledger"),
    }
    if data := os.environ.get("QUERN_TEST_DATA"):
        variables["QUERN_TEST_DATA"] = os.path.abspath(data)
    return variables


def _passes(function: Callable[[], object], scratch: Path) -> bool:
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        os.chdir(folder)
        try:
            function()
        except CheckError as error:
            print(f"FAILED: {error}", file=sys.stderr)
            return False
        finally:
            os.chdir(scratch)
    return True


def main(description: str | None, modules: Iterable[ModuleType]) -> int:
    """Run the chosen parts of the modules, and return the exit status.

    The parts share caches and a ledger, which start empty. One that fails does not stop the rest.
    """
    found = [each for module in modules for each in vars(module).values() if isinstance(each, Part)]
    chosen = _choose(description, {each.name: each for each in found})
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    # An exception unwinds the `with` blocks, which end the programs and remove the folders.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    failed = []
    with tempfile.TemporaryDirectory() as name, environment(**_variables(Path(name))):
        if not _passes(lambda: show("quern devices"), Path(name)):
            return 1
        for each in chosen:
            print(f"== {each.name}")
            if not _passes(each.function, Path(name)):
                failed.append(each.name)
    if failed:
        print(f"These parts failed: {' '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0
