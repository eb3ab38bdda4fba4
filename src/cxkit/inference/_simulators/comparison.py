"""Compares simulated runs: whether a result survives changes to a model, and which statistic tells two apart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, SupportsFloat

import numpy as np
from scipy.special import stdtr
from scipy.stats import ks_2samp

from cxkit._core.options import whole
from cxkit._core.results.intervals import as_confidence_level, percentile_interval, symmetric_interval
from cxkit._core.results.returned import number
from cxkit._core.types import Array, Axes, Seed, Workers
from cxkit.inference._calling import Call, named, noting
from cxkit.inference._plot import plot_overlap, plot_rows
from cxkit.inference._resampling.parametric import simulate
from cxkit.inference._tables import Tabled, table_of

#: The significance level: the probability of naming any variant or statistic wrongly.
LEVEL = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Robustness(Tabled):
    """The statistic under each variant, with the baseline first. `runs` has its values."""

    runs: dict[Any, Array]

    @property
    def changed(self) -> list[Any]:
        """The variants whose mean differs from the baseline's, with a probability of 5% of naming any wrongly."""
        return list(self.table.index[self.table["pvalue"] <= LEVEL])

    def _title(self) -> str:
        return f"Changed by: {', '.join(map(str, self.changed)) or 'no variant'}"

    def plot(self, ax: Axes | None = None) -> Axes:
        means, ends = self.table["mean"], (self.table["low"], self.table["high"])
        label = "mean of the statistic, with its confidence interval"
        return plot_rows(list(self.runs), means, ends, label, ax, line=means.iloc[0])


def robustness(
    variants: Any,
    statistic: Callable[[Any], SupportsFloat],
    n: int | Sequence[int] | None = None,
    *,
    n_resamples: int = 200,
    confidence_level: float = 0.95,
    rng: Seed = 0,
    workers: Workers = None,
) -> Robustness:
    """`statistic` of samples from each of `variants`, a dict of models or simulators with the baseline first.

    The table has each mean with its interval, its `change`, that as an `effect` in standard deviations of one run,
    and Welch's p-value, multiplied by the number of comparisons.

    >>> from scipy import stats
    >>> robustness({"normal": stats.norm(), "heavy tails": stats.t(3)}, np.max, 100).changed
    ['heavy tails']
    """
    variants, level = named(variants, "variants"), as_confidence_level(confidence_level)
    if len(variants) < 2:
        raise ValueError("variants must hold the baseline and at least one other")
    runs = run_each(variants, {"statistic": statistic}, n, n_resamples, rng, workers)[..., 0]
    means, variances = runs.mean(axis=1), runs.var(axis=1, ddof=1)
    low, high = symmetric_interval(means, np.sqrt(variances / n_resamples), level, n_resamples - 1)
    effect = effect_size(runs[0], runs)
    weights = np.divide(variances, both := variances + variances[0], out=np.ones(len(runs)), where=both > 0)
    freedom = (n_resamples - 1) / (weights**2 + (1 - weights) ** 2)
    pvalues = np.minimum(2 * stdtr(freedom, -np.abs(effect) * np.sqrt(n_resamples / 2)) * (len(runs) - 1), 1)
    columns = {"mean": means, "low": low, "high": high, "change": means - means[0]}
    table = table_of(list(variants), columns | {"effect": effect, "pvalue": pvalues})
    return Robustness(table, dict(zip(variants, runs, strict=True)))


def effect_size(first: Array, second: Array) -> Array:
    """The difference of the means along the last axis, in pooled standard deviations."""
    change = second.mean(axis=-1) - first.mean(axis=-1)
    spread = np.sqrt((first.var(axis=-1, ddof=1) + second.var(axis=-1, ddof=1)) / 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(change == 0, 0, change / spread)


def run_each(
    sources: dict[Any, Any], statistics: dict[Any, Any], n: Any, count: int, rng: Seed, workers: Workers
) -> Array:
    """(sources, runs, statistics), all from independent seeds."""
    whole(count, "n_resamples", 4)
    job = partial(_each, {name: Call(one, "statistic").function for name, one in statistics.items()})
    rng, runs = np.random.default_rng(rng), []
    for name, source in sources.items():
        with noting(f"The source was {name!r}."):
            runs.append(simulate(source, job, n, n_resamples=count, rng=rng, workers=workers))
    return np.array(runs)


def _each(statistics: dict[Any, Any], data: Any) -> list[float]:
    values = [number(statistic(data), "statistic") for statistic in statistics.values()]
    if not np.isfinite(values).all():
        raise ValueError(f"{list(statistics)[np.isfinite(values).argmin()]!r} is NaN or infinite for a run")
    return values


@dataclass(frozen=True, eq=False, repr=False)
class Discrimination(Tabled):
    """The statistics, best first. `best` is None if none tells the two apart. `runs` has each one's two samples."""

    best: Any
    runs: dict[Any, Array]

    def _title(self) -> str:
        return "No statistic tells them apart" if self.best is None else f"Best statistic: {self.best}"

    def plot(self, ax: Axes | None = None) -> Axes:
        """The top statistic under each source."""
        name = self.table.index[0]
        return plot_overlap(self.runs[name], str(name), ax)


def discriminate(
    first: Any,
    second: Any,
    statistics: Any,
    n: int | Sequence[int] | None = None,
    *,
    n_resamples: int = 200,
    rng: Seed = 0,
    workers: Workers = None,
) -> Discrimination:
    """Rank `statistics`, a dict or a list of functions, by how well they tell two models or simulators apart.

    `separation` is the Kolmogorov-Smirnov distance between a statistic's two distributions: the best threshold assigns
    a run to its source with probability (1 + separation) / 2. Ties go to the larger `effect`, in standard deviations.
    `power` is the fraction of the second's runs outside the middle 95% of the first's. `pvalue` allows for the search.

    >>> from scipy import stats
    >>> discriminate(stats.norm(1), stats.expon(), [np.mean, np.std, stats.skew], 200).best
    'skew'
    """
    statistics = named(statistics, "statistics")
    a, b = run_each({"first": first, "second": second}, statistics, n, n_resamples, rng, workers).swapaxes(1, 2)
    test, effect = ks_2samp(a, b, axis=1, method="asymp"), effect_size(a, b)
    low, high = percentile_interval(a.T, 1 - LEVEL)
    columns = {
        "separation": test.statistic,
        "effect": effect,
        "power": ((low > b.T) | (high < b.T)).mean(axis=0),
        "pvalue": np.minimum(2 * np.exp(-n_resamples * test.statistic**2) * len(statistics), 1),  # Smirnov's limit
        "first": a.mean(axis=1),
        "second": b.mean(axis=1),
    }
    names, order = list(statistics), np.lexsort((-np.abs(effect), -test.statistic.round(12)))
    best = names[order[0]] if columns["pvalue"][order[0]] <= LEVEL else None
    runs = dict(zip(names, np.stack([a, b], axis=1), strict=True))
    return Discrimination(table_of(names, columns).iloc[order], best, runs)
