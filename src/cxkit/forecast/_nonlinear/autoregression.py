"""A nonlinear autoregression is a memory of the past and a readout of that memory."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cx_ext.forecast.innovations import gamma_taps
from cxkit._core.data.series import Measured
from cxkit._core.kalman import check_room
from cxkit._core.types import Array
from cxkit.forecast._model import Forecaster, Units, log_normal, unbroken
from cxkit.forecast._nonlinear.readouts import Readout, Regressor

#: Rows that a readout gets at once, so that Ctrl-C gets through.
BLOCK = 8192


class Memory(ABC):
    """Its state can be used after `depth` samples without a gap."""

    @property
    @abstractmethod
    def depth(self) -> int: ...

    @abstractmethod
    def states(self, z: Measured) -> Array:
        """In row t, the state before sample t."""

    @abstractmethod
    def absorb(self, states: Array, values: Array, forecasts: Array) -> Array:
        """The states one sample later."""

    def examples(self, z: Measured, least: int = 10) -> tuple[Array, Array]:
        """The states, and the samples that followed them."""
        rows = np.flatnonzero((unbroken(z) >= self.depth) & z.present)
        if len(rows) < (least := max(least, self.depth + 5)):
            raise ValueError(
                f"this model needs {least} samples that each follow {self.depth} others without a gap, "
                f"but x has {len(rows)}"
            )
        return self.states(z)[rows], z.values[rows, 0]


def held(z: Measured) -> Array:
    """The sample before each, or the last one seen. A trial opens at its first value, which no forecast is made for."""
    x, rows = z.values[:, 0], np.arange(len(z))
    filled = np.nan_to_num(x[np.maximum.accumulate(np.where(np.isnan(x), rows - z.positions, rows))])
    return np.where(z.positions == 0, filled, z.delayed(filled, 1))


@dataclass(frozen=True)
class Taps(Memory):
    """The gamma filter: tap 0 is the last sample, and each other moves a fraction `mu` of the way to the one before.

    With mu = 1 it is a delay line.
    """

    order: int
    mu: float = 1.0

    @property
    def depth(self) -> int:
        return self.order

    def states(self, z: Measured) -> Array:
        check_room(3 * len(z) * self.order)
        states = np.empty((len(z), self.order))
        gamma_taps(held(z), z.lengths, self.mu, states)
        return states

    def absorb(self, states: Array, values: Array, forecasts: Array) -> Array:
        return np.column_stack([values, (1 - self.mu) * states[:, 1:] + self.mu * states[:, :-1]])


def read_out(regressor: Regressor, states: Array) -> Array:
    parts = [np.ravel(regressor.predict(states[i : i + BLOCK])) for i in range(0, len(states), BLOCK)]
    return np.concatenate(parts, dtype=float) if parts else np.zeros(0)


class NonlinearAR(Forecaster):
    """Its noise is Gaussian. Forecasts of later steps feed the earlier ones back in, without noise."""

    def __init__(self, name: str, memory: Memory, readout: Readout, z: Measured, units: Units) -> None:
        self._name, self._memory, self._readout, self._units = name, memory, readout, units
        self.regressor, self.n_parameters = readout.regressor, readout.size + 1
        first = int(np.argmax(unbroken(z) >= memory.depth))
        self._opening = z.values[first - memory.depth : first + 1].copy()
        low, high = np.nanmin(z.values), np.nanmax(z.values)
        self._range = low - 0.05 * (high - low), high + 0.05 * (high - low)

    @property
    def order(self) -> int:
        return self._memory.depth

    @property
    def sigma(self) -> float:
        """The standard deviation of the noise."""
        return math.sqrt(self._readout.variance) * float(self._units.scale[0])

    def _states(self, z: Measured) -> Array:
        return self._memory.states(z)

    def _future(self, states: Array, rows: Array, noise: Array) -> Iterator[Array]:
        """Each step's values, from the states before `rows`. A fed-back value stays near those trained on, or near the
        last one seen, since a readout's guesses further out can run away."""
        last = states[:, 0]
        low, high = np.minimum(self._range[0], last - 1), np.maximum(self._range[1], last + 1)
        inside = (self._range[0] < last) & (last < self._range[1])
        low, high = np.where(inside, self._range[0], low), np.where(inside, self._range[1], high)
        for step, push in enumerate(noise):
            forecasts = read_out(self.regressor, self._with_inputs(states, rows + step))
            yield forecasts + push
            if step + 1 < len(noise):
                states = self._memory.absorb(states, np.clip(forecasts + push, low, high), forecasts)

    def _with_inputs(self, states: Array, rows: Array) -> Array:
        return states

    def _ahead(self, z: Measured, steps: int) -> Array:
        means = np.full(z.values.shape, np.nan)
        rows = np.flatnonzero((unbroken(z) >= self.order) & (z.positions + steps <= z.lengths.repeat(z.lengths)))
        for values in self._future(self._states(z)[rows], rows, np.zeros(steps)):
            means[rows, 0] = values
        return means

    def _densities(self, z: Measured) -> Array:
        means = self._ahead(z, 1)
        return np.where(np.isnan(means[:, 0]), np.nan, log_normal(z.values - means, self._readout.variance))

    def _continued(self, z: Measured, noise: Array) -> Array:
        future = self._future(self._states(z)[-1:], np.array([len(z) - 1]), noise)
        return np.fromiter((values[0] for values in future), float, len(noise))[:, None]

    def _path(self, z: Measured, steps: int) -> Array:
        return self._continued(z, np.zeros(steps)) if unbroken(z)[-1] >= self.order else np.full((steps, 1), np.nan)

    def _draw(self, n: int, generator: np.random.Generator) -> Array:
        noise = generator.normal(0, math.sqrt(self._readout.variance), max(n - self.order, 0))
        return np.vstack([self._opening[:-1], self._continued(Measured(self._opening), noise)])

    def __repr__(self) -> str:
        return f"<{self._name}: {self.n_parameters:,} parameters, sigma={self.sigma:.3g}>"
