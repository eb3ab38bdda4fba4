"""A linear Gaussian system as the kernel takes it, and what a pass of the kernel leaves."""

from typing import NamedTuple

import numpy as np

from cx_ext.series.kalman import drive, forward
from cxkit._core.data.series import Measured
from cxkit._core.limits import check_recording
from cxkit._core.types import Array

#: A mode dies away if its eigenvalue is under this in size. Nearer 1, rounding cannot tell it from a unit root.
STABLE = 1 - 1e-9


def check_room(numbers: int) -> None:
    check_recording(numbers, "this", "use fewer samples or a smaller model")


class Run(NamedTuple):
    """kalman.pyx gives the layout. `unknown` marks the steps before which some state has infinite variance."""

    records: Array
    vague: Array
    slots: Array
    unknown: Array
    predicted: Array
    filtered: Array
    errors: Array
    log_likelihoods: Array


class System(NamedTuple):
    """The first six have a leading axis of time, of length 1 if they are constant. The next three are the start."""

    transition: Array
    state_offset: Array
    process_noise: Array
    observation: Array
    observation_offset: Array
    observation_noise: Array
    mean: Array
    covariance: Array
    vague: Array
    diagonal: bool  # whether the observations' errors are independent

    def run(self, y: Measured, *, keep: bool = True) -> Run:
        """Filter. Without `keep`, only the last covariance is recorded."""
        (n, p), m = y.values.shape, len(self.mean)
        kept, width = n if keep else 1, 2 * m * m + p * m
        check_room(kept * (2 * width + p * (m + 3)) + n * (2 * m + p + 2))
        # Pages that the kernel never writes cost nothing.
        records, vague = np.empty((kept, width + p * (m + 3))), np.zeros((kept, width))
        steps = np.empty(n, np.int64), np.empty(n, np.uint8), np.empty((n, m)), np.empty((n, m)), np.empty((n, p))
        run = Run(records, vague, *steps, np.empty(n))
        used = forward(self, y.values, y.lengths, run)
        return run._replace(records=records[:used], vague=vague[:used])

    def simulate(self, n: int, generator: np.random.Generator) -> tuple[Array, Array]:
        """States and observations. A vague state starts at its mean."""
        check_room(3 * n * (len(self.mean) + self.observation.shape[1]))
        states = np.empty((n, len(self.mean)))
        states[:1] = self.mean + noise(self.covariance[None], 1, generator)
        states[1:] = (noise(self.process_noise[:n], n, generator) + self.state_offset[:n])[:-1]
        drive(self.transition, states)
        seen = times(self.observation[:n], states) + self.observation_offset[:n]
        return states, seen + noise(self.observation_noise[:n], n, generator)


def times(matrices: Array, rows: Array) -> Array:
    """Each row times its own matrix, or times the only one."""
    return np.asarray(rows @ matrices[0].T if len(matrices) == 1 else np.einsum("tij,tj->ti", matrices, rows))


def root(covariance: Array) -> Array:
    """R with R R' = covariance, which may be singular or mix very different units. Null directions come first."""
    spread = np.sqrt(np.maximum(np.diagonal(covariance, axis1=-2, axis2=-1), 0))[..., None]
    unit = np.where(spread > 0, spread, 1)
    values, vectors = np.linalg.eigh(covariance / unit / unit.swapaxes(-1, -2))
    return np.asarray(spread * vectors * np.sqrt(np.where(values > 1e-13, values, 0))[..., None, :])


def noise(covariances: Array, n: int, generator: np.random.Generator) -> Array:
    if not covariances.any():
        return np.zeros((n, covariances.shape[-1]))
    roots = root(covariances)
    roots = roots[..., roots.any(axis=(0, 1))]
    return times(roots, generator.standard_normal((n, roots.shape[-1])))


def stationary_moments(transition: Array, offset: Array, process_noise: Array) -> tuple[Array, Array] | None:
    """The mean and covariance that the state settles to, if it does. Each pass doubles the steps summed."""
    if np.abs(np.linalg.eigvals(transition)).max() >= STABLE:
        return None
    covariance, power = process_noise, transition
    with np.errstate(all="ignore"):
        for _ in range(45):
            if not np.abs(power).max() > 1e-40:
                break
            covariance, power = covariance + power @ covariance @ power.T, power @ power
    if not np.abs(power).max() <= 1e-40:  # rounding had moved a repeated unit root inside the circle
        return None
    return np.linalg.solve(np.eye(len(offset)) - transition, offset), (covariance + covariance.T) / 2
