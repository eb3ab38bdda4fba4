import numpy as np
import pytest
from scipy.stats import rankdata

import cxkit as cx
from cxkit._core.data.ranks import mid_ranks
from cxkit._core.data.series import Measured, as_columns, as_measured, as_observations
from cxkit._core.spectral.autocovariance import lagged_sums


def gappy_trials(seed):
    rng = np.random.default_rng(seed)
    parts = [rng.normal(size=n) for n in (30, *rng.integers(0, 12, seed % 4))]
    for part in parts:
        part[rng.random(len(part)) < 0.1 * (seed % 3)] = np.nan
    return parts


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(("dimension", "delay", "ahead"), [(1, 1, 0), (3, 2, 0), (2, 3, 4), (40, 1, 0)])
def test_delay_vectors_span_no_gap_and_no_two_trials(seed, dimension, delay, ahead):
    parts, back = gappy_trials(seed), (dimension - 1) * delay
    candidates = [(p[t - back : t + 1 : delay], p[t + ahead]) for p in parts for t in range(back, len(p) - ahead)]
    expected = [vector.tolist() for vector, later in candidates if not np.isnan(vector.sum() + later)]
    measured = as_measured(cx.trials(*parts), "x", "omit")
    assert measured.vectors(measured.rows(dimension, delay, ahead), dimension, delay).tolist() == expected


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("steps", [0, 3, 100])
def test_delays_stay_within_trials_and_come_back_in_their_shape(seed, steps):
    parts = gappy_trials(seed)
    measured = as_measured(cx.trials(*parts), "x", "omit")
    for part, moved in zip(parts, measured.restore(measured.delayed(measured.values, steps)), strict=True):
        np.testing.assert_array_equal(moved, np.append(np.full(steps, np.nan), part)[: len(part)])


def test_a_missing_entry_takes_its_row_with_it_except_in_observations():
    table = [[1, None], [3, 4]]
    np.testing.assert_array_equal(as_columns(table, "x", "omit").values, [[np.nan, np.nan], [3, 4]])
    np.testing.assert_array_equal(as_observations(table, "x", "omit").values, [[1, np.nan], [3, 4]])


def test_standardizing_survives_any_unit():
    x = np.array([1.0, 2, np.nan, 6])
    z, means, spreads = Measured(np.column_stack([x * 1e300, x * 1e-300, x + 1e15, 0 * x])).standardized_columns()
    np.testing.assert_allclose(z.values[:, :3], np.tile((x[:, None] - 3) / np.nanstd(x), 3))
    np.testing.assert_allclose(means, [3e300, 3e-300, 3 + 1e15, 0])
    np.testing.assert_allclose(spreads, np.nanstd(x) * np.array([1e300, 1e-300, 1, 0]))


@pytest.mark.parametrize("n_lags", [5, 100])
def test_lagged_sums_are_those_of_numpy(n_lags):
    a, b = np.random.default_rng(0).normal(size=(2, 100))
    np.testing.assert_allclose(lagged_sums(a, n_lags, b), np.correlate(b, a, "full")[99:][:n_lags])
    np.testing.assert_allclose(lagged_sums(np.array([a, b]), n_lags), lagged_sums(a, n_lags) + lagged_sums(b, n_lags))


def test_mid_ranks_are_those_of_scipy():
    x = np.random.default_rng(0).integers(0, 9, 50)
    _, codes, counts = np.unique(x, return_inverse=True, return_counts=True)
    np.testing.assert_array_equal(mid_ranks(counts)[codes], rankdata(x))
