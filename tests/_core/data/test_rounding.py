import numpy as np
import pytest

from cxkit._core.data.rounding import cells_of

LARGEST = np.finfo(float).max


def test_cells_scale_with_the_values_up_to_the_largest_float():
    values = np.random.default_rng(0).normal(size=500).round(1)
    values = np.diff(values)  # which leaves levels that only rounding parts
    scale = 2.0 ** (1024 - np.frexp(np.abs(values).max())[1])
    with np.errstate(all="raise"):
        levels, widths, heaps = cells_of(values * scale)
    expected = cells_of(values)
    assert np.array_equal(levels / scale, expected[0])
    assert np.array_equal(widths / scale, expected[1])
    assert np.array_equal(heaps, expected[2])


@pytest.mark.parametrize("levels", [[-LARGEST, LARGEST], [0, 5e-324, 1, 1e308, 1.5e308]])
def test_gaps_too_wide_for_a_float_leave_finite_cells(levels):
    with np.errstate(over="raise"):
        values, widths, _ = cells_of(np.repeat(levels, 30))
    assert np.array_equal(values, np.repeat(levels, 30))
    assert np.isfinite(widths).all()
