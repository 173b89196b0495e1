"""This module writes large filterbanks of 8-bit noise, each with one burst."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import NormalDist

PIECE_BYTES = 16 << 20
PIECES = 128  # They make 2 GiB.
SAMPLE_S = 64e-6
TOP_MHZ = 1500.0
BAND_MHZ = 400.0
ROW_SPECTRA = 2048  # In PSRFITS.
FITS_BLOCK = 2880

BURST_S = 10.0
BURST_DM = 500.0
BURST_WIDTH = 32


@cache
def noise() -> list[bytes]:
    """Return the pieces of normal noise, with a mean of 100 and a deviation of 8."""
    levels = bytes(round(NormalDist(100, 8).inv_cdf((i + 0.5) / 256)) for i in range(256))
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda _: os.urandom(PIECE_BYTES).translate(levels), range(PIECES)))


@dataclass(frozen=True)
class Filterbank:
    """A filterbank has the 2 GiB of noise `times` times over."""

    channels: int
    times: int = 1

    def mhz(self) -> list[float]:
        """Return the centres of the channels."""
        return [TOP_MHZ - c * BAND_MHZ / self.channels for c in range(self.channels)]

    def pieces(self) -> Iterator[bytes | bytearray]:
        """Yield the spectra in pieces. The burst adds 1 to its samples."""
        raised: dict[int, list[int]] = {}
        for channel, mhz in enumerate(self.mhz()):
            first = round((BURST_S + BURST_DM / 2.41e-4 * (mhz**-2 - TOP_MHZ**-2)) / SAMPLE_S)
            for sample in range(first, first + BURST_WIDTH):
                piece, place = divmod(sample * self.channels + channel, PIECE_BYTES)
                raised.setdefault(piece, []).append(place)
        for index, data in enumerate(noise() * self.times):
            if index not in raised:
                yield data
                continue
            changed = bytearray(data)
            for place in raised[index]:
                changed[place] += 1
            yield changed

    def write_sigproc(self, name: str) -> None:
        """Write it as a SIGPROC file."""

        def text(words: str) -> bytes:
            return struct.pack("<i", len(words)) + words.encode()

        counts = {"data_type": 1, "nchans": self.channels, "nbits": 8, "nifs": 1}
        reals = {"fch1": TOP_MHZ, "foff": -BAND_MHZ / self.channels, "tsamp": SAMPLE_S}
        with Path(name).open("wb") as file:
            file.write(text("HEADER_START"))
            file.writelines(text(key) + struct.pack("<i", n) for key, n in counts.items())
            file.writelines(text(key) + struct.pack("<d", x) for key, x in reals.items())
            file.write(text("tstart") + struct.pack("<d", 60000) + text("HEADER_END"))
            file.writelines(self.pieces())

    def write_psrfits(self, name: str) -> None:
        """Write it as PSRFITS, with weights and scales of 1."""
        count, data_bytes = self.channels, self.channels * ROW_SPECTRA
        ones = struct.pack(f">{count}f", *[1] * count)
        lead = struct.pack(f">{count}f", *self.mhz()) + ones + bytes(4 * count) + ones
        table: dict[str, object] = {"XTENSION": "BINTABLE", "BITPIX": 8, "NAXIS": 2}
        table |= {"NAXIS1": len(lead) + data_bytes}
        table |= {"NAXIS2": self.times * PIECES * PIECE_BYTES // data_bytes}
        table |= {"PCOUNT": 0, "GCOUNT": 1, "TFIELDS": 5}
        for i, column in enumerate(("DAT_FREQ", "DAT_WTS", "DAT_OFFS", "DAT_SCL"), start=1):
            table |= {f"TTYPE{i}": column, f"TFORM{i}": f"{count}E"}
        table |= {"TTYPE5": "DATA", "TFORM5": f"{data_bytes}B", "EXTNAME": "SUBINT", "NPOL": 1}
        table |= {"TBIN": SAMPLE_S, "NBITS": 8, "NCHAN": count, "NSBLK": ROW_SPECTRA}
        with Path(name).open("wb") as file:
            file.write(fits_header({"SIMPLE": True, "BITPIX": 8, "NAXIS": 0, "STT_IMJD": 60000}))
            file.write(fits_header(table))
            for piece in self.pieces():
                for start in range(0, PIECE_BYTES, data_bytes):
                    file.writelines((lead, piece[start : start + data_bytes]))
            file.write(bytes(-file.tell() % FITS_BLOCK))


def fits_header(keys: dict[str, object]) -> bytes:
    """Return a header with a card for each key."""

    def card(key: str, value: object) -> str:
        if isinstance(value, str):
            return f"{key:8}= '{value:8}'"
        return f"{key:8}= {'T' if value is True else str(value).upper():>20}"

    cards = [*(card(key, value) for key, value in keys.items()), "END"]
    text = "".join(each.ljust(80) for each in cards)
    return (text + " " * (-len(text) % FITS_BLOCK)).encode()
