import numpy as np
import pytest

import cxkit as cx

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("intervals", "width"),
    [
        (RNG.normal(0.133, 0.005, 999), 0.005),
        (RNG.exponential(0.133, 999), 0.002),
        (np.where(RNG.random(999) < 0.6, RNG.uniform(0.003, 0.008, 999), RNG.exponential(2, 999)), 0.002),
        (RNG.integers(6, 9, 999), 1),
    ],
    ids=["regular", "Poisson", "bursty", "whole ticks"],
)
def test_the_automatic_bin_resolves_the_intervals(tmp_path, intervals, width):
    np.savetxt(tmp_path / "spikes.txt", intervals.cumsum(), fmt="%.6f")
    recording = cx.read(tmp_path / "spikes.txt", kind="events")
    assert recording.step.size == width
    assert recording.data.max() == 1 or np.mean(recording.data > 1) < 0.001
