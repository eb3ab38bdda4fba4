"""The forecasts that any model must beat, and scores against them."""

from typing import Any

import numpy as np

from cxkit._core.data.series import Measured, as_measured
from cxkit._core.data.trials import recordings_of
from cxkit._core.options import choice, whole
from cxkit._core.types import Array, NanPolicy, Series


def forecast(
    x: Series,
    *,
    horizon: int = 1,
    reference: Series | None = None,
    period: int | None = None,
    nan_policy: NanPolicy = "raise",
) -> Any:
    """For each sample, what persistence said `horizon` samples earlier; NaN where it had nothing to go on.

    That is the last value or, given a `reference` known in advance (such as clear-sky irradiance), the last ratio to
    it times its new value. With `period`, the reference is the mean of the same phase in earlier turns. The last
    value or ratio is held over gaps and over zeros of the reference.

    >>> forecast([1, 4, 0, 3], reference=[2, 4, 0, 2]).tolist()
    [nan, 2.0, 0.0, 2.0]
    """
    horizon, measured = whole(horizon, "horizon", 1), as_measured(x, "x", nan_policy)
    horizon = min(horizon, measured.longest)
    if reference is not None and period is not None:
        raise ValueError("give a reference or a period, not both")
    if period is not None:
        period = whole(period, "period", 1, measured.longest)
        now, then = ([_seasonal(one, period, lead) for one in measured.trials] for lead in (1, horizon))
    elif reference is not None:
        now = then = _alongside(reference, "reference", measured, nan_policy).trials
    else:
        now = then = [np.ones(length) for length in measured.lengths if length]
    parts = []
    for values, base, target in zip(measured.trials, now, then, strict=True):
        ratios = np.divide(values, base, out=np.full(len(values), np.nan), where=base != 0)
        held = ratios[np.maximum.accumulate(np.where(np.isnan(ratios), 0, np.arange(len(ratios))))]
        parts.append(Measured(held).delayed(held, horizon) * target)
    return measured.restore(np.concatenate(parts))


def skill_score(
    x: Series,
    predicted: Series,
    *,
    horizon: int = 1,
    reference: Series | None = None,
    period: int | None = None,
    loss: str = "mse",
    nan_policy: NanPolicy = "raise",
) -> float:
    """1 less the error of `predicted` over that of `forecast`: 1 is perfect, and 0 is no better than persistence.

    ``predicted[t]`` is the forecast of ``x[t]``, or NaN for none. `loss` is "mse", "rmse" or "mae", over the samples
    that both forecasts cover.
    """
    choice(loss, "loss", ("mse", "rmse", "mae"))
    measured = as_measured(x, "x", nan_policy)
    baseline = forecast(x, horizon=horizon, reference=reference, period=period, nan_policy=nan_policy)
    theirs = _alongside(predicted, "predicted", measured, "omit").values
    forecasts = np.array([theirs, np.concatenate(recordings_of(baseline))])
    errors = np.abs(forecasts / 2 - measured.values / 2)  # halved, so that no difference overflows
    errors = errors[:, ~np.isnan(errors).any(axis=0)]
    if not errors[1].any():
        raise ValueError("there is no score: persistence makes no error on the samples that both forecasts cover")
    with np.errstate(over="ignore"):  # a model that is vastly worse scores minus infinity
        model, persistence = np.mean((errors / errors[1].max()) ** (1 if loss == "mae" else 2), axis=1)
    return float(1 - (model / persistence) ** (0.5 if loss == "rmse" else 1))


def _alongside(other: Series, name: str, measured: Measured, nan_policy: NanPolicy) -> Measured:
    result = as_measured(other, name, nan_policy)
    result.check_paired(measured, f"{name} and x")
    return result


def _seasonal(values: Array, period: int, lead: int) -> Array:
    """The mean of each sample's phase, over the turns that were known `lead` samples before it."""
    turns = np.append(values, np.full(-len(values) % period, np.nan)).reshape(-1, period)
    counts = np.cumsum(~np.isnan(turns), axis=0)
    means = np.divide(np.nancumsum(turns, axis=0), counts, out=np.full(turns.shape, np.nan), where=counts > 0)
    return Measured(values).delayed(means.ravel()[: len(values)], -(-lead // period) * period)
