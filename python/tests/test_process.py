"""The package as a guest in its process: threads, forks, signals, locales, files and memory."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import brute_force
import numpy as np
import pytest

import quern

EDGES = np.linspace(2, 26, 7)
START = """
import numpy as np, os, quern, signal, sys
points = np.random.default_rng(1).uniform(0, 100, (300, 3))
def count():
    return quern.count(quern.Catalog(points, box=100), s=np.linspace(2, 26, 7)).pairs
"""


def test_four_threads(rng):
    sets = rng.uniform(0, 100, (40, 300, 3))
    shared = quern.Catalog(sets[0], box=100)

    def count(points):
        return quern.count(quern.Catalog(points), shared, s=EDGES).pairs.tolist()

    with ThreadPoolExecutor(4) as threads:
        got = list(threads.map(count, sets[1:]))
    assert got == [brute_force.count_by_distance(EDGES, p, sets[0], 100).tolist() for p in sets[1:]]


def test_memory_stays_flat(script, monkeypatch):
    # The threads' caches of free blocks would count as memory in use.
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0")
    monkeypatch.setenv("G_SLICE", "always-malloc")
    code = """
import ctypes, gc
class Heap(ctypes.Structure):
    _fields_ = [(f"size{i}", ctypes.c_size_t) for i in range(10)]
mallinfo = ctypes.CDLL(None).mallinfo2
mallinfo.restype = Heap
for calls in (300, 1000):
    for _ in range(calls):
        count()
    gc.collect()
    print(mallinfo().size7, len(os.listdir("/proc/self/fd")), len(os.listdir("/proc/self/task")))
"""
    before, after = (list(map(int, line.split())) for line in script(START + code).splitlines())
    assert after[0] - before[0] < 8000
    assert after[1:] == before[1:]


def test_prints_nothing_and_leaves_no_file(tmp_path_factory, monkeypatch, script):
    scratch = tmp_path_factory.mktemp("scratch")
    monkeypatch.setenv("TMPDIR", str(scratch))
    code = "os.dup2(1, 2); count(); quern.prp(127)"
    assert script(START + code) == ""
    assert os.listdir() == os.listdir(scratch) == []


def test_no_device(script, monkeypatch):
    monkeypatch.setenv("QUERN_VISIBLE_DEVICES", "none")
    code = "try: count()\nexcept quern.NoDeviceError as error: print(error)"
    assert "QUERN_VISIBLE_DEVICES" in script(START + code)


def test_fork(script):
    code = """
def in_child():
    if os.fork() == 0:
        try:
            print(count().sum(), flush=True)
        except quern.ForkError as error:
            print(error, flush=True)
        os._exit(0)
    os.wait()
in_child()
print(count().sum(), flush=True)
in_child()
"""
    early, parent, late = script(START + code).splitlines()
    assert early == parent
    assert "forked" in late


def test_interrupt_and_resume(script):
    code = """
import logging
def interrupt(done, total):
    if done > 100:
        os.kill(os.getpid(), signal.SIGINT)
for _ in range(2):
    try:
        quern.prp(756839, dir="work", no_proof=True, progress=interrupt)
    except KeyboardInterrupt:
        print("interrupted", flush=True)
    logging.basicConfig(level=logging.INFO, stream=sys.stdout)
"""
    printed = script(START + code)
    assert printed.count("interrupted") == 2
    assert "resuming from iteration" in printed


def test_progress_is_shown(capsys, monkeypatch):
    monkeypatch.setattr("quern._progress.QUIET_S", 0)
    monkeypatch.setattr("quern._job.WAIT_S", 1e-4)
    quern.prp(9689, progress=True)
    assert "prp: " in capsys.readouterr().err


def test_a_failed_check_is_repeated(rng, monkeypatch):
    points = rng.uniform(0, 100, (300, 3))
    monkeypatch.setenv("QUERN_INJECT", "corrupt:1")
    with pytest.warns(quern.QuernWarning) as warnings:
        result = quern.correlate(quern.Catalog(points, box=100), s=EDGES)
    assert warnings[-1].filename == __file__
    assert result.info["rollbacks"] == 1
    assert np.array_equal(result.dd.pairs, brute_force.count_by_distance(EDGES, points, box=100))
    monkeypatch.setenv("QUERN_INJECT", "corrupt:always")
    with pytest.warns(quern.QuernWarning), pytest.raises(quern.DeviceError, match="3 times"):
        quern.correlate(quern.Catalog(points, box=100), s=EDGES)


def test_the_ledgers_budget_holds(rng, monkeypatch):
    monkeypatch.setenv("QUERN_VRAM_BUDGET", "1K")
    with pytest.raises(quern.NoDeviceError, match="QUERN_VRAM_BUDGET"):
        quern.wp(rng.uniform(0, 100, (300, 3)), 100, EDGES)


def test_decimal_comma(script, monkeypatch):
    Path("map").write_text(
        "<code_set_name> ANSI_X3.4-1968\n<escape_char> /\nCHARMAP\n<U002C> /x2c\nEND CHARMAP\n"
    )
    Path("source").write_text(
        'LC_NUMERIC\ndecimal_point "<U002C>"\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n'
    )
    # Its status is 1, for the categories that the source lacks.
    subprocess.run(["localedef", "--quiet", "-c", "-f", "./map", "-i", "./source", "./comma"])
    monkeypatch.setenv("LOCPATH", os.getcwd())
    code = """
import locale
locale.setlocale(locale.LC_NUMERIC, "{}")
print(locale.str(1.5))
result = quern.correlate(quern.Catalog(points, box=100.5), s=np.linspace(2.5, 26.5, 7), output="t")
print(result.xi.tolist(), result.info["settings"], open("t").read())
photons = quern.Photons(points.ravel() * 3e3, mjdref=56000.5, timeref="solarsystem")
print(quern.gamma(photons, freq=(10, 10.1), window=4096).info["candidates"])
try:
    quern.wp(points, 100.5, [1.5, 60.5])
except quern.InputError as error:
    print(error)
"""
    comma, point = (script(START + code.format(name)).split("\n", 1) for name in ("comma", "C"))
    assert (comma[0], point[0]) == ("1,5", "1.5")
    assert comma[1] == point[1]
