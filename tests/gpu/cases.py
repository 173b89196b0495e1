"""This module runs cases of the C test programs at their full size."""

from __future__ import annotations

import os
import shutil

from harness.checks import grep, require, tail
from harness.processes import attempt_all, run

Case = tuple[str, str]  # A program's name comes with the path of a case or of a group.


def cases(program: str, pattern: str = "") -> list[Case]:
    """Return a program's cases whose paths match. The last, which are the largest, come first."""
    listed = "\n".join(grep("^/", run(f"{program} -m slow -l").output))
    paths = grep(pattern, listed)
    require(paths, f"{program} has no case that matches '{pattern}'")
    return [(program, path) for path in reversed(paths)]


def run_cases(*chosen: Case) -> str:
    """Run the cases, which must all pass, and return what they wrote.

    Most of the time goes on compiling kernels, so they run side by side.
    """
    # A test program finds the mocks by the path that it was started with.
    commands = [f"{shutil.which(program)} -m slow -p {path}" for program, path in chosen]
    results = attempt_all(commands, at_once=len(os.sched_getaffinity(0)))
    # A test program succeeds if its path names no case, so each must also report one.
    failures = [
        f"`{each.command}` failed or ran no case, with status {each.status}:\n"
        + tail(each.output + each.log)
        for each in results
        if each.status != 0 or not grep("^ok", each.output)
    ]
    require(not failures, "\n".join(failures))
    report = "".join(each.text for each in results)
    skipped = len(grep("^ok.*SKIP", report))
    print(f"{len(grep('^ok', report)) - skipped} tests passed, {skipped} skipped")
    return report
