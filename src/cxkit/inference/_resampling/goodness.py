"""Goodness of fit by simulation."""

from collections.abc import Callable
from typing import Any

from cxkit._core.options import choice
from cxkit._core.results.returned import number
from cxkit._core.results.significance import ALTERNATIVES, Significance, significance_of
from cxkit._core.types import NanPolicy, Seed, Series, Workers
from cxkit.inference._adapters.fitting import adapted, is_model
from cxkit.inference._resampling.discrepancy import discrepancy
from cxkit.inference._resampling.parametric import Experiment


def goodness_of_fit(
    data: Series,
    statistic: Callable[..., float] | None = None,
    *,
    model: Any = None,
    fit: Any = None,
    alternative: str = "greater",
    n_resamples: int = 999,
    rng: Seed = None,
    nan_policy: NanPolicy = "raise",
    workers: Workers = None,
) -> Significance:
    """Test whether `statistic` is larger for `data` than for samples of the same shape from a model.

    Give the function to `fit` the model, or a `model` that owes nothing to the data. A statistic of two arguments
    gets the data and the model, which `fit` makes anew for each sample: without that, the data would lie closer to
    the model than its own samples do, and the test would hardly ever reject. The default statistic suits the kind
    of model, and ``goodness_of_fit(data, fit)`` is short for using it.

    >>> from scipy import stats
    >>> goodness_of_fit(stats.expon.rvs(size=200, random_state=0), fit=stats.norm, n_resamples=99, rng=0).pvalue
    0.01
    """
    choice(alternative, "alternative", ALTERNATIVES)
    if model is None and fit is None:
        if statistic is None:
            raise TypeError("goodness_of_fit needs fit, a function that fits a model to data, or a ready model")
        model, fit = (statistic, None) if is_model(adapted(statistic)) else (None, statistic)
        statistic = None
    experiment = Experiment(data, discrepancy if statistic is None else statistic, model, fit, nan_policy)
    observed = number(experiment.observed, "statistic")
    return significance_of(observed, experiment.replicates(n_resamples, rng, workers), alternative)
