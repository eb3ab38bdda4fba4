import sys

import numpy as np
import pytest
from scipy import signal
from series import autoregressive

from cxkit.series import spectrum, stationarity, wavelet_variance

X = autoregressive(np.random.default_rng(0), 20_000, 0.95)


def test_against_scipy(ax):
    assert spectrum(X, dt=0.5, segment=255).power == pytest.approx(signal.welch(X, 2, nperseg=255)[1])
    found = spectrum(X, method="periodogram", window="hamming")
    assert found.power == pytest.approx(signal.periodogram(X, window="hamming")[1])
    assert found.plot(ax) is ax


def test_gaps_add_no_floor():
    gappy = np.where(np.random.default_rng(1).random(len(X)) < 0.1, np.nan, X)
    ratio = spectrum(gappy, segment=64, nan_policy="omit").power / spectrum(X, segment=64).power
    assert ratio == pytest.approx(1, abs=0.12)


def test_wavelet_variance_of_white_noise(ax, monkeypatch):
    found = wavelet_variance(np.random.default_rng(2).normal(0, 3, 50_000) + np.arange(50_000))
    assert found.variance[:4] == pytest.approx(9 / found.scales[:4], rel=0.08)
    assert found.plot(ax) is ax
    monkeypatch.setitem(sys.modules, "pywt", None)
    with pytest.raises(ImportError, match=r"cxkit\[stats\]"):
        wavelet_variance(X)


def test_stationarity(ax):
    rng = np.random.default_rng(3)
    assert sum(not stationarity(autoregressive(rng, 1000)).stationary for _ in range(100)) <= 10
    assert sum(not stationarity(rng.normal(size=1000).cumsum()).stationary for _ in range(50)) >= 35
    found = stationarity(rng.normal(size=1000) * np.linspace(1, 2, 1000))
    assert found.changing == ("spread",)
    assert found.plot(ax) is ax
