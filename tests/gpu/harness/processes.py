"""This module runs programs, each with a deadline, and leaves none of them behind.

A command is one string. It is split into words as a shell would split it, but nothing is expanded.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from signal import Signals
from typing import IO, Any

from .checks import CheckError, require, tail

TIMEOUT_S = 900.0
GRACE_S = 15.0  # quern promises to stop within 10 s.

Json = dict[str, Any]


@dataclass(frozen=True)
class Finished:
    """A program has ended with this status, as a shell reports it, and this stdout and stderr."""

    command: str
    status: int
    output: str
    log: str
    seconds: float

    @property
    def text(self) -> str:
        """Return the log and then the output."""
        return self.log + self.output

    def succeeded(self) -> Finished:
        """Fail the part unless the status is 0."""
        require(self.status == 0, f"`{self.command}` gave status {self.status}:\n{tail(self.text)}")
        return self

    def json(self) -> Json:
        """Return the object that the program printed."""
        try:
            parsed: Json = json.loads(self.output)
        except ValueError as error:
            raise CheckError(f"`{self.command}` printed no JSON: {error}") from error
        return parsed


def _contents(file: IO[bytes]) -> str:
    # The program shares the file's offset, which pread leaves alone.
    return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0).decode(errors="replace")


class Process:
    """A program runs in the background. `start` makes one."""

    def __init__(self, command: str, output: IO[bytes], log: IO[bytes]) -> None:
        self.command = command
        self._output = output
        self._log = log
        self._began = time.monotonic()
        try:
            self._child = subprocess.Popen(
                shlex.split(command), stdin=subprocess.DEVNULL, stdout=output, stderr=log
            )
        except OSError as error:
            raise CheckError(f"`{command}` cannot start: {error}") from error
        self.pid = self._child.pid

    @property
    def log(self) -> str:
        """Return what the program has written to stderr so far."""
        return _contents(self._log)

    def is_running(self) -> bool:
        """Tell whether the program has yet to end."""
        return self._child.poll() is None

    def require_running(self) -> None:
        """Fail the part if the program has ended."""
        if not self.is_running():
            raise CheckError(f"`{self.command}` has ended early:\n{tail(self.log)}")

    def wait_until(
        self,
        condition: Callable[[], object],
        what: str,
        *,
        every_s: float = 0.1,
        timeout_s: float = TIMEOUT_S,
    ) -> None:
        """Wait for a condition, and fail the part if the program ends or the time passes first."""
        deadline = time.monotonic() + timeout_s
        while True:
            was_running = self.is_running()
            if condition():
                return
            if not was_running or time.monotonic() > deadline:
                why = f"ran for {timeout_s:g} s" if was_running else "ended"
                raise CheckError(f"`{self.command}` {why} without {what}:\n{tail(self.log)}")
            time.sleep(every_s)

    def wait_for_log(self, pattern: str, times: int = 1) -> None:
        """Wait until the log matches the pattern so many times."""
        self.wait_until(
            lambda: len(re.findall(pattern, self.log)) >= times,
            f"logging '{pattern}' {times} time(s)",
            every_s=0.02,
        )

    def wait(self, timeout_s: float = TIMEOUT_S) -> Finished:
        """Wait for the program to end, whatever its status. It is killed if the time passes."""
        # Popen.wait(timeout) polls, which would add up to 50 ms to the times that are measured.
        deadline = time.monotonic() + timeout_s
        killer = threading.Timer(timeout_s, self._child.kill)
        killer.start()
        try:
            code = self._child.wait()
            ended = time.monotonic()
        finally:
            killer.cancel()
        log = self.log
        require(ended < deadline, f"`{self.command}` took over {timeout_s:g} s:\n{tail(log)}")
        status = code if code >= 0 else 128 - code
        return Finished(self.command, status, _contents(self._output), log, ended - self._began)

    def send(self, signal: Signals) -> None:
        """Send a signal to the program, which must still be running."""
        self.require_running()
        self._child.send_signal(signal)

    def stop(self, signal: Signals, *, quiet: bool = False) -> Finished:
        """Stop the program by a signal, print how long that took, and check its status."""
        began = time.monotonic()
        self.send(signal)
        finished = self.wait()
        if not quiet:
            print(f"{signal.name}: status {finished.status} after {time.monotonic() - began:.2f} s")
        require(
            finished.status == 128 + signal,
            f"`{self.command}` gave status {finished.status} on {signal.name}:\n"
            + tail(finished.log),
        )
        return finished

    def close(self) -> None:
        """End the program if it is still running."""
        self._child.terminate()
        try:
            self._child.wait(GRACE_S)
        except subprocess.TimeoutExpired:
            self._child.kill()
            self._child.wait()


@contextmanager
def start(command: str) -> Iterator[Process]:
    """Run a program in the background, until the end of the `with` block at most."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as log:
        process = Process(command, output, log)
        try:
            yield process
        finally:
            process.close()


def attempt(command: str) -> Finished:
    """Run a program to its end, whatever its status."""
    with start(command) as process:
        return process.wait()


def run(command: str) -> Finished:
    """Run a program, which must succeed."""
    return attempt(command).succeeded()


def show(command: str) -> Finished:
    """Run a program, which must succeed, and print all that it wrote."""
    finished = attempt(command)
    print(finished.text, end="")
    return finished.succeeded()


def attempt_all(commands: Sequence[str], at_once: int, timeout_s: float = 3600) -> list[Finished]:
    """Run programs side by side, whatever their status, and return them as they end."""
    deadline = time.monotonic() + timeout_s
    waiting = list(commands)
    running: dict[Process, ExitStack] = {}
    finished = []
    with ExitStack() as everything:
        while waiting or running:
            while waiting and len(running) < at_once:
                own = everything.enter_context(ExitStack())
                running[own.enter_context(start(waiting.pop(0)))] = own
            time.sleep(0.02)
            for process in [each for each in running if not each.is_running()]:
                with running.pop(process):
                    finished.append(process.wait())
            left = ", ".join(f"`{each.command}`" for each in running)
            require(time.monotonic() < deadline, f"after {timeout_s:g} s, these are left: {left}")
    return finished


def run_all(commands: Sequence[str], at_once: int) -> None:
    """Run programs side by side. Each must succeed."""
    for finished in attempt_all(commands, at_once):
        finished.succeeded()


@contextmanager
def environment(**variables: str) -> Iterator[None]:
    """Set variables for the programs that start in the `with` block."""
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
