import ctypes
import math
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import LowLevelCallable, signal, special, stats

from cxkit import Estimate
from cxkit.montecarlo import ess, expectation, importance_sampling, mcse, metropolis, rhat

SCALES = np.geomspace(0.01, 100, 10)
ARRAY = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int, ctypes.POINTER(ctypes.c_double), ctypes.c_void_p)


def normal(x):
    return -0.5 * (x * x).sum(axis=-1)


def same_law(result, law, every):
    draws = result.samples[:, ::every].reshape(-1, result.samples.shape[2])
    return all(stats.kstest(column, law.cdf).pvalue > 1e-3 for column in draws.T)


@pytest.mark.parametrize("start", [0, 1e4])
@pytest.mark.parametrize("rotated", [False, True])
def test_badly_scaled_gaussian(rotated, start):
    whiten = (stats.ortho_group.rvs(10, random_state=0) if rotated else np.eye(10)) / SCALES
    result = metropolis(lambda x: normal(x @ whiten), np.full(10, start), 4000, vectorized=True, rng=0)
    z = result.samples @ whiten
    assert result.converged
    assert result.ess.min() > 3000
    assert np.abs(z.mean(axis=(0, 1)) / mcse(z)).max() < 4
    assert np.cov(z.reshape(-1, 10).T) == pytest.approx(np.eye(10), abs=0.1)


@pytest.mark.parametrize("acceptance", ["metropolis", "barker"])
@pytest.mark.parametrize(
    ("log_density", "start", "law"),
    [
        (lambda x: normal((x - 5) / 1e-9), 0, stats.norm(5, 1e-9)),
        (lambda x: normal(x / 1e9), 1, stats.norm(0, 1e9)),
        (lambda x: -np.log1p(x * x)[:, 0], 1e6, stats.cauchy()),
        (lambda x: np.where(x >= 0, -x, -np.inf).sum(axis=1), [0, 500], stats.expon()),
        (lambda x: np.where((x >= 0) & (x <= 1e-6), 0, -np.inf).sum(axis=1), [0, 0], stats.uniform(0, 1e-6)),
    ],
)
def test_awkward_targets(log_density, start, law, acceptance):
    assert same_law(metropolis(log_density, start, 8000, vectorized=True, acceptance=acceptance, rng=1), law, 40)


def test_acceptance_rules_have_their_rates():
    """For a unit Gaussian and steps of 2, Metropolis accepts (2 / pi) arctan(1) of the time."""
    x, step = np.random.default_rng(0).normal(size=(2, 10**6))
    truths = {"metropolis": 0.5, "barker": special.expit((x**2 - (x + 2 * step) ** 2) / 2).mean()}
    for rule, truth in truths.items():
        result = metropolis(normal, 0, 5000, chains=16, vectorized=True, step=2, acceptance=rule, rng=0)
        assert result.acceptance_rate.mean() == pytest.approx(truth, abs=0.01)


def test_error_bars_cover():
    result = metropolis(normal, [0, 0], 1000, chains=400, vectorized=True, rng=2)
    groups = result.samples.reshape(100, 4, 1000, 2).transpose(1, 2, 0, 3)
    for values, truth in ((groups, 0), (groups**2, 1)):
        assert 0.9 <= np.mean(abs(values.mean(axis=(0, 1)) - truth) < 1.96 * mcse(values)) <= 0.99


def test_rhat_flags_separate_modes():
    result = metropolis(lambda x: np.logaddexp(normal(x - 10), normal(x + 10)), [[-10], [10]] * 2, 2000, rng=0)
    assert result.rhat[0] > 1.5
    assert "NOT CONVERGED" in repr(result)


def test_many_dimensions():
    scales = np.geomspace(0.01, 100, 110)
    result = metropolis(lambda x: normal(x / scales), np.ones(110), 500, chains=2, every=50, vectorized=True, rng=0)
    assert result.samples.std(axis=(0, 1)) / scales == pytest.approx(1, abs=0.3)


