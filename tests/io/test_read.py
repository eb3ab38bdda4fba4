import gzip
import io
import json
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

import cxkit as cx

RNG = np.random.default_rng(0)
BITS = RNG.integers(2, size=300).tolist()
RUN = "".join(map(str, BITS))
WEATHER = RNG.choice(["rain", "sun", "light fog"], 120).tolist()
WORDS = [word.replace(" ", "-") for word in WEATHER]
LONG_LABELS = [f"a_very_long_name_for_{word}" for word in WORDS]
DAYS = pd.date_range("2020-01-01", periods=120)
BASES = "".join(RNG.choice(list("ACGT"), 240))


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def lines(items):
    return "".join(f"{item}\n" for item in items)


def table(separator=",", date="%Y-%m-%d", order=1, header=("date", "mm", "weather")):
    rows = [
        (day.strftime(date), f"{i * 7 % 31 / 10}", label)
        for i, (day, label) in enumerate(zip(DAYS, WEATHER, strict=True))
    ]
    return lines(separator.join(row) for row in [header, *rows[::order]] if row)


SAME_BITS = {
    "run": RUN,
    "spaces": " ".join(RUN),
    "commas": ",".join(RUN) + ",\n",
    "commas and spaces": ", ".join(RUN),
    "semicolons": ";".join(RUN),
    "tabs": "\t".join(RUN),
    "python list": str(BITS),
    "numpy": str(np.array(BITS)),
    "numpy repr": repr(np.array(BITS, np.int8)),
    "json": json.dumps(BITS, indent=2),
    "r console": lines(f"[{i + 1}] {' '.join(RUN[i : i + 30])}" for i in range(0, 300, 30)),
    "quoted": f'"{RUN}"\n',
    "bars": "|".join(RUN),
    "fasta": f">bits\n{RUN[:70]}\n{RUN[70:]}",
    "lines": lines(RUN),
    "windows": lines(RUN).replace("\n", "\r\n\r\n"),
    "old mac": lines(RUN).replace("\n", "\r"),
    "floats": lines(f"{bit:.18e}" for bit in BITS),
    "header": "state\n" + lines(RUN),
    "title and header": "Cell 3, day 2\n\nstate\n" + lines(RUN),
    "title": "Recording of 3 May\n" + RUN,
    "footnote": RUN + "\nEnd of the recording",
    "title over tokens": "My data\n" + " ".join(RUN),
    "comments": "# made today\n% by me\n" + RUN + "\n# end",
    "groups": " ".join(RUN[i : i + 10] for i in range(0, 300, 10)),
    "fence": f"```\n{RUN}\n```\n",
    "indexed": lines(f"{i},{bit}" for i, bit in enumerate(BITS)),
    "pandas": pd.Series(BITS).to_csv(),
    "r": '"x"\n' + lines(f'"{i}" {bit}' for i, bit in enumerate(BITS, 1)),
    "bom": RUN.encode("utf-8-sig"),
    "utf-16": lines(RUN).encode("utf-16"),
    "gzip": gzip.compress(RUN.encode(), mtime=0),
    "npy": npy(np.array(BITS)),
    "npy column": gzip.compress(npy(np.array(BITS, ">i2")[:, None]), mtime=0),
}


@pytest.mark.parametrize("form", SAME_BITS)
def test_one_sequence_however_it_is_written(read, form):
    recording = read(SAME_BITS[form])
    assert recording.data.tolist() == BITS
    assert recording.kind == "symbols"
    assert recording.notes


