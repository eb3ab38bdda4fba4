import pickle

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import chi2_contingency

import cxkit as cx
from cxkit.series._changes.steps import Record, cosines_of
from cxkit.series._changes.words import pearson

T = np.arange(1000)


def ar(rng, phi, n=1000):
    return lfilter([np.sqrt(1 - phi**2)], [1, -phi], rng.normal(size=n + 200))[200:]


def chain(rng, stay, n=1000):
    return np.cumsum(rng.random(n) > stay) % 2


def covers(found, *truths):
    return (
        len(found.positions) == len(truths)
        and all(found.intervals[:, 0] <= truths)
        and all(truths <= found.intervals[:, 1])
    )


STEADY = {
    "AR(1)": lambda rng: ar(rng, 0.95),
    "heavy tails": lambda rng: rng.standard_t(2, 1000),
    "fractional": lambda rng: cx.persistence.fgn(1000, 0.85, rng=rng),
    "geometric walk": lambda rng: np.exp(0.02 * rng.normal(size=1000).cumsum()),
    "season": lambda rng: T / 300 + 2 * np.sin(T / 2) + rng.normal(size=1000),
    "runs": lambda rng: chain(rng, 0.95),
}
CHANGING = {
    "level": lambda rng: ar(rng, 0.5) + 1.5 * (T >= 400),
    "variance": lambda rng: ar(rng, 0.5) * np.where(T >= 400, 2, 1),
    "frequencies": lambda rng: rng.random(1000) < np.where(T >= 400, 0.15, 0.55),
    "grammar": lambda rng: np.append(chain(rng, 0.75, 400), chain(rng, 0.35, 600)),
}


@pytest.mark.parametrize("source", STEADY)
def test_memory_is_no_change(source):
    rng = np.random.default_rng(0)
    assert sum(len(cx.change_points(STEADY[source](rng)).positions) > 0 for _ in range(20)) <= 2


@pytest.mark.parametrize("what", CHANGING)
def test_a_change_is_found_once_named_and_covered(what):
    rng = np.random.default_rng(1)
    found = [cx.change_points(CHANGING[what](rng)) for _ in range(20)]
    assert sum(covers(one, 400) and one.what == (what,) for one in found) >= 16
    assert pickle.loads(pickle.dumps(found[0])).plot().get_xlabel() == "sample"


def test_a_formula_has_no_changes():
    for x in (np.sin(T / 9), np.sin(T / 50 + 1), T**2.0, np.exp(T / 300), T / 7, np.full(100, 0.5)):
        assert not len(cx.change_points(x).positions)


def test_positions_count_gaps_and_trials_but_a_join_is_no_change():
    rng = np.random.default_rng(2)
    second = rng.normal(size=1000) + 6 * (T >= 600)
    second[100:200] = np.nan
    found = cx.change_points(cx.trials(50 + rng.normal(size=300), second * 1.0), nan_policy="omit")
    assert found.positions.tolist() == [900]


def test_many_trials_change_from_one_on():
    rng = np.random.default_rng(3)
    assert covers(cx.change_points(cx.trials(*(rng.normal(2 * (j >= 25), size=10) for j in range(60)))), 250)
    found = cx.change_points(cx.trials(*(chain(rng, 0.8 if j < 25 else 0.2, 20) for j in range(60))))
    assert found.positions.tolist() == [500]


def test_a_long_series_is_placed_to_the_sample_in_any_unit():
    x = np.random.default_rng(4).normal(size=100_000)
    x[31_234:77_777] += 8
    found = cx.change_points(x * 1e200)
    assert found.positions.tolist() == [31_234, 77_777]
    assert found.levels / 1e200 == pytest.approx([0, 8, 0], abs=0.03)


def test_sizes_are_those_of_generalised_least_squares():
    record = Record(ar(np.random.default_rng(5), 0.6, 300), 4, np.linspace(-1, 1, 300))
    steps = record.fit([70, 200])
    design = np.array([cosines_of(one * 1.0) for one in (T[:300] >= 70, T[:300] >= 200, record.times)])
    weighted = design * steps.noise.precision
    assert steps.sizes([70, 200]) == pytest.approx(np.linalg.solve(weighted @ design.T, weighted @ record.cosines)[:2])


def test_pearsons_statistic_against_scipy():
    left, right = np.array([[10.0, 20, 5]]), np.array([[15.0, 9, 11]])
    assert pearson(left, right) == pytest.approx((chi2_contingency([left[0], right[0]]).statistic * 69 / 70, 2))


def test_too_few_samples():
    with pytest.raises(ValueError, match="at least 20"):
        cx.change_points([0.5, 1.7, 0.1])
