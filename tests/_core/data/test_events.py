import numpy as np
import pytest

import cxkit as cx


def test_agrees_with_histogram():
    times = np.random.default_rng(0).uniform(0, 50, 1000)
    expected = np.histogram(times, np.arange(10, 40.1, 0.5))[0]
    assert cx.bin_events(times, 0.5, start=10, stop=40).tolist() == expected.tolist()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_times_on_edges_survive_rounding(dtype):
    assert cx.bin_events((np.arange(5000) / 1000).astype(dtype), 0.001).tolist() == [1] * 5000


def test_bins_are_half_open_and_shared_by_trials():
    assert cx.bin_events([0, 1, 3], 1, start=0, stop=3).tolist() == [1, 1, 0]
    assert cx.bin_events([], 1, start=0, stop=2.5).tolist() == [0, 0, 0]
    assert [c.tolist() for c in cx.bin_events(cx.trials([10.5], [12.5, 11.1]), 1)] == [[1, 0, 0], [0, 1, 1]]


@pytest.mark.parametrize(("width", "message"), [(0, "above 0"), (np.nan, "finite"), (1e-9, "limit"), (1e-320, "small")])
def test_bad_width(width, message):
    with pytest.raises(ValueError, match=message):
        cx.bin_events([0, 1e4], width)
