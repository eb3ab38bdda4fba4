import pickle
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cxkit as cx
from cxkit.symbolic import AnomalyDetector, causal_states, markov_chain, processes, vlmm

FOULKES = processes.foulkes()
NORMAL = FOULKES.sample(60_000, rng=0)
DETECTORS = [AnomalyDetector(fit, NORMAL[:20_000], window=7, history=5) for fit in (causal_states, vlmm)]


@settings(max_examples=40)
@given(st.lists(st.sampled_from([0, 1] * 20 + [2, None]), min_size=40, max_size=150), st.lists(st.integers(0, 150)))
def test_chunks_make_no_difference(stream, cuts):
    for detector in DETECTORS:
        whole, edges = detector.scan(stream, nan_policy="omit"), [0, *sorted(cuts), 150]
        fed = pickle.loads(pickle.dumps(detector))
        parts = [fed.update(stream[a:b], nan_policy="omit") for a, b in pairwise(edges)]
        assert np.array_equal(np.concatenate([part.starts for part in parts]), whole.starts)
        assert np.array_equal(np.concatenate([part.surprisal for part in parts]), whole.surprisal)
        for start, score in zip(whole.starts, whole.surprisal, strict=True):
            assert score == pytest.approx(detector.model.surprisal(stream[start - 5 : start + 7])[5:].mean())


def test_single_symbols_and_trials():
    detector = AnomalyDetector(FOULKES, window=10, history=5, false_alarm_rate=0.5)
    assert [i for i in range(40) if len(detector.update(NORMAL[i]).starts)] == [14, 24, 34]
    assert detector.scan(cx.trials(NORMAL[:28], NORMAL[:17])).starts.tolist() == [5, 15, 33]


def test_true_model_has_the_stated_rate():
    assert 0.008 < AnomalyDetector(FOULKES).scan(FOULKES.sample(5_000_000, rng=1)).flagged.mean() < 0.011


@pytest.mark.parametrize("fit", [causal_states, partial(markov_chain, order=0), partial(markov_chain, order=10), None])
def test_fitted_wrong_and_overfitted_models_keep_the_rate(fit):
    rates = []
    for seed in range(6):
        normal = FOULKES.sample(60_000, rng=seed)
        detector = AnomalyDetector(fit or markov_chain(normal, 10), normal)
        rates.append(detector.scan(FOULKES.sample(300_000, rng=seed + 10)).flagged.mean())
    assert 0.001 < np.mean(rates) < 0.01


def test_slow_regimes_keep_the_rate():
    def draw(n, rng):
        return rng.random(n) < np.repeat(rng.uniform(0.05, 0.4, n // 1000), 1000)

    rng = np.random.default_rng(0)
    detectors = [AnomalyDetector(vlmm, draw(200_000, rng), false_alarm_rate=0.05) for _ in range(5)]
    assert 0.01 < np.mean([each.scan(draw(500_000, rng)).flagged.mean() for each in detectors]) < 0.05


def test_noise_and_a_stuck_sensor_are_found(ax):
    stream = FOULKES.sample(5000, rng=1)
    stream[1000:1300], stream[3000:3300] = processes.coin().sample(300, rng=2), np.resize([0, 1, 1], 300)
    stream[4000:4300] = np.resize([1, 1, 0, 0, 0], 300)
    alarms = AnomalyDetector(causal_states, FOULKES.sample(200_000, rng=3)).scan(stream)
    assert alarms.surprisal[alarms.starts == 1100] > alarms.limits[1]
    assert alarms.surprisal[alarms.starts == 4100] < alarms.limits[0]
    assert (1000, 1300) in alarms.anomalies
    assert len(alarms.plot(ax).lines[1].get_xdata()) == alarms.flagged.sum()


def test_rates_that_cannot_be_promised_are_refused():
    with pytest.raises(ValueError, match="pass normal data"):
        AnomalyDetector(vlmm(NORMAL))
    with pytest.raises(ValueError, match="pass more data"):
        AnomalyDetector(vlmm, NORMAL, false_alarm_rate=1e-5)
    with pytest.raises(ValueError, match="past the limit"):
        AnomalyDetector(FOULKES, false_alarm_rate=1e-12)
    with pytest.raises(TypeError, match="sequence model"):
        AnomalyDetector(NORMAL)


@pytest.mark.parametrize("i", [1, 2])
def test_grasshopper_burst_is_found(data, i):
    spikes = cx.bin_events(np.loadtxt(data / f"symbols/grasshopper_spikes_{i}.txt"), 1000)
    detector, later = AnomalyDetector(causal_states, spikes[:7000], false_alarm_rate=0.05), spikes[7000:]
    assert detector.scan(later).flagged.mean() < 0.07
    later[1000:1020] = 1
    assert any(start <= 1010 < stop for start, stop in detector.scan(later).anomalies)


def test_windows_fit_into_very_short_trials():
    trials = cx.symbolic.processes.golden_mean().sample(16_000, rng=0).reshape(-1, 8)
    detector = cx.symbolic.AnomalyDetector(cx.symbolic.vlmm, cx.trials(*trials))
    assert detector.scan(cx.trials(trials[0], [0] * 8)).flagged.tolist() == [False, True]


def test_a_model_of_measurements_is_refused():
    model = cx.symbolic.HiddenMarkov([[1]], means=[0], variances=[1])
    with pytest.raises(TypeError, match="symbols"):
        cx.symbolic.AnomalyDetector(model, model.sample(100, rng=0))
