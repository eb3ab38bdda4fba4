"""What the filters return."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cxkit._core.data.series import Measured
from cxkit._core.data.trials import recordings_of
from cxkit._core.results.intervals import symmetric_interval
from cxkit._core.types import Array, Axes
from cxkit.series._plot import plot_states


@dataclass(frozen=True, eq=False)
class States:
    """The state's distribution at each step. Arrays have a row for each step, and come as trials for trials."""

    _y: Measured = field(repr=False)
    _means: Array = field(repr=False)
    _covariances: Array = field(repr=False)
    confidence_level: float = field(default=0.95, kw_only=True)

    @property
    def mean(self) -> Any:
        """(steps, states)."""
        return self._y.restore(self._means)

    @property
    def covariance(self) -> Any:
        """(steps, states, states). It is infinite for a state of which nothing is known yet."""
        return self._y.restore(self._full())

    @property
    def std(self) -> Any:
        return self._y.restore(self._std())

    @property
    def interval(self) -> tuple[Any, Any]:
        """At the `confidence_level`, for a Gaussian with these moments."""
        low, high = symmetric_interval(self._means, self._std(), self.confidence_level)
        return self._y.restore(low), self._y.restore(high)

    def plot(self, ax: Axes | None = None) -> Axes:
        """The first six states with their intervals, in the first trial."""
        mean, low, high = (recordings_of(part)[0] for part in (self.mean, *self.interval))
        return plot_states(mean, low, high, self.confidence_level, ax)

    def _full(self) -> Array:
        return self._covariances

    def _std(self) -> Array:
        return np.asarray(np.sqrt(np.maximum(self._full().diagonal(0, 1, 2), 0)))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(steps={len(self._means)}, states={self._means.shape[1]})"


@dataclass(frozen=True, eq=False, repr=False)
class Filtered(States):
    """The state's distribution given the observations up to each step."""

    _densities: Array

    @property
    def log_likelihood(self) -> float:
        return float(self._densities.sum())

    @property
    def log_likelihoods(self) -> Any:
        """Each step's part, given the steps before it. A step with nothing observed has 0."""
        return self._y.restore(self._densities)

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, log_likelihood={self.log_likelihood:.6g})"
