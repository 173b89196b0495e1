"""Prime tests. Without `dir` they keep no checkpoint and make no proof."""

from __future__ import annotations

from typing import Any

from ._job import Path, run
from ._options import with_options
from ._result import Result


@with_options("prp")
def prp(exponent: int, **options: Any) -> Result:
    """Tests whether 2^exponent - 1 is a probable prime: the `status` is then "P", and else "C"."""
    return Result(run("prp", [("exponent", exponent)], options))


@with_options("ll")
def ll(exponent: int, **options: Any) -> Result:
    """Tests 2^exponent - 1 by Lucas and Lehmer's test: the `status` is "P" for a prime."""
    return Result(run("ll", [("exponent", exponent)], options))


@with_options("pm1")
def pm1(exponent: int, **options: Any) -> Result:
    """Looks for factors of 2^exponent - 1 by the P-1 method: the result has any `factors`."""
    return Result(run("pm1", [("exponent", exponent)], options))


@with_options("gfn")
def gfn(b: int, n: int, **options: Any) -> Result:
    """Tests whether the generalized Fermat number b^(2^n) + 1 is a probable prime."""
    return Result(run("gfn", [], {"b": b, "n": n, **options}))


@with_options("verify")
def verify(path: Path, **options: Any) -> Result:
    """Verifies the proof of a Mersenne or Fermat test. The result's `valid` has the verdict."""
    return Result(run("verify", [("proof", path)], options))