@pytest.mark.parametrize(
    ("content", "name", "expected"),
    [
        (" ".join(WORDS), "a.txt", WORDS),
        (", ".join(WEATHER), "a.txt", WEATHER),
        (str(WEATHER), "a.txt", WEATHER),
        (lines(WEATHER), "a.txt", WEATHER),
        (lines(WEATHER), "a.csv", WEATHER),
        (lines(["weather", *WEATHER]), "a.txt", WEATHER),
        (lines(["Seattle 2012", "weather", *WEATHER]), "a.csv", WEATHER),
        (lines([*WEATHER, "RAIN", "Sun.", "ｒａｉｎ"]), "a.txt", [*WEATHER, "rain", "sun", "rain"]),
        (lines(["weather", "hail", *WEATHER]), "a.csv", ["hail", *WEATHER]),
        ("\u00a0".join(WORDS), "a.txt", WORDS),
        ("t;x\n1;1.234,5\n2;17,25\n3;1\n", "a.csv", [1234.5, 17.25, 1]),
        ("t;x\n1;1 234.5\n2;17.25\n3;1\n", "a.csv", [1234.5, 17.25, 1]),
        ("t;x\n1;1,234,500\n2;17\n3;1\n", "a.csv", [1234500, 17, 1]),
        (lines(["Our report", '""', "weather", *WEATHER]), "a.csv", WEATHER),
        (lines(["x", *WEATHER]), "a.csv", WEATHER),
        (pd.Series(WEATHER).to_csv(index=False), "a.csv", WEATHER),
        (lines([*WEATHER, "Source: a rain gauge"]), "a.txt", WEATHER),
        (lines(["state", *LONG_LABELS]), "a.csv", LONG_LABELS),
        (lines(["#1", "rest", "#2"] * 20), "a.txt", ["#1", "rest", "#2"] * 20),
        (lines(">LR>>L" * 20), "a.txt", list(">LR>>L" * 20)),
        ("na ka Na na III iii", "a.txt", ["na", "ka", "Na", "na", "III", "iii"]),
        ("[[]][][[][]]" * 9, "a.txt", list("[[]][][[][]]" * 9)),
        ("|-||-" * 9, "a.txt", list("|-||-" * 9)),
        (BASES.lower() + "NR" + BASES, "a.txt", [*BASES, None, None, *BASES]),
        (f"LOCUS x\nORIGIN\n  1 {BASES[:10]} {BASES[10:20]}\n 21 {BASES[20:]}\n//\n", "a.gb", list(BASES)),
        ("a A b a A", "a.txt", ["a", "A", "b", "a", "A"]),
        ("Am AM CM7 Cm7 Am", "a.txt", ["Am", "AM", "CM7", "Cm7", "Am"]),
        ("01 1 10 01 1", "a.txt", ["01", "1", "10", "01", "1"]),
        ("-1 +1 −1 1", "a.txt", [-1, 1, -1, 1]),
        (lines([10, 200, 10, 3000] * 9), "a.txt", [10, 200, 10, 3000] * 9),
        ("#..#." * 20, "a.txt", list("#..#." * 20)),
        (lines("#..#." * 20), "a.txt", list("#..#." * 20)),
        ("><<>" * 20, "a.txt", list("><<>" * 20)),
        ("▲▼▼" * 20, "a.txt", list("▲▼▼" * 20)),
        ("e\u0301\u00e9a" * 9, "a.txt", list("ééa" * 9)),
        (lines(["grêle", "pluie"] * 20).encode("cp1252"), "a.csv", ["grêle", "pluie"] * 20),
        (BASES[:100].lower() + BASES[100:], "a.txt", list(BASES)),
    ],
    ids=lambda value: repr(value)[:16],
)
def test_labels(read, content, name, expected):
    assert read(content, name).data.tolist() == expected


@pytest.mark.parametrize("joiner", ["", " ", ","])
@pytest.mark.parametrize("lengths", [(100, 120, 80), (12,) * 25])
def test_lines_are_trials(read, joiner, lengths):
    parts = [part.tolist() for part in np.split(np.array(BITS), np.cumsum(lengths)[:-1])]
    recording = read(lines(joiner.join(map(str, part)) for part in parts))
    assert [trial.tolist() for trial in recording.data] == parts
    assert "trial" in " ".join(recording.notes)


