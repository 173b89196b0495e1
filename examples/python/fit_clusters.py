"""Measures wp of clustered points with jackknife errors, and then fits the clusters' size.

It needs NumPy and matplotlib, and writes wp.png.
"""

import numpy as np

import quern

BOX = 300.0
PI_MAX = 20.0
EDGES = np.geomspace(0.5, 20, 9)


def make_clusters(size, seed):
    """Returns 1000 round clusters of 5 points each."""
    rng = np.random.default_rng(seed)
    centres = rng.uniform(0, BOX, (1000, 3)).repeat(5, axis=0)
    return (centres + rng.normal(0, size, centres.shape)) % BOX


galaxies = quern.Catalog(make_clusters(2.0, seed=1), box=BOX)
measured = quern.correlate(galaxies, rp=EDGES, pi=[0, PI_MAX], jackknife=64).wp()


def chi_squared(size):
    """Each call of the likelihood counts new arrays."""
    residuals = quern.wp(make_clusters(size, seed=2), BOX, EDGES, PI_MAX) - measured.value
    return residuals @ np.linalg.solve(measured.cov, residuals)


best = min(np.arange(1, 3.1, 0.25), key=chi_squared)
print(f"the best size is {best}")

axes = measured.plot()
axes.plot(measured.sep, measured.sep * quern.wp(make_clusters(best, seed=2), BOX, EDGES, PI_MAX))
axes.figure.savefig("wp.png")
