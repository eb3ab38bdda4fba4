"""The Metropolis-Hastings sampler."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cx_ext.montecarlo.metropolis import Call, Column, Move
from cxkit._core.data.arrays import numeric_array
from cxkit._core.limits import MAX_STEPS, check_recording
from cxkit._core.options import choice, whole
from cxkit._core.parallel.jobs import connected, progress
from cxkit._core.parallel.seeding import spawn
from cxkit._core.types import Array, Seed, Workers
from cxkit.montecarlo._sampling.chains import Chains, Progress
from cxkit.montecarlo._sampling.walkers import SIGNATURES, Leg, Problem, Walkers, exact_numbers, proposed
from cxkit.montecarlo._sampling.warm_up import MOST_CORRELATED, WarmUp, best_scale

MOVES = {"gaussian": Move.GAUSSIAN, "integer": Move.INTEGER, "flip": Move.FLIP, "swap": Move.SWAP}
MAX_CHAINS = 1 << 16


def metropolis(
    log_density: Any,
    start: Any,
    n: int,
    *,
    chains: int = 4,
    vectorized: bool = False,
    proposal: str | Callable[..., Any] = "gaussian",
    step: Any = None,
    acceptance: str = "metropolis",
    warmup: int | None = None,
    every: int | None = None,
    rng: Seed = None,
    workers: Workers = None,
) -> Chains:
    """Draws `n` points in each of `chains` independent Markov chains, from a density known up to a factor.

    Parameters
    ----------
    log_density
        Takes a point, as an array of shape (dim,), and returns a number: -inf outside the support. If `vectorized`, it
        takes the points of several chains as rows. A `scipy.LowLevelCallable` runs without the GIL; it has one of the
        signatures of `scipy.integrate.quad`, such as ``double (int, double *, void *)``.
    start
        A point, or a row for each chain. Or an earlier result, whose chains then go on as if they had not stopped.
    proposal
        "gaussian" and "integer" are steps that adapt during the warm-up. "flip" changes one of a string of 0s and 1s,
        and "swap" exchanges two coordinates. A function ``proposal(x, rng)`` returns the new point; if it is not
        symmetric, it returns the tuple of that and ln q(x | new) - ln q(new | x).
    step
        Fixes the Gaussian or integer steps: their standard deviation, one for each coordinate, or their covariance.
    acceptance
        For a ratio r of densities, "metropolis" accepts with the probability min(1, r), and "barker" with r / (1 + r).
    warmup
        Steps to take and drop first. By default, as many as the tuning needs; or n * every / 2, and at least 1,000, if
        there is nothing to tune.
    every
        Steps from one draw to the next.

    Examples
    --------
    >>> result = metropolis(lambda x: -0.5 * ((x - 3) ** 2).sum(), [0, 0], 5000, rng=0)
    >>> result.samples.shape, result.mean.round(1).tolist(), result.converged
    ((4, 5000, 2), [3.0, 3.0], True)
    """
    if every is None:
        every = start._progress.every if isinstance(start, Chains) else 1
    n, every = whole(n, "n", 1), whole(every, "every", 1)
    warmup = None if warmup is None else whole(warmup, "warmup", 0, MAX_STEPS)
    choice(acceptance, "acceptance", ("metropolis", "barker"))
    if not callable(proposal):
        choice(proposal, "proposal", MOVES)
    move, custom = (Move.CUSTOM, proposal) if callable(proposal) else (MOVES[proposal], None)
    adaptive, settings = move in (Move.GAUSSIAN, Move.INTEGER), (int(move), acceptance)
    if step is not None and not adaptive:
        raise ValueError('step applies only to the proposals "gaussian" and "integer"')
    resumed = isinstance(start, Chains)
    points = start.samples[:, -1] if resumed else _as_points(start, whole(chains, "chains", 1, MAX_CHAINS))
    (chains, d), steps = points.shape, whole(n * every, "n * every", 1, MAX_STEPS)
    check_recording(chains * n * (d + 1), f"{chains:,} chains of {n:,} draws", "take fewer, and raise every")
    dtype = points.dtype if resumed else _point_type(points, move, custom)
    problem = Problem(log_density, _call_of(log_density, vectorized, d), move, custom, acceptance == "barker", dtype)
    if resumed:
        if settings != start._progress.settings:
            raise ValueError("to go on from an earlier result, pass the same proposal and acceptance")
        walkers = copy.deepcopy(start._progress.walkers)
        if step is not None:
            walkers = replace(_walkers(points, step, adaptive, False, 0), streams=walkers.streams)
    else:
        walkers = _walkers(points, step, adaptive, custom is not None, rng)
    problem, densities = _first_call(problem, walkers.position)
    walkers.tuning[:, Column.DENSITY] = densities
    if densities.min() == -np.inf:
        raise ValueError(f"log_density is -inf at the start {points[densities.argmin()]}; start inside the support")
    workers = connected(workers)
    if adaptive and step is None and not resumed:
        warmup = WarmUp(problem, walkers, warmup, workers).run()
    else:
        warmup = warmup if warmup is not None else 0 if resumed else max(1000, steps // 2)
        problem.advance(walkers, Leg(warmup, max(warmup, 1)), workers)
    samples, densities, accepted = np.empty((chains, n, d), dtype), np.empty((chains, n)), np.zeros(chains)
    piece = max(n // 50, (10**6 // d if problem.call >= Call.ARRAY_DATA else 100) // every, 1)
    for first in progress(range(0, n, piece), "sampling"):
        rows, leg = slice(first, first + piece), Leg(min(piece, n - first) * every, every)
        samples[:, rows], densities[:, rows] = problem.advance(walkers, leg, workers)
        accepted += walkers.tuning[:, Column.ACCEPTED]
    return Chains(samples, densities, accepted / steps, warmup, Progress(walkers, settings, every))


def _first_call(problem: Problem, points: Array) -> tuple[Problem, Array]:
    """In one dimension, a function that will not take an array, such as one that calls `math.log`, gets a number."""
    try:
        return problem, problem.target(*points.shape)(points)
    except TypeError as error:
        if problem.call != Call.PYTHON or points.shape[1] > 1:
            raise
        problem = problem._replace(function=partial(_of_number, problem.function))
        try:
            return problem, problem.target(*points.shape)(points)
        except (TypeError, IndexError, AttributeError):
            raise error from None


def _of_number(function: Callable[[float], Any], x: Array) -> Any:
    return function(x.item())


def _as_points(start: Any, chains: int) -> Array:
    points = np.atleast_1d(numeric_array(start, "start"))
    if points.ndim > 2 or not points.size:
        raise ValueError(f"start must be a point, or a row for each chain, but has shape {points.shape}")
    if points.ndim == 2 and len(points) not in (1, chains):
        raise ValueError(f"start has {len(points)} rows for {chains} chains; pass chains={len(points)}")
    exact_numbers(points, "start")
    return np.broadcast_to(points, (chains, points.shape[-1]))


def _point_type(points: Array, move: int, custom: Callable[..., Any] | None) -> np.dtype[Any]:
    """Points are integers only if the proposal keeps them so."""
    if move == Move.FLIP and not np.isin(points, (0, 1)).all():
        raise ValueError('start must hold only 0 and 1 for proposal="flip"')
    if move == Move.INTEGER and ((points % 1 != 0) | (np.abs(points) >= 2.0**53)).any():
        raise ValueError('start must hold whole numbers below 2^53 for proposal="integer"')
    types = {"b": np.dtype(bool), "i": np.dtype(np.int64), "u": np.dtype(np.int64), "f": np.dtype(np.float64)}
    dtype = types[{Move.GAUSSIAN: "f", Move.INTEGER: "i", Move.FLIP: "i"}.get(Move(move), points.dtype.kind)]
    if custom is not None and dtype.kind != "f":
        try:
            # Assigning a fraction into an array of integers would truncate it unseen.
            if any((point % 1).any() for point in _trials(custom, points[0].astype(np.float64))):
                return types["f"]
        except (TypeError, IndexError):
            pass  # it works on integers only
        dtype = types[np.result_type(dtype, *_trials(custom, points[0].astype(dtype))).kind]
    return dtype


def _trials(proposal: Callable[..., Any], point: Array) -> list[Array]:
    return [proposed(proposal, point.copy(), np.random.default_rng(seed))[0] for seed in range(20)]


def _call_of(log_density: Any, vectorized: bool, d: int) -> int:
    if not (isinstance(log_density, tuple) and hasattr(log_density, "signature")):
        if not callable(log_density):
            raise TypeError(f"log_density must be a function or a scipy.LowLevelCallable, not {log_density!r}")
        return Call.VECTORIZED if vectorized else Call.PYTHON
    signature = log_density.signature.replace(" const", "").replace("const ", "")
    choice(signature, "the signature of log_density", SIGNATURES)
    if SIGNATURES[signature] >= Call.SCALAR_DATA and d > 1:
        raise ValueError(f"log_density takes one double, but start has {d} coordinates")
    return SIGNATURES[signature]


def _walkers(points: Array, step: Any, adaptive: bool, custom: bool, rng: Seed) -> Walkers:
    (chains, d), position = points.shape, np.array(points, np.float64, order="C")
    tuning = np.zeros((chains, Column.COLUMNS))
    tuning[:, Column.SCALE] = best_scale(d) if step is None else 1
    fixed = None if step is None else _step_factor(step, d)
    width = fixed.shape[1] if fixed is not None else d if adaptive and d <= MOST_CORRELATED else 1
    check_recording(chains * d * width * (200 if fixed is None and width > 1 else 1), "the tuning", "use fewer chains")
    factor = np.empty((chains, d, width))
    factor[:] = fixed if fixed is not None else 0.3 * (np.eye(d) if width > 1 else 1)
    seeds, generators = spawn(rng, chains), np.full(chains, None)
    if custom:
        generators[:] = [np.random.default_rng(seed.spawn(1)[0]) for seed in seeds]
    streams = np.array([seed.generate_state(4, np.uint64) for seed in seeds])
    return Walkers(streams, position, factor, position.copy(), tuning, generators)


def _step_factor(step: Any, d: int) -> Array:
    array = numeric_array(step, "step").astype(np.float64)
    if array.shape not in ((), (d,), (d, d)):
        raise ValueError(f"step must be a number or have the shape {(d,)} or {(d, d)}, not {array.shape}")
    if array.ndim < 2:
        if not ((array > 0) & (array < np.inf)).all():
            raise ValueError(f"step must be positive and finite, not {step}")
        return np.broadcast_to(array, d)[:, None]
    try:
        if np.isfinite(array).all() and np.allclose(array, array.T, atol=1e-12 * np.abs(array).max()):
            return np.linalg.cholesky(array)
    except np.linalg.LinAlgError:
        pass
    raise ValueError("a matrix given as step must be a covariance: symmetric and positive definite")
