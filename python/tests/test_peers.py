"""Random cases beside Corrfunc and pycorr themselves. Each half is skipped without its peer.

pycorr needs a branch of Corrfunc whose functions differ, so the halves need two environments.
"""

import importlib
import inspect
import itertools
import os

import numpy as np
import pytest

import quern.corrfunc

CASES = range(int(os.environ.get("QUERN_TEST_CASES", "4")))
BOX = 120.0
pytestmark = pytest.mark.filterwarnings("ignore")


def draw_edges(rng, case, top):
    return (
        np.linspace(0, top, 8) if case % 2 else np.geomspace(rng.uniform(0.02, 0.1) * top, top, 8)
    )


def draw_points(rng, is_on_sky):
    """Half of the points lie near the others."""
    low, high = ((10, -3, 900), (16, 3, 1000)) if is_on_sky else ((0,) * 3, (BOX,) * 3)
    shares = rng.random((rng.integers(300, 1200), 3))
    shares = np.vstack([shares, (shares + rng.normal(0, 0.03, shares.shape)) % 1])
    return np.ascontiguousarray((low + shares * np.subtract(high, low)).T)


def corrfunc_function(name):
    module = pytest.importorskip("Corrfunc." + ("mocks" if "mocks" in name else "theory"))
    if "npibins" in inspect.signature(importlib.import_module("Corrfunc.theory").DDrppi).parameters:
        pytest.skip("this is pycorr's branch of Corrfunc")
    return getattr(module, name)


def corrfunc_arguments(rng, case, name, parameters):
    is_on_sky = "mocks" in name
    names = ("RA", "DEC", "CZ") if is_on_sky else "XYZ"
    given = {
        "autocorr": int(case % 4 < 2),
        "nthreads": 1,
        "binfile": draw_edges(
            rng, 0 if "CZ1" in parameters else case, 2 if "theta" in name else 25
        ),
        "cosmology": int(rng.integers(1, 3)),
        "is_comoving_dist": bool(rng.integers(2)),
        "pimax": float(rng.choice([12, 20.5])),
        "mu_max": float(rng.choice([1, 0.8])),
        "nmu_bins": 6,
        "periodic": bool(rng.integers(3)),
        "boxsize": BOX if name in ("wp", "xi") or rng.integers(2) else (BOX, -1.0, BOX + 9),
        "weight_type": rng.choice([None, "pair_product"]),
        next(key for key in parameters if key.startswith("output_")): bool(rng.integers(2)),
    }
    for suffix in ("", "1") if given["autocorr"] else ("", "1", "2"):
        points = draw_points(rng, is_on_sky)
        points[2] *= 100 if is_on_sky and not given["is_comoving_dist"] else 1
        given.update({axis + suffix: values for axis, values in zip(names, points)})
        given["weights" + suffix] = rng.uniform(0.5, 2, points.shape[1])
    return {key: value for key, value in given.items() if key in parameters}


NAMES = ["DD", "DDrppi", "DDsmu", "wp", "xi", "DDrppi_mocks", "DDsmu_mocks", "DDtheta_mocks"]


@pytest.mark.parametrize(("name", "case"), list(itertools.product(NAMES, CASES)))
def test_corrfunc(name, case):
    theirs, ours = corrfunc_function(name), getattr(quern.corrfunc, name)
    parameters = list(inspect.signature(theirs).parameters)
    given = corrfunc_arguments(
        np.random.default_rng([case, *name.encode()]), case, name, parameters
    )
    defaults = {key: each.default for key, each in inspect.signature(theirs).parameters.items()}
    got, want = ours(*{**defaults, **given}.values()), theirs(**given)
    assert got.dtype == want.dtype
    assert want["npairs"].sum() > 1000
    # Corrfunc interpolates its distances, and takes small angles from their cosines.
    is_rough = "theta" in name or not given.get("is_comoving_dist", True)
    moved = np.abs(got["npairs"].astype(int) - want["npairs"].astype(int))
    assert moved.sum() <= (0 if given.get("is_comoving_dist", True) else 8)
    for field in want.dtype.names:
        np.testing.assert_allclose(
            got[field][moved == 0], want[field][moved == 0], 1e-5 if is_rough else 1e-10, 1e-11
        )


def test_corrfunc_utils():
    corrfunc_function("DD")
    peer = importlib.import_module("Corrfunc.utils")
    counts = np.random.default_rng(1).integers(0, 30, (4, 50))
    for name, more in (("convert_3d_counts_to_cf", ()), ("convert_rp_pi_counts_to_wp", (10, 5))):
        got, want = (getattr(m, name)(9, 8, 70, 60, *counts, *more) for m in (quern.corrfunc, peer))
        np.testing.assert_allclose(got, want)


