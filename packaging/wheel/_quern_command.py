"""The `quern` command that pip installs. It lies outside the package, so as not to load NumPy."""

import os
import signal
import sys
from typing import NoReturn


def main() -> NoReturn:
    """Replace this process with the program, which so gets its arguments, signals and terminal."""
    # Python ignores these two, and the program and its children would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "quern", "quern"), sys.argv)
