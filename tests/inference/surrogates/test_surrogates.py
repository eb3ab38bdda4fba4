import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import cxkit as cx
from cxkit._core.surrogates.draws import Surrogates
from cxkit._core.surrogates.rearranging import block_length, rearrangement
from cxkit.inference import surrogates

REARRANGING, SPECTRAL = ["shuffle", "shift", "block"], ["fourier", "aaft", "iaaft"]
METHODS = REARRANGING + SPECTRAL


def autoregressive(n, memory=0.9, seed=0):
    return lfilter([1], [1, -memory], np.random.default_rng(seed).normal(size=n))


def lagged(x, y, lag):
    return np.corrcoef(x, np.roll(y, -lag))[0, 1]


@pytest.mark.parametrize("method", METHODS)
def test_seeds_fix_the_result_for_any_workers(method):
    x = autoregressive(100)
    x.flags.writeable = False
    first, *others = (surrogates(x, 5, method=method, rng=1, workers=workers) for workers in (1, 2, map))
    assert first.shape == (5, 100)
    assert all(np.array_equal(first, other) for other in others)
    assert len(np.unique(np.vstack((first, x)), axis=0)) == 6
    draw = Surrogates(x, method, None, "raise")
    assert np.array_equal(pickle.loads(pickle.dumps(draw))(3), draw(3))
    assert surrogates(x[:, None].tolist(), 2, method=method).shape == (2, 100, 1)


@pytest.mark.parametrize("method", REARRANGING)
def test_any_values_are_rearranged_in_whole_rows(method):
    assert sorted(surrogates("mississippi", 1, method=method)[0]) == sorted("mississippi")
    frame = pd.DataFrame({"word": list("abcdefgh"), "big": 2**62 + np.arange(8), "level": np.arange(8) / 3})
    for table in (frame, frame[["big", "level"]]):
        rows = list(map(list, table.itertuples(index=False)))
        assert sorted(surrogates(table, 1, method=method)[0].tolist()) == rows


def test_every_shift_but_zero_occurs():
    drawn = surrogates(range(5), 100, method="shift", rng=0)
    assert set(drawn[:, 0]) == {1, 2, 3, 4}
    assert (np.diff(drawn) % 5 == 1).all()


def test_blocks_stay_whole_and_start_anywhere():
    rng, starts = np.random.default_rng(0), set()
    for _ in range(300):
        order = rearrangement("block", 23, 5, rng)
        assert order.dtype == np.int64
        assert sorted(order) == list(range(23))
        assert np.count_nonzero(np.diff(order) % 23 != 1) <= 4
        starts.add(order[0])
    assert len(starts) == 23
    assert [rearrangement(method, n, 5, rng).tolist() for method in REARRANGING for n in (0, 1)] == [[], [0]] * 3


def test_default_blocks_follow_the_correlation_time():
    noise, slow = autoregressive(20_000, 0), autoregressive(20_000, 0.9)
    assert block_length([noise]) <= 6
    assert block_length([noise, slow]) == pytest.approx(4 * 1.9 / 0.1, rel=0.3)
    assert block_length([np.exp(5 * slow)]) == block_length([slow])
    assert block_length([np.sign(autoregressive(20_000, 0, 1)) * np.exp(slow)]) > 30  # memory in the spread alone
    assert block_length([np.repeat(np.random.default_rng(0).choice(list("abcdefghijk"), 500), 20)]) > 60
    assert block_length([np.sin(np.arange(1000) / 3)]) == 250
    assert (block_length([np.zeros(100)]), block_length([np.arange(3)])) == (4, 1)
    drawn = surrogates(slow, 1, method="block", rng=0)[0]
    assert lagged(drawn, drawn, 1) == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("n", [3, 4, 64, 101])
def test_fourier_keeps_the_mean_and_all_cross_spectra(n):
    x = np.random.default_rng(0).normal(5, 1, size=(n, 3))
    drawn = surrogates(x, 20, method="fourier", rng=0)
    before, after = np.fft.rfft(x, axis=0), np.fft.rfft(drawn, axis=1)
    assert np.allclose(after[..., None] * after[..., None, :].conj(), before[..., None] * before[..., None, :].conj())
    assert np.allclose(drawn.mean(axis=1), x.mean(axis=0))
    assert n % 2 or set(np.sign(after[:, -1, 0].real)) == {-1, 1}


@pytest.mark.parametrize(("method", "tolerance"), [("aaft", 0.05), ("iaaft", 0.02)])
@pytest.mark.parametrize("step", [1e-9, 2])
def test_adjusted_surrogates_keep_values_and_correlations(method, tolerance, step):
    first = autoregressive(2001)
    x = np.rint(np.column_stack((first, 100 * (np.roll(first, 3) + autoregressive(2001, 0, 1)))) / step).astype(int)
    for drawn in surrogates(x, 3, method=method, rng=0, workers=1):
        assert drawn.dtype == x.dtype
        assert np.array_equal(np.sort(drawn, axis=0), np.sort(x, axis=0))
        assert abs(lagged(drawn[:, 0], x[:, 0], 0)) < 0.4
        for i, j, lag in ((0, 0, 1), (1, 1, 5), (0, 1, 3), (0, 1, -3)):
            assert lagged(drawn[:, i], drawn[:, j], lag) == pytest.approx(
                lagged(x[:, i], x[:, j], lag), abs=tolerance * (1 + (step > 1))
            )


