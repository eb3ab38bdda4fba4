"""What all the baselines share: units, trials and gaps, and the methods of the model protocol."""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from cxkit._core.data.series import Measured, as_observations
from cxkit._core.data.table import has_rows
from cxkit._core.data.trials import Trials, recordings_of
from cxkit._core.options import whole
from cxkit._core.types import Array, Axes, NanPolicy, Seed, Series
from cxkit.forecast._plot import plot_forecast

MAX_STEPS = 10**8
#: The least noise of a fitted model, as a fraction of the data's variance. It keeps exact fits' likelihoods finite.
LEAST_VARIANCE = 1e-20


class Units(NamedTuple):
    """Each column's mean, standard deviation and correlation at lag 1, in the data that a model was fitted to."""

    center: Array
    scale: Array
    memory: Array


def training(x: Series, nan_policy: NanPolicy, *, table: bool = False, name: str = "x") -> tuple[Measured, Units]:
    """The data with mean 0 and variance 1, in which all models are fitted."""
    data = as_observations(x, name, nan_policy)
    width = data.width
    if width > 1 and not table:
        raise ValueError(f"{name} has {width} columns, but must be one series; choose a column, or use forecast.var")
    units = Units(*np.empty((3, width)))
    for j, column in enumerate(data.values.T):
        if math.isnan(np.fmax.reduce(column)):
            raise ValueError(f"every sample of {f'column {j} of ' * (width > 1)}{name} is a gap")
        scaled, units.center[j], units.scale[j] = Measured(column).standardized()
        if not units.scale[j]:
            raise ValueError(f"{f'column {j} of ' * (width > 1)}{name} is constant, but must vary")
        column[:] = scaled.values
        steps = scaled.values - data.delayed(scaled.values, 1)
        steps = steps[~np.isnan(steps)]
        units.memory[j] = min(max(1 - steps @ steps / (2 * len(steps)), -0.999), 1 - 1e-12) if len(steps) else 0
    return data, units


def unbroken(z: Measured) -> Array:
    """How many samples come just before each one, back to a gap or the start of its trial."""
    rows = np.arange(len(z))
    first = rows - z.positions
    first[1:] = np.where(np.isnan(z.values[:-1]).any(axis=1), rows[1:], first[1:])
    return np.asarray(rows - np.maximum.accumulate(first))


def log_normal(errors: Array, variances: Array | float) -> Array:
    """The log density of each row, without its missing entries."""
    with np.errstate(over="ignore"):
        return np.asarray(-0.5 * np.nansum(np.log(2 * np.pi * variances) + errors**2 / variances, axis=1))


