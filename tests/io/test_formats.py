"""Binary formats, records of sequences, and files that are no recordings."""

import io
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.io import savemat, wavfile

import cxkit as cx

RNG = np.random.default_rng(0)
X = RNG.normal(size=(500, 3))
NAMES = ["Fz", "Cz", "Pz"]


def saved(write, *arguments, **options):
    write(stream := io.BytesIO(), *arguments, **options)
    return stream.getvalue()


def check_signals(recording, step=(0.004, "second"), atol=0):
    assert (list(recording.channels()), recording.step, recording.kind) == (NAMES, step, "measurements")
    np.testing.assert_allclose(recording.channels(), X, atol=atol)


@pytest.mark.parametrize("name", ["Edf", "Bdf"])
def test_edf(read, offers, name):
    edfio = pytest.importorskip("edfio")
    signal, file = getattr(edfio, f"{name}Signal"), getattr(edfio, name)
    signals = [signal(x, 250, label=label, physical_dimension="uV") for x, label in zip(X.T, NAMES, strict=True)]
    recording = read(file(signals).to_bytes())
    check_signals(recording, atol=1e-3)
    assert (recording.units, recording.times[250]) == (dict.fromkeys(NAMES, "uV"), 1)
    stages = [edfio.EdfAnnotation(*one) for one in [(0, 0.5, "W"), (0.5, 1, "N1"), (1.5, 0.5, "W")]]
    mixed = file([*signals, signal(X[:20, 0], 10, label="Breath")], annotations=stages).to_bytes()
    fast, slow, hypnogram = offers(mixed, "3 sets of data")
    check_signals(fast, atol=1e-3)
    assert (slow.step, hypnogram.data.tolist()) == ((0.1, "second"), ["W", "N1", "N1", "W"])
    assert len(read(mixed, column="breath").data) == len(read(mixed, key="Breath").data) == 20


def test_wav(read):
    sound = np.append((X[:, :2] * 3000).astype(np.int16), [[32767, -32768]], axis=0)
    recording = read(saved(wavfile.write, 8000, sound))
    assert (recording.step, recording.channels().to_numpy().tolist()) == ((1 / 8000, "second"), sound.tolist())
    assert read(saved(wavfile.write, 8000, sound[:, 0])).data.tolist() == sound[:, 0].tolist()


@pytest.mark.parametrize("data", [X, X.T])
def test_the_rate_and_the_names_beside_an_array(read, data):
    check_signals(read(saved(np.savez, eeg=data, fs=250, ch_names=NAMES)))
    check_signals(read(saved(savemat, {"EEG": {"data": data, "srate": 250.0, "labels": np.array(NAMES, object)}})))
    check_signals(read(saved(np.savez, eeg=data, t=np.arange(500) / 250, names=NAMES)), (0.004, ""))


def test_one_of_several_variables(read, offers):
    for content in (saved(np.savez_compressed, a=X[:, 0], b=X[:, 1]), saved(savemat, {"a": X[:, 0], "b": X[:, 1]})):
        assert [one.data.tolist() for one in offers(content, "2 sets of data")] == X.T[:2].tolist()
        assert read(content, key="B").data.tolist() == read(content, column="b").data.tolist() == X[:, 1].tolist()
        assert read(content, flags="--key a,b").channels().to_numpy().tolist() == X[:, :2].tolist()
        with pytest.raises(ValueError, match="nothing called 'c'; it holds 'a', 'b'"):
            read(content, key="c")


def test_cells_of_vectors_are_trials(read):
    cells = np.array([X[:5, 0], X[:90, 1]], object)
    assert [trial.tolist() for trial in read(saved(savemat, {"x": cells})).data] == [cell.tolist() for cell in cells]


