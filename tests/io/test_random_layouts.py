"""Known data, written in random layouts, names and spellings, is read back right or refused."""

import csv
import io
import shlex

import numpy as np
import pandas as pd
import pytest

import cxkit as cx
from cxkit.cli import _parser
from cxkit.cli._reading import reading_options

MONTHS = {
    "en": "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec",
    "long": "JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER",
    "de": "Jan Feb Mär Apr Mai Jun Jul Aug Sep Okt Nov Dez",
    "es": "ene feb mar abr may jun jul ago sep oct nov dic",
    "numbers": "1 2 3 4 5 6 7 8 9 10 11 12",
    "stems": " ".join(f"M{i:02d}" for i in range(1, 13)),
}
DAYS = (
    "%Y-%m-%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%y",
    "%d-%b-%Y",
    "%B %d, %Y",
    "%Y%m%d",
    "%Y/%m/%d",
    "%G-W%V-%u",
    "%Y-%j",
)
HOURS = " %H:%M", " %H:%M:%S", " %I:%M:%S %p", " %H:%M:%S UTC"


def pick(rng, *options):
    return options[rng.integers(len(options))]


def readings(rng, n):
    walk = np.convolve(rng.normal(size=n + 4), np.ones(5), "valid")
    return np.round(walk * pick(rng, 1, 4) + pick(rng, 0, 15, 2500), pick(rng, 1, 2)) + 0.0


def with_codes(rng, values):
    """The values with some gaps, and as they are written."""
    gaps = rng.random(len(values)) < pick(rng, 0, 0.03)
    code = pick(rng, "", "NA", "-", "***", "n/a", -9999, -999.9, 1e20)
    return np.where(gaps, np.nan, values), [
        code if gap else value for gap, value in zip(gaps, values.tolist(), strict=True)
    ]


def dated_series(rng):
    n, frequency = int(rng.integers(60, 300)), pick(rng, "D", "D", "h", "MS", "B")
    times = pd.date_range(f"{rng.integers(1975, 2020)}-06-01", periods=n, freq=frequency)
    expected, cells = with_codes(rng, readings(rng, n))
    kept = np.flatnonzero((rng.random(n) > pick(rng, 0, 0.04) * (frequency != "B")) | np.isin(np.arange(n), (0, n - 1)))
    expected[np.setdiff1d(np.arange(n), kept)] = np.nan
    if rng.random() < 0.25:
        parts = ("year", "month", "day", "hour")[: {"MS": 2, "h": 4}.get(frequency, 3)]
        columns = {part: getattr(times, part).tolist() for part in parts}
    else:
        spelling = pick(rng, *DAYS[: 6 if frequency == "h" else None]) + (pick(rng, *HOURS) if frequency == "h" else "")
        columns = {pick(rng, "date", "Datum", "when", "Time"): times.strftime(spelling).tolist()}
    table = pd.DataFrame(columns | {pick(rng, "flow", "x", "Temp (°C)", "level"): pd.Series(cells, dtype=object)})
    order = pick(rng, kept, kept, kept[::-1], rng.permutation(kept) if len(columns) == 1 else kept)
    return table.iloc[order], [expected], len(columns) == 1 or order is kept


def long_table(rng):
    k, n, is_labels = int(rng.integers(2, 7)), int(rng.integers(30, 90)), rng.random() < 0.5
    values = [rng.choice(["wake", "light", "deep", "REM"], n) if is_labels else readings(rng, n) for _ in range(k)]
    labels = pick(
        rng, ["Oslo", "Köln", "Rome", "Lyon", "Bern", "Graz"], [f"s{i:02d}" for i in range(6)], [7, 3, 12, 40, 5, 9]
    )
    days = pd.date_range("2011-01-05", periods=n).strftime(pick(rng, *DAYS))
    time, steps = pick(rng, ("date", days), ("epoch", range(n)), ("t", np.arange(n) / 2), ("k", range(1, n + 1)))
    name = pick(rng, "subject", "city", "Patient ID", "who", "plot")
    table = pd.concat(pd.DataFrame({name: labels[i], time: steps, pick_name(is_labels): values[i]}) for i in range(k))
    return (table.sort_index(kind="stable") if rng.random() < 0.5 else table), values, True


def pick_name(is_labels):
    return "stage" if is_labels else "reading"


