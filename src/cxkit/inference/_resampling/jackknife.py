"""The jackknife: a statistic's bias and error, from leaving out each part of the data in turn."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from cxkit._core.limits import MAX_RESAMPLES
from cxkit._core.parallel.jobs import connected, run_jobs
from cxkit._core.results.significance import plot_replicates
from cxkit._core.results.style import readable
from cxkit._core.types import Array, Interval, NanPolicy, Series, Workers
from cxkit.inference._adapters.fitting import data_first
from cxkit.inference._resampling.blocks import MANY_TRIALS, block_size, memory
from cxkit.inference._resampling.bootstrap import Measure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: By default, longer data are left out in this many parts.
MOST_PARTS = 2000
HALVES = 400


@readable
@dataclass(frozen=True, eq=False)
class Jackknife:
    """An estimate, and the `replicates` that leave out parts of about `block` samples."""

    value: float
    bias: float
    standard_error: float
    interval: Interval
    block: int
    replicates: Array = field(repr=False)

    @property
    def corrected(self) -> float:
        return self.value - self.bias

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        return plot_replicates(self.replicates, self.value, "data", ax, self.interval)


def jackknife(
    data: Series,
    statistic: Callable[..., float],
    *,
    block: int | None = None,
    nan_policy: NanPolicy = "raise",
    workers: Workers = None,
) -> Jackknife:
    """`statistic` of `data`, with its bias, standard error and 95% interval.

    By default it leaves out single samples if they show no dependence, else blocks (Künsch 1989), and of eight or
    more trials each trial. For a statistic that moves in jumps, such as a median, it leaves out random halves
    (Shao and Wu 1989). ``block=1`` is always the classical jackknife.

    >>> round(jackknife([2.0, 9.0, 4.0, 1.0], np.var).corrected, 4)  # the unbiased variance
    12.6667
    """
    from scipy.special import stdtrit

    measure = Measure(*data_first(data, statistic), nan_policy)
    rows = measure.rows
    by_trial = block is None and len(rows.starts) > MANY_TRIALS
    size = 1 if by_trial or (block is None and memory(rows) == 1) else block_size(rows, block)
    parts = min(rows.n // size, MOST_PARTS if block is None else MAX_RESAMPLES)
    sizes = np.diff(rows.starts if by_trial else np.arange(parts + 1) * rows.n // parts)
    value, parts, workers = measure(rows.whole), len(sizes), connected(workers)

    def leave_out(choices: Any) -> Array:
        found = run_jobs(partial(_without, measure, sizes), choices, workers, job_size=rows.n, label="leaving out")
        if not np.isfinite([value, *found]).all():
            raise ValueError("the statistic is NaN or infinite for the data or for a part, so there is no interval")
        return np.array(found)

    replicates = leave_out(range(parts))
    # A quantile takes the same few values whichever small part is left out, and they do not show its error.
    if block is None and len(np.unique(replicates)) < min(len(set(rows.columns[0].tolist())), parts) / 4:
        rng = np.random.default_rng(0)
        replicates = leave_out([rng.permutation(parts)[: parts // 2] for _ in range(HALVES)])
        kept = (parts - parts // 2) / (parts // 2)
        bias, error = kept * float(replicates.mean() - value), math.sqrt(kept * replicates.var())
    else:
        # Parts of unequal size are weighted as by Busing, Meijer and van der Leeden (1999).
        others = rows.n / sizes - 1
        pseudo = others * (value - replicates)
        bias = 0.0 - float(pseudo @ sizes) / rows.n
        error = math.sqrt(np.mean((pseudo + bias) ** 2 / others))
    half = float(stdtrit(parts - 1, 0.975)) * error
    return Jackknife(value, bias, error, (value - half, value + half), rows.n // parts, replicates)


def _without(measure: Measure, sizes: Array, parts: int | Array) -> float:
    rows, keep = measure.rows, np.ones(len(sizes), bool)
    keep[parts] = False
    kept = np.flatnonzero(np.repeat(keep, sizes))
    return measure(rows.apart(kept) if rows.as_trials else rows.joined(kept))