class Forecaster(ABC):
    """A fitted baseline. `data` may be any series in the same units: the fit never changes.

    Subclasses work on standardized (samples, columns) arrays. They answer NaN where they have too little to go on, and
    there an AR(1) with the training data's mean, variance and correlation stands in, so that every sample is scored.
    """

    n_parameters: int
    _units: Units
    #: Whether the model itself carries its state through a gap, with no stand-in.
    bridges_gaps = False

    @abstractmethod
    def _densities(self, z: Measured) -> Array:
        """The log density of each sample, given those before it."""

    @abstractmethod
    def _ahead(self, z: Measured, steps: int) -> Array:
        """In row t, the forecast of sample t + steps - 1 from those before t."""

    @abstractmethod
    def _path(self, z: Measured, steps: int) -> Array:
        """The forecasts of the last row of `z`, which is a gap, and of the steps - 1 after it."""

    @abstractmethod
    def _draw(self, n: int, generator: np.random.Generator) -> Array: ...

    def log_likelihood(self, data: Series, *, nan_policy: NanPolicy = "raise") -> float:
        """Natural logarithm of the density of all of `data`, its first samples too."""
        return float(self._log_likelihoods(self._read(data, "data", nan_policy)).sum())

    def log_likelihoods(self, data: Series, *, nan_policy: NanPolicy = "raise") -> Any:
        """Each sample's part of `log_likelihood`, given those before it. A gap has NaN."""
        z = self._read(data, "data", nan_policy)
        return z.restore(np.where(np.isnan(z.values).all(axis=1), np.nan, self._log_likelihoods(z)))

    def predict(self, data: Series, *, horizon: int = 1, nan_policy: NanPolicy = "raise") -> Any:
        """Each sample's forecast from the samples at least `horizon` before it, in the shape of `data`."""
        z = self._read(data, "data", nan_policy)
        horizon = min(whole(horizon, "horizon", 1), z.longest + 1)
        means = self._ahead(z, horizon)
        if np.isnan(means).any():
            last, weight = self._stand_in(z)
            means = np.where(np.isnan(means), last * weight * self._units.memory ** (horizon - 1), means)
        means = self._restored(z.delayed(means, horizon - 1, 0.0))
        return z.restore(means[:, None] if means.ndim == 1 and has_rows(recordings_of(data)[0]) else means)

    def forecast(self, history: Series, steps: int = 1, *, nan_policy: NanPolicy = "raise") -> Any:
        """The `steps` values that follow `history`, or that follow each of its trials."""
        steps, z = whole(steps, "steps", 1, MAX_STEPS), self._read(history, "history", nan_policy)
        paths = []
        for past in np.split(z.values, z.starts[1:]):
            one = Measured(np.vstack([past, np.full(past.shape[1], np.nan)]))
            path = self._path(one, steps)
            if np.isnan(path).any():
                last, weight = self._stand_in(one)
                path = last[-1] * weight[-1] * self._units.memory ** np.arange(steps)[:, None]
            paths.append(self._restored(path))
        return Trials(tuple(paths)) if z.from_trials else paths[0]

    def sample(self, n: int, *, rng: Seed = None) -> Array:
        """A new series from the model."""
        n = whole(n, "n", 0, MAX_STEPS)
        return self._restored(self._draw(max(n, 1), np.random.default_rng(rng)))[:n]

    def plot(
        self, history: Series, steps: int = 20, ax: Axes | None = None, *, nan_policy: NanPolicy = "raise"
    ) -> Axes:
        """The end of `history`, its one-step forecasts, and the forecast of what follows."""
        last = recordings_of(history)[-1]
        past = as_observations(last, "history", nan_policy).values
        fitted = self.predict(last, nan_policy=nan_policy).reshape(past.shape)
        return plot_forecast(past, fitted, self.forecast(last, steps, nan_policy=nan_policy).reshape(steps, -1), ax)

    def _read(self, data: Series, name: str, nan_policy: NanPolicy) -> Measured:
        width = len(self._units.center)
        z = as_observations(data, name, nan_policy, wide=width > 1)
        if z.width != width:
            raise ValueError(f"{name} has {z.width} columns, but the model has {width}")
        return z.having((z.values - self._units.center) / self._units.scale)

    def _restored(self, z: Array) -> Array:
        values: Array = z * self._units.scale + self._units.center
        return values[:, 0] if values.shape[1] == 1 else values

    def _log_likelihoods(self, z: Measured) -> Array:
        densities = self._densities(z)
        if (lacking := np.isnan(densities)).any():
            last, weight = (part[lacking] for part in self._stand_in(z))
            densities[lacking] = log_normal(z.values[lacking] - last * weight, 1 - weight**2)
        return np.asarray(densities - ~np.isnan(z.values) @ np.log(self._units.scale))

    def _stand_in(self, z: Measured) -> tuple[Array, Array]:
        """The last value seen before each sample, and its weight in the AR(1)'s forecast."""
        rows = np.arange(len(z))[:, None]
        last = np.maximum.accumulate(np.where(np.isnan(z.values), -1, rows))
        last = np.vstack([np.full(last.shape[1], -1), last[:-1]])
        known = rows - last <= z.positions[:, None]
        values = np.take_along_axis(z.values, last, axis=0)
        return np.where(known, values, 0), np.where(known, self._units.memory ** (rows - last), 0)
