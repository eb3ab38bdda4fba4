"""The power law itself, continuous or on the whole numbers, and its sizes, whose order and trials do not matter."""

import math
from collections.abc import Sized, ValuesView
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from cx_ext.powerlaw.xmin_scan import scaled_zeta
from cxkit._core.data.arrays import as_numbers, as_samples, is_categorical
from cxkit._core.data.trials import recordings_of
from cxkit._core.options import real, whole
from cxkit._core.types import Array, NanPolicy, Seed, Series

_BLOCK = 1 << 20
#: Values in one fit or one sample.
MAX_VALUES = 10**8
#: From here up, floats cannot tell one whole number from the next.
EXACT = 2.0**53


@dataclass(frozen=True)
class PowerLaw:
    """The distribution with density, or if `discrete` probability, proportional to x^-alpha from `xmin` up.

    >>> PowerLaw(3, xmin=2).survival([1, 2, 4]).round(6).tolist()
    [1.0, 1.0, 0.25]
    """

    alpha: float
    xmin: float = 1.0
    discrete: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "alpha", real(self.alpha, "alpha", above=1))
        object.__setattr__(self, "xmin", real(self.xmin, "xmin", above=0))
        if flag(self.discrete, "discrete") and not self.xmin.is_integer():
            raise ValueError(f"xmin must be a whole number for a discrete power law, not {self.xmin}")

    @property
    def n_parameters(self) -> int:
        return 1

    def log_density(self, x: Any) -> Array:
        """Natural logarithm of the density, or the probability, at each of `x`."""
        x = as_sizes(np.atleast_1d(x), "x", "raise")[0]
        possible = (x >= self.xmin) & (x == np.floor(x) if self.discrete else True)
        peak = -math.log(self.xmin) - math.log(self._mass(np.array([self.xmin]))[0])
        logs: Array = peak - self.alpha * log_ratio(np.maximum(x, self.xmin), self.xmin)
        logs[~possible] = -np.inf
        return logs

    def survival(self, x: Any) -> Array:
        """The probability of a value at least as large as each of `x`."""
        x = np.maximum(as_sizes(np.atleast_1d(x), "x", "raise")[0], self.xmin)
        x = np.ceil(x) if self.discrete else x
        decay: Array = np.exp((1 - self.alpha) * log_ratio(x, self.xmin))
        decay *= self._mass(x) / self._mass(np.array([self.xmin]))[0]
        return decay

    def log_likelihood(self, data: Series, *, nan_policy: NanPolicy = "raise") -> float:
        """Natural logarithm of the density of `data`; minus infinity if one of the values is impossible."""
        sizes = as_sizes(data, "data", nan_policy)[0]
        return float(self.log_density(sizes).sum()) if len(sizes) else 0.0

    def sample(self, n: int, *, rng: Seed = None) -> Array:
        """`n` exact draws. Those of a discrete power law are integers, or whole floats if one reaches 2^53."""
        values, generator = np.empty(whole(n, "n", 0, MAX_VALUES)), np.random.default_rng(rng)
        for start in range(0, n, _BLOCK):
            values[start : start + _BLOCK] = draw(self, min(n - start, _BLOCK), generator)[0]
        if (top := values.max(initial=0)) == np.inf:
            raise ValueError(f"a draw from {self} is past the range of floats; raise alpha or lower xmin")
        return values.astype(np.int64) if self.discrete and top < EXACT else values

    def _mass(self, starts: Array) -> Array:
        """The sum or integral of (x / start)^-alpha / start from each start up."""
        return scaled_zeta(self.alpha - 1, starts) if self.discrete else np.full(len(starts), 1 / (self.alpha - 1))


def draw(model: PowerLaw, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Values, and ln(value / xmin), which stays finite where a value overflows.

    A discrete value is a continuous one rounded down, and then accepted or rejected.
    """
    slope = model.alpha - 1
    logs = rng.standard_exponential(n * 3 // 2 + 8 if model.discrete else n) / slope
    with np.errstate(over="ignore"):
        if not model.discrete:
            root = np.exp(logs / 2)  # the whole factor could overflow though the value does not
            return model.xmin * root * root, logs
        values = model.xmin + np.floor(model.xmin * np.expm1(logs))
    capped = np.minimum(np.append(values, model.xmin), 1e100)
    surplus = capped * -np.expm1(-slope * np.log1p(1 / capped))
    kept = np.flatnonzero(rng.random(len(values)) * surplus[:-1] <= surplus[-1])[:n]
    values, logs = values[kept], logs[kept]
    logs = np.where(values < EXACT, np.log1p((values - model.xmin) / model.xmin), logs)
    if len(kept) == n:
        return values, logs
    more = draw(model, n - len(kept), rng)
    return np.append(values, more[0]), np.append(logs, more[1])


def as_sizes(x: Series, name: str, nan_policy: NanPolicy) -> tuple[Array, int]:
    """The values of all trials as floats, and the number of gaps. The array may be the user's: never write to it."""
    sized = [one for one in recordings_of(x) if isinstance(one, Sized) and getattr(one, "shape", None) != ()]
    if (n := sum(map(len, sized))) > MAX_VALUES:
        raise ValueError(f"{name} has {n:,} values, past the limit of {MAX_VALUES:,}; pass only the largest")
    columns, _, missing = as_samples(list(x) if isinstance(x, ValuesView) else x, name, nan_policy)
    if len(columns) != 1:
        raise ValueError(f"{name} has {len(columns)} columns, but must be one list of sizes; choose a column")
    if is_categorical(x):
        raise TypeError(f"{name} holds categories, but must hold numbers")
    column = columns[0] if missing is None else columns[0][~missing]
    # Heavy tails reach integers that floats round, which is harmless to a logarithm.
    try:
        if column.dtype.kind == "O":
            column = np.array([float(v) if isinstance(v, Integral) else v for v in column.tolist()], object)
        with np.errstate(over="raise"):
            sizes = column.astype(float) if column.dtype.kind in "iu" else as_numbers(column, name)
    except (OverflowError, FloatingPointError):
        raise ValueError(f"{name} has a number past the range of floats; divide by a larger unit") from None
    return sizes, len(columns[0]) - len(column)


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def log_ratio(high: Array | float, low: Array | float) -> Array:
    """ln(high / low), accurate both where they nearly agree and where the ratio would overflow."""
    with np.errstate(over="ignore"):
        logs: Array = np.log1p((high - low) / low)
    return logs if logs.max(initial=0) < np.inf else np.where(logs < np.inf, logs, np.log(high) - np.log(low))