TRIALS = np.reshape(BITS, (10, 30))
LONG = pd.DataFrame({"subject": np.repeat(range(10), 30), "t": np.tile(range(30), 10), "x": BITS})


@pytest.mark.parametrize(
    ("content", "column"),
    [
        (json.dumps(TRIALS.tolist()), None),
        (pd.DataFrame(TRIALS).to_csv(), None),
        (pd.DataFrame(TRIALS, index=[f"mouse{i}" for i in range(10)]).to_csv(header=False), None),
        (LONG.to_csv(index=False), "x"),
        (LONG[["t", "x"]].to_csv(index=False), "x"),
        (lines(["bird,song", *(f"b{i},{''.join(map(str, row))}" for i, row in enumerate(TRIALS))]), "song"),
    ],
    ids=range(6),
)
def test_trials_in_tables_stay_apart(read, content, column):
    assert [trial.tolist() for trial in read(content, "a.csv", column=column).data] == TRIALS.tolist()


def test_event_times_that_start_again_are_trials(read):
    times = np.sort(RNG.integers(500, size=(40, 20)), axis=1) / 1000
    for text in (lines(times.ravel()), lines(" ".join(map(str, row)) for row in times)):
        assert [trial.sum() for trial in read(text, bin=0.01).data] == [20] * 40
    assert read(text).kind == "events"
    assert read(lines(RNG.permutation(times.ravel())), bin=0.01).data.sum() == 800


def test_rows_that_start_with_a_hash_can_be_data(read):
    colours = ["#ff0000", "none", "#00ff00"] * 20
    assert (
        read(lines(["colour,n", *(f"{c},{i}" for i, c in enumerate(colours))]), column="colour").data.tolist()
        == colours
    )


def test_a_countdown_is_no_reason_to_reverse(read):
    text = lines(["time_remaining,x", *(f"{1000 - i},{bit}" for i, bit in enumerate(BITS))])
    assert read(text, column="x").data.tolist() == BITS


def test_split_overrides_the_guess(read):
    assert len(read("abc\nabc\nab\n", split="characters").data) == 3
    assert read("to be or not", split="characters").data.tolist() == list("to be or not")
    assert (
        read(lines(["0110100111", "1110100111"] * 3), split="tokens").data.tolist() == ["0110100111", "1110100111"] * 3
    )


def test_fasta(read):
    recording = read(f">one, first\n{BASES[:60]}\n{BASES[60:100].lower()}NNn\n\n{BASES[100:]}\n>empty\n>two\nACRGT\r\n")
    assert ["".join(trial.filled("_")) for trial in recording.data] == [f"{BASES[:100]}___{BASES[100:]}", "AC_GT"]
    assert recording.symbols().bounds.tolist() == [0, 100, 240, 242, 244]
    assert "".join(read(">protein\nMNLEPNWX\n").data.filled("_")) == "MNLEPNW_"
    assert [len(trial) for trial in read("@a\nACGT\n+\nIIII\n@b\nGGA\n+\nIII\n").data] == [4, 3]


SAME_TABLE = {
    "plain": table(),
    "semicolons": table(";").replace(".", ","),
    "tabs": table("\t"),
    "spaces after commas": table(", "),
    "quoted": '"' + table('","').replace("\n", '"\n"')[:-1],
    "title": "Weather in Seattle\n\n" + table(),
    "padded title": "Report,,\n,,\n" + table(),
    "metadata": "Station,12\nExported,2024-01-01\n" + table(),
    "units": table().replace("weather\n", "weather\n,(mm),type\n"),
    "groups": "When,What,\n" + table(),
    "header case": table(header=("Date", "MM", " WEATHER ")),
    "commented header": "# " + table(),
    "empty rows": table().replace("\n2020-02-01", "\n\n,,\n2020-02-01") + ",,\n",
    "trailing separator": table().replace("\n", ",\n"),
    "excel's hint": "sep=;\n" + table(";"),
    "total": table() + "Total,180,\n",
    "footnote": table() + "\nSource: a rain gauge\n",
    "footnote in two cells": table() + "Source:,,NOAA\n",
    "day first": table(date="%d/%m/%Y"),
    "month names": table(date="%d %b %Y"),
    "newest first": table(order=-1),
    "newest first, day first": table(date="%d.%m.%Y", order=-1),
}


