"""The searches and the prime tests give what the command gives."""

import inspect
import os
from pathlib import Path

import numpy as np
import pytest

import quern

BAND = {"fch1": 1500, "foff": -100}
VARYING = ("seconds", "timestamp", "peak_vram_bytes", "summary")


def rounded(value):
    """The command's JSON has 15 digits."""
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in value.items() if key not in VARYING}
    if isinstance(value, list):
        return [rounded(each) for each in value]
    return float(f"{value:.15g}") if isinstance(value, float) else value


def assert_same(result, printed):
    assert rounded(result.info) == rounded(printed)


@pytest.fixture
def beam(samples):
    content = (samples / "beam.fil").read_bytes()
    return np.frombuffer(content.partition(b"HEADER_END")[2], np.uint8).reshape(-1, 4)


def test_bursts_with_cleaning(samples, rng, command):
    spectra = rng.normal(100, 10, (20_000, 64)).astype(np.uint8)
    mhz = 1500 - 5 * np.arange(64)
    spectra[9000 + np.round(4148808 * 100 * (mhz**-2.0 - 1500**-2)).astype(int), range(64)] += 40
    header = (samples / "beam.fil").read_bytes().partition(b"HEADER_END")[0]
    header = header.replace(b"nchans\4", b"nchans\100").replace(*np.array([-100.0, -5]).view("S8"))
    Path("wide.fil").write_bytes(header + b"HEADER_END" + spectra.tobytes())
    result = quern.bursts(quern.Recording(spectra, 1e-3, mhz=mhz), dm=(0, 200))
    assert_same(result, command("bursts wide.fil --dm 0:200"))
    assert result.candidates["time_s"][0] == pytest.approx(9, abs=0.002)


def test_bursts(samples, beam, command):
    printed = command(f"bursts {samples}/beam.fil --dm 0:200 --clean none")
    for data in (
        samples / "beam.fil",
        quern.Recording(beam, 1e-3, **BAND),
        quern.Recording(np.asfortranarray(beam), 1e-3, mhz=[1500, 1400, 1300, 1200]),
    ):
        result = quern.bursts(data, dm=(0, 200), clean="none")
        assert_same(result, printed)
    assert result.candidates["dm"][0] == pytest.approx(100, abs=5)
    assert result.plot().get_xlabel() == "time_s"
    assert quern.bursts(data, dm=(0, 200), clean="none", snr=1e5).candidates["dm"].size == 0


def test_ffa(samples, beam, command):
    result = quern.ffa(
        quern.Recording(beam, 1e-3, **BAND), range=[(0.3, 0.4), (0.4, 0.6)], dm=100, snr=3
    )
    options = "--range 0.3:0.4 --range 0.4:0.6 --dm 100 --snr 3"
    assert_same(result, command(f"ffa {samples}/beam.fil {options}"))
    assert result.candidates["period_s"].size > 0


def test_fourier(samples, beam, command):
    result = quern.fourier(
        quern.Recording(beam, 1e-3, **BAND), dm=100, zmax=2, freq=(2, 20), fold=1
    )
    options = "--dm 100 --zmax 2 --freq 2:20 --fold 1"
    assert_same(result, command(f"fourier {samples}/beam.fil {options}"))
    assert result.candidates["freq"][0] == pytest.approx(4, abs=1e-3)


@pytest.mark.parametrize("dtype", ["u1", ">u2", "<i2", ">f4", "<f8", ">i8"])
def test_fold_of_any_type(samples, beam, command, dtype):
    result = quern.fold(quern.Recording(beam.astype(dtype), 1e-3, **BAND), period=0.25, dm=100)
    assert_same(result, command(f"fold {samples}/beam.fil --period 0.25 --dm 100"))
    assert result.profile.shape == (250,)


def test_dedisperse(samples, beam, command):
    quern.dedisperse(quern.Recording(beam, 1e-3, **BAND), dm=100, output="ours.dat")
    assert sorted(os.listdir()) == ["ours.dat", "ours.inf"]
    command(f"dedisperse {samples}/beam.fil --dm 100 -o theirs.dat")
    assert Path("ours.dat").read_bytes() == Path("theirs.dat").read_bytes()
    series = quern.Recording(np.fromfile("ours.dat", "f4"), 1e-3, dm=100)
    assert rounded(quern.fold(series, period=0.25).info["profile"]) == rounded(
        command("fold theirs.dat --period 0.25")["profile"]
    )


