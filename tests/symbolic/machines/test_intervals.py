import numpy as np
import pytest

import cxkit as cx
from cxkit.symbolic import Machine, causal_states, cssr, ctw, processes

NAMES = ("entropy_rate", "statistical_complexity", "excess_entropy", "crypticity", "predictive_efficiency")


def coverage(truth, n, samples):
    found = [causal_states(truth.sample(n, rng=seed)).intervals() for seed in range(samples)]
    return np.mean(
        [[ends[name][0] <= getattr(truth, name) <= ends[name][1] for name in NAMES] for ends in found], axis=0
    )


@pytest.mark.parametrize("process", [processes.golden_mean, processes.foulkes])
def test_intervals_cover_without_being_too_wide(process):
    covered = coverage(process(), 1000, 200)
    assert covered.min() >= 0.9
    assert covered.max() <= 0.99


@pytest.mark.parametrize("process", [processes.coin, processes.even, processes.rrxor])
def test_intervals_cover_values_on_a_boundary(process):
    assert coverage(process(), 1000, 60).min() >= 0.9


def test_intervals_undo_the_bias_of_many_parameters():
    chain = Machine(np.tile(np.arange(20), (20, 1)), np.random.default_rng(0).dirichlet(np.ones(20), 20))
    assert coverage(chain, 10_000, 60).min() >= 0.9


def test_rival_graphs_are_taken_in():
    assert coverage(processes.foulkes(), 300, 100)[1] >= 0.85


def test_intervals_shrink_hold_the_estimate_and_repeat():
    small, large = (cssr(processes.golden_mean().sample(n, rng=0), 2) for n in (1000, 100_000))
    assert small.intervals() == small.intervals()
    for name in NAMES:
        assert small.intervals()[name][0] < getattr(small, name) < small.intervals()[name][1]
        assert 5 < np.ptp(small.intervals()[name]) / np.ptp(large.intervals()[name]) < 20


def test_a_given_machine_has_points():
    assert processes.even().intervals()["entropy_rate"] == pytest.approx((2 / 3, 2 / 3))


@pytest.mark.parametrize("level", [0.5, 0.8])
def test_intervals_cover_at_other_levels(level):
    truth = processes.golden_mean(0.3)
    fits = (causal_states(truth.sample(2000, rng=seed)) for seed in range(100))
    ends = np.array([fit.intervals(confidence_level=level)["entropy_rate"] for fit in fits])
    assert np.mean((ends[:, 0] <= truth.entropy_rate) & (truth.entropy_rate <= ends[:, 1])) == pytest.approx(
        level, abs=0.13
    )


@pytest.mark.parametrize("fit", [causal_states, ctw])
def test_intervals_widen_with_the_level_even_past_the_outermost_draw(fit):
    model = fit(processes.foulkes().sample(5000, rng=0))
    widths = [
        np.ptp(model.intervals(confidence_level=level)["entropy_rate"]) for level in (0.5, 0.95, 0.9999, 1 - 1e-9)
    ]
    assert (np.diff(widths) > 0).all()
    with pytest.raises(ValueError, match="confidence_level"):
        model.intervals(confidence_level=95)


def test_intervals_allow_for_subjects_who_differ(tmp_path):
    rng, covered = np.random.default_rng(0), []
    for _ in range(10):
        subjects = (processes.golden_mean(p) for p in rng.uniform(0.1, 0.5, 12))
        machine = causal_states(cx.trials(*(subject.sample(400, rng=rng) for subject in subjects)))
        low, high = machine.intervals()["entropy_rate"]
        covered.append(low < 0.505 < high < low + 0.45)  # between the subjects' mean h, 0.50, and the pooled 0.52
    assert np.mean(covered) >= 0.9
    machine.save(tmp_path / "machine.json")
    assert Machine.load(tmp_path / "machine.json").intervals() == machine.intervals()


def test_endless_states_make_complexity_a_bound():
    fits = (causal_states(processes.simple_nonunifilar().sample(30_000, rng=seed)) for seed in range(10))
    low, high = np.transpose([fit.intervals()["statistical_complexity"] for fit in fits])
    assert low.max() < 2.71
    assert np.mean(high == np.inf) >= 0.8
    assert causal_states(processes.foulkes().sample(30_000, rng=0)).intervals()["statistical_complexity"][1] < 3


@pytest.mark.parametrize("data", [[0] * 500, [0, 1] * 250, processes.coin().sample(500, rng=0)])
def test_no_interval_of_a_fit_is_a_point(data):
    assert all(0 < high - low < 0.2 for low, high in causal_states(data).intervals().values())
