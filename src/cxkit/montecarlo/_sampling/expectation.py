"""Expectations from independent draws, plain or weighted."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cxkit._core.data.arrays import numeric_array
from cxkit._core.limits import check_recording
from cxkit._core.options import whole
from cxkit._core.parallel.jobs import progress
from cxkit._core.results.intervals import as_confidence_level
from cxkit._core.types import Array, Seed
from cxkit.montecarlo._estimate import Estimate

#: Draws at a time.
BATCH = 1 << 16
#: Weights whose tail has this Pareto shape or more have no variance, so the errors are too small.
INFINITE_VARIANCE = 0.5
#: Weights that are worth fewer draws leave the error itself too uncertain for a normal interval.
LEAST_ESS = 100
#: A tail is fitted to at least so many weights. They are bounded if the largest is within this factor of the least.
LEAST_TAIL, BOUNDED = 5, 1.5


@dataclass(frozen=True, eq=False, repr=False)
class WeightedEstimate(Estimate):
    """`ess` is the number of plain draws that the weights are worth, and `pareto_k` the shape of their upper tail.

    `log_normalizer` estimates the logarithm of the integral of the target's density.
    """

    ess: float
    pareto_k: float
    log_normalizer: Estimate

    @property
    def reliable(self) -> bool:
        """False if `pareto_k` is 1/2 or more, or `ess` under 100. The interval may then be too narrow."""
        return self.pareto_k < INFINITE_VARIANCE and self.ess >= LEAST_ESS

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.reliable:
            object.__setattr__(self, "notes", ("A few weights dominate, so the interval may be too narrow.",))

    def _details(self) -> list[str]:
        return super()._details() + ["unreliable: use a wider proposal, or more draws"] * (not self.reliable)


def expectation(
    function: Callable[[Array], Any],
    distribution: Any,
    n: int,
    *,
    vectorized: bool = True,
    confidence_level: float = 0.95,
    rng: Seed = None,
) -> Estimate:
    """The mean of `function` over `n` draws from a SciPy distribution, or from ``distribution(n, rng)``.

    `function` takes draws along axis 0; or one at a time, if not `vectorized`. It may return several numbers for each.

    >>> inside = expectation(lambda x: (x**2).sum(axis=1) < 1, lambda n, rng: rng.random((n, 2)), 10**6, rng=0)
    >>> print(f"{4 * inside.value:.2f}")
    3.14
    """
    confidence_level = as_confidence_level(confidence_level)
    count, mean, squares = 0, np.float64(0), np.float64(0)
    for draws in _batches(distribution, n, "distribution", rng):
        values = values_at(function, draws, "function", vectorized)
        shift, size = values.mean(axis=0) - mean, len(values)
        squares = squares + size * values.var(axis=0) + shift**2 * (count * size / (count + size))
        count += size
        mean = mean + shift * (size / count)
    return Estimate(_plain(mean), _plain(np.sqrt(squares / (count - 1) / count)), confidence_level=confidence_level)


def importance_sampling(
    function: Callable[[Array], Any],
    log_density: Any,
    proposal: Any,
    n: int,
    *,
    normalized: bool | None = None,
    vectorized: bool = True,
    confidence_level: float = 0.95,
    rng: Seed = None,
) -> WeightedEstimate:
    """The mean of `function` under a target, from `n` draws of a SciPy distribution that are weighted to make up.

    `log_density` is a function like `function`, or a SciPy distribution. If it is not `normalized`, the weights are
    scaled to a sum of 1. By default only a distribution counts as normalized. A rare event needs that to be true.

    >>> from scipy import stats
    >>> tail = importance_sampling(lambda x: x > 6, stats.norm(), stats.norm(6), 10**6, rng=0)
    >>> print(f"{tail.value:.1e}", tail.reliable)
    9.9e-10 True
    """
    confidence_level = as_confidence_level(confidence_level)
    log_target, log_proposal = _log_density_of(log_density), _log_density_of(proposal)
    if log_proposal is None:
        raise TypeError(f"proposal must be a SciPy distribution, with a logpdf or logpmf, not {proposal!r}")
    normalized = log_target is not None if normalized is None else normalized
    parts, log_weights = [], []
    for draws in _batches(proposal, n, "proposal", rng):
        logs = values_at(log_target or log_density, draws, "log_density", vectorized or bool(log_target), logs=True)
        logs = logs - values_at(log_proposal, draws, "the proposal's density", True)
        if (inside := logs > -np.inf).any():  # the function need not be defined elsewhere
            parts.append(values_at(function, draws[inside], "function", vectorized))
            log_weights.append(logs[inside])
            check_recording(n * (1 + parts[0][0].size), f"{n:,} draws", "take fewer")
    if not parts:
        raise ValueError("no draw fell in the target's support; move the proposal there")
    values, logs = np.concatenate(parts).T, np.concatenate(log_weights)
    weights = np.exp(logs - logs.max())
    total, spread = weights.sum(), _error_of_mean(weights, n)
    log_mean, log_error = float(logs.max() + math.log(total / n)), float(spread * n / total)
    log_normalizer = Estimate(log_mean, log_error, confidence_level=confidence_level)
    if normalized:
        # Only draws at which the function is not 0 count, so the tail and the size are measured on those.
        counts = (values != 0).reshape(-1, len(logs)).any(axis=0)
        top = logs[counts].max() if counts.any() else 0.0
        weights = np.exp(np.where(counts, logs - top, -np.inf))
        value, error = np.exp(top) * (values @ weights).T / n, np.exp(top) * _error_of_mean(values * weights, n).T
        weights = weights[counts]
    else:
        mean = values @ weights / total
        value, error = mean.T, np.sqrt((values - mean[..., None]) ** 2 @ weights**2).T / total
    size = weights.sum() ** 2 / (weights @ weights) if len(weights) else 0
    evidence = float(size), _tail_shape(weights), log_normalizer
    return WeightedEstimate(_plain(value), _plain(error), *evidence, confidence_level=confidence_level)


def _error_of_mean(terms: Array, n: int) -> Array:
    """Of n terms along the last axis, of which those that are 0 may be left out."""
    mean = terms.sum(axis=-1) / n
    squares = ((terms - mean[..., None]) ** 2).sum(axis=-1) + (n - terms.shape[-1]) * mean**2
    return np.asarray(np.sqrt(squares / (n - 1) / n))


def _tail_shape(weights: Array) -> float:
    """Fits a generalised Pareto distribution to the largest weights (Zhang and Stephens 2009)."""
    size = int(min(len(weights) / 5, 3 * math.sqrt(len(weights))))
    if size < LEAST_TAIL:
        return math.nan
    top = np.sort(np.partition(weights, -size - 1)[-size - 1 :])
    if top[-1] < BOUNDED * top[0] or top[-LEAST_TAIL] == top[-1]:
        return -math.inf  # bounded: a fit would see only rounding, or ties
    x = (top[1:] - top[0])[top[1:] > top[0]]
    points = 30 + math.isqrt(len(x))
    theta = 1 / x[-1] + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * max(x[len(x) // 4], 1e-200))
    k = np.log1p(-theta[:, None] * x).mean(axis=1)
    likelihood = len(x) * (np.log(-theta / k) - k)
    posterior = np.exp(likelihood - likelihood.max())
    return float(np.log1p(-(posterior @ theta) / posterior.sum() * x).mean())


def _plain(value: Any) -> Any:
    return value if np.ndim(value) else float(value)


def _log_density_of(distribution: Any) -> Any:
    mass = getattr(distribution, "logpmf", None)
    # SciPy's newer distributions have both methods, and the wrong one gives an infinity.
    if mass is not None and hasattr(distribution, "logpdf") and distribution.logpdf(distribution.median()) < np.inf:
        mass = None
    return mass or getattr(distribution, "logpdf", None)


def _batches(distribution: Any, n: int, name: str, rng: Seed) -> Iterator[Array]:
    generator, n = np.random.default_rng(rng), whole(n, "n", 2)
    count = -(-n // BATCH)
    for i in progress(range(count), "drawing"):
        size = n * (i + 1) // count - n * i // count  # never 1, for which SciPy drops an axis
        if hasattr(distribution, "rvs"):
            draws = distribution.rvs(size=size, random_state=generator)
        elif hasattr(distribution, "sample"):
            draws = distribution.sample(size, rng=generator)
        elif callable(distribution):
            draws = distribution(size, generator)
        else:
            raise TypeError(f"{name} must be a SciPy distribution or a function of (n, rng), not {distribution!r}")
        if np.shape(draws)[:1] != (size,):
            raise ValueError(f"{name} must give {size:,} draws along axis 0, but gave the shape {np.shape(draws)}")
        yield np.asarray(draws)


def values_at(function: Any, points: Array, name: str, vectorized: bool, *, logs: bool = False) -> Array:
    """With a row for each point. `logs` are one number each, and may be -inf."""
    if not callable(function):
        raise TypeError(f"{name} must be a function, not {function!r}")
    own = points.copy()  # which the function may change
    values = numeric_array(function(own) if vectorized else [function(x) for x in own], f"what {name} returns")
    if values.shape[:1] != points.shape[:1] or (logs and values.size != len(points)):
        raise ValueError(
            f"{name} must return a value for each of {len(points):,} points along axis 0, but returned the shape "
            f"{values.shape}" + "; pass vectorized=False if it takes one point at a time" * vectorized
        )
    values = (values.ravel() if logs else values).astype(np.float64, copy=False)
    if not (good := values < np.inf if logs else np.isfinite(values)).all():
        where = np.unravel_index(good.argmin(), good.shape)
        raise ValueError(f"{name} returned {values[where]} at {points[where[0]]}")
    return values
