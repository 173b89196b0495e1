"""This module writes a uniform survey of the size and depth of DESI's, as FITS tables."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path

from filterbanks import FITS_BLOCK, fits_header

GALAXIES = 1_500_000
RANDOMS = 15_000_000
COLUMNS = [("RA", "D"), ("DEC", "D"), ("Z", "D"), ("WEIGHT", "D"), ("BITWEIGHTS", "2K")]


def write_catalogue(path: str, count: int, seed: int, *, with_bits: bool) -> None:
    """Write points that are uniform in RA, in the sine of Dec and in the cube of the redshift."""
    np = import_module("numpy")  # The other parts run without NumPy.
    columns = COLUMNS if with_bits else COLUMNS[:-1]
    random = np.random.default_rng(seed)
    rows = np.empty(count, [(name, ">f8" if form == "D" else ">2u8") for name, form in columns])
    rows["RA"] = random.uniform(110, 260, count)
    rows["DEC"] = np.degrees(np.arcsin(random.uniform(-0.1, 0.8, count)))
    rows["Z"] = np.cbrt(random.uniform(0.4**3, 1.1**3, count))
    rows["WEIGHT"] = random.uniform(0.5, 1.5, count)
    if with_bits:
        words = random.integers(0, 2**64, (2, count, 2), np.uint64)
        rows["BITWEIGHTS"] = words[0] | words[1]
    cards: dict[str, object] = {"XTENSION": "BINTABLE", "BITPIX": 8, "NAXIS": 2}
    cards.update(NAXIS1=rows.itemsize, NAXIS2=count, PCOUNT=0, GCOUNT=1, TFIELDS=len(columns))
    for number, (name, form) in enumerate(columns, 1):
        cards.update({f"TTYPE{number}": name, f"TFORM{number}": form})
    with Path(path).open("wb") as file:
        file.write(fits_header({"SIMPLE": True, "BITPIX": 8, "NAXIS": 0}) + fits_header(cards))
        file.write(rows.tobytes())
        file.write(bytes(-rows.nbytes % FITS_BLOCK))


def write_survey() -> str:
    """Write the galaxies and the randoms, and return the arguments of `quern pairs` for them."""
    write_catalogue("galaxies.fits", GALAXIES, 1, with_bits=True)
    write_catalogue("randoms.fits", RANDOMS, 2, with_bits=False)
    return "galaxies.fits randoms.fits --omega-m 0.31 --weights WEIGHT"
