"""Checks on scalar arguments."""

import math
import operator
import sys
from collections.abc import Collection
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np

from cxkit._core.limits import MAX_LISTED


def whole(value: Any, name: str, least: int, most: float = math.inf) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if not least <= number <= most:
        allowed = f"at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise ValueError(f"{name} must be {allowed}, not {number}")
    return number


def wholes(values: Any, name: str, least: int) -> list[int]:
    if isinstance(values, str) or not np.iterable(values):
        raise TypeError(f"{name} must be a sequence of integers, such as range(1, 11), not {values!r}")
    listed = list(islice(values, MAX_LISTED + 1))
    if len(listed) > MAX_LISTED:
        raise ValueError(f"{name} is past the limit of {MAX_LISTED:,} entries; space them more widely")
    return [whole(value, f"each of {name}", least) for value in listed]


def real(value: Any, name: str, above: float = -math.inf, below: float = math.inf) -> float:
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if (isinstance(value, int) and abs(value) > sys.float_info.max) or not above < float(value) < below:
        ends = [f" {word} {end:g}" for word, end in (("above", above), ("below", below)) if math.isfinite(end)]
        raise ValueError(f"{name} must be a finite number{' and'.join(ends)}, not {value}")
    return float(value)


def time_span(value: Any, name: str) -> float:
    """A step or a duration, in a unit in which rates and their squares stay within the range of a float."""
    return real(value, name, above=1e-100, below=1e100)


def within(value: Any, name: str, least: float, most: float = math.inf) -> float:
    """As `real`, for a range that includes its ends."""
    if not least <= real(value, name) <= most:
        allowed = f"at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        raise ValueError(f"{name} must be {allowed}, not {value}")
    return float(value)


def probability(value: Any, name: str) -> float:
    return within(value, name, 0, 1)


def choice(value: Any, name: str, allowed: Collection[Any]) -> None:
    if value not in tuple(allowed):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}")


def nats_per_unit(base: float) -> float:
    return math.log(2) if base == 2 else math.log(real(base, "base", above=1))
