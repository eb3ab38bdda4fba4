import numpy as np
import pytest
from scipy.signal import lfilter

import cxkit as cx


@pytest.mark.parametrize(("lengths", "lag"), [([20] * 12, 0), ([40] * 6, 0), ([150] * 3, 7), ([50, 70, 90, 60], 0)])
def test_trials_that_share_linear_noise_are_linear(lengths, lag):
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(12):
        common = lfilter([1], [1, -0.7], rng.normal(size=200))
        trials = [common[j * lag :][:n] + 0.1 * rng.normal(size=n) for j, n in enumerate(lengths)]
        alarms += cx.dynamics.nonlinearity_test(cx.trials(*trials), n_resamples=19).nonlinear
    assert alarms <= 3


@pytest.mark.parametrize("count", [4, 40])
def test_chaos_in_trials_is_still_found(count):
    trials = np.split(cx.dynamics.henon(1000, rng=0)[:, 0], count)
    assert cx.dynamics.nonlinearity_test(cx.trials(*trials), n_resamples=19).nonlinear
