"""Reads what a user's function returns: numbers, estimates, or the results of tests."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cxkit._core.results.estimate import Estimate
from cxkit._core.types import Array


def numbers(returned: Any, name: str) -> Array:
    """What the function `name` returned, as floats. Masked entries and estimates without a value are NaN."""
    try:
        values = _unwrapped(returned)
        if values is None or isinstance(values, str) or np.iscomplexobj(values):
            raise TypeError
        if isinstance(values, np.ma.MaskedArray):
            return np.asarray(np.where(np.ma.getmaskarray(values), np.nan, values.data), float)
        return np.asarray(values, float)
    except (TypeError, ValueError):
        raise TypeError(f"{name} must return real numbers, but returned a {type(returned).__name__}") from None


def _unwrapped(returned: Any) -> Any:
    if isinstance(returned, Estimate):
        return np.nan if returned.value is None else returned.value
    if isinstance(returned, Mapping):
        returned = list(returned.values())
    if isinstance(returned, list | tuple) and any(isinstance(item, Estimate) for item in returned):
        return [_unwrapped(item) for item in returned]
    return returned


def number(returned: Any, name: str) -> float:
    """An estimate stands for its value, and a test for its statistic. An estimate without a value raises its reason."""
    if isinstance(returned, float) or has_no_value(returned):
        return float(returned)
    advice = "pass a function that picks one"
    try:
        values = numbers(returned if isinstance(returned, Estimate) else getattr(returned, "statistic", returned), name)
    except TypeError:
        raise TypeError(f"{name} must return one number, but returned a {type(returned).__name__}; {advice}") from None
    if values.size != 1:
        raise TypeError(f"{name} must return one number, but returned {values.size}; {advice}")
    return float(values.item())


def number_or_none(returned: Any, name: str) -> float | None:
    """For a replicate, which may well have no value."""
    return None if has_no_value(returned) else number(returned, name)


def has_no_value(returned: Any) -> bool:
    return isinstance(returned, Estimate) and returned.value is None
