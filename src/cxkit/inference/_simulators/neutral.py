"""Comparison with a neutral model, and the commonest one: drift without selection."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cxkit._core.data.arrays import as_numbers, numeric_array
from cxkit._core.limits import MAX_BINS, MAX_POINTS
from cxkit._core.options import whole
from cxkit._core.results.significance import Significance
from cxkit._core.types import Array, NanPolicy, Seed, Series, Workers
from cxkit.inference._adapters.fitting import adapted, is_model
from cxkit.inference._calling import Call
from cxkit.inference._dataset import Dataset
from cxkit.inference._resampling.goodness import goodness_of_fit

MAX_POPULATION = MAX_BINS


class WrightFisher:
    """The Wright-Fisher model: each of `population` individuals copies the type of a random one of the last generation.

    `start` is the frequency of one type of two, or the frequency or count of each type. Samples are in the same units,
    with a row for each generation, the start first.
    """

    def __init__(self, population: int, start: Any, *, n_parameters: int = 0) -> None:
        self.population, self.n_parameters = whole(population, "population", 1, MAX_POPULATION), n_parameters
        self.start = numeric_array(start, "start").astype(float)
        if self.start.ndim > 1 or self.start.shape in ((0,), (1,)) or not np.isfinite(self.start).all():
            raise ValueError("start must be one frequency, or a frequency or count for each of two or more types")
        self._frequencies = _frequencies(self.start.reshape(1, -1), "start")[0]

    def __repr__(self) -> str:
        return f"WrightFisher(population={self.population}, start={self.start.round(4).tolist()})"

    def sample(self, n: int, *, rng: Seed = None) -> Array:
        rng = np.random.default_rng(rng)
        frequencies = np.tile(self._frequencies, (whole(n, "n", 0, MAX_POINTS // len(self._frequencies)), 1))
        for t in range(1, n):
            frequencies[t] = rng.multinomial(self.population, frequencies[t - 1]) / self.population
        return frequencies * self.start.sum() if self.start.ndim else frequencies[:, 0]

    def log_likelihood(self, data: Series, *, nan_policy: NanPolicy = "raise") -> float:
        """Of each generation given the one before. Frequencies that are not whole counts are interpolated."""
        from scipy.special import gammaln, xlogy

        before, after, _ = _steps(data, nan_policy)
        counts = after * self.population
        return float(len(counts) * gammaln(self.population + 1) + (xlogy(counts, before) - gammaln(counts + 1)).sum())

    def discrepancy(self, data: Series) -> float:
        """The score for selection: the largest net change of any type, in standard deviations of drift."""
        before, after, _ = _steps(data, "raise")
        variance = (before * (1 - before)).sum(axis=0) / self.population
        return float((np.abs((after - before).sum(axis=0)) / np.sqrt(np.where(variance > 0, variance, np.inf))).max())


def neutral_drift(data: Series, *, population: int | None = None, nan_policy: NanPolicy = "raise") -> WrightFisher:
    """Fit drift to one type's frequency in each generation, or to a table with each type's frequency or count.

    Unless it is given, `population` is the effective size that matches the variance of the changes.
    """
    before, after, start = _steps(data, nan_policy)
    if ((before == 0) & (after > 0)).any():
        raise ValueError("a type appears from nothing, which drift cannot do; start later, or pool the rare types")
    if population is not None:
        return WrightFisher(population, start)
    size = (before * (1 - before)).sum() / max(((after - before) ** 2).sum(), 1e-300)
    return WrightFisher(round(min(max(size, 1), MAX_POPULATION)), start, n_parameters=1)


def neutral_test(
    data: Series,
    statistic: Callable[..., float] | None = None,
    *,
    neutral: Any = neutral_drift,
    alternative: str | None = None,
    n_resamples: int = 999,
    rng: Seed = None,
    nan_policy: NanPolicy = "raise",
    workers: Workers = None,
) -> Significance:
    """Test whether `statistic` of `data` is beyond what a model without the interesting mechanism gives.

    `neutral` is that model, a function that fits it, or a simulator ``f(n, rng)``. The default is drift, and with it
    the default statistic looks for selection. A statistic of your own is tested on both sides.

    >>> rising = [0.10, 0.14, 0.17, 0.25, 0.31, 0.36, 0.47, 0.55, 0.61, 0.72, 0.78, 0.83]
    >>> neutral_test(rising, n_resamples=199, rng=0).pvalue < 0.05
    True
    """
    fits = not is_model(adapted(neutral)) and not _is_simulator(Call(adapted(neutral), "neutral"))
    return goodness_of_fit(
        data,
        statistic,
        model=None if fits else neutral,
        fit=neutral if fits else None,
        alternative=alternative or ("greater" if statistic is None else "two-sided"),
        n_resamples=n_resamples,
        rng=rng,
        nan_policy=nan_policy,
        workers=workers,
    )


def _is_simulator(call: Call) -> bool:
    """Whether it is ``f(n, rng)`` or ``f(rng)``. A fitting function may take `rng` too, but only as an option."""
    return call.seeded and ("rng" in call.required or call.needs in ([], ["n"]))


def _frequencies(table: Array, name: str) -> Array:
    full = np.hstack([table, 1 - table]) if table.shape[1] == 1 else table
    totals = full.sum(axis=1, keepdims=True)
    if not (np.isfinite(totals).all() and full.min() >= 0 and totals.min() > 0):
        raise ValueError(
            f"{name} must be one type's frequency, from 0 to 1, or a table of each type's frequency or count"
        )
    return np.asarray(full / totals)


def _steps(data: Series, nan_policy: NanPolicy) -> tuple[Array, Array, Array]:
    """The frequencies before and after each step that spans no gap, and the mean start of the trials."""
    rows = Dataset(data, nan_policy)
    table = np.stack([as_numbers(column, "data") for column in rows.columns], axis=1)
    frequencies = _frequencies(table, "data")
    later = np.setdiff1d(1 + np.flatnonzero(np.diff(rows.rows) == 1), rows.starts)
    if not len(later):
        raise ValueError("data needs at least two generations in a row")
    return frequencies[later - 1], frequencies[later], table[rows.starts[:-1]].mean(axis=0).squeeze()
