import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import linalg, stats
from statsmodels.tsa.statespace.kalman_smoother import KalmanSmoother

import cxkit as cx
from cxkit.series import StateSpace, kalman

TREND = [[1, 1], [0, 1]]


def matrices(rng, m, p, steps=(), radius=0.9):
    move = rng.normal(size=(*steps, m, m))
    move *= radius / np.abs(np.linalg.eigvals(move)).max()
    q, r = rng.normal(size=(*steps, m, m)), rng.normal(size=(*steps, p, p))
    return move, rng.normal(size=(*steps, p, m)), q @ q.mT + 0.1 * np.eye(m), r @ r.mT + 0.1 * np.eye(p)


def peer(y, parts, start):
    m = parts[0].shape[-1]
    smoother = KalmanSmoother(y.shape[1], m, m, tolerance=0)
    smoother.bind(np.ascontiguousarray(y))
    for name, part in zip(("transition", "design", "state_cov", "obs_cov"), parts, strict=True):
        smoother[name] = np.moveaxis(part, 0, -1) if part.ndim == 3 else part
    smoother["selection"] = np.eye(m)
    start(smoother)
    return smoother.smooth()


def with_gaps(rng, y, fraction):
    y = y.reshape(len(y), -1).copy()
    y[rng.random(y.shape) < fraction] = np.nan
    return y


@pytest.mark.parametrize("fraction", [0, 0.005, 0.3])
@pytest.mark.parametrize("steps", [(), (600,)])
@pytest.mark.parametrize(("m", "p"), [(1, 1), (4, 2), (2, 5), (7, 1)])
def test_equals_statsmodels(m, p, steps, fraction):
    rng = np.random.default_rng(m)
    parts = matrices(rng, m, p, steps)
    model = StateSpace(*parts, np.ones(m), 2)
    y = with_gaps(rng, model.sample(600, rng=rng), fraction)
    ours = kalman(y, model, nan_policy="omit")
    theirs = peer(y, parts, lambda s: s.initialize_known(np.ones(m), 2 * np.eye(m)))
    for name in ("filtered", "predicted", "smoothed"):
        assert_allclose(getattr(ours, name).mean, getattr(theirs, f"{name}_state").T[:600], rtol=0, atol=1e-8)
        assert_allclose(getattr(ours, name).covariance, getattr(theirs, f"{name}_state_cov").T[:600], rtol=0, atol=1e-8)
    assert_allclose(ours.log_likelihoods, theirs.llf_obs, rtol=0, atol=1e-8)
    assert_allclose(ours.forecasts.reshape(y.shape), theirs.forecasts.T, rtol=0, atol=1e-8)


@pytest.mark.parametrize(("m", "p", "fraction"), [(1, 1, 0), (3, 1, 0), (3, 1, 0.4), (4, 2, 0.3), (2, 3, 0.3)])
def test_unknown_start_equals_statsmodels(m, p, fraction):
    rng = np.random.default_rng(m + p)
    move, view, q, r = matrices(rng, m, p, radius=1.02)
    parts = move, view, q, np.diag(r.diagonal())
    y = with_gaps(rng, rng.normal(size=(50, p)), fraction)
    ours, theirs = kalman(y, StateSpace(*parts), nan_policy="omit"), peer(y, parts, lambda s: s.initialize_diffuse())
    assert ours.log_likelihood == pytest.approx(theirs.llf, abs=1e-8)
    assert_allclose(ours.mean, theirs.filtered_state.T, atol=1e-8)
    assert_allclose(ours.smoothed.mean, theirs.smoothed_state.T, atol=1e-8)
    assert_allclose(ours.smoothed.covariance, theirs.smoothed_state_cov.T, atol=1e-8)


@given(st.integers(0, 10**6), st.integers(1, 3), st.integers(1, 3), st.integers(1, 7), st.booleans())
def test_equals_conditioning_of_the_joint_gaussian(seed, m, p, n, singular):
    rng = np.random.default_rng(seed)
    move, view, q, r = matrices(rng, m, p)
    q = np.outer(q[0], q[0]) if singular else q
    push, lift = rng.normal(size=m), rng.normal(size=p)
    model = StateSpace(move, view, q, r, state_offset=push, observation_offset=lift)
    y = with_gaps(rng, model.sample(n, rng=rng), 0.3)
    start, mean = linalg.solve_discrete_lyapunov(move, q), np.tile(np.linalg.solve(np.eye(m) - move, push), n)
    later = [np.linalg.matrix_power(move, k) @ start for k in range(n)]
    joint = np.block([[later[i - j] if i >= j else later[j - i].T for j in range(n)] for i in range(n)])
    seen = ~np.isnan(y.ravel())
    rows = np.kron(np.eye(n), view)[seen]
    errors = (y - lift).ravel()[seen] - rows @ mean
    total = rows @ joint @ rows.T + np.kron(np.eye(n), r)[np.ix_(seen, seen)]
    gain = np.linalg.solve(total, rows @ joint).T
    result = kalman(y, model, nan_policy="omit")
    assert_allclose(result.smoothed.mean.ravel(), mean + gain @ errors, atol=1e-6)
    assert_allclose(result.smoothed.std.ravel() ** 2, (joint - gain @ rows @ joint).diagonal(), atol=1e-6)
    expected = stats.multivariate_normal.logpdf(errors, cov=total) if seen.any() else 0
    assert result.log_likelihood == pytest.approx(expected, abs=1e-6)


