"""Linear models in state-space form, so that the Kalman filter gives exact likelihoods across gaps."""

from functools import cached_property

import numpy as np

from cx_ext.series.kalman import drive
from cxkit._core.data.series import Measured
from cxkit._core.kalman import System, check_room, stationary_moments
from cxkit._core.types import Array
from cxkit.forecast._model import Forecaster

#: The order of a model times the number of its columns.
MAX_LAGS = 512


def linear_system(
    ar: Array, ma: Array, intercept: Array, covariance: Array, d: int = 0, settles: bool = True
) -> System:
    """Harvey's form of an ARMA with (lags, k, k) coefficients, followed by `d` running sums, which start unknown.

    The ARMA starts from its stationary distribution if it has one and `settles`, and otherwise unknown too.
    """
    k = len(intercept)
    r = k * max(len(ar), len(ma) + 1)
    m = r + d
    transition, loading, offset = np.zeros((m, m)), np.zeros((m, k)), np.zeros(m)
    transition[:r, :r], transition[: k * len(ar), :k] = np.eye(r, k=k), ar.reshape(-1, k)
    loading[:k], loading[k : k + k * len(ma)], offset[:k] = np.eye(k), ma.reshape(-1, k), intercept
    observation, noise = np.eye(k, m), loading @ covariance @ loading.T
    if d:
        transition[r:, 0], transition[r:, r:], observation[:, r:] = 1, np.tri(d), 1
    mean, start, vague = np.zeros(m), np.zeros((m, m)), np.eye(m)
    if settles and (moments := stationary_moments(transition[:r, :r], offset[:r], noise[:r, :r])):
        (mean[:r], start[:r, :r]), vague[:r] = moments, 0
    steps = (part[None] for part in (transition, offset, noise, observation, np.zeros(k), np.zeros((k, k))))
    return System._make((*steps, mean, start, vague, True))


class Linear(Forecaster):
    """`_opening` is the start of the training data. A model that is not stationary samples what follows it."""

    _opening: Array
    bridges_gaps = True

    @cached_property
    def _system(self) -> System:
        raise NotImplementedError

    def _densities(self, z: Measured) -> Array:
        run = self._system.run(z, keep=False)
        return np.where(run.unknown, np.nan, run.log_likelihoods)

    def _ahead(self, z: Measured, steps: int) -> Array:
        system, m = self._system, len(self._system.mean)
        run = system.run(z, keep=False)
        affine = np.eye(m + 1)
        affine[:m, :m], affine[:m, m] = system.transition[0], system.state_offset[0]
        weights = system.observation[0] @ np.linalg.matrix_power(affine, steps - 1)[:m]
        return np.where(run.unknown[:, None], np.nan, run.predicted @ weights[:, :m].T + weights[:, m])

    def _path(self, z: Measured, steps: int) -> Array:
        system = self._system
        check_room(steps * len(system.mean))
        run, states = system.run(z, keep=False), system.state_offset.repeat(steps, axis=0)
        states[0] = np.nan if run.unknown[-1] else run.predicted[-1]
        drive(system.transition, states)
        return np.asarray(states @ system.observation[0].T)

    def _draw(self, n: int, generator: np.random.Generator) -> Array:
        system, m = self._system, len(self._system.mean)
        if system.vague.any():
            opening = np.vstack([self._opening, np.full(self._opening.shape[1], np.nan)])
            run = system.run(Measured(opening), keep=False)
            system = system._replace(mean=run.predicted[-1], covariance=run.records[0, : m * m].reshape(m, m))
        return system.simulate(n, generator)[1]
