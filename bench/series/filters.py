"""The Kalman filter against statsmodels' own, set to keep no more than the results compared."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from statsmodels.tsa.statespace import kalman_filter as modes
from statsmodels.tsa.statespace.kalman_smoother import SMOOTHER_STATE, SMOOTHER_STATE_COV, KalmanSmoother

from bench.cases import Race
from cxkit.series import StateSpace, kalman

LEAN = modes.MEMORY_NO_FORECAST | modes.MEMORY_NO_PREDICTED | modes.MEMORY_NO_GAIN | modes.MEMORY_NO_SMOOTHING
LEAN |= modes.MEMORY_NO_STD_FORECAST


def ours(y: np.ndarray, model: StateSpace, task: str) -> tuple:
    result = kalman(y, model, nan_policy="omit")
    if task == "likelihood":
        return (result.log_likelihood / len(y),)
    states = result.smoothed if task == "smoother" else result
    return result.log_likelihood / len(y), states.mean, states.covariance


def theirs(peer: KalmanSmoother, task: str) -> tuple:
    """Its private calls skip the building of a results object, which would cost it more than the filter."""
    if task == "likelihood":
        return (peer.loglike() / peer.nobs,)
    run = peer._filter(conserve_memory=LEAN if task == "filter" else 0)
    mean, covariance = run.filtered_state, run.filtered_state_cov
    if task == "smoother":
        smoother = peer._smooth(SMOOTHER_STATE | SMOOTHER_STATE_COV)
        mean, covariance = smoother.smoothed_state, smoother.smoothed_state_cov
    return np.sum(run.loglikelihood) / peer.nobs, np.asarray(mean).T, np.asarray(covariance).T


def agree(a: tuple, b: tuple) -> bool:
    return all(np.allclose(one, other, rtol=0, atol=1e-8) for one, other in zip(a, b, strict=True))


def race(task: str, n: int, missing: float, target: float) -> Race:
    rng = np.random.default_rng(0)
    move, view, q = rng.normal(size=(4, 4)), rng.normal(size=(2, 4)), rng.normal(size=(4, 4))
    parts = 0.9 * move / np.abs(np.linalg.eigvals(move)).max(), view, q @ q.T, np.eye(2)
    model = StateSpace(*parts, np.zeros(4), np.eye(4))
    y = model.sample(n, rng=rng)
    y[rng.random(y.shape) < missing] = np.nan
    peers = {}
    for name in ("conventional", "univariate"):
        peer = KalmanSmoother(2, 4, 4, selection=np.eye(4))
        peer.bind(y)
        peer["transition"], peer["design"], peer["state_cov"], peer["obs_cov"] = parts
        peer.initialize_known(np.zeros(4), np.eye(4))
        peer.filter_univariate = name == "univariate"
        peers[f"statsmodels, {name}"] = partial(theirs, peer, task)
    title = f"Kalman {task}, 4 states, {n:,} steps" + f", {missing:.0%} missing" * (missing > 0)
    return Race(title, partial(ours, y, model, task), peers, agree, target)


def cases() -> Iterator[Race]:
    for task in ("filter", "likelihood", "smoother"):
        yield race(task, 100_000, 0, 3)
    yield race("filter", 100_000, 0.1, 3)
    yield race("filter", 100, 0, 1)