def test_every_kind_of_target_and_workers_gives_the_same_draws():
    def shifted(x, shift=2.0):
        return -((x[0] - shift) * (x[0] - shift) + x[1] * x[1]) / 2

    shift = ctypes.c_double(2)
    callback = ARRAY(lambda n, x, data: shifted(x, ctypes.c_double.from_address(data).value))
    compiled = LowLevelCallable(callback, ctypes.cast(ctypes.pointer(shift), ctypes.c_void_p))
    first = metropolis(shifted, [0, 0], 50, warmup=500, rng=3).samples
    with ThreadPoolExecutor(2) as pool:
        for target, options in (
            (lambda x: shifted(x.T), {"vectorized": True}),
            (compiled, {"workers": 3}),
            (shifted, {"workers": map}),
            (shifted, {"workers": pool}),
        ):
            assert np.array_equal(metropolis(target, [0, 0], 50, warmup=500, rng=3, **options).samples, first)


@pytest.mark.parametrize("proposal", ["gaussian", "integer", lambda x, rng: x + rng.normal(size=2)])
def test_a_pickled_run_goes_on(proposal):
    whole, first = (metropolis(normal, [0, 0], n, proposal=proposal, warmup=600, rng=4) for n in (100, 30))
    rest = metropolis(normal, pickle.loads(pickle.dumps(first)), 70, proposal=proposal)
    assert np.array_equal(np.concatenate([first.samples, rest.samples], axis=1), whole.samples)
    assert np.array_equal(whole.log_density, normal(whole.samples))


@pytest.mark.parametrize("warmup", [0, 1, 7, 300, 2345])
def test_the_warm_up_is_as_long_as_asked_and_then_tuning_stops(warmup):
    calls = []
    result = metropolis(lambda x: calls.append(x) or normal(x), [1, 2], 10, chains=1, warmup=warmup, rng=0)
    assert len(calls) == 1 + warmup + 10 == 11 + result.warmup
    before, after = result._progress.walkers, metropolis(normal, result, 500)._progress.walkers
    assert np.array_equal(before.factor, after.factor)
    assert np.array_equal(before.tuning[:, 1:4], after.tuning[:, 1:4])


def test_hastings_correction():
    def stretch(x, rng):
        change = rng.normal()
        return x * np.exp(change), change

    result = metropolis(lambda x: 2 * math.log(x) - x, 1, 6000, proposal=stretch, rng=5)
    assert result.samples.dtype == np.float64
    assert same_law(result, stats.gamma(3), 15)


@pytest.mark.parametrize("proposal", ["integer", lambda x, rng: x + rng.integers(-3, 4)])
def test_integers(proposal):
    table = np.array([1, 5, 2, 8, 0.5, 3])
    result = metropolis(lambda x: np.log(table[x[0]]) if 0 <= x[0] < 6 else -np.inf, 0, 6000, proposal=proposal, rng=6)
    counts = np.bincount(result.samples[:, ::15].ravel())
    assert stats.chisquare(counts, table / table.sum() * counts.sum()).pvalue > 1e-3


def test_an_integer_start_does_not_truncate_a_continuous_proposal():
    def nudge(x, rng):
        x[rng.integers(2)] += rng.normal()
        return x

    assert same_law(metropolis(normal, [0, 0], 3000, proposal=nudge, rng=0), stats.norm(), 40)


def test_flips_and_swaps_reach_every_state():
    for proposal, start, states in (("flip", [0, 0, 0], 8), ("swap", [0, 1, 2], 6)):
        draws = metropolis(lambda x: 0, start, 6000, proposal=proposal, rng=7).samples[:, ::10].reshape(-1, 3)
        counts = np.unique(draws, axis=0, return_counts=True)[1]
        assert len(counts) == states
        assert stats.chisquare(counts).pvalue > 1e-3


def test_the_target_may_change_its_argument(ax):
    def careless(x):
        x -= 3
        return normal(x)

    result = metropolis(careless, 0, 3000, rng=0)
    assert result.mean == pytest.approx(3, abs=0.1)
    assert result.expectation(lambda x: x[:, 0] > 3).value == pytest.approx(0.5, abs=0.03)
    assert result.plot(ax) is ax


