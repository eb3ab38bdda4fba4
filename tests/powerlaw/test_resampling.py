from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

import cxkit as cx
from cxkit.powerlaw import PowerLaw, fit

SOURCES = {
    "continuous": lambda rng: 1 + rng.pareto(1.5, 200),
    "discrete": lambda rng: rng.zipf(2.5, 300),
}


@pytest.mark.parametrize(("source", "xmin"), [("continuous", None), ("continuous", 1), ("discrete", None)])
def test_pvalue_is_uniform(source, xmin):
    rng = np.random.default_rng(0)
    pvalues = [fit(SOURCES[source](rng), xmin=xmin).test(19, rng=rng).pvalue for _ in range(300)]
    assert stats.kstest(pvalues - rng.random(300) / 20, "uniform").pvalue > 0.01


@pytest.mark.parametrize("source", SOURCES)
def test_intervals_cover(source):
    rng = np.random.default_rng(0)
    found = [fit(SOURCES[source](rng)).bootstrap(79, rng=rng).alpha for _ in range(200)]
    low, high = np.transpose([one.interval for one in found])
    assert 0.9 <= np.mean((low < 2.5) & (high > 2.5)) <= 0.99


def test_interval_for_a_given_xmin_is_the_asymptotic_one():
    found = fit(PowerLaw(3).sample(4000, rng=0), xmin=1)
    error = 1.96 * (found.alpha - 1) / 4000**0.5
    assert found.interval == pytest.approx((found.alpha - error, found.alpha + error), abs=0.01)


@pytest.mark.parametrize("discrete", [False, True])
def test_replicates_equal_the_papers_recipe(discrete):
    rng = np.random.default_rng(0)
    x = np.append(rng.uniform(1, 8, 300), 8 + 8 * rng.pareto(1.2, 300)).round(0 if discrete else 9)
    found = fit(x)
    body, distances = x[x < found.xmin], []
    for n_tail in rng.binomial(600, found.n_tail / 600, 600):
        replicate = np.append(rng.choice(body, 600 - n_tail), found.sample(n_tail, rng=rng))
        distances.append(fit(replicate, discrete=discrete).ks_distance)
    assert stats.ks_2samp(found.test(1500).null, distances).pvalue > 0.01
    assert stats.ks_2samp(fit(x, xmin=found.xmin).test(1500).null, distances).pvalue < 0.01

    refits = [fit(rng.choice(x, 600), discrete=discrete) for _ in range(400)]
    for name, ours in vars(found.bootstrap()).items():
        assert stats.mannwhitneyu(ours.replicates, [getattr(one, name) for one in refits]).pvalue > 0.001
        assert ours.interval[0] < ours.interval[1]


@pytest.mark.parametrize("source", SOURCES)
def test_workers_do_not_change_results(source):
    found = fit(SOURCES[source](np.random.default_rng(1)))
    with ThreadPoolExecutor(2) as pool:
        results = [
            (found.test(50, workers=w).null.tolist(), found.bootstrap(50, workers=w).alpha.replicates.tolist())
            for w in (1, 3, map, pool)
        ]
    assert all(result == results[0] for result in results)


def test_replicates_with_one_value():
    found = fit([1] * 199 + [2])
    assert found.interval[1] == np.inf
    assert found.test(200).pvalue > 0.1


def test_bad_counts_of_replicates():
    found = fit(range(30))
    with pytest.raises(ValueError, match="n_resamples"):
        found.test(0)
    with pytest.raises(ValueError, match="at least 39"):
        found.bootstrap(5)


def test_a_fit_is_an_estimate_whose_interval_waits_for_its_first_use():
    sizes = cx.powerlaw.PowerLaw(2.5).sample(2000, rng=0)
    found = cx.powerlaw.fit(sizes, xmin=1, confidence_level=0.8)
    assert float(found) == found.alpha
    assert "interval" not in repr(found)
    assert np.ptp(found.interval) == pytest.approx(2 * 1.2816 * (found.alpha - 1) / np.sqrt(2000), rel=0.1)
    assert "80% interval" in repr(found)
    assert "80% interval" in found.verdict(19).summary()
