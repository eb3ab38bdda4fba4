"""The extended and unscented Kalman filters.

Each replaces the model's functions, step by step, with lines plus noise. Kalman's filter and smoother do the rest.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from cxkit._core.data.series import Measured
from cxkit._core.kalman import System, check_room, root
from cxkit._core.options import real
from cxkit._core.parallel.jobs import progress
from cxkit._core.results.intervals import as_confidence_level
from cxkit._core.types import Array, NanPolicy, Series
from cxkit.series._filters.kalman import Kalman
from cxkit.series._filters.state_space import Mapping, StateSpace, at, observations_for

#: Sigma points this many times nearer or farther than usual lose all the digits of their squares to rounding.
WIDEST = 1e8
#: An axis of the covariance is degenerate if it is shorter than this fraction of its state's standard deviation.
DEGENERATE = 1e-6
#: From a function of rows, a mean and a covariance: the slope, the value at the mean, and the covariance left over.
Linearizer = Callable[[Callable[[Array], Array], Array, Array], tuple[Array, Array, Array | float]]


def extended_kalman(
    y: Series, model: StateSpace, *, confidence_level: float = 0.95, nan_policy: NanPolicy = "raise"
) -> Kalman:
    """Filter with the functions' tangents at the current estimate, found by central differences."""
    return _filter(observations_for(y, model, nan_policy), model, tangent, confidence_level)


def unscented_kalman(
    y: Series,
    model: StateSpace,
    *,
    alpha: float = 1.0,
    beta: float | None = None,
    kappa: float | None = None,
    confidence_level: float = 0.95,
    nan_policy: NanPolicy = "raise",
) -> Kalman:
    """Filter by passing 2 m + 1 sigma points of the m states through the functions (Julier and Uhlmann 1997).

    They lie alpha sqrt(m + kappa) deviations out. The defaults, kappa = max(3 - m, 0) and beta = 0 for alpha = 1 or
    else 2, give no weight below 0, and match a Gaussian's fourth moments along the axes for up to three states.
    """
    data, m = observations_for(y, model, nan_policy), model.n_states
    alpha = real(alpha, "alpha", 1 / WIDEST, WIDEST)
    kappa = max(3 - m, 0) if kappa is None else real(kappa, "kappa", -m, WIDEST**2)
    beta = 2.0 * (alpha != 1) if beta is None else real(beta, "beta", -(WIDEST**2), WIDEST**2)
    return _filter(data, model, partial(_sigma_points, alpha * math.sqrt(m + kappa), beta - alpha**2), confidence_level)


def tangent(function: Callable[[Array], Array], mean: Array, covariance: Array) -> tuple[Array, Array, float]:
    spread, size = np.sqrt(covariance.diagonal()), np.abs(mean)
    # The step balances curvature on the scale of the spread against rounding in the mean.
    steps = np.where(spread > 0, np.cbrt(1e-16 * (size + spread)) * np.cbrt(spread) ** 2, 0) + 1e-13 * size
    steps = np.where(steps > 0, steps, 1e-6)
    above, below, m = mean + np.diag(steps), mean - np.diag(steps), len(mean)
    images = function(np.vstack([above, below, mean]))
    return (images[:m] - images[m:-1]).T / (above - below).diagonal(), images[-1], 0.0


def _sigma_points(
    radius: float, excess: float, function: Callable[[Array], Array], mean: Array, covariance: Array
) -> tuple[Array, Array, Array]:
    m, spread = len(mean), np.sqrt(covariance.diagonal())
    unit = np.where(spread > 0, spread, 1)
    try:
        axes = np.linalg.cholesky(covariance)
        regular = bool((axes.diagonal() > DEGENERATE * spread).all())
    except np.linalg.LinAlgError:
        regular = False
    if not regular:
        axes = root(covariance)
    inverse = np.linalg.inv(axes / unit[:, None]) if regular else np.linalg.pinv(axes / unit[:, None])
    images = function(np.vstack([mean + radius * axes.T, mean - radius * axes.T, mean]))
    above, below = images[:m] - images[-1], images[m:-1] - images[-1]
    bends = (above + below) / (2 * radius)
    shift = bends.sum(axis=0) / radius
    left = bends.T @ bends + excess * np.outer(shift, shift)
    if excess * m < -(radius**2) * (1 + 1e-9):  # a negative weight can leave it indefinite
        left = root(left) @ root(left).T
    return (above - below).T / (2 * radius) @ inverse / unit, images[-1] + shift, left


def _filter(y: Measured, model: StateSpace, linearize: Linearizer, confidence_level: float) -> Kalman:
    confidence_level = as_confidence_level(confidence_level)
    given, m, p = model._system, model.n_states, model.n_observations
    if model.linear:
        return Kalman.of(given, y, confidence_level)
    if given.vague.any():
        raise ValueError("a model with functions needs a finite initial_covariance")
    check_room(len(y.values) * (8 * m * m + 4 * p * m + p * p))

    def line(function: Mapping | None, parts: tuple[Array, ...], t: int, mean: Array, spread: Array) -> list[Array]:
        slope, offset, noise = (at(part, t) for part in parts)
        if function:
            slope, value, left = linearize(partial(function, t=t), mean, spread)
            offset, noise = offset + value - slope @ mean, noise + left
        return [np.ascontiguousarray(part)[None] for part in (slope, offset, noise)]

    # The kernel counts time within a trial, so the trials run as one, and a step that forgets all parts them.
    restart = [np.zeros((1, m, m)), given.mean[None], given.covariance[None]]
    lines = [np.empty((len(y.values), *part.shape[1:])) for part in given[:6]]
    positions, mean, covariance = [*y.positions.tolist(), 0], given.mean, given.covariance
    for row in progress(range(len(y.values)), "filtering"):
        t = positions[row]
        view = line(model._view, given[3:6], t, mean, covariance)
        step = System._make((*restart, *view, mean, covariance, given.vague, False))
        run = step.run(Measured(y.values[row : row + 1]))
        mean, covariance = run.filtered[0], run.records[0, m * m : 2 * m * m].reshape(m, m)
        move = line(model._move, given[:3], t, mean, covariance) if positions[row + 1] else restart
        for store, part in zip(lines, move + view, strict=True):
            store[row] = part[0]
        mean, covariance = move[0][0] @ mean + move[1][0], move[0][0] @ covariance @ move[0][0].T + move[2][0]
        np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), 0))
    return Kalman.of(System._make((*lines, *given[6:9], False)), y, confidence_level, joined=True)
