import numpy as np
import pytest

import cxkit as cx
from cxkit._core.data.kinds import is_measured


def fraction_measured(draw, samples=100):
    return np.mean(
        [is_measured(*np.unique(draw(np.random.default_rng(s)), return_inverse=True)[::-1]) for s in range(samples)]
    )


def geyser(rng, n=272):
    """Whole minutes under two peaks, where a short wait is followed by a long one."""
    short = np.zeros(n, bool)
    for t in range(1, n):
        short[t] = not short[t - 1] and rng.random() < 0.55
    return np.rint(np.where(short, 54, 80) + 6 * rng.normal(size=n)).astype(int)


def chain(rng, k, stay, concentration, n=3000):
    rows = rng.dirichlet(np.full(k, concentration), k) * (1 - stay) + stay * np.eye(k)
    x, draws, limits = np.zeros(n, int), rng.random(n), rows.cumsum(axis=1)
    for t in range(1, n):
        x[t] = min(np.searchsorted(limits[x[t - 1]], draws[t]), k - 1)
    return x


@pytest.mark.parametrize(
    "draw",
    [
        geyser,
        lambda rng: rng.permutation(geyser(rng, 1000)),
        lambda rng: rng.poisson(6, 500),
        lambda rng: rng.poisson(40, 200),
        lambda rng: rng.geometric(0.2, 1000),
        lambda rng: rng.zipf(2, 1000),
        lambda rng: np.rint(10 * np.sin(np.arange(500) / 9) + rng.normal(size=500)),
        lambda rng: np.rint(100 + 50 * np.sin(np.arange(300) * 2.4) + 3 * rng.normal(size=300)),
    ],
)
def test_numbers_whose_order_matters_are_measurements(draw):
    assert fraction_measured(draw) >= 0.95


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.integers(6, size=500),
        lambda rng: rng.integers(20, size=500),
        lambda rng: rng.integers(200, size=5000),
        lambda rng: chain(rng, 15, 0, 0.2),
        lambda rng: chain(rng, 50, 0.9, 1),
        lambda rng: np.tile(rng.permutation(24), 20),
    ],
)
def test_numbers_that_can_be_exchanged_are_labels(draw):
    assert fraction_measured(draw, 60) <= 0.05


def test_the_reader_the_estimators_and_hmm_agree():
    x = geyser(np.random.default_rng(0))
    assert cx.analyze(x).kind == "measurements"
    assert cx.symbolic.hmm(x, 2).emission != "categorical"
    assert cx.info.mutual_information(x[1:], x[:-1]) < 1  # counting finds over 3 bits