@pytest.mark.parametrize("workers", [1, 2])
def test_faults_in_the_target_reach_the_caller(workers):
    with pytest.raises(KeyError):
        metropolis(lambda x: normal(x) if x[0] < 2 else {}[0], 0, 10**4, workers=workers, rng=0)
    compiled = LowLevelCallable(ARRAY(lambda n, x, _: -(x[0] ** 2) if x[0] < 1 else np.nan))
    for target in (compiled, lambda x: normal(x) if x[0] < 2 else np.nan):
        with pytest.raises(ValueError, match="returned nan at"):
            metropolis(target, 0, 10**4, workers=workers, rng=0)


def autoregressive(rho, shape, seed):
    return signal.lfilter([1], [1, -rho], np.random.default_rng(seed).normal(size=shape), axis=1)


@pytest.mark.parametrize("rho", [-0.5, 0, 0.9])
def test_effective_size_of_an_autoregression(rho):
    chains = autoregressive(rho, (4, 100_000), 0)
    assert ess(chains) == pytest.approx(chains.size * (1 - rho) / (1 + rho), rel=0.1)
    assert ess(np.exp(chains)) == ess(chains)
    assert mcse(chains * 1e-100) == pytest.approx(1e-100 / (1 - rho) / np.sqrt(chains.size), rel=0.05, abs=0)
    assert rhat(chains) < 1.01 < rhat(chains * [[1], [1], [1], [3]])
    assert np.isnan([ess(np.ones(10)), rhat(np.ones(10))]).all()


@pytest.mark.parametrize("shape", [(4, 1000), (3, 101), (2, 9), (2, 4), (5, 14)])
@pytest.mark.parametrize("rho", [-0.8, 0, 0.95, 1])
def test_diagnostics_agree_with_arviz(rho, shape):
    with warnings.catch_warnings(action="ignore"):
        arviz = pytest.importorskip("arviz")
    chains = autoregressive(rho, shape, 1)
    for x in (chains, chains.round()):
        ours = rhat(x), ess(x), ess(x, method="mean"), mcse(x)
        assert ours == pytest.approx((arviz.rhat(x), arviz.ess(x), arviz.ess(x, method="mean"), arviz.mcse(x).item()))
    if shape[1] > 100:
        assert ess(chains, method="tail") == pytest.approx(arviz.ess(chains, method="tail"))


def test_plain_expectations():
    moments = expectation(lambda x: np.column_stack([1e9 + x, x**2]), stats.norm(), 200_001, rng=0)
    assert moments.error == pytest.approx(np.sqrt([1, 2]) / np.sqrt(200_001), rel=0.02)
    assert (abs(moments.value - [1e9, 1]) < 4 * moments.error).all()
    single = expectation(lambda x: x[0] * x[1], lambda n, rng: rng.random((n, 2)), 2000, vectorized=False, rng=0)
    assert single.interval[0] < 0.25 < single.interval[1]