@pytest.fixture
def pycorr():
    pytest.importorskip("pycorr.corrfunc")
    importlib.import_module("quern.pycorr")
    return importlib.import_module("pycorr")


def pycorr_bins(rng, case, mode):
    """From an edge at 0, pycorr's own engine takes self pairs even out of a cross count."""
    edges = draw_edges(rng, case if case % 4 < 2 else 0, 2 if mode == "theta" else 25)
    top = {"smu": 1, "rppi": 18}.get(mode)
    return (edges, np.linspace(-top, top, rng.choice([8, 9]))) if top else edges


def assert_same_counts(got, want):
    assert want.ncounts.sum() > 1000
    assert np.array_equal(got.ncounts, want.ncounts)
    # Angular weights are interpolated in the cosine, which keeps eight digits of a small angle.
    tolerance = 1e-9 if want.twopoint_weights is None else 1e-7
    np.testing.assert_allclose(got.wcounts, want.wcounts, tolerance)
    np.testing.assert_allclose(got.sep, want.sep, 1e-7)
    assert np.array_equal(got.wnorm, want.wnorm)


SIGHTS = ["midpoint", "firstpoint", "endpoint", "x", "y", "z", "box"]
MODES = [("theta", "midpoint"), ("s", "midpoint"), ("s", "box")]
MODES += itertools.product(["smu", "rppi", "rp"], SIGHTS)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("mode", "los"), MODES)
def test_pycorr_counter(pycorr, mode, los, case):
    rng = np.random.default_rng([case, *mode.encode(), *los.encode()])
    given = {"mode": mode, "edges": pycorr_bins(rng, case, mode), "los": los}
    given["position_type"] = "xyz" if los == "box" else "rd" if mode == "theta" else "rdd"
    if los == "box":
        given.update(boxsize=BOX, los=str(rng.choice(list("xyz"))))
    for number in "1" if case % 4 < 2 else "12":
        points = draw_points(rng, los != "box")
        given["positions" + number] = list(points[: 2 if mode == "theta" else 3])
        given["weights" + number] = rng.uniform(0.5, 2, points.shape[1]) if case % 3 else None
    assert_same_counts(*(pycorr.TwoPointCounter(**given, engine=e) for e in ("quern", "corrfunc")))


NODES = np.geomspace(0.01, 0.8, 9)
CHOICES = {
    "total": {},
    "counter": {"weight_attrs": {"normalization": "counter"}},
    "runs": {"weight_attrs": {"nrealizations": 140}},
    "angular": {"twopoint_weights": (NODES, 1 + 0.01 / NODES)},
    "theta": {"selection_attrs": {"theta": (0.1, 180)}},
    "rp": {"selection_attrs": {"rp": (2, np.inf)}},
    "shotnoise": {},
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("choice", CHOICES)
def test_pycorr_choices(pycorr, choice, case):
    rng = np.random.default_rng([case, *choice.encode()])
    given = {"edges": pycorr_bins(rng, case, "smu"), "position_type": "rdd", **CHOICES[choice]}
    for number in "1" if case % 4 < 2 else "12":
        points = draw_points(rng, True)
        bits = list(rng.integers(-(2**63), 2**63, (2, points.shape[1])))
        given["positions" + number] = list(points)
        given["weights" + number] = [*bits, rng.uniform(0.5, 2, points.shape[1])]
    if choice == "theta":
        given["isa"] = "fallback"  # The peer's vector kernels keep some pairs below the cut.
    if choice == "shotnoise" and case % 4 < 2:
        given["weights2"] = [*bits, rng.uniform(0.5, 2, points.shape[1])]
    assert_same_counts(
        *(pycorr.TwoPointCounter("smu", **given, engine=e) for e in ("quern", "corrfunc"))
    )


@pytest.mark.parametrize("case", CASES)
def test_pycorr_jackknife(pycorr, case):
    rng = np.random.default_rng(case)
    given = {"edges": (np.linspace(5, 25, 5), np.linspace(-1, 1, 9)), "position_type": "rdd"}
    for role in ("data", "randoms", "shifted")[: 2 + case % 2]:
        points = draw_points(rng, True)
        given[f"{role}_positions1"] = list(points)
        given[f"{role}_weights1"] = rng.uniform(0.5, 2, points.shape[1])
        given[f"{role}_samples1"] = (points[0] // 2).astype(int)
    got, want = (
        pycorr.TwoPointCorrelationFunction("smu", **given, engine=e) for e in ("quern", "corrfunc")
    )
    got.save("saved.npy")
    got = pycorr.TwoPointCorrelationFunction.load("saved.npy")
    for ours, theirs in zip(*(r.get_corr(ells=(0, 2), return_cov=True) for r in (got, want))):
        np.testing.assert_allclose(ours, theirs, 1e-7)