def test_a_rigid_trend_is_the_least_squares_line():
    t = np.arange(40)
    y = 1e6 + 3 * t + np.random.default_rng(0).normal(size=40)
    result = kalman(y, StateSpace(TREND, [1, 0], 0, 1))
    assert_allclose(result.smoothed.mean[:, 0], np.polyval(np.polyfit(t, y, 1), t), atol=1e-7, rtol=0)
    assert result.std[0].tolist() == [1, np.inf]
    assert np.isfinite(result.smoothed.std).all()


def test_nearly_collinear_regressors_give_least_squares():
    rng = np.random.default_rng(0)
    design = np.c_[np.ones(200), 2000 + np.arange(200) / 12, 1e-4 * rng.normal(size=200)]
    y = design @ [1, 2, 3] + rng.normal(size=200)
    result = kalman(y, StateSpace(np.eye(3), design[:, None], 0, 1))
    assert_allclose(result.mean[-1], np.linalg.lstsq(design, y)[0], rtol=1e-4)


def test_a_state_that_is_never_seen_stays_unknown():
    result = kalman(np.arange(9.0), StateSpace(TREND, [0, 1], 1, 1))
    assert np.isinf(result.smoothed.std[:, 0]).all()
    assert_allclose(result.smoothed.std[:, 1], kalman(np.arange(9.0), StateSpace(1, 1, 1, 1)).smoothed.std[:, 0])


def test_exact_and_repeated_observations():
    y = np.random.default_rng(0).normal(size=30)
    once = kalman(y, StateSpace(0.5, 1, 1, 0))
    assert_allclose(once.smoothed.mean[:, 0], y)
    assert not once.covariance.any()
    twice = StateSpace(0.5, [[1], [3]], 1, 0)
    assert kalman(np.c_[y, 3 * y], twice).log_likelihood == pytest.approx(once.log_likelihood)
    assert kalman(np.c_[y, y], twice).log_likelihood == -np.inf
    shared = StateSpace(0.5, [[1], [3]], 1, [[0.1, 0.3], [0.3, 0.9]])
    assert_allclose(kalman(np.c_[y, 3 * y], shared).mean, kalman(y, StateSpace(0.5, 1, 1, 0.1)).mean)


def test_a_wide_prior_keeps_its_digits():
    result = kalman(np.ones(5), StateSpace(1, 1, 0, 1e-10, 0, 1e10))
    assert_allclose(result.covariance.ravel(), 1e-10 / np.arange(1, 6), rtol=1e-8)


@pytest.mark.parametrize("unit", [[1e-100, 1e-100], [1e100, 1e100], [1e-8, 1e8]])
def test_units_do_not_matter(unit):
    rng, d = np.random.default_rng(1), np.diag(unit)
    move, view, q, r = matrices(rng, 2, 2)
    y, inverse = rng.normal(size=(200, 2)), np.linalg.inv(d)
    scaled = kalman(y @ d, StateSpace(d @ move @ inverse, d @ view @ inverse, d @ q @ d, d @ r @ d))
    plain = kalman(y, StateSpace(move, view, q, r))
    assert_allclose(scaled.smoothed.mean / unit, plain.smoothed.mean, atol=1e-10)
    assert_allclose(scaled.smoothed.std / unit, plain.smoothed.std, atol=1e-10)


def test_trials_masks_and_pickles(ax):
    model, y = StateSpace(TREND, np.eye(2), 1, 1), np.random.default_rng(0).normal(size=(90, 2))
    masked = np.ma.array(y, mask=y > 1)
    both = pickle.loads(pickle.dumps(kalman(cx.trials(masked[:50], [], masked[50:]), model)))
    second = kalman(np.where(y > 1, None, y)[50:].tolist(), pickle.loads(pickle.dumps(model)), nan_policy="omit")
    assert_allclose(both.smoothed.mean[2], second.smoothed.mean)
    assert_allclose(both.smoothed.covariance[2], second.smoothed.covariance)
    assert len(both.plot(ax).lines) == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kalman([1, np.nan], StateSpace(1, 1, 1, 1)), "position 1"),
        (lambda: kalman([1, np.inf], StateSpace(1, 1, 1, 1), nan_policy="omit"), "inf at position 1"),
        (lambda: kalman([], StateSpace(1, 1, 1, 1)), "empty"),
        (lambda: kalman(np.ones((5, 2)), StateSpace(1, 1, 1, 1)), "2 columns"),
        (lambda: kalman(np.ones(5), StateSpace(np.ones((3, 1, 1)), 1, 1, 1)), "5 steps"),
        (lambda: kalman([1.0], {}), "StateSpace"),
        (lambda: kalman([1.0], StateSpace(np.sin, 1, 1, 1, 0, 1)), "unscented"),
        (lambda: kalman(np.ones(3000), StateSpace(np.diag([1, 2]), [1, 0], 1, 1, 1, 1)), "overflowed"),
        (lambda: kalman(np.ones(10**5), StateSpace(np.eye(100), np.ones(100), 1, 1)), "limit"),
        (lambda: StateSpace([[1, 2]], 1, 1, 1), "square"),
        (lambda: StateSpace(TREND, [1, 0, 0], 1, 1), "column for each"),
        (lambda: StateSpace(TREND, [1, 0], [[1, 2], [2, 1]], 1), "semidefinite"),
        (lambda: StateSpace(TREND, [1, 0], [[1, 0.5], [0, 1]], 1), "symmetric"),
        (lambda: StateSpace(1, 1, 1, -1), "negative"),
        (lambda: StateSpace(np.nan, 1, 1, 1), "transition has nan"),
        (lambda: StateSpace(1, "a", 1, 1), "real numbers"),
        (lambda: StateSpace(np.sin, 1, 1, 1), "initial_mean"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
