"""The tests take `quern` and `write_examples` from the PATH, and each runs in an empty folder."""

import json
import shlex
import subprocess
import sys

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """The folder of the made-up files that the manual's commands use."""
    folder = tmp_path_factory.mktemp("samples")
    subprocess.run(["write_examples"], cwd=folder, check=True, timeout=120)
    return folder


def _printed_by(command, **keywords):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **keywords)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def command():
    """Runs the program, and returns its JSON."""
    return lambda line: json.loads(_printed_by(["quern", *shlex.split(line), "--json"]))


@pytest.fixture
def script():
    """Runs Python code in a new process, and returns what it has printed."""
    return lambda code, **keywords: _printed_by([sys.executable, "-c", code], **keywords)
