"""Intervals from resamples of the data, or from samples of a model."""

import math
import warnings
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from cxkit._core.data.trials import Trials
from cxkit._core.options import choice
from cxkit._core.results.intervals import standard_deviation
from cxkit._core.types import Array, Interval, NanPolicy, Seed, Series, Workers
from cxkit.inference._adapters.fitting import data_first
from cxkit.inference._calling import Call, noting, number
from cxkit.inference._dataset import Dataset
from cxkit.inference._resampling.blocks import MANY_TRIALS, block_size, draw_blocks
from cxkit.inference._resampling.parametric import Experiment, replicate
from cxkit.inference._resampling.results import Bootstrap

METHODS = ("parametric", "block", "stationary", "independent", "trials")
#: The BCa interval takes a jackknife. Beyond this many samples it is too slow, and too like the percentile interval.
MAX_BCA = 5000


def bootstrap(
    data: Series,
    statistic: Callable[..., float],
    *,
    model: Any = None,
    fit: Any = None,
    method: str | None = None,
    block: int | None = None,
    n_resamples: int = 999,
    rng: Seed = None,
    nan_policy: NanPolicy = "raise",
    workers: Workers = None,
) -> Bootstrap:
    """`statistic` of `data`, with a 95% interval.

    - ``"parametric"``, the default with a `model` or a function to `fit` one, draws samples of the same shape from
      it. A statistic of two arguments gets the data and the model, refitted. The interval joins the percentile
      interval with its reflection about the estimate. That covers a statistic that is biased, or at the end of its
      range, where the percentile interval alone does not. With `fit`, the percentiles are corrected for bias.
    - ``"block"``, the default otherwise, joins blocks of `block` samples (Politis and Romano 1992), and
      ``"stationary"`` blocks of that mean length (Politis and Romano 1994).
    - ``"trials"``, the default for eight or more, draws whole trials.
    - ``"independent"`` draws single rows, and gives SciPy's BCa interval.

    >>> low, high = bootstrap(np.random.default_rng(0).normal(size=500), np.mean, rng=0).interval
    >>> low < 0 < high
    True
    """
    data, statistic = data_first(data, statistic)
    parametric = model is not None or fit is not None
    if method is not None:
        choice(method, "method", METHODS)
        if parametric != (method == "parametric"):
            raise ValueError('method="parametric" needs model or fit, and the other methods take neither')
    if block is not None and (parametric or method in ("independent", "trials")):
        raise ValueError('block applies only to method="block" and "stationary"; leave it out')
    if parametric:
        experiment = Experiment(data, statistic, model, fit, nan_policy)
        value, replicates = experiment.value, experiment.replicates(n_resamples, rng, workers)
        low, high = _percentiles(value, replicates)
        direct = (low, high) if experiment.fit is None else _bias_corrected(value, replicates)
        interval = min(direct[0], 2 * value - high), max(direct[1], 2 * value - low)
        if experiment.fit is not None and not experiment.takes_model:
            # Unless the statistic is the fit's own, it also stands apart from its replicates by chance.
            shift = value - float(np.median(replicates))
            interval = min(interval[0], low + shift), max(interval[1], high + shift)
        return Bootstrap(value, interval, replicates, standard_deviation(replicates))

    measure = Measure(data, statistic, nan_policy)
    rows = measure.rows
    trials = len(rows.starts) - 1
    method = method or ("trials" if trials >= MANY_TRIALS and block is None else "block")
    if method == "trials" and trials < 2:
        raise ValueError('method="trials" needs two or more, as cx.trials(a, b, ...)')
    size = block_size(rows, block) if method in ("block", "stationary") else 1
    job = partial(_of_trials, measure) if method == "trials" else partial(_of_blocks, measure, size, method)
    value, replicates = measure(rows.whole), np.array(replicate(job, n_resamples, rng, workers, rows.n))
    ends = _percentiles(value, replicates)
    if method == "independent":
        return Bootstrap(value, _bca(measure, replicates) or ends, replicates, standard_deviation(replicates))
    # The joins bias the replicates but not the estimate, so only their scatter about their median counts.
    scale, widening = _few_blocks(method, 1 / trials if method == "trials" else size / rows.n)
    low, high = (value + (end - float(np.median(replicates))) * scale * widening for end in ends)
    interval = (-math.inf if math.isnan(low) else low, math.inf if math.isnan(high) else high)
    return Bootstrap(value, interval, replicates, standard_deviation(replicates) * scale)


