"""Cases with a known truth, for the tests and for bench/inference. Each takes a seed and says what happened."""

from functools import partial

import numpy as np
from scipy import signal, stats

import cxkit as cx
from cxkit import inference
from cxkit.forecast import ar


def autoregression(coefficients, n, seed):
    return signal.lfilter([1], np.r_[1, np.negative(coefficients)], np.random.default_rng(seed).normal(size=n + 300))[
        300:
    ]


def lag_one(x):
    x = x - x.mean()
    return x[1:] @ x[:-1] / (x @ x)


def second_order(n, seed):
    """Three symbols, with probabilities that depend on the last two."""
    chances = np.random.default_rng(seed).dirichlet([2, 2, 2], 9)
    moves = np.arange(27).reshape(9, 3) % 9
    return cx.symbolic.Machine(moves, chances).sample(n, rng=seed)


def finds_ar_order(seed, criterion="bic"):
    x = autoregression([0.5, -0.3, 0.2], 5000, seed)
    return inference.select(x, ar, order=range(8), criterion=criterion).best == 3


def finds_markov_order(seed, criterion="bic"):
    return (
        inference.select(second_order(5000, seed), cx.symbolic.markov_chain, order=range(5), criterion=criterion).best
        == 2
    )


def covers(seed, method, statistic, phi, n):
    truth = {np.mean: 0, lag_one: phi, np.var: 1 / (1 - phi**2)}[statistic]
    x = autoregression([phi], n, seed)
    if method == "jackknife":
        low, high = inference.jackknife(x, statistic).interval
    else:
        fit = partial(ar, order=1) if method == "parametric" else None
        low, high = inference.bootstrap(x, statistic, method=method, fit=fit, n_resamples=199, rng=seed).interval
    return low <= truth <= high


def naive_ks_rejects(seed):
    x = np.random.default_rng(seed).normal(3, 2, 100)
    return stats.kstest(x, stats.norm(x.mean(), x.std()).cdf).pvalue <= 0.05


def _logistic(n, seed):
    x = np.random.default_rng(seed).uniform(0.1, 0.9, n)
    for t in range(1, n):
        x[t] = 3.9 * x[t - 1] * (1 - x[t - 1])
    return x


#: A source and the fit that it is tested against.
NULLS = {
    "normal": (lambda seed: np.random.default_rng(seed).normal(3, 2, 100), stats.norm),
    "AR(1)": (partial(autoregression, [0.7], 200), partial(ar, order=1)),
    "Markov chain": (lambda seed: second_order(1000, seed), partial(cx.symbolic.markov_chain, order=2)),
    "drift": (lambda seed: inference.WrightFisher(500, 0.4).sample(30, rng=seed), inference.neutral_drift),
}


def _selected(seed):
    rng, shares = np.random.default_rng(seed), [0.2]
    for _ in range(29):
        shares.append(rng.binomial(500, 1.08 * shares[-1] / (1 + 0.08 * shares[-1])) / 500)
    return shares


ALTERNATIVES = {
    "normal, on a gamma(3)": (lambda seed: np.random.default_rng(seed).gamma(3, size=100), stats.norm),
    "AR(1), on an AR(2)": (partial(autoregression, [0.4, 0.4], 200), partial(ar, order=1)),
    "AR(1), on the logistic map": (partial(_logistic, 200), partial(ar, order=1)),
    "first-order chain, on a second-order one": (
        partial(second_order, 1000),
        partial(cx.symbolic.markov_chain, order=1),
    ),
    "drift, on 8% selection": (_selected, inference.neutral_drift),
}


def rejects(seed, case, n_resamples=19):
    source, fit = (NULLS | ALTERNATIVES)[case]
    return inference.goodness_of_fit(source(seed), fit=fit, n_resamples=n_resamples, rng=seed + 10**6).pvalue <= 0.05


def epidemic(infection, rng, recovery=0.1, infected=10):
    return cx.agents.SIR(1000, infection=infection, recovery=recovery, infected=infected, rng=rng).run(50)


def counts(table):
    return table.to_numpy()[10::10, 1:3]


def fitted_epidemic(seed, infected=10):
    simulator = partial(epidemic, infected=infected)
    data = simulator(0.3, np.random.default_rng(seed + 10**6))
    return inference.simulated_moments(data, simulator, counts, {"infection": (0.01, 1)}, rng=seed)
