"""Rival explanations of one series. `bench/report/verdicts.py` has the full matrix of sources by claims."""

import numpy as np
import pandas as pd
import pytest
from pages import Page
from scipy.signal import lfilter

import cxkit as cx
from cxkit._core.data.series import Measured
from cxkit.report._measurements.oscillations import oscillations
from cxkit.report._measurements.regular import regular_part
from cxkit.report._measurements.volatility import volatility

T = np.arange(1000)


def noise(seed, *ar, n=1000):
    return lfilter([1], [1, *-np.array(ar)], np.random.default_rng(seed).normal(size=n + 500))[500:]


def resonance(seed, period):
    return noise(seed, 1.9 * np.cos(2 * np.pi / period), -(0.95**2))


def claims(report):
    found = report.to_dict()
    made = {key: found[key] for key in ("trend", "cycles", "oscillations", "changes", "outliers", "logarithmic")}
    made |= {"long": found["memory"]["long"], "clustered": found["volatility"]["clustered"]}
    made |= {"nonlinear": found["dynamics"]["nonlinear"], found["stationarity"]: True}
    return {name for name, value in made.items() if value}


def garch(seed):
    x, variance = noise(seed), 1.0
    for t in T:
        x[t] *= variance**0.5
        variance = 0.05 + 0.15 * x[t] ** 2 + 0.8 * variance
    return x


SEASON = np.sin(2 * np.pi * T / 24)
SOURCES = {
    "AR(1)": (noise(0, 0.9), {"stationary"}),
    "walk": (noise(1).cumsum(), {"unit root"}),
    "drift": ((0.3 + noise(2)).cumsum(), {"unit root", "trend"}),
    "prices": (np.exp(noise(3).cumsum() / 20), {"unit root", "logarithmic"}),
    "resonance": (resonance(4, 11), {"stationary", "oscillations"}),
    "step": (noise(5, 0.5) + 2 * (T >= 600), {"stationary", "changes"}),
    "wider": (noise(6, 0.5) * (1 + (T >= 600)), {"stationary", "changes"}),
    "GARCH": (garch(7), {"stationary", "clustered"}),
    "outlier": (noise(8, 0.5) + 100 * (T == 70), {"stationary", "outliers"}),
    "added": (T / 100 + 2 * SEASON + noise(9), {"stationary", "trend", "cycles"}),
    "growing": ((1 + T / 200) * (1 + SEASON / 3) + noise(10) / 10, {"stationary", "trend", "cycles"}),
    "product": (np.exp(T / 500 + SEASON / 4 + noise(11) / 20), {"stationary", "trend", "cycles", "logarithmic"}),
    "Hénon": (cx.dynamics.henon(1000, rng=0)[:, 0] + noise(12) / 70, {"stationary", "nonlinear"}),
}


@pytest.mark.parametrize("name", SOURCES)
def test_each_source_gets_its_own_claims_and_no_other(name):
    x, true = SOURCES[name]
    report = cx.analyze(x)
    assert claims(report) == true
    assert len(report.to_dict()["cycles"]) <= 1
    assert ("Linear noise could give" in repr(report)) <= (not true & {"clustered", "nonlinear", "outliers"})


def test_unit_roots_are_told_from_slow_returns_or_left_undecided():
    def verdicts(make):
        series = [make(seed) for seed in range(40)]
        return [regular_part(Measured(x), cx.series.decompose(x), [], []).stationarity for x in series]

    assert verdicts(lambda seed: noise(seed).cumsum()).count("unit root") >= 36
    assert verdicts(lambda seed: noise(seed, 0.95)).count("stationary") >= 36
    assert verdicts(lambda seed: noise(seed, n=100).cumsum()).count("stationary") <= 2
    assert verdicts(lambda seed: noise(seed, 0.95, n=100)).count("undecided") >= 34


@pytest.mark.parametrize("period", [5, 25])
def test_the_interval_of_a_period_covers(period):
    found = [oscillations(Measured(resonance(seed, period))).periods[0].interval for seed in range(60)]
    assert sum(low < period < high for low, high in found) >= 52


@pytest.mark.parametrize(
    "transform",
    [lambda x: x, np.exp, lambda x: np.round(x.cumsum()), lambda x: np.diff(x) ** 3, lambda x: x * (1 + (T > 400) / 2)],
)
def test_volatility_holds_its_level(transform):
    tests = [volatility([Measured(transform(noise(seed, 0.3)))], np.random.default_rng(0)) for seed in range(60)]
    assert sum(test.is_significant for test in tests) <= 4


def test_weekends_make_no_weekly_cycle():
    for seed in range(10):
        walk = np.where(np.arange(3000) % 7 < 5, noise(seed, n=3000).cumsum(), np.nan)
        assert cx.series.decompose(walk, periods=[7], cycles=False, nan_policy="omit").cycles == ()


def test_a_cycle_that_grows_is_one_cycle():
    x = (1 + T / 250) * np.sin(T / 5.1)
    (cycle,) = cx.series.decompose(x + noise(0) / 10).cycles
    assert cycle.envelope(999) / cycle.envelope(0) == pytest.approx(5, rel=0.05)
    assert cycle.wave(1000) == pytest.approx(x, abs=0.05)


def test_findings_are_in_the_files_units():
    seconds = pd.DataFrame({"time": pd.date_range("2020", periods=1000, freq="10ms"), "x": resonance(0, 10)})
    report = cx.analyze(seconds)
    assert float(report.findings[0].split(" Hz")[0].split()[-1]) == pytest.approx(10, rel=0.05)
    years = cx.analyze(pd.DataFrame({"year": 1800 + T[:200], "x": noise(0, n=200) - 9 * (T[:200] > 98)}))
    assert years.findings[0].startswith("After 1898")
    assert years.to_dict()["changes"][0]["position"] == 99
    assert all(finding in Page(years.to_html()).text for finding in years.findings)


def test_famous_series(data):
    sunspots = cx.analyze(data / "recordings/silso_monthly.csv", column=3).to_dict()
    years = {"year": 1, "month": 12}[sunspots["step"]["unit"]]
    assert sunspots["oscillations"][0]["period"]["value"] / years == pytest.approx(11, abs=0.6)
    carbon = cx.analyze(data / "recordings/co2_mm_mlo.txt", column=3, nan_policy="omit")
    assert claims(carbon) - {"unit root", "undecided"} == {"trend", "cycles"}
    assert len(carbon.to_dict()["cycles"]) == 1