def test_iaaft_reaches_a_fixed_point():
    x = autoregressive(256) ** 3
    drawn = surrogates(x, 1, method="iaaft", rng=0)[0]
    adjusted = np.fft.irfft(np.abs(np.fft.rfft(x)) * np.exp(1j * np.angle(np.fft.rfft(drawn))))
    assert np.array_equal(adjusted.argsort(), drawn.argsort())


def test_iaaft_does_not_stall_on_two_levels():
    x = autoregressive(2000) > 0
    drawn = surrogates(x, 1, method="iaaft", rng=0)[0]
    assert lagged(drawn, drawn, 1) == pytest.approx(lagged(x, x, 1), abs=0.07)


@pytest.mark.parametrize("method", ["aaft", "iaaft"])
def test_ties_add_no_memory(method):
    x = np.random.default_rng(0).random(5000) < 0.2
    drawn = surrogates(x, 1, method=method, rng=0)[0]
    assert drawn.sum() == x.sum()
    assert abs(lagged(drawn, drawn, 1)) < 0.05


@pytest.mark.parametrize("method", SPECTRAL)
def test_constants_and_extreme_units(method):
    for level in (0, 0.1):
        assert (surrogates([level] * 30, 2, method=method) == level).all()
    x = autoregressive(50)
    for unit in (2.0**-900, 2.0**900):
        assert np.allclose(surrogates(x * unit, 2, method=method, rng=0) / unit, surrogates(x, 2, method=method, rng=0))


@pytest.mark.parametrize("method", METHODS)
def test_trials_are_treated_apart(method):
    trials = [autoregressive(n, seed=i) + 100 * i for i, n in enumerate((40, 0, 1, 40, 25))]
    drawn = surrogates(cx.trials(*trials), 3, method=method, rng=0)
    assert len(drawn) == 3
    for before, after in zip(trials, drawn[0], strict=True):
        assert after.shape == before.shape
        assert after.sum() == pytest.approx(before.sum())
        assert len(before) < 2 or not np.allclose(before, after)


@pytest.mark.parametrize("method", METHODS)
def test_gaps_stay_in_place(method):
    x, gaps = autoregressive(60), np.isin(np.arange(60), [0, *range(20, 37), 43])
    x[37:] += 100
    holed = np.where(gaps, np.nan, x)
    drawn = surrogates(holed, 2, method=method, rng=0, nan_policy="omit")
    assert (np.isnan(drawn) == gaps).all()
    masked = surrogates(np.ma.masked_array(x, gaps), 2, method=method, rng=0)
    assert np.array_equal(masked.filled(np.nan), drawn, equal_nan=True)
    listed = surrogates(np.where(gaps, None, x).tolist(), 2, method=method, rng=0, nan_policy="omit")
    assert np.array_equal(listed.astype(float), drawn, equal_nan=True)
    for part in (slice(1, 20), np.r_[37:43, 44:60]) if method in SPECTRAL else (~gaps,):
        assert drawn[0, part].sum() == pytest.approx(x[part].sum())
    with pytest.raises(ValueError, match="position 0"):
        surrogates(holed, 2, method=method)


@pytest.mark.parametrize("method", SPECTRAL)
@pytest.mark.parametrize("coefficient", [0, 0.95])
def test_scattered_gaps_leave_no_copy_of_the_data(method, coefficient):
    x = lfilter([1], [1, -coefficient], np.random.default_rng(0).normal(size=4000))
    x[np.random.default_rng(1).random(4000) < 0.15] = np.nan
    drawn = pd.DataFrame(surrogates(x, 10, method=method, rng=0, nan_policy="omit").T)
    assert abs(drawn.corrwith(pd.Series(x)).mean()) < 0.1
    assert drawn.corrwith(drawn.shift()).mean() == pytest.approx(coefficient, abs=0.025)


@pytest.mark.parametrize(
    ("x", "n", "options", "error", "message"),
    [
        ("abc", 1, {"method": "twin"}, ValueError, "method must be one of"),
        ("abc", 0, {"method": "shift"}, ValueError, "n must be"),
        ("abc", 1, {"method": "shift", "block": 2}, ValueError, "block applies only"),
        ("abc", 1, {"method": "block", "block": 3}, ValueError, "shorter block"),
        ("abc", 1, {"method": "block", "block": 0}, ValueError, "block must be"),
        ("123", 1, {"method": "aaft"}, TypeError, "needs numbers"),
        (pd.Categorical([1, 2, 3]), 1, {"method": "fourier"}, TypeError, "needs numbers"),
        ([1], 1, {"method": "shift"}, ValueError, "nothing to rearrange"),
        ([1, 2], 1, {"method": "iaaft"}, ValueError, "3 samples in a row"),
        ([None], 1, {"method": "shuffle", "nan_policy": "omit"}, ValueError, "nothing but gaps"),
        (np.zeros(10**5), 10**6, {"method": "shuffle"}, ValueError, "past the limit"),
    ],
)
def test_bad_input(x, n, options, error, message):
    with pytest.raises(error, match=message):
        surrogates(x, n, **options)
