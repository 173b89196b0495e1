"""Pair counts, against plain NumPy and against the command."""

import pickle
from pathlib import Path

import brute_force
import numpy as np
import pytest

import quern

EDGES = np.linspace(2, 26, 7)
BINS = ",".join(map(str, EDGES))


def in_box(points, **keywords):
    return quern.count(quern.Catalog(points, box=100), s=EDGES, **keywords).pairs


def make_survey(rng, name, size):
    """Saves a catalogue for the command, and returns the same one for Python."""
    columns = {
        "ra": rng.uniform(10, 14, size),
        "dec": rng.uniform(-2, 2, size),
        "redshift": rng.uniform(0.4, 0.43, size),
        "weights": rng.uniform(0.5, 2, size),
    }
    np.save(name, np.rec.fromarrays(columns.values(), names=list(columns)))
    return quern.Catalog(**columns, cosmology=0.31)


def test_wp_equals_brute_force(rng):
    points = rng.uniform(0, 100, (700, 3))
    want = brute_force.wp(points, 100, EDGES, 20)
    np.testing.assert_allclose(quern.wp(points, 100, EDGES, 20), want, rtol=0, atol=1e-12)


def test_cross_count_equals_brute_force(rng):
    first, second = rng.uniform(0, 100, (2, 400, 3))
    counts = quern.count(quern.Catalog(first, box=100), quern.Catalog(second), s=EDGES)
    assert (
        counts.pairs.tolist() == brute_force.count_by_distance(EDGES, first, second, 100).tolist()
    )
    assert counts.norm == 400 * 400


def test_regions_have_the_commands_bits(rng, command):
    results = []
    for cap in "ab":
        data, randoms = make_survey(rng, "data", 500), make_survey(rng, "randoms", 1500)
        results.append(quern.correlate(data, randoms, s=EDGES, mu=4, jackknife=5))
        results[-1].save(f"{cap}.ours")
        command(
            f"pairs data.npy randoms.npy --omega-m 0.31 --mode smu --bins {BINS} --mu-bins 4 "
            f"--weights weights --jackknife 5 --save-counts {cap}.theirs"
        )
        assert Path(f"{cap}.ours").read_bytes() == Path(f"{cap}.theirs").read_bytes()
    command(
        "combine a.theirs b.theirs --rebin 2 -o xi.txt "
        "--covariance cov.txt --save-counts both.theirs"
    )
    table = np.genfromtxt("xi.txt", names=True).reshape(3, 4)
    both = quern.combine([results[0], "b.theirs"], rebin=2)
    both.save("both.ours")
    assert Path("both.ours").read_bytes() == Path("both.theirs").read_bytes()
    poles = both.poles((2, 4))
    for got, printed in (
        (both.xi, table["xi"]),
        (both.dr.weight, table["dr_weight"]),
        (poles.value, [table["xi2"][:, 0], table["xi4"][:, 0]]),
        (poles.error[0], table["xi2_err"][:, 0]),
        (poles.cov, np.loadtxt("cov.txt")[3:, 3:]),
    ):
        np.testing.assert_allclose(got, printed, 1e-14)
    assert poles.samples.shape == (5, 2, 3)
    assert np.array_equal(results[0].rebin(3).dd.pairs, results[0].dd.pairs.reshape(2, 3, 4).sum(1))
    assert np.array_equal(quern.load("a.theirs").xi, results[0].xi)
    assert np.array_equal(pickle.loads(pickle.dumps(both)).rebin(mu=2).xi, both.rebin(mu=2).xi)
    assert len(both.plot().containers) == 3


def test_paths_saved_rr_and_split_randoms(rng):
    data, *randoms = (make_survey(rng, name, 600) for name in ("d", "r", "s"))
    bins = {"s": EDGES, "mu": 4, "split_above": 10}
    first = quern.correlate(data, randoms, **bins)
    of_paths = quern.correlate("d.npy", ["r.npy", "s.npy"], weights="weights", omega_m=0.31, **bins)
    again = quern.correlate(data, randoms, rr=first.rr, **bins)
    assert np.array_equal(first.xi, of_paths.xi)
    assert np.array_equal(first.xi, again.xi)
    assert first.rr.norm[0] > 1.9 * first.rr.norm[-1]
    with pytest.raises(quern.InputError, match="randoms"):
        quern.correlate(data, [randoms[0], make_survey(rng, "t", 600)], rr=first.rr, **bins)


def test_wp_of_fewer_bins_of_pi(rng):
    points = rng.uniform(0, 100, (500, 3))
    result = quern.correlate(quern.Catalog(points, box=100), rp=EDGES, pi=[0, 10, 20, 30])
    np.testing.assert_allclose(result.wp(20).value, brute_force.wp(points, 100, EDGES, 20))