@pytest.mark.parametrize("form", SAME_TABLE)
@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_one_column_however_the_table_is_saved(read, form, name):
    assert read(SAME_TABLE[form], name, column="weather").data.tolist() == WEATHER
    assert read(SAME_TABLE[form], name, column="mm").data.tolist() == [i * 7 % 31 / 10 for i in range(120)]
    assert read(SAME_TABLE[form], name).data.shape == (120, 3)


def test_columns_by_number_and_tables_without_numbers(read):
    assert read(table(header=()), column="3").data.tolist() == read(table(), column=2).data.tolist() == WEATHER
    pairs = lines(["side,song", *(f"{'ab'[i % 2]},{word}" for i, word in enumerate(WORDS))])
    assert read(pairs, column="song").data.tolist() == read("Songs\n" + pairs, column="2").data.tolist() == WORDS
    assert (
        read(lines(["day;sky", *(f"{d:%d.%m.%Y};{w}" for d, w in zip(DAYS, WEATHER, strict=True))])).data.tolist()
        == WEATHER
    )


def test_missing_cells_are_gaps(read):
    recording = read("t,x\n1,a\n2,\n3,None\n4,NA\n5,#N/A\n6\n7,a\n", column="x")
    assert recording.data.tolist() == ["a", None, "None", None, None, None, "a"]
    assert read(npy(np.array([0, 1, np.nan, 1]))).symbols().bounds.tolist() == [0, 2, 3]


def test_workbook(read):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("data")
    for row in [["Seattle"], [], ["date", "code", "weather"], *zip(DAYS.to_pydatetime(), BITS, WEATHER, strict=False)]:
        sheet.append(row)
    book.save(stream := io.BytesIO())
    assert read(stream.getvalue(), "a.xlsx", column="Weather").data.tolist() == WEATHER
    assert read(stream.getvalue(), "a.xlsx", column="code").data.tolist() == BITS[:120]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(RUN.encode()))))
    assert cx.read("-").data.tolist() == BITS


def test_kinds_are_decided_with_a_reason(read):
    times = np.cumsum(RNG.integers(3, 30, size=2000)) / 1000
    expected = cx.bin_events(times, 0.002).tolist()
    for text in (lines(times), " ".join(map(str, times)), "time\n" + lines(times)):
        assert read(text).kind == "events"
        assert read(text).data.tolist() == read(text, kind="events", bin=0.002).data.tolist() == expected
    assert (
        read(lines(["unit;time", *(f"a;{t}".replace(".", ",") for t in times[:500] + 1e-4)]), bin=0.002).data.sum()
        == 500
    )
    assert [trial.sum() for trial in read("0.1 0.5 0.7 1.5 1.9\n0.2 0.3 1.1 1.2\n", bin=0.1).data] == [5, 4]
    for values in (RNG.normal(size=500), (RNG.normal(size=500) * 50).astype(int)):
        assert read(lines(values)).kind == "measurements"
        assert "since" in read(lines(values)).notes[-1]
    assert read(lines(RNG.integers(60, size=5000))).kind == "symbols"


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "no data"),
        ("# only a comment\n", {}, "no data"),
        (">empty\n", {}, "no sequence"),
        ("a,b\n", {"column": "a"}, "header but no data"),
        (table(), {"column": "wind"}, "no column 'wind'; its columns are 'date', 'mm', 'weather'"),
        (table(header=("date", "x", "x")), {"column": "x"}, "2 columns are called"),
        (table().replace(",0.7,", ",about 0.7,"), {"column": "mm"}, "'about 0.7' stands among numbers"),
        (lines(["t,unit", "about 1,a", *(f"{i * i},a" for i in range(99))]), {"bin": 1}, "'about 1' stands among"),
        (table().replace(",0.7,", ",0,7,"), {"column": "weather"}, "data row 2 has 4 cells"),
        (table().replace(",0.7,", ',"0.7,', 1), {"column": "weather"}, "quotation marks"),
        ("t;x\n1;1,234\n2;5,678\n", {"column": "x"}, "decimals or thousands"),
        (lines(WORDS), {"bin": 1}, "must be numbers"),
        (bytes(range(128)) * 9, {}, "binary"),
        (gzip.compress(RUN.encode(), mtime=0)[:-20], {}, "damaged gzip"),
        (b"PK\x03\x04 not really", {}, "not a workbook"),
        (npy(np.array([{}, {}])), {}, "load safely"),
        (npy(np.arange(100))[:-20], {}, "load safely"),
        (npy(np.zeros((2, 2, 2))), {}, "shape"),
    ],
    ids=lambda value: value[:16] if isinstance(value, str) else "",
)
def test_the_message_names_the_file_and_the_cause(read, content, options, message):
    with pytest.raises(ValueError, match=rf"cannot read .*data\.txt: .*{message}"):
        read(content, **options)


