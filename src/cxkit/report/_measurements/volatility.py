"""Whether large forecast errors follow large ones."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cxkit import forecast
from cxkit._core.data.series import Measured, as_measured
from cxkit._core.spectral.autocovariance import correlations
from cxkit._core.types import Array
from cxkit.report._measurements.regular import less_a_step
from cxkit.report._measurements.scores import normal_scores, tied_fraction

#: The level of the test. Past LONG errors it falls with the square of their number, to LEAST_ALPHA, since a long
#: record also shows up slight faults of the forecast.
ALPHA, LONG, LEAST_ALPHA = 0.02, 1000, 1e-4
#: A smaller p-value speaks against linear noise, even if it is not small enough for a claim.
DOUBT = 0.05
#: The correlations of the errors' sizes are summed to lag MOST_LAGS, with weights that decay by these factors a step.
DECAYS, MOST_LAGS = (0.3, 0.8, 0.95), 60
#: The test needs so many errors, and so many for each lag.
FEWEST_ERRORS, ERRORS_PER_LAG = 30, 4
#: The squared skewness of a chi-squared variable with one degree of freedom, as the sizes are.
SQUARED_SKEWNESS = 8
#: The test, and the fit of a forecast, take this many samples.
MOST_SAMPLES = 1 << 17
#: A linear forecast whose errors are smaller than this, in standard deviations, is exact.
EXACT = 1e-6


class Volatility(NamedTuple):
    """`correlations` are those of the sizes of `n` forecast errors, from lag 1."""

    pvalue: float
    correlations: Array
    n: int

    @property
    def is_significant(self) -> bool:
        return self.pvalue <= max(ALPHA * min(LONG / self.n, 1) ** 2, LEAST_ALPHA)


def forecast_errors(series: Measured) -> Measured:
    """Those of an autoregression. They are gaps at the start of a trial and after a gap, where they would be larger."""
    x, head = series.restore(series.values), series.head(MOST_SAMPLES)
    model = forecast.ar(head.restore(head.values), nan_policy="omit")
    errors = series.values - as_measured(model.predict(x, nan_policy="omit"), "x", "omit").values
    for lag in range(1, 3 if model.order > 1 else 2):
        errors[np.isnan(series.delayed(series.values, lag))] = np.nan
    return series.having(errors)


def volatility(versions: Sequence[Measured], rng: np.random.Generator) -> Volatility:
    """A score test for GARCH on ranks, so that heavy tails do not disturb it.

    The clustering must show in each of these versions of a series. It must also show in their normal scores, since a
    linear series that is seen through a monotone function has errors whose size follows its level.
    """
    tests: list[Volatility] = []
    for series in _variants(versions, rng):
        tests.append(_tested(series, rng))
        if tests[-1].pvalue > DOUBT:
            break
    return max(tests, key=lambda one: one.pvalue)


def _variants(versions: Sequence[Measured], rng: np.random.Generator) -> Iterator[Measured]:
    """Errors that rounding has tied would be ranked by the level, so such ties are first broken at random."""
    for version in versions:
        head = version.head(MOST_SAMPLES)
        tied = next((one for one in (head, head.steps()) if one.count and tied_fraction(one)), None)
        if tied is None:
            yield head
        yield normal_scores(head if tied is None else tied, rng)


def _tested(series: Measured, rng: np.random.Generator) -> Volatility:
    errors = forecast_errors(series.standardized()[0])
    if errors.count < FEWEST_ERRORS:
        raise ValueError(f"it takes {FEWEST_ERRORS} forecast errors, and there are {errors.count}")
    if errors.known.std() < EXACT:
        raise ValueError("a linear forecast is exact")
    # Trials that differ in spread are no clustering, and nor is one change that is too small to prove.
    sizes = less_a_step(errors.having(normal_scores(errors, rng).values ** 2)).standardized()[0]
    if not sizes.known.any():
        raise ValueError("the trials are too short")
    lags = min(MOST_LAGS, errors.count // ERRORS_PER_LAG, max(errors.longest // ERRORS_PER_LAG, 1))
    found = np.nan_to_num(correlations(sizes, sizes, lags)[1:])
    pairs = np.array(
        [np.count_nonzero(~np.isnan(sizes.values + sizes.delayed(sizes.values, k + 1))) for k in range(lags)]
    )
    pvalue = min(_pvalue(found, decay ** np.arange(lags), pairs) for decay in DECAYS)
    return Volatility(min(pvalue * len(DECAYS), 1), found, errors.count)


def _pvalue(correlations: Array, weights: Array, pairs: Array) -> float:
    """Of a weighted sum of the correlations of independent sizes, from a gamma distribution with its three moments."""
    from scipy.special import gammaincc

    n = max(pairs[0], 1)
    variance = weights**2 @ pairs / n**2
    triples = np.convolve(weights, weights)[: len(weights) - 1] @ weights[1:]
    skewness = (6 * triples + SQUARED_SKEWNESS * np.sum(weights**3)) / n**2 / (variance or 1) ** 1.5
    score = weights @ (pairs * (correlations + 1 / n)) / n / math.sqrt(variance or 1)
    shape = 4 / skewness**2
    return max(float(gammaincc(shape, max(shape + score * math.sqrt(shape), 0))), 1e-300)
