import numpy as np
import pytest

import cxkit as cx
from cxkit import dynamics


@pytest.mark.parametrize(("method", "error"), [("constant", 0.05), ("simplex", 0.02), ("linear", 0.003)])
def test_forecasts_of_henon(henon, method, error):
    assert dynamics.forecast(henon[:5000], 3, method=method) == pytest.approx(henon[5000:5003], abs=error)
    near, far = dynamics.forecast_error(henon[:5000], [1, 40], method=method)
    assert near < error
    assert far > 1


def test_constant_forecast_is_the_mean_of_what_followed():
    assert dynamics.forecast([1, 10, 1.2, 20, 5, 30, 1.1], method="constant", dimension=1, k=2) == pytest.approx(15)


def test_forecasts_continue_the_last_trial_across_gaps(henon):
    holed = np.where(np.arange(5000) % 23 == 0, np.nan, henon[5000:10_000])
    found = dynamics.forecast(cx.trials(holed, henon[:10]), 3, dimension=2, nan_policy="omit")
    assert found == pytest.approx(henon[10:13], abs=0.05)
    with pytest.raises(ValueError, match="last state"):
        dynamics.forecast([*henon[:500], None], nan_policy="omit")


def test_white_noise_cannot_be_forecast():
    assert dynamics.forecast_error(np.random.default_rng(0).normal(size=2000), [1]) > 1


@pytest.mark.parametrize("level", [0.02, 0.1])
def test_noise_reduction_nears_the_clean_series(henon, lorenz, level):
    for clean in (henon[:4000], lorenz[:10_000, 0]):
        hiss = level * clean.std() * np.random.default_rng(0).normal(size=len(clean))
        assert (dynamics.reduce_noise(clean + hiss) - clean).std() < 0.6 * hiss.std()


def test_noise_reduction_keeps_trials_and_gaps(henon):
    holed = np.where(np.arange(500) == 99, np.nan, henon[:500])
    first, second = dynamics.reduce_noise(cx.trials(holed, [7.0, 8.0]), nan_policy="omit")
    assert np.array_equal(np.isnan(first), np.isnan(holed))
    assert second == pytest.approx([7, 8])