def event_log(rng):
    case, activity = pick(rng, ("case_id", "activity"), ("Case", "Task"), ("ticket", "what"), ("order", "step done"))
    rows, expected, start = [], [], pd.Timestamp("2021-03-01")
    for i, begun in enumerate(np.cumsum(rng.exponential(5e4, 40))):
        steps = ["open", *rng.choice(["check", "ask", "wait"], rng.integers(1, 5)), "close"]
        times = begun + np.cumsum([0, *rng.uniform(120, 8e4, len(steps) - 1)])
        rows += [(f"c{i}", step, start + pd.Timedelta(seconds=int(t))) for step, t in zip(steps, times, strict=True)]
        expected.append(steps)
    table = pd.DataFrame(rows, columns=[case, activity, time := pick(rng, "timestamp", "at", "Complete Time")])
    table = table.sort_values(time, kind="stable") if rng.random() < 0.6 else table
    table[time] = table[time].dt.strftime(pick(rng, *DAYS[:6]) + pick(rng, *HOURS))
    return table, expected, True


def year_by_month(rng):
    years = 1950 + np.arange(rng.integers(10, 60))
    season = pick(rng, 0, 8) * np.sin(np.arange(12 * len(years)) * np.pi / 6)
    expected, cells = with_codes(rng, np.round(readings(rng, 12 * len(years)) + season, 2))
    table = pd.DataFrame(np.array(cells, object).reshape(-1, 12), columns=MONTHS[pick(rng, *MONTHS)].split())
    table.insert(0, pick(rng, "Year", "YR", "Jahr"), years)
    if rng.random() < 0.4:
        table[pick(rng, "Annual", "J-D", "Mean")] = np.nanmean(expected.reshape(-1, 12), axis=1).round(2)
    return (table[::-1] if rng.random() < 0.2 else table), [expected], None


def written(rng, table, may_reorder):
    """As a file: with some separator, decimal mark, title, line end and encoding, and perhaps no header."""
    separator, decimal = pick(rng, (",", "."), (",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), ("|", "."))
    headed = rng.random() < 0.85
    if may_reorder and headed:
        table = table.iloc[:, rng.permutation(table.shape[1])]
    case = pick(rng, str, str, str.upper, str.lower)
    rows = [[case(name) for name in table.columns]] * headed
    rows += [
        [str(c).replace(".", decimal) if isinstance(c, float) else c for c in row]
        for row in table.astype(object).values.tolist()
    ]
    text = io.StringIO()
    text.write(
        pick(rng, "", "", "Station report 2021\n\n", "# made by hand\n", f"Exported{separator}by hand\n\n" * headed)
    )
    quoting = pick(rng, csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    csv.writer(text, delimiter=separator, lineterminator="\n", quoting=quoting).writerows(rows)
    text.write(pick(rng, "", "", "\n\n", "\nSource: our own records\n"))
    ends = pick(rng, "\n", "\r\n", "\r")
    return text.getvalue().replace("\n", ends).encode(pick(rng, "utf-8", "utf-8-sig", "utf-16", "cp1252"))


def as_lists(trials):
    return sorted(
        [
            str(None if x != x else x)
            for x in np.ma.asarray(trial).astype(object if np.asarray(trial).dtype.kind == "U" else float).tolist()
        ]
        for trial in trials
    )


def trials_of(recording):
    return list(recording.data) if isinstance(recording.data, cx.Trials) else [recording.data]


@pytest.mark.parametrize("shape", [dated_series, long_table, event_log, year_by_month])
def test_right_or_refused(tmp_path, shape):
    check(tmp_path, shape, range(50))


@pytest.mark.parametrize("shape", [dated_series, long_table, year_by_month])
def test_also_in_many_blocks_and_straight_from_disk(tmp_path, monkeypatch, shape):
    monkeypatch.setattr("cxkit.io._formats.stream.BLOCK", 2048)
    check(tmp_path, shape, range(100, 125))


def check(tmp_path, shape, seeds):
    refused = 0
    for seed in seeds:
        rng = np.random.default_rng(seed)
        table, expected, may_reorder = shape(rng)
        (path := tmp_path / f"{seed}.{pick(rng, 'csv', 'txt')}").write_bytes(written(rng, table, may_reorder))
        try:
            recording = cx.read(path)
        except ValueError as error:
            refused += 1
            assert "Give --" in str(error)  # noqa: PT017
            continue
        assert as_lists(trials_of(recording)) == as_lists(expected), recording.notes
        flags = reading_options(_parser().parse_args(["inspect", str(path), *shlex.split(recording.layout.flags)]))
        for again in (cx.read(path, **flags), cx.read(path, layout=recording.layout)):
            assert as_lists(trials_of(again)) == as_lists(expected), recording.layout
    assert refused <= len(seeds) / 20
