"""The power of a test, by simulation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from cxkit._core.options import real
from cxkit._core.results.estimate import Estimate
from cxkit._core.results.intervals import as_confidence_level
from cxkit._core.results.returned import number
from cxkit._core.types import Array, Axes, Interval, Seed, Workers
from cxkit.inference._calling import Call
from cxkit.inference._plot import plot_power
from cxkit.inference._resampling.parametric import Draw, drawing, replicate


@dataclass(frozen=True, eq=False, repr=False)
class Power(Estimate):
    """The fraction of `pvalues` at or below `alpha`, with Clopper and Pearson's exact interval."""

    value: float
    interval: Interval
    alpha: float
    pvalues: Array

    def plot(self, ax: Axes | None = None) -> Axes:
        return plot_power(self.pvalues, self.alpha, self.value, ax)


def power(
    test: Callable[..., Any],
    model: Any,
    n: int | Sequence[int] | None = None,
    *,
    alpha: float = 0.05,
    n_resamples: int = 999,
    confidence_level: float = 0.95,
    rng: Seed = None,
    workers: Workers = None,
) -> Power:
    """How often `test` rejects samples of length `n` from `model`. If that meets the null, this is the test's level.

    `test` takes data, and `rng` if it has that argument, and returns a p-value or a result with a `pvalue`.

    >>> from scipy import stats
    >>> power(stats.normaltest, stats.expon(), 200, n_resamples=50, rng=0).value
    1.0
    """
    from scipy.stats import binomtest

    alpha, level = real(alpha, "alpha", 0, 1), as_confidence_level(confidence_level)
    job = partial(_pvalue, Call(test, "test"), drawing(model, n))
    pvalues = np.array(replicate(job, n_resamples, rng, workers, n))
    rejected = int((pvalues <= alpha).sum())
    low, high = binomtest(rejected, len(pvalues)).proportion_ci(level)
    return Power(rejected / len(pvalues), (float(low), float(high)), alpha, pvalues, confidence_level=level)


def _pvalue(test: Call, draw: Draw, seed: Seed) -> float:
    rng = np.random.default_rng(seed)
    result = test(rng, draw(rng))
    # True would be read as a p-value of 1, the opposite of what it means.
    if isinstance(result, bool | np.bool_) or not 0 <= (p := number(getattr(result, "pvalue", result), "test")) <= 1:
        raise ValueError(f"test must return a p-value from 0 to 1, not {result}")
    return p
