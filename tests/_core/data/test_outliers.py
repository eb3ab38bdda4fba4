import numpy as np
import pytest

from cxkit._core.data.outliers import outliers
from cxkit._core.data.series import Measured

T = np.arange(2000)
SHAPES = {
    "white": lambda noise: noise,
    "walk": np.cumsum,
    "cycle": lambda noise: 20 * np.sin(T / 5) + noise,
    "step": lambda noise: 1000 * (T > 700) + noise,
    "burst": lambda noise: noise * np.where((T > 900) & (T < 1000), 10, 1),
    "growth": lambda noise: np.exp(T / 300) * (1 + noise / 100),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_only_the_planted_values_are_outliers(shape):
    x = SHAPES[shape](np.random.default_rng(0).normal(size=len(T)))
    assert not len(outliers(Measured(x)))
    planted = [0, 300, 301, 1500, 1999]
    x[planted] += 200
    x[40:60] = np.nan
    assert outliers(Measured(x)).tolist() == planted


def test_trials_are_judged_apart():
    x = np.random.default_rng(0).normal(size=300)
    x[100:102] += 50
    x[250] = 50
    assert outliers(Measured(x, [100, 2, 0, 198])).tolist() == [250]
