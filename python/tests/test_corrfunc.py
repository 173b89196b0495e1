"""Corrfunc's conventions, against plain NumPy. test_peers.py compares with Corrfunc itself."""

import brute_force
import numpy as np
import pytest

import quern
from quern import corrfunc

EDGES = np.linspace(0, 24, 7)


def test_doubled_pairs_self_pairs_and_means(rng):
    points, weights = rng.uniform(0, 100, (300, 3)), rng.uniform(1, 2, 300)
    vectors, i, j = brute_force.separations(points, points, 100)
    lengths = np.linalg.norm(vectors, axis=1)
    pairs = np.histogram(lengths, EDGES)[0]
    table = corrfunc.DD(
        1, 4, EDGES, *(points.T + 1000), weights, boxsize=100, output_ravg=True,
        weight_type="pair_product", isa="avx",
    )  # fmt: skip
    assert table.dtype.names == ("rmin", "rmax", "ravg", "npairs", "weightavg")
    assert table["npairs"].tolist() == pairs.tolist()
    for field, values in (("ravg", lengths), ("weightavg", weights[i] * weights[j])):
        want = np.histogram(lengths, EDGES, weights=values)[0] / pairs
        np.testing.assert_allclose(table[field], want)


def test_part_of_the_range_of_mu(rng):
    first, second = rng.uniform(0, 100, (2, 300, 3))
    vectors = brute_force.separations(first, second, 100)[0]
    lengths = np.linalg.norm(vectors, axis=1)
    sides = np.linspace(0, 0.8, 4)
    want = np.histogram2d(lengths, np.abs(vectors[:, 2]) / lengths, (EDGES, sides))[0]
    table = corrfunc.DDsmu(0, 1, EDGES, 0.8, 3, *first.T, None, True, 100, *second.T)
    assert table["npairs"].tolist() == want.ravel().tolist()
    assert table["mu_max"][:4].tolist() == [*sides[1:], sides[1]]
    with pytest.raises(quern.InputError, match="multiples of 1/N"):
        corrfunc.DDsmu(1, 1, EDGES, np.pi / 4, 3, *first.T, boxsize=100)


def test_wp(rng):
    points, edges = rng.uniform(0, 100, (500, 3)), EDGES + 2
    np.savetxt("bins", np.column_stack([edges[:-1], edges[1:]]))
    table, seconds = corrfunc.wp(100, 20, 1, "bins", *points.T, c_api_timer=True)
    np.testing.assert_allclose(table["wp"], brute_force.wp(points, 100, edges, 20))
    assert seconds > 0
    assert not corrfunc.wp(100, 20, 1, edges, [], [], [])["wp"].any()