@pytest.mark.parametrize("dtype", ["<f2", ">f4", ">f8", "g", "i1", ">i2", ">u4", "<i8", "O"])
def test_any_type_and_layout(rng, dtype):
    whole = rng.integers(0, 100, (300, 3))
    edges = EDGES + 0.1
    want = brute_force.count_by_distance(edges, whole, box=100).tolist()
    typed = whole.astype(dtype)
    record = np.zeros(300, [("pad", "u1"), ("xyz", dtype, 3)])
    record["xyz"] = typed
    for points in (typed, np.asfortranarray(typed), typed[::-1], record["xyz"], tuple(typed.T)):
        catalog = quern.Catalog(points, box=100, copy=False)
        assert quern.count(catalog, s=edges).pairs.tolist() == want
    assert np.array_equal(typed, whole)
    assert np.array_equal(record["xyz"], whole)


def test_catalog_keeps_its_sorted_copy(rng):
    """Borrowed arrays must not change, so changing them shows whether they are read again."""
    points = rng.uniform(0, 100, (400, 3))
    old, new = points.copy(), rng.uniform(0, 100, (400, 3))
    borrowing, copying = quern.Catalog(points, copy=False), quern.Catalog(points)
    first = quern.count(borrowing, s=EDGES, box=100).pairs
    points[:] = new
    assert np.array_equal(quern.count(borrowing, s=EDGES, box=100).pairs, first)
    assert np.array_equal(quern.count(copying, s=EDGES, box=100).pairs, first)
    want = brute_force.count_by_distance(EDGES, old[old[:, 0] < 50], box=100)
    assert np.array_equal(
        quern.count(copying, s=EDGES, box=100, where="x < 50", allow="box").pairs, want
    )


def test_kept_patches_meet_new_labels(rng):
    randoms, data, other = rng.uniform(0, 100, (3, 900, 3))
    other[0, 0] = 0

    def labelled(points, first_label=0):
        labels = 1 + points[:, 0] // 25
        labels[0] -= first_label
        return quern.Catalog(points, box=100, patch=labels)

    kept = labelled(randoms)
    quern.correlate(labelled(data), kept, s=EDGES)
    got, want = (quern.correlate(labelled(other, 1), r, s=EDGES) for r in (kept, labelled(randoms)))
    assert got.labels.tolist() == [0, 1, 2, 3, 4]
    assert np.array_equal(got.statistic().samples, want.statistic().samples)


def test_stated_units(rng):
    class Radians(np.ndarray):
        unit = "rad"

    sky = rng.uniform(0, 40, (2, 200))
    ra, dec = np.radians(sky).view(Radians)
    got, want = quern.Catalog(ra=ra, dec=dec), quern.Catalog(ra=sky[0], dec=sky[1])
    assert np.array_equal(quern.count(got, theta=EDGES).pairs, quern.count(want, theta=EDGES).pairs)


@pytest.mark.parametrize("size", [0, 1])
def test_too_few_points_give_zeros(size):
    assert in_box(np.ones((size, 3))).tolist() == [0] * 6
    assert quern.wp(np.ones((size, 3)), 100, EDGES).tolist() == [0] * 6


GOOD = np.random.default_rng(2).uniform(0, 100, (200, 3))
SPOILT = np.where(np.arange(200)[:, None] == 7, [1, np.nan, 1], GOOD)


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: in_box(SPOILT), quern.InputError, "<data>: row 8: .*y.* is NaN"),
        (lambda: in_box(np.ma.masked_invalid(SPOILT)), quern.InputError, "masked"),
        (lambda: in_box(GOOD.T), quern.InputError, r"\(3, 200\)"),
        (lambda: in_box(GOOD + 1j), quern.InputError, "complex128"),
        (lambda: in_box(GOOD.astype(str)), quern.InputError, "real numbers"),
        (lambda: in_box(GOOD / 2), quern.InputError, "fills 50 % of a box of 100; check `box`"),
        (lambda: in_box(GOOD, jacknife=8), TypeError, "did you mean `jackknife`"),
        (lambda: in_box(GOOD, jackknife=True), TypeError, "takes K"),
        (lambda: in_box(GOOD, jackknife=1), quern.InputError, "`jackknife`"),
        (lambda: in_box(GOOD, box=50), TypeError, "already settled"),
        (lambda: in_box(GOOD, theta=EDGES), quern.InputError, "give the bins"),
        (lambda: in_box(GOOD, vram="1K"), quern.NoDeviceError, "`vram` allows"),
        (lambda: in_box(GOOD, output="no/such/folder"), quern.Error, "no/such"),
        (lambda: quern.wp(GOOD, 100, EDGES, weights=[1, 2]), quern.InputError, "200 rows.* has 2"),
        (lambda: quern.wp(GOOD, [100, 100], EDGES), quern.InputError, "box"),
        (lambda: quern.wp(GOOD, 100, [[1, 2], [2, 3]]), quern.InputError, "one dimension"),
        (lambda: quern.bursts("beam.fil", dm=[10, 20, 30]), quern.InputError, "tuple"),
        (lambda: quern.wp(GOOD, 100, []), quern.InputError, "edges"),
        (lambda: quern.correlate(GOOD, s=EDGES), TypeError, "quern.Catalog"),
        (lambda: quern.Catalog(ra=GOOD[:, 0]), quern.InputError, "ra and dec"),
        (lambda: quern.load("missing"), quern.InputError, "missing.*`quern pairs --save-counts`"),
    ],
)
def test_bad_input(call, kind, words):
    with pytest.raises(kind, match=words):
        call()
