import json
import pickle

import numpy as np
import pytest
from scipy import integrate, optimize, stats

from cxkit.powerlaw import RIVALS, PowerLaw, fit

LOG_DENSITIES = {
    "lognormal": lambda x, mu, sigma: stats.lognorm.logpdf(x, sigma, scale=np.exp(mu)),
    "exponential": lambda x, rate: -rate * x,
    "stretched_exponential": lambda x, beta, rate: (beta - 1) * np.log(x) - rate * x**beta,
    "cutoff": lambda x, alpha, rate: -alpha * np.log(x) - rate * x,
}


@pytest.mark.parametrize("xmax", [np.inf, 30])
@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("rival", RIVALS)
def test_rivals_are_maximum_likelihood_fits(rival, discrete, xmax):
    x = np.random.default_rng(0).lognormal(2, 1, 1000).round(0 if discrete else 9)
    found, tail = fit(x, xmin=4, xmax=xmax), x[(x >= 4) & (x <= xmax)]

    def loss(parameters):
        def density(at):
            return np.exp(LOG_DENSITIES[rival](at, *parameters))

        sizes = np.arange(4.0, min(xmax + 1, 20_000))
        total = density(sizes).sum() if discrete else integrate.quad(density, 4, xmax)[0]
        return -np.log(density(tail) / total).sum()

    result = found.compare(rival)
    best = np.array(list(result.parameters.values()))
    assert result.log_likelihood_ratio == pytest.approx(found.log_likelihood(x) + loss(best), abs=1e-4)
    better = optimize.minimize(loss, best, method="Nelder-Mead", options={"maxfev": 40})
    assert better.fun > loss(best) - 1e-4


@pytest.mark.parametrize(
    ("name", "lognormal", "cutoff"),
    [("blackouts", 0.68, 0.38), ("cities", 0.93, 0.62), ("flares", 0.42, 0.0), ("terrorism", 0.78, 0.70)],
)
def test_pvalues_on_real_data(data, name, lognormal, cutoff):
    found = fit(np.loadtxt(data / "tails" / f"{name}.txt"))
    pvalues = found.compare("lognormal").pvalue, found.compare("cutoff").pvalue
    assert pvalues == pytest.approx((lognormal, cutoff), abs=0.01)


@pytest.mark.parametrize("seed", range(20))
def test_lognormal_data_never_favor_the_power_law(seed):
    x = np.random.default_rng(seed).lognormal(0, 3, 10_000)
    found = fit(x.round() if seed % 2 else x)
    assert found.compare("lognormal").log_likelihood_ratio <= 0
    if seed < 4:
        verdict = found.verdict(100)
        assert verdict.conclusion != "plausible" or "cannot tell it from a lognormal" in str(verdict)


def test_fits_that_nearly_coincide_are_not_told_apart():
    found = fit([1] * 1990 + [2] * 10)
    assert [found.compare(rival).favors for rival in RIVALS] == [None] * 4


@pytest.mark.parametrize(
    ("x", "conclusion", "words"),
    [
        (PowerLaw(2.5).sample(2000, rng=0), "plausible", "is plausible"),
        (PowerLaw(2.5).sample(30, rng=0), "too few", "too few data"),
        (1 + stats.expon.ppf(np.arange(500) / 500), "rejected", "fits better"),
        (1000 + stats.expon.ppf(np.arange(500) / 500), "inconclusive", "from a lognormal, an exponential"),
        (np.minimum(stats.pareto.ppf(np.arange(5000) / 5000, 1), 150), "outdone", "cut-off power law fits better"),
    ],
)
def test_verdicts(x, conclusion, words):
    verdict = pickle.loads(pickle.dumps(fit(x, xmin=x.min()).verdict(200)))
    assert verdict.conclusion == conclusion
    assert words in str(verdict)
    assert json.loads(json.dumps(verdict.to_dict(), allow_nan=False))["verdict"] in verdict.summary()


def test_unknown_rival():
    with pytest.raises(ValueError, match="'stretched_exponential', 'cutoff'"):
        fit(range(30)).compare("weibull")