def test_hdf5_and_matlab_7_3(read, tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(stream := io.BytesIO(), "w") as file:
        file.create_dataset("day 1/lfp", data=X).attrs.update(sampling_rate=250, channel_names=NAMES, units="mV")
    check_signals(recording := read(stream.getvalue()))
    assert (recording.units["Cz"], read(stream.getvalue(), key="lfp").layout.key) == ("mV", "day 1/lfp")
    with h5py.File(stream := io.BytesIO(), "w", userblock_size=512) as file:
        file["x"], file["Fs"] = X.T, [[250.0]]
        for name in NAMES:
            file.create_dataset(f"#refs#/{name}", data=np.array([[ord(c)] for c in name], "u2")).attrs[
                "MATLAB_class"
            ] = np.bytes_("char")
        file.create_dataset("labels", data=[[file[f"#refs#/{name}"].ref] for name in NAMES], dtype=h5py.ref_dtype)
    check_signals(read(b"MATLAB 7.3 MAT-file".ljust(512) + stream.getvalue()[512:]))
    (tmp_path / "other").write_bytes(bytes(80))
    with h5py.File(stream := io.BytesIO(), "w") as file:
        file.create_dataset("x", (10,), "f8", external=str(tmp_path / "other"))
        file.create_dataset("huge", (10**12,), "f8", chunks=True)
    for key, message in (("x", "in another file"), ("huge", "limit")):
        with pytest.raises(ValueError, match=message):
            read(stream.getvalue(), key=key)


@pytest.mark.parametrize("engine", ["scipy", "h5netcdf"])
def test_netcdf(tmp_path, engine):
    xarray = pytest.importorskip("xarray")
    days, values = pd.date_range("2001", periods=500), np.where(np.arange(500)[:, None] == 3, np.nan, X)
    data = xarray.DataArray(values.T, {"site": NAMES, "time": days}, name="t2m", attrs={"units": "K"})
    data.to_netcdf(path := tmp_path / "a.nc", engine=engine, encoding={"t2m": {"_FillValue": -7.0}})
    recording = cx.read(path)
    np.testing.assert_array_equal(recording.channels()[NAMES], values)
    assert (recording.step, recording.units["Fz"], recording.times[-1]) == ((1, "day"), "K", days[-1])
    time = xarray.Variable("time", np.arange(500.0), {"units": "days since 2000-01-01", "calendar": "360_day"})
    xarray.Dataset(
        {"x": ("time", X[:, 0]), "map": (("time", "a", "b"), np.ones((500, 2, 2)))}, {"time": time}
    ).to_netcdf(path, engine=engine)
    assert (cx.read(path, key="x").data.tolist(), cx.read(path, key="x").step) == (X[:, 0].tolist(), (1, "day"))
    with pytest.raises(ValueError, match=r"shape \(500, 2, 2\)"):
        cx.read(path, key="map")


@pytest.mark.parametrize("write", ["to_parquet", "to_feather"])
def test_arrow(read, write):
    pytest.importorskip("pyarrow")
    table = pd.DataFrame(X, columns=NAMES).assign(day=pd.date_range("2020", periods=500).date)
    check_signals(read(saved(getattr(table[::-1].reset_index(drop=True), write))), (1, "day"))


def test_a_missing_library_is_named(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(ImportError, match=r"cxkit\[formats\]"):
        read(b"\x89HDF\r\n\x1a\n")


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


def test_workbooks(read):
    cells = [None if i % 10 == 5 else round(x, 3) for i, x in enumerate(X[:99, 0])]
    content = workbook(first=[["x"], *zip(cells)], second=[[None, "y"], [None, 1.5], [None, "#NULL!"], [None, 2.5]])
    assert (read(content).data.tolist(), read(content, key="Second").data.tolist()) == (cells, [1.5, None, 2.5])
    with pytest.raises(ValueError, match=r"cell B3 .* never calculated"):
        read(workbook(sums=[["a", "b"], [1, 2], [2, "=A3*2"], [3, 6]]))


def test_fastq_by_its_grammar(read):
    reads = ["".join(RNG.choice(list("ACGT"), n)) for n in RNG.integers(0, 30, 200)]
    qualities = ["".join(RNG.choice(list("#%@+>I"), len(bases))) for bases in reads]
    for width in (100, 7):

        def wrapped(text, width=width):
            return "\n".join(text[i : i + width] for i in range(0, len(text), width))

        text = "".join(
            f"@r{i} 1:N\n{wrapped(a)}\n+\n{wrapped(b)}\n" for i, (a, b) in enumerate(zip(reads, qualities, strict=True))
        )
        assert ["".join(trial) for trial in read(text).data] == [bases for bases in reads if bases]


@pytest.mark.parametrize(
    "broken",
    [
        "@b\nACGT\n+\nII",
        "@b\nACGT\n+\nIIIII\n",
        "@b\nACGT\n",
        "@b\nAC\n+c\nII\n",
        "b\nAC\n+\nII\n",
        "@b\nAC\n@c\nAC\n+\nII\n",
        "@b\nACG\n+\nI\n@c\nA\n+\nI\n",
    ],
)
def test_a_broken_fastq_record_is_an_error(read, broken):
    with pytest.raises(ValueError, match=r"line \d"):
        read("@a\nACGT\n+\nIIII\n" + broken)


def test_dna_with_many_ambiguity_codes_is_still_dna(read):
    letters = "".join(RNG.choice(list("ACGTACGTRYKMSWN"), 600))
    for text in (f">consensus\n{letters}\n", letters):
        assert "".join(read(text).data.filled("_")) == "".join(c if c in "ACGT" else "_" for c in letters)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("graph\n[\n  node\n  [\n id 1\n ]\n]\n", "a.txt"),
        ("import os\n\nprint(os.name)\n", "a"),
        ("x <- c(1, 2)\n", "a.R"),
        ('<?xml version="1.0"?>\n<log></log>', "a.xes"),
        ('[{"t": 1, "x": 2}]', "a.json"),
    ],
)
def test_a_file_that_is_no_recording(offers, content, name):
    assert offers(content, "no recording", name)[0].kind == "symbols"


def test_prose_is_said_to_be_read_as_text(read):
    words = ["".join(RNG.choice(list("abcdefghijklmnop"), 5)) for _ in range(300)]
    text = "\n".join(" ".join(RNG.choice(words, RNG.integers(5, 14))) for _ in range(50))
    assert "plain text" in read(text).notes[0]