class Measure:
    """A statistic of rows of the data. One of two arguments gets the X and y of a pair."""

    def __init__(self, data: Series, statistic: Any, nan_policy: NanPolicy) -> None:
        self.call, self.rows = Call(statistic, "statistic"), Dataset(data, nan_policy, keep=True)
        if self.rows.n < 2:
            raise ValueError("data has one sample, but resampling needs two or more")

    def __call__(self, data: Any) -> float:
        spread = self.rows.paired and len(self.call.needs) == 2
        with noting(f"The statistic was given {type(data).__name__}."):
            return number(self.call.function(*data) if spread else self.call.function(data), "statistic")


def _of_blocks(measure: Measure, size: int, method: str, seed: Seed) -> float:
    rows = measure.rows
    return measure(rows.refilled(draw_blocks(rows, size, method == "stationary", np.random.default_rng(seed))))


def _of_trials(measure: Measure, seed: Seed) -> float:
    rows = measure.rows
    drawn = np.random.default_rng(seed).integers(len(rows.starts) - 1, size=len(rows.starts) - 1)
    spans = zip(rows.starts[drawn], rows.starts[drawn + 1], strict=True)
    if rows.paired:
        return measure(rows.joined(np.concatenate([np.arange(*span) for span in spans])))
    return measure(Trials(tuple(rows.stretch(start, stop - 1) for start, stop in spans)))


def _percentiles(value: float, replicates: Array, levels: Any = (0.025, 0.975)) -> Interval:
    if np.isnan(value) or np.isnan(replicates).any():
        raise ValueError("the statistic is NaN for the data or for a replicate, so there is no interval")
    with np.errstate(invalid="ignore"):
        low, high = np.quantile(replicates, levels, method="weibull").tolist()
    return -math.inf if math.isnan(low) else low, math.inf if math.isnan(high) else high


def _bias_corrected(value: float, replicates: Array) -> Interval:
    """Efron's BC interval. The plain percentiles would count the estimate's bias twice."""
    from scipy.special import ndtr, ndtri

    below = ((replicates < value).sum() + (replicates <= value).sum() + 1) / (2 * len(replicates) + 2)
    return _percentiles(value, replicates, ndtr(2 * ndtri(below) + ndtri([0.025, 0.975])))


def _few_blocks(method: str, share: float) -> tuple[float, float]:
    """Blocks that are each this `share` of the data scatter too little, and their scatter is itself uncertain.

    Returns the factor that mends the first, and the ratio of Student's quantile to the normal one for the second.
    """
    from scipy.special import ndtri, stdtrit

    lost, freedom = {
        "block": (share, 1.5 * (1 / share - 1)),
        "stationary": (2 * share * (1 - share), 1 / share),
        "trials": (share, 1 / share - 1),
    }[method]
    return 1 / math.sqrt(1 - lost), float(stdtrit(freedom, 0.975) / ndtri(0.975))


def _bca(measure: Measure, replicates: Array) -> Interval | None:
    """None where it is undefined, as when leaving out a sample changes nothing."""
    from scipy import stats

    rows = measure.rows
    if rows.n > MAX_BCA:
        return None
    drawn: Any = SimpleNamespace(bootstrap_distribution=replicates)

    def of(samples: Array) -> float:
        data = rows.joined(samples.astype(int))
        return measure(Trials((data,)) if rows.as_trials else data)

    with warnings.catch_warnings(action="ignore"):
        result = stats.bootstrap(
            (np.arange(rows.n),), of, n_resamples=0, batch=64, vectorized=False, bootstrap_result=drawn
        )
    low, high = map(float, result.confidence_interval)
    return (low, high) if low <= high else None
