"""Pair counts by plain NumPy, for expected values."""

import numpy as np


def separations(first, second=None, box=None):
    """The vectors of all pairs, each pair once, and the indices of their two points."""
    if second is None:
        second, (i, j) = first, np.triu_indices(len(first), 1)
    else:
        i, j = np.indices((len(first), len(second))).reshape(2, -1)
    vectors = second[j].astype(float) - first[i]
    return vectors - (box * np.round(vectors / box) if box else 0), i, j


def count_by_distance(edges, first, second=None, box=None):
    return np.histogram(np.linalg.norm(separations(first, second, box)[0], axis=1), edges)[0]


def wp(points, box, edges, pi_max):
    vectors = separations(points, box=box)[0]
    pairs = np.histogram(np.hypot(*vectors[np.abs(vectors[:, 2]) < pi_max, :2].T), edges)[0]
    expected = len(vectors) * np.pi * np.diff(np.square(edges)) * 2 * pi_max / box**3
    return 2 * pi_max * (pairs / expected - 1)