def test_bad_recordings(beam):
    spoilt = beam.astype(float)
    spoilt[9, 2] = np.nan
    for recording, words in (
        (quern.Recording(spoilt, 1e-3, **BAND), "sample 9 of channel 2 is NaN"),
        (quern.Recording(beam, 1e-3), "fch1"),
        (quern.Recording(beam[:100].T, 1e-3, mhz=[4, 3, 2, 1]), "a row for each time"),
        (quern.Recording(beam[:0], 1e-3, **BAND), "no sample"),
    ):
        with pytest.raises(quern.InputError, match=words):
            quern.bursts(recording)
    with pytest.raises(TypeError, match="Recording"):
        quern.bursts(beam)


def read_photons(path, timeref):
    rows = np.fromfile(path, ">f8", 900, offset=2 * 2880).reshape(-1, 3)
    return quern.Photons(rows[:, 0], rows[:, 1], mjdref=56000, timeref=timeref)


def test_gamma_search(samples, command):
    photons = read_photons(samples / "barycentred.fits", "solarsystem")
    result = quern.gamma(photons, freq=(10, 10.1), window=4096)
    options = "--weights W --freq 10:10.1 --window 4096"
    assert_same(result, command(f"gamma {samples}/barycentred.fits {options}"))
    assert result.candidates["z2"].ndim == 2


def test_gamma_fold(samples, command):
    orbit = np.fromfile(samples / "spacecraft.fits", ">f8", 50005, offset=2 * 2880).reshape(-1, 5)
    ft2 = {"start": orbit[:, 0], "stop": orbit[:, 1], "sc_position": orbit[:, 2:]}
    photons = read_photons(samples / "raw.fits", "local")
    result = quern.gamma(photons, ft2=ft2, par=samples / "J0030.par")
    options = f"--weights W --ft2 {samples}/spacecraft.fits --par {samples}/J0030.par -o phases.csv"
    assert_same(result, command(f"gamma {samples}/raw.fits {options}"))
    phases = np.genfromtxt("phases.csv", names=True, delimiter=",")["phase"]
    np.testing.assert_allclose(result.phases, phases[result.rows], rtol=0, atol=1e-6)
    assert result.plot().get_xlabel() == "phase"


def test_waves(samples, command):
    sfts = [samples / "H1.sft", samples / "L1.sft"]
    sky = {"ra": "23:23:27.9", "dec": "+58:48:42", "ref_time": 1167782418}
    options = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in sky.items())
    printed = command(f"waves {sfts[0]} {sfts[1]} --freq 148.4:148.41 {options}")
    assert_same(quern.waves(sfts, freq=(148.4, 148.41), **sky), printed)


def test_prime_tests(command):
    assert quern.prp(127).status == quern.ll(127).status == "P"
    assert int(quern.prp(131).res64, 16) == pow(3, 2**131 - 2, 2**131 - 1) % 2**64
    assert quern.gfn(30, 5).verdict == "prp"
    assert quern.pm1(131, b1=200, b2=0).factors == ["263"]
    assert os.listdir() == []
    assert_same(quern.prp(131), command("prp 131"))
    assert_same(quern.ll(131), command("ll 131"))
    assert_same(quern.gfn(34, 5), command("gfn -b 34 -n 5"))
    assert_same(quern.pm1(131, b1=200, b2=0), command("pm1 131 --b1 200 --b2 0"))


def test_proofs_need_a_folder():
    with pytest.raises(quern.InputError, match="give `dir`"):
        quern.prp(521, proof=True)
    quern.prp(521, dir="work")
    assert '"exponent": 521' in Path("work/results.txt").read_text()
    assert quern.verify(next(Path("work/proof").iterdir())).valid


def test_keywords_come_from_the_option_tables():
    assert "dm_tolerance" in inspect.signature(quern.ffa).parameters
    assert "duty : D\n    the widest pulse to try, as a share of the period (default: 0.2)" in (
        quern.ffa.__doc__
    )
