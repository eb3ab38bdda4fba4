import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cxkit as cx
from cxkit.symbolic import Machine, coherence, processes

STICKY = Machine([[0, 1], [0, 1]], [[0.95, 0.05], [0.05, 0.95]])
GIVEN = {"machines": (STICKY, STICKY), "n_resamples": 39}


def test_noisy_copy_has_the_closed_form(ax):
    x = STICKY.sample(50_000, rng=0)
    y = x ^ (np.random.default_rng(1).random(len(x)) < 0.1)
    found = pickle.loads(pickle.dumps(coherence(x, y, **GIVEN)))
    truth = 1 + 0.1 * np.log2(0.1) + 0.9 * np.log2(0.9)
    assert found.interval[0] < truth < found.interval[1] < found.interval[0] + 0.04
    assert found.mutual_information == pytest.approx(cx.info.mutual_information(x, y))
    assert found.pvalue == 1 / 40
    assert "coherence" in found.plot(ax).get_xlabel()


def test_states_share_what_symbols_do_not():
    rng = np.random.default_rng(0)
    x, y = (np.column_stack((a, b, a ^ b)).ravel() for a, b in rng.integers(2, size=(2, 2, 2000)))
    found = coherence(x, y, n_resamples=99)
    assert cx.info.mutual_information(x, y) < 0.002
    assert found.value == pytest.approx(np.log2(3) / processes.rrxor().statistical_complexity, abs=0.01)
    assert found.pvalue > 0.05  # any two cycles of one period share their phase


def test_no_memory_is_no_coherence():
    x = processes.coin().sample(1000, rng=0)
    found = coherence(x, x)
    assert (found.value, found.pvalue) == (0, 1)
    assert "one state" in repr(found)


def test_many_states_share_nothing_by_chance():
    machine = Machine(np.tile(range(100), (100, 1)), np.full((100, 100), 0.01))
    found = coherence(machine.sample(3000, rng=1), machine.sample(3000, rng=2), machines=(machine, machine))
    assert found.mutual_information > 1
    assert found.interval[0] == 0 <= found.value < 0.01


def cycle(n, rng):
    return np.resize([0, 0, 1], n) ^ (rng.random(n) < 0.02)


def stimulated(n, rng):
    return cx.trials(*(rng.random((8, n // 8)) < np.linspace(0, 1, n // 8)))


def ragged(n, rng):
    return cx.trials(*(STICKY.sample(n // part, rng=rng) for part in (2, 3, 6)))


@pytest.mark.filterwarnings("ignore:3 trials")
@pytest.mark.parametrize("draw", [STICKY.sample, cycle, stimulated, ragged])
def test_level(draw):
    rng = np.random.default_rng(0)
    pvalues = [coherence(draw(1000, rng=rng), draw(1000, rng=rng), **GIVEN).pvalue for _ in range(100)]
    assert np.mean(np.array(pvalues) <= 0.1) <= 0.17


@pytest.mark.parametrize("n", [999, 1000, 1001])
def test_exact_cycles_are_never_significant(n):
    assert coherence(np.resize([0, 0, 1], n), np.resize([1, 1, 0], n)).pvalue == 1


@pytest.mark.parametrize(("count", "null"), [(2, "shift"), (10, "trials")])
def test_coupled_trials_with_gaps_and_workers(count, null):
    x = processes.even().sample(4000, rng=0).astype(float).reshape(count, -1)
    y = 1 - x
    y[:, 100:105] = np.nan
    x, y, options = cx.trials(*x), cx.trials(*y), {"nan_policy": "omit", "n_resamples": 99}
    found = coherence(x, y, **options)
    assert (found.value, found.pvalue, found.null) == (1, 0.01, null)
    with ThreadPoolExecutor(2) as pool:
        assert np.array_equal(coherence(x, y, workers=pool, **options).test.null, found.test.null)


def test_cycles_with_shared_noise_are_significant():
    x = cycle(3000, np.random.default_rng(0))
    assert coherence(x, x, **GIVEN).pvalue == 1 / 40


def test_bad_input():
    with pytest.raises(ValueError, match="simultaneous"):
        coherence("01" * 50, "01" * 51)
    with pytest.raises(ValueError, match="20 are needed"):
        coherence("0101", "0101")
    with pytest.raises(TypeError, match="two Machines"):
        coherence("01" * 50, "01" * 50, machines=STICKY)


def test_grasshopper_recordings_are_independent(data):
    times = (np.loadtxt(data / f"symbols/grasshopper_spikes_{i}.txt") for i in (1, 2))
    x, y = (cx.bin_events(each, 1000, start=0, stop=1e7) for each in times)
    found = coherence(x, y)
    assert found.value < 0.02 < 0.05 < found.pvalue
    assert coherence(x[1:], x[:-1]).pvalue < 0.01
