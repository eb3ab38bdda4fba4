"""Penalties that make a model pay for its flexibility."""

import math
from typing import Any

from cxkit._core.limits import MAX_COUNT
from cxkit._core.options import choice, nats_per_unit, probability, real, whole
from cxkit._core.types import NanPolicy, Series
from cxkit.inference._adapters.fitting import adapted, as_fit, is_model
from cxkit.inference._dataset import Dataset
from cxkit.inference._selection.losses import log_likelihood

#: Makes Rissanen's code lengths for the integers meet Kraft's equality.
KRAFT = 2.865064


def aic(model: Any, data: Series, *, nan_policy: NanPolicy = "raise") -> float:
    """Akaike's criterion, -2 log L + 2k, for k parameters."""
    return _criterion("aic", model, data, nan_policy)


def bic(model: Any, data: Series, *, nan_policy: NanPolicy = "raise") -> float:
    """Schwarz's criterion, -2 log L + k log n, for k parameters and n samples."""
    return _criterion("bic", model, data, nan_policy)


def description_length(model: Any, data: Series, *, base: float = 2, nan_policy: NanPolicy = "raise") -> float:
    """The bits in a two-part code (Rissanen 1983): for k, for k parameters to within 1/√n, and for the data.

    For measurements it leaves out the bits for their precision, which all models share.
    """
    return _criterion("description_length", model, data, nan_policy) * math.log(2) / nats_per_unit(base)


def _criterion(name: str, model: Any, data: Series, nan_policy: NanPolicy) -> float:
    rows, model = Dataset(data, nan_policy), adapted(model)
    return criteria(model if is_model(model) else as_fit(model, "model")(rows.whole), rows)[name]


def count_of(model: Any) -> float:
    if not hasattr(model, "n_parameters"):
        raise TypeError(f"a penalty needs a model with n_parameters, which {type(model).__name__} lacks")
    return real(model.n_parameters, "n_parameters", above=-1e-9)


def criteria(model: Any, rows: Dataset) -> dict[str, float]:
    k, n, fit = count_of(model), rows.n, log_likelihood(model, rows.whole)
    if not fit < math.inf:
        raise ValueError(f"the model's log-likelihood is {fit}, so it cannot be compared with others")
    bits, term = math.log2(KRAFT), k + 1
    while (term := math.log2(term)) > 0:
        bits += term
    return {
        "n_parameters": k,
        "log_likelihood": fit,
        "aic": 2 * (k - fit),
        "aicc": 2 * (k * n / (n - k - 1) - fit) if n > k + 1 else math.inf,
        "bic": k * math.log(n) - 2 * fit,
        "description_length": bits + k / 2 * math.log2(n) - fit / math.log(2),
    }


def vc_bound(error: float, n: int, dimension: float, *, delta: float = 0.05, method: str = "relative") -> float:
    """A bound on a two-class rule's true error rate, which holds with probability 1 - `delta`.

    The rule got the fraction `error` of `n` independent samples wrong, and is from a class of that VC `dimension`, d.

    - ``"relative"``: 2 error + (4 / n) (d log2(2en / d) + log2(4 / delta)), the tighter for small errors.
    - ``"additive"``: error + √((d ln(2en / d) + ln(4 / delta)) / n), Vapnik's.

    >>> round(vc_bound(0.01, 100_000, 10), 4)
    0.0265
    """
    choice(method, "method", ("relative", "additive"))
    error, n = probability(error, "error"), whole(n, "n", 1, MAX_COUNT)
    # A class cannot label the 2n points of the proof in more than all ways.
    d = min(real(dimension, "dimension", above=0), 2 * n)
    capacity = (d * math.log(2 * math.e * n / d) + math.log(4 / real(delta, "delta", 0, 1))) / n
    return 2 * error + 4 * capacity / math.log(2) if method == "relative" else error + math.sqrt(capacity)
