"""Real files with no flag, against the same data loaded with pandas."""

import numpy as np
import pandas as pd
import pytest

import cxkit as cx


def filled(data):
    return np.ma.filled(np.ma.asarray(data, float), np.nan)


@pytest.mark.parametrize(
    ("name", "options", "columns"),
    [
        ("giss_temperature.csv", {"na_values": "***"}, np.s_[1:13]),
        ("nina34.data", {"sep": r"\s+", "header": None, "skiprows": 1, "nrows": 72, "na_values": -99.99}, np.s_[1:]),
        ("co2_mm_mlo.txt", {"sep": r"\s+", "header": None, "comment": "#", "na_values": [-99.99, -1]}, np.s_[3:]),
        ("silso_monthly.csv", {"sep": ";", "header": None, "na_values": -1, "skipinitialspace": True}, np.s_[3:]),
    ],
)
def test_monthly_series(data, name, options, columns):
    recording, table = cx.read(data / "recordings" / name), pd.read_csv(data / "recordings" / name, **options)
    np.testing.assert_array_equal(filled(recording.channels()).ravel(), filled(table.iloc[:, columns]).ravel())
    assert (recording.step, recording.times[0].item().year) == ((1, "month"), table.iloc[0, 0])


@pytest.mark.parametrize(("name", "first", "last"), [("mvad.csv", "Jul.93", "Jun.99"), ("biofam.csv", "15", "30")])
def test_life_courses(data, name, first, last):
    expected = pd.read_csv(data / "recordings" / name).loc[:, first:last].to_numpy().tolist()
    assert [trial.tolist() for trial in cx.read(data / "recordings" / name).data] == expected


@pytest.mark.parametrize(
    ("name", "trial", "column"),
    [("roadtraffic100traces.csv", "case:concept:name", "concept:name"), ("hypnograms.csv.gz", "subject", "stage")],
)
def test_long_tables(data, name, trial, column):
    recording, table = (
        cx.read(data / "recordings" / name),
        pd.read_csv(data / "recordings" / name).groupby(trial, sort=False),
    )
    assert [np.ma.filled(one, "").tolist() for one in recording.data] == [
        rows[column].fillna("").tolist() for _, rows in table
    ]
    assert trial != "subject" or recording.groups.tolist() == table["group"].first().tolist()


def test_bouts_and_song(data):
    assert [trial.tolist() for trial in cx.read(data / "recordings/boris_events.tsv").data] == [["s"] * 3, ["s"]]
    song = data / "recordings/finch_song.txt"
    assert ["".join(bout) for bout in cx.read(song).data] == song.read_text().split()


def test_events(data):
    spikes, quakes = data / "recordings/hippocampus_spikes.csv", data / "recordings/usgs_quakes.csv"
    recording, table = cx.read(spikes), pd.read_csv(spikes)
    assert recording.data.sum().tolist() == table.groupby("unit").size().tolist()
    assert np.repeat(recording.times, recording.data["0"]) == pytest.approx(
        table.time[table.unit == 0], abs=recording.step.size
    )
    with pytest.raises(ValueError, match=r"--column time --as events .* --column mag"):
        cx.read(quakes)
    table = pd.read_csv(quakes, parse_dates=["time"]).sort_values("time")
    assert cx.read(quakes, column="mag").data.tolist() == table.mag.tolist()
    assert cx.read(quakes, column="time", bin=3600).data.tolist() == table.resample("h", on="time").size().tolist()


def test_eeg(data):
    edfio = pytest.importorskip("edfio")
    recording, file = cx.read(data / "recordings/eeg_rest.edf"), edfio.read_edf(data / "recordings/eeg_rest.edf")
    assert (tuple(recording.data), recording.step) == (file.labels, (0.004, "second"))
    np.testing.assert_array_equal(recording.data.T, [signal.data for signal in file.signals])
