import numpy as np
import pytest
from scipy.signal import lfilter

from cxkit.info import mutual_information


def test_slow_series_share_only_what_they_should():
    pairs = lfilter([1], [1, -0.99], np.random.default_rng(0).normal(size=(10, 2, 2500)))[..., 500:]
    raw, independent, mixed = np.mean(
        [
            (mutual_information(x, y, theiler=0), mutual_information(x, y), mutual_information(x, 0.8 * x + 0.6 * y))
            for x, y in pairs
        ],
        axis=0,
    )
    assert raw > 0.25
    assert (independent, mixed) == pytest.approx((0, -np.log2(0.6)), abs=0.15)


@pytest.mark.parametrize("arrange", [np.asarray, np.sort])
def test_rough_or_sorted_rows_get_no_window(arrange):
    x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    x = arrange(x)
    assert mutual_information(x, x + 0.1 * noise) == mutual_information(x, x + 0.1 * noise, theiler=0)
