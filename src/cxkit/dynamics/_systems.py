"""Four standard chaotic systems. Without a `start`, each begins at random and runs on to its attractor first."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from cx_ext.dynamics import orbits
from cxkit._core.options import real, time_span, whole, within
from cxkit._core.types import Array, Seed

MAX_LENGTH = 10**8
#: Steps of a map, or units of a flow's time, that are dropped after a random start.
SETTLING_STEPS, SETTLING_TIME = 1000, 200.0


def logistic(n: int, *, r: float = 4.0, start: float | None = None, rng: Seed = None) -> Array:
    """`n` values of x -> r x (1 - x) (May 1976).

    >>> logistic(3, r=2, start=0.25).tolist()
    [0.25, 0.375, 0.46875]
    """
    r, start = within(r, "r", 0, 4), None if start is None else within(start, "start", 0, 1)
    skip = SETTLING_STEPS if start is None else 0
    out = np.empty(whole(n, "n", 1, MAX_LENGTH) + skip)
    orbits.logistic(np.random.default_rng(rng).uniform(0.1, 0.9) if start is None else start, r, out)
    return out[skip:]


def henon(n: int, *, a: float = 1.4, b: float = 0.3, start: Any = None, rng: Seed = None) -> Array:
    """`n` rows (x, y) of the map to (1 - a x² + y, b x) (Hénon 1976)."""
    skip = SETTLING_STEPS if start is None else 0
    x, y = _start(start, (0, 0), rng)
    out = np.empty((whole(n, "n", 1, MAX_LENGTH) + skip, 2))
    orbits.henon(x, y, real(a, "a"), real(b, "b"), out)
    return finite(out[skip:])


def lorenz(
    n: int,
    *,
    dt: float = 0.01,
    sigma: float = 10.0,
    rho: float = 28.0,
    beta: float = 8 / 3,
    start: Any = None,
    rng: Seed = None,
) -> Array:
    """`n` rows (x, y, z), `dt` apart, of the convection model of Lorenz (1963)."""
    velocity = orbits.Lorenz(real(sigma, "sigma", 0), real(rho, "rho"), real(beta, "beta", 0))
    return _flow(velocity, n, dt, _start(start, (1, 1, 20), rng), settle=start is None)


def rossler(
    n: int, *, dt: float = 0.1, a: float = 0.2, b: float = 0.2, c: float = 5.7, start: Any = None, rng: Seed = None
) -> Array:
    """`n` rows (x, y, z), `dt` apart, of the flow of Rössler (1976)."""
    velocity = orbits.Rossler(real(a, "a"), real(b, "b"), real(c, "c"))
    return _flow(velocity, n, dt, _start(start, (1, -5, 0.2), rng), settle=start is None)


def integrate(velocity: Callable[[Array, float], Any], start: Array, times: Array, tolerance: float = 1e-9) -> Array:
    """The states at `times`, the first of which is that of `start`."""
    from scipy.integrate import ODEintWarning, odeint

    with warnings.catch_warnings():
        warnings.simplefilter("error", ODEintWarning)
        try:
            states = odeint(velocity, start, times, rtol=tolerance, atol=tolerance, mxstep=10**6)
        except ODEintWarning:
            raise ValueError("the orbit cannot be followed; change the parameters or start, or shorten dt") from None
    return finite(states)


def finite(orbit: Array) -> Array:
    if not np.isfinite(orbit).all():
        raise ValueError("the orbit escapes to infinity; change the parameters or start")
    return orbit


def as_state(start: Any, size: int | None = None) -> Array:
    state = np.array([real(value, "each of start") for value in np.ravel(start).tolist()])
    if not len(state) or size not in (None, len(state)):
        raise ValueError(f"start has {len(state)} coordinates, but needs {size or 'at least one'}")
    return state


def _start(start: Any, usual: tuple[float, ...], rng: Seed) -> Array:
    if start is None:
        return np.asarray(usual + np.random.default_rng(rng).uniform(-0.1, 0.1, len(usual)))
    return as_state(start, len(usual))


def _flow(velocity: orbits.Flow, n: int, dt: float, start: Array, settle: bool) -> Array:
    n, dt = whole(n, "n", 1, MAX_LENGTH), time_span(dt, "dt")
    if settle:
        start = integrate(velocity, start, np.array([0, SETTLING_TIME]))[-1]
    return integrate(velocity, start, np.arange(n) * dt)
