"""The jackknife: a statistic's bias and error, from leaving out each part of the data in turn."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, SupportsFloat

import numpy as np

from cxkit._core.limits import MAX_RESAMPLES
from cxkit._core.parallel.jobs import connected, run_jobs
from cxkit._core.results.intervals import as_confidence_level, jackknife_bias_and_error, symmetric_interval
from cxkit._core.results.returned import has_no_value, number
from cxkit._core.types import Array, NanPolicy, Series, Workers
from cxkit.inference._dataset import Dataset
from cxkit.inference._resampling.blocks import MANY_TRIALS, Statistic, block_size, memory
from cxkit.inference._resampling.bootstrap import Bootstrap

#: By default, longer data are left out in this many parts.
MOST_PARTS = 2000
#: Random halves that are left out for a statistic that moves in jumps. They fix its error to within 4%.
HALVES = 400
#: A statistic moves in jumps if its replicates take less than this fraction of the values that they could.
FEW_VALUES = 0.25


@dataclass(frozen=True, eq=False, repr=False)
class Jackknife(Bootstrap):
    """An `Estimate` with its `bias`, and the `replicates` that leave out parts of about `block` samples."""

    bias: float | None = None
    block: int = 1

    @property
    def corrected(self) -> float | None:
        return None if self.value is None or self.bias is None else self.value - self.bias


def jackknife(
    data: Series,
    statistic: Callable[..., SupportsFloat],
    *,
    block: int | None = None,
    confidence_level: float = 0.95,
    nan_policy: NanPolicy = "raise",
    workers: Workers = None,
) -> Jackknife:
    """`statistic` of `data`, with its bias, standard error and confidence interval.

    By default it leaves out single samples if they show no dependence, else blocks (Künsch 1989), and of eight or
    more trials each trial. For a statistic that moves in jumps, such as a median, it leaves out random halves
    (Shao and Wu 1989). ``block=1`` is always the classical jackknife.

    The statistic returns a number or an `Estimate`. If leaving out any part takes its value away, there is no interval.

    >>> round(jackknife([2.0, 9.0, 4.0, 1.0], np.var).corrected, 4)  # the unbiased variance
    12.6667
    """
    level, measure = as_confidence_level(confidence_level), Statistic(data, statistic, nan_policy)
    rows, workers = measure.rows, connected(workers)
    sizes = _sizes_of_parts(rows, block)
    parts, observed = len(sizes), measure(rows.whole)
    result = partial(Jackknife, block=rows.n // parts, confidence_level=level)
    if has_no_value(observed):
        return result(None, None, reason=observed.reason)
    value = number(observed, "statistic")

    def leave_out(choices: Any) -> Array:
        """NaN marks a replicate without a value."""
        found = run_jobs(partial(_without, measure, sizes), choices, workers, job_size=rows.n, label="leaving out")
        if not all(each is None or math.isfinite(each) for each in (value, *found)):
            raise ValueError("the statistic is NaN or infinite for the data or for a part, so there is no interval")
        return np.array(found, float)

    replicates = leave_out(range(parts))
    bias, error = map(float, jackknife_bias_and_error(value, replicates, sizes))
    # A quantile takes the same few values whichever small part is left out, and they do not show its error.
    jumps = block is None and len(np.unique(replicates)) < FEW_VALUES * min(len(set(rows.columns[0].tolist())), parts)
    if jumps and not np.isnan(replicates).any():
        rng = np.random.default_rng(0)
        replicates = leave_out([rng.permutation(parts)[: parts // 2] for _ in range(HALVES)])
        kept = (parts - parts // 2) / (parts // 2)
        bias, error = kept * float(replicates.mean() - value), math.sqrt(kept * replicates.var())
    if lost := np.isnan(replicates).sum():
        return result(value, None, replicates, reason=f"{lost:,} of the {len(replicates):,} replicates have no value")
    return result(value, symmetric_interval(value, error, level, parts - 1), replicates, error, bias)


def _sizes_of_parts(rows: Dataset, block: int | None) -> Array:
    if block is None and len(rows.starts) > MANY_TRIALS:
        return np.diff(rows.starts)
    size = 1 if block is None and memory(rows) == 1 else block_size(rows, block)
    parts = min(rows.n // size, MOST_PARTS if block is None else MAX_RESAMPLES)
    return np.diff(np.arange(parts + 1) * rows.n // parts)


def _without(measure: Statistic, sizes: Array, parts: int | Array) -> float | None:
    rows, keep = measure.rows, np.ones(len(sizes), bool)
    keep[parts] = False
    kept = np.flatnonzero(np.repeat(keep, sizes))
    return measure.value(rows.apart(kept) if rows.as_trials else rows.joined(kept))