def test_importance_sampling_covers():
    wide, shifted, target = stats.t(5, 0, 2), stats.norm(5), stats.norm()
    half = [
        importance_sampling(np.sqrt, lambda x: np.where(x > 0, 700 - x * x / 2, -np.inf), wide, 2000, rng=i)
        for i in range(200)
    ]
    rare = [importance_sampling(lambda x: x > 5, target, shifted, 2000, rng=i) for i in range(200)]
    for estimates, truth in (
        (half, 2**0.25 * special.gamma(0.75) / np.sqrt(np.pi)),
        ([e.log_normalizer for e in half], 700 + np.log(np.pi / 2) / 2),
        (rare, target.sf(5)),
    ):
        assert 0.9 <= np.mean([e.interval[0] < truth < e.interval[1] for e in estimates]) <= 0.99
    assert all(e.reliable for e in half + rare)
    assert not importance_sampling(np.square, stats.norm(0, 3), target, 20_000, rng=0).reliable
    assert importance_sampling(np.abs, stats.poisson(3), stats.poisson(4), 10**4, rng=0).value == pytest.approx(3, 0.02)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metropolis(3, 0, 10), "function"),
        (lambda: metropolis(normal, [], 10), "start"),
        (lambda: metropolis(normal, [0, np.nan], 10), "start"),
        (lambda: metropolis(normal, np.zeros((3, 2)), 10), "chains=3"),
        (lambda: metropolis(normal, 0, 0), "n must"),
        (lambda: metropolis(normal, 0, 10**12), "limit"),
        (lambda: metropolis(lambda x: -np.inf, 0, 10), "support"),
        (lambda: metropolis(lambda x: np.inf, 0, 10), "returned inf"),
        (lambda: metropolis(lambda x: 0.0, [0, 0], 10, rng=0), "finite integral"),
        (lambda: metropolis(lambda x: None, 0, 10), "real numbers"),
        (lambda: metropolis(lambda x: x, [0, 0], 10), "one number"),
        (lambda: metropolis(lambda x: x.sum(), [0, 0], 10, vectorized=True), "each of the 4 rows"),
        (lambda: metropolis(normal, [0, 0], 10, proposal=lambda x, rng: 1.0), "shape"),
        (lambda: metropolis(normal, 0, 10, proposal=lambda x, rng: (x, np.nan)), "logarithm"),
        (lambda: metropolis(normal, 0.5, 10, proposal="integer"), "whole"),
        (lambda: metropolis(normal, 2, 10, proposal="flip"), "0 and 1"),
        (lambda: metropolis(normal, [0, 0], 10, step=[[1, 2], [2, 1]]), "positive definite"),
        (lambda: metropolis(normal, 0, 10, step=0), "positive"),
        (lambda: metropolis(normal, metropolis(normal, 0, 1, proposal="flip"), 10), "same proposal"),
        (lambda: metropolis(LowLevelCallable(ctypes.CFUNCTYPE(ctypes.c_int)(int)), 0, 10), "signature"),
        (lambda: ess([1, 2, 3]), "at least 4"),
        (lambda: ess(np.ones((1000, 4))), "rows are chains"),
        (lambda: rhat([1, 2, np.nan, 4]), "nan at"),
        (lambda: expectation(np.sum, stats.norm(), 10), "vectorized=False"),
        (lambda: expectation(lambda x: x * np.nan, stats.norm(), 10), "returned nan"),
        (lambda: importance_sampling(np.abs, stats.uniform(50), stats.norm(), 10), "support"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_a_thinned_run_goes_on_thinned():
    whole, half = (metropolis(lambda x: -x @ x / 2, [0.0, 0.0], n, every=3, rng=1) for n in (200, 100))
    np.testing.assert_array_equal(metropolis(lambda x: -x @ x / 2, half, 100).samples, whole.samples[:, 100:])


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_at_the_level_asked_for(level):
    def normal(n, rng):
        return rng.normal(size=n)

    estimates = [expectation(np.cos, normal, 200, confidence_level=level, rng=seed) for seed in range(500)]
    covered = np.mean([low < np.exp(-0.5) < high for low, high in (estimate.interval for estimate in estimates)])
    assert covered == pytest.approx(level, abs=0.06)
    assert f"({100 * level:g}% interval" in repr(estimates[0])


def test_every_estimate_takes_a_confidence_level():
    chains = metropolis(lambda x: -0.5 * x @ x, np.zeros(2), 500, rng=0)
    weighted = importance_sampling(np.cos, stats.norm(), stats.norm(0, 2), 1000, confidence_level=0.8, rng=0)
    for estimate in (chains.expectation(np.cos, confidence_level=0.8), weighted, weighted.log_normalizer):
        assert isinstance(estimate, Estimate)
        np.testing.assert_allclose(estimate.interval[1], estimate.value + stats.norm.ppf(0.9) * estimate.error)
    with pytest.raises(ValueError, match="confidence_level"):
        chains.expectation(np.cos, confidence_level=95)
