"""Checks probability distributions, and lines two of them up outcome by outcome."""

from collections.abc import Mapping
from numbers import Number
from typing import Any, TypeAlias

import numpy as np

from cxkit._core.types import Array

#: Probabilities in an array-like of any shape, or by label in a mapping or a pandas object.
Distribution: TypeAlias = Any

#: How far from 1 a sum may be, which lets through a short table rounded to three decimals.
ROUNDING = 0.005


def as_distribution(given: Distribution, name: str) -> Array:
    """The probabilities as float64, in their own shape, scaled to sum to 1."""
    values = _numbers(list(given.values()) if isinstance(given, Mapping) else given, name)
    if not values.size:
        raise ValueError(f"{name} is empty")
    bad = ~(np.isfinite(values) & (values >= 0))
    if bad.any():
        first = int(bad.argmax())
        labels, index = _labels(given), tuple(map(int, np.unravel_index(first, values.shape)))
        where = f"label {labels[first]!r}" if labels else f"position {index if len(index) > 1 else first}"
        raise ValueError(
            f"{name} has {values.flat[first]} at {where}; probabilities must be finite and not negative, "
            "with 0 for an outcome that cannot occur"
        )
    with np.errstate(over="ignore"):
        total = float(values.sum())
    if total == 0:
        raise ValueError(f"{name} is all zeros; probabilities must sum to 1")
    if abs(total - 1) > ROUNDING:
        raise ValueError(
            f"{name} sums to {total:.6g}, but probabilities must sum to 1; if it holds counts or weights, divide it "
            "by its sum. Samples go to the functions of cx.info"
        )
    return values / total


def as_pair(p: Distribution, q: Distribution) -> tuple[Array, Array]:
    """Both, flat, over the same outcomes. Where both have labels, one that is absent has probability 0."""
    first, second = as_distribution(p, "p"), as_distribution(q, "q")
    p_labels, q_labels = _labels(p), _labels(q)
    if p_labels is not None and q_labels is not None and first.ndim == second.ndim:
        places: dict[Any, int] = {}
        p_places, q_places = _place(p_labels, places, "p"), _place(q_labels, places, "q")
        both = np.zeros((2, len(places)))
        both[0, p_places], both[1, q_places] = first.ravel(), second.ravel()
        return both[0], both[1]
    if first.shape != second.shape:
        raise ValueError(
            f"p has shape {first.shape} but q has shape {second.shape}; give both a probability for every outcome, "
            "or pass two dicts or Series to match them by label"
        )
    for name, other, labels in (("p", "q", p_labels), ("q", "p", q_labels)):
        # value_counts sorts by frequency, so pairing by position would quietly compare different outcomes.
        if labels is not None and labels != list(range(first.size) if first.ndim == 1 else np.ndindex(first.shape)):
            raise TypeError(f"{name} has labels but {other} has none; label both, or pass two arrays in the same order")
    return first.ravel(), second.ravel()


def _numbers(given: Distribution, name: str) -> Array:
    try:
        values = np.asarray(given)
    except ValueError:
        raise ValueError(f"the rows of {name} differ in length; fill them out with zeros") from None
    if values.ndim == 0:
        raise TypeError(f"{name} must be an array, dict or Series of probabilities, not {type(given).__name__}")
    if values.dtype.kind == "O":
        for position, item in enumerate(values.flat):
            if not isinstance(item, Number) or isinstance(item, complex):
                raise TypeError(f"{name} has {item!r} at position {position}; probabilities must be real numbers")
    elif values.dtype.kind not in "biuf":
        raise TypeError(f"{name} has dtype {values.dtype}, but must hold probabilities; samples go to cx.info")
    values = values.astype(float)
    return np.where(np.ma.getmaskarray(given), np.nan, values) if isinstance(given, np.ma.MaskedArray) else values


def _labels(given: Distribution) -> list[Any] | None:
    if isinstance(given, Mapping):
        if any(np.ndim(value) for value in given.values() if not isinstance(value, Number)):
            raise TypeError("a dict of probabilities needs one number for each label; label joint outcomes by tuples")
        return list(given)
    if not hasattr(given, "iloc"):
        return None
    rows = list(given.index)
    return rows if given.ndim == 1 else [(row, column) for row in rows for column in given.columns]


def _place(labels: list[Any], places: dict[Any, int], name: str) -> list[int]:
    found: dict[int, None] = {}
    for label in labels:
        place = places.setdefault(_key(label), len(places))
        if place in found:
            raise ValueError(f"{name} has the label {label!r} twice; add up its probabilities first")
        found[place] = None
    return list(found)


def _key(label: Any) -> Any:
    # NaN equals nothing, but value_counts(dropna=False) makes it a label.
    if isinstance(label, tuple):
        return tuple(map(_key, label))
    return np.nan if isinstance(label, float | np.floating) and np.isnan(label) else label
