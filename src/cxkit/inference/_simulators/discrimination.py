"""Finds the statistic on which two mechanisms differ most."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cxkit._core.results.intervals import percentile_interval
from cxkit._core.types import Array, Axes, Seed, Workers
from cxkit.inference._calling import named
from cxkit.inference._plot import plot_overlap
from cxkit.inference._simulators.robustness import LEVEL, effect_size, run_each
from cxkit.inference._tables import Tabled, table_of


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
    from scipy.stats import ks_2samp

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
