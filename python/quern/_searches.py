"""The searches for bursts, pulsars and continuous gravitational waves."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Union

from numpy.typing import ArrayLike

from ._input import Input, numbers
from ._job import Path, run
from ._options import with_options
from ._result import Result


class Recording:
    """Radio data in memory. The samples are borrowed, and must not change during a search.

    Parameters
    ----------
    samples : a time series; or a filterbank, with a row for each time and a column for each channel
    tsamp : the seconds from one sample to the next
    fch1, foff : the first channel's centre and the step to the next, in MHz
    mhz : each channel's centre, in the place of `fch1` and `foff`
    tstart : the MJD of the first sample
    dm : the DM that a time series was made at
    """

    def __init__(
        self,
        samples: ArrayLike,
        tsamp: float,
        *,
        fch1: float | None = None,
        foff: float | None = None,
        mhz: ArrayLike | None = None,
        tstart: float | None = None,
        dm: float | None = None,
    ) -> None:
        arrays = {"samples": numbers("samples", samples)}
        if mhz is not None:
            arrays["mhz"] = numbers("mhz", mhz)
        keys = {"tsamp": tsamp, "fch1": fch1, "foff": foff, "tstart": tstart, "refdm": dm}
        self._input = Input(arrays, {k: None if v is None else float(v) for k, v in keys.items()})


class Photons:
    """Gamma-ray photons in memory. The arrays are borrowed, and must not change during a search.

    Parameters
    ----------
    times : the arrival times, in seconds from `mjdref`
    weights : each photon's chance of being the source's
    mjdref : the MJD at which the times are 0; or its whole day and its fraction
    timeref : where the times hold: "solarsystem" (in TDB), or "geocentric" or "local" (in TT)
    """

    def __init__(
        self,
        times: ArrayLike,
        weights: ArrayLike | None = None,
        *,
        mjdref: float | tuple[int, float],
        timeref: str,
    ) -> None:
        arrays = {"time": numbers("times", times)}
        if weights is not None:
            arrays["weights"] = numbers("weights", weights)
        day, fraction = mjdref if isinstance(mjdref, tuple) else (mjdref, 0)
        scale = "TDB" if timeref.lower() == "solarsystem" else "TT"
        keys = {"mjdrefi": float(day), "mjdreff": float(fraction)}
        self._input = Input(arrays, {**keys, "timeref": timeref, "timesys": scale})


Radio = Union[Recording, Path, Sequence[Union[Recording, Path]]]


def _search(command: str, data: Any, options: dict[str, Any]) -> Result:
    parts = data if isinstance(data, (list, tuple)) else [data]
    operands = [getattr(part, "_input", part) for part in parts]
    if not all(isinstance(part, (Input, str)) or hasattr(part, "__fspath__") for part in operands):
        raise TypeError(
            f"{command} takes paths; put arrays into a quern.Recording or quern.Photons"
        )
    return Result(run(command, [("data", operand) for operand in operands], options))


@with_options("bursts")
def bursts(data: Radio, **options: Any) -> Result:
    """Searches radio data for single pulses. The result's `candidates` come best first."""
    return _search("bursts", data, options)


@with_options("ffa")
def ffa(data: Radio, **options: Any) -> Result:
    """Searches radio data for pulsars, by fast folding. The `candidates` come best first."""
    return _search("ffa", data, options)


@with_options("fourier")
def fourier(data: Radio, **options: Any) -> Result:
    """Searches radio data for fast and binary pulsars. The `candidates` come best first."""
    return _search("fourier", data, options)


@with_options("fold")
def fold(data: Radio, **options: Any) -> Result:
    """Folds radio data at a `period` or by a `par` file, for a `profile`; or at `candidates`."""
    return _search("fold", data, options)


@with_options("dedisperse")
def dedisperse(data: Radio, **options: Any) -> Result:
    """Writes the time series of each `dm` to files that are named after `output`."""
    return _search("dedisperse", data, options)


@with_options("gamma")
def gamma(
    photons: Photons | Path, *, ft2: Mapping[str, ArrayLike] | Path | None = None, **options: Any
) -> Result:
    """Searches gamma-ray photons for a pulsar, or with `par` folds them.

    A search gives `candidates`. A fold gives `h`, and the `phases`, `weights` and `rows` of the
    photons in the order of time. `ft2` is the spacecraft's file, or a dict of its columns.
    """
    if isinstance(photons, Photons) and "weights" in photons._input.arrays:
        options.setdefault("weights", "weights")
    columns = Input({k: numbers(k, v) for k, v in ft2.items()}) if isinstance(ft2, Mapping) else ft2
    return _search("gamma", photons, {**options, "ft2": columns})


@with_options("waves")
def waves(sfts: Path | Sequence[Path], **options: Any) -> Result:
    """Searches files of SFTs for a continuous gravitational wave from one point of the sky."""
    return _search("waves", sfts, options)