def test_size_is_limited_after_unpacking(read, monkeypatch):
    monkeypatch.setattr("cxkit._core.files.MAX_FILE", 10**5)
    for content in (b"0" * 10**6, gzip.compress(b"0" * 10**6), gzip.compress(b"0" * 10**6) + gzip.compress(b"0")):
        with pytest.raises(ValueError, match="limit"):
            read(content)


def far_row():
    book = openpyxl.Workbook()
    for row in range(1, 400):
        book.active.cell(row, 16_384, 1)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npy(np.array([1 << 30], np.uint32).view("U1")), "damaged text"),
        (npy(np.zeros(3, [("x", "f8", 2)])), "not plain numbers"),
        (npy(np.zeros(3, complex)), "not plain numbers"),
        (npy(np.full(3, 1 << 60).view("M8[D]")), "100,000 years"),
        (far_row(), "too far apart"),
        ("x" + "".join(f",y{j}" for j in range(20_000)) + "\n" + "1,2\n" * 20_000, "far shorter"),
        ('a,b\n"' + "x," * 100_000 + '",1' + ",2" * 100, "quot"),
    ],
    ids=["text", "nested", "complex", "dates", "sheet", "header", "cell"],
)
def test_damaged_files_get_a_clear_error(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize(
    "content",
    ["[1, 2] " + "dtype=" * 200 + " ?", "t,x\n" + "".join(f"{'1' * 50_000}{i}z,{i}\n" for i in range(3))],
    ids=["array", "digits"],
)
def test_text_that_made_a_regular_expression_run_for_hours(read, content):
    assert read(content).notes


@pytest.mark.parametrize("spell", ["{:.2f}".format, lambda x: f"{x:.2f}".replace(".", ","), "{:.0f}.0".format])
@pytest.mark.parametrize("n", [900, 9000])
def test_long_and_short_columns_with_gaps_are_read_alike(read, spell, n):
    cells = [spell(x) if i % 50 else "NA" for i, x in enumerate(np.random.default_rng(0).normal(0, 1e5, n), 1)]
    data = read("t;x\n" + "".join(f"{i};{cell}\n" for i, cell in enumerate(cells)), column="x").data
    assert data.tolist() == [None if cell == "NA" else float(cell.replace(",", ".")) for cell in cells]
    assert data.dtype.kind == ("i" if cells[0].endswith(".0") else "f")


def test_a_sentence_is_data_and_a_mistyped_name_is_not():
    assert cx.analyze("the cat sat on the mat and then it sat").n == 38
    with pytest.raises(FileNotFoundError):
        cx.analyze("my data/the cat.csv")
