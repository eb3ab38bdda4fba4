import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import cxkit as cx
from cxkit.complexity import information_flow, tse

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def bits(n):
    return np.array(list(product((0, 1), repeat=n)))


def parity(n):
    return np.column_stack([bits(n - 1), bits(n - 1).sum(axis=1) % 2])


def chain(rng, rows, width, flip=0.1):
    return np.cumsum(rng.random((rows, width)) < np.r_[0.5, [flip] * (width - 1)], axis=1) % 2


def decaying(n, link=0.6):
    return link ** np.abs(np.subtract.outer(range(n), range(n))).astype(float)


def by_definition(entropy, n):
    means = [np.mean([entropy(list(s)) for s in combinations(range(n), k)]) for k in range(1, n + 1)]
    return sum(mean - k / n * means[-1] for k, mean in enumerate(means, 1))


@pytest.mark.parametrize("n", [2, 3, 5, 9, 16])
def test_parity(n):
    rng = np.random.default_rng(n)
    table = rng.permutation(rng.permutation(parity(n)), axis=1)
    result = tse(table)
    assert result.excess_entropy == pytest.approx(n - 1)
    assert result.interval == pytest.approx([(n - 1) / 2] * 2)
    if n < 10:
        assert cx.info.dual_total_correlation(table) == pytest.approx(n - 1)
        assert tse(table, normalize=True) == pytest.approx((n - 1) / 2 / (n + 1))
        assert all(information_flow(table, i, j) == pytest.approx(1) for i, j in combinations(range(n), 2))


@pytest.mark.parametrize("seed", range(30))
def test_any_table_agrees_with_the_definition(seed):
    rng = np.random.default_rng(seed)
    levels = rng.choice([1, 2, 2, 3, 5, 400], size=rng.integers(2, 7))
    table, n = rng.integers(levels, size=(rng.choice([2, 9, 60, 900]), len(levels))), len(levels)
    expected = by_definition(lambda s: cx.info.entropy(table[:, s], method="plugin"), n)
    dual = cx.info.dual_total_correlation(table, method="plugin")
    rows, counts = np.unique(table, axis=0, return_counts=True)
    law = dict(zip(map(tuple, rows.tolist()), counts / len(table), strict=True))
    for result in (tse(table, method="plugin"), tse(law, kind="distribution")):
        assert (result, result.excess_entropy) == pytest.approx((expected, dual), abs=1e-9)
    assert tse(table, method="plugin", n_orders=2).excess_entropy == pytest.approx(dual, abs=1e-9)
    flow = cx.info.mutual_information(*table.T[:2], given=table[:, 2:] if n > 2 else None, method="plugin")
    assert information_flow(law, 0, 1, kind="distribution") == pytest.approx(flow, abs=1e-9)


def test_half_the_sum_of_mean_dual_total_correlations():
    table = chain(np.random.default_rng(0), 30_000, 5, 0.02)
    duals = [[cx.info.dual_total_correlation(table[:, s]) for s in combinations(range(5), k)] for k in range(2, 6)]
    assert tse(table) == pytest.approx(sum(map(np.mean, duals)) / 2)


def test_agrees_with_dit():
    dit = pytest.importorskip("dit")
    law = np.random.default_rng(0).dirichlet(np.ones(24) / 2)
    outcomes = list(map("".join, product("01", "012", "01", "01")))
    expected = dit.multivariate.tse_complexity(dit.Distribution(outcomes, law))
    assert tse(law.reshape(2, 3, 2, 2), kind="distribution") == pytest.approx(expected)
    assert tse(pd.Series(law, outcomes), kind="distribution") == pytest.approx(expected)


def test_independent_variables_give_zero():
    assert tse(bits(10)) == tse(np.diag([1, 2, 0, 3]), kind="covariance") == tse(np.ones((9, 3), int)) == 0
    assert tse(np.outer([0.3, 0.7], [0.1, 0.5, 0.4]), kind="distribution") == information_flow(bits(4), 1, 3) == 0
    rng = np.random.default_rng(0)
    assert tse(rng.integers(2, size=(50_000, 6))) < 0.01
    found = [tse(rng.normal(size=(40, 8))) for _ in range(60)]
    assert found.count(0) > 55


@pytest.mark.parametrize("n", [20, 45])
def test_copies_and_one_hot_rows(n):
    assert tse([[0] * n, [1] * n] * 3) == pytest.approx((n - 1) / 2)
    entropies = [cx.info.distributions.entropy([1 / n] * k + [1 - k / n]) for k in range(n + 1)]
    assert tse(np.eye(n, dtype=int)) == pytest.approx(sum(entropies) - (n + 1) / 2 * math.log2(n))


def test_sampled_subsets_cover_the_exact_value():
    table = chain(np.random.default_rng(0), 300, 8)
    for data, options in ((table, {"method": "plugin"}), (decaying(8), {"kind": "covariance"})):
        exact, found = tse(data, **options), [tse(data, n_orders=12, rng=seed, **options) for seed in range(60)]
        assert np.mean([one.interval[0] < exact < one.interval[1] for one in found]) > 0.85
        assert np.std(found) == pytest.approx(np.mean([one.standard_error for one in found]), rel=0.3)
        assert found[0].excess_entropy == pytest.approx(exact.excess_entropy)


def test_pairs_of_copies_past_twenty_variables():
    result = tse(np.repeat(bits(8), 3, axis=1))
    exact = sum(8 * (1 - math.comb(21, k) / math.comb(24, k)) - k / 3 for k in range(25))
    assert 0 < result.standard_error < 0.01 * exact
    assert result == pytest.approx(exact, abs=4 * result.standard_error)


def test_intervals_cover_the_law_behind_a_sample():
    rng = np.random.default_rng(1)
    law = np.where(np.diff(np.indices((2,) * 4), axis=0), 0.1, 0.9).prod(axis=0) / 2
    symbols = [tse(chain(rng, 500, 4)) for _ in range(80)]
    normals = [tse(x, method="gaussian") for x in rng.multivariate_normal(np.zeros(5), decaying(5), (80, 300))]
    for truth, found in ((tse(law, kind="distribution"), symbols), (tse(decaying(5), kind="covariance"), normals)):
        assert np.mean([one.interval[0] <= truth < one.interval[1] for one in found]) > 0.86
        assert np.mean([np.ptp(one.interval) for one in found]) < 6 * np.std(found)


@pytest.mark.parametrize("shape", [(100, 20), (1000, 12), (5000, 30), (40, 9)])
def test_thin_samples_are_refused(shape):
    table = np.random.default_rng(0).integers(2, size=shape)
    for call in (tse, lambda table: information_flow(table, 0, 1)):
        with pytest.raises(ValueError, match=r'occur only once.*method="plugin"'):
            call(table)


@pytest.mark.parametrize(
    ("shape", "chance"), [((100, 6), 0.5), ((1000, 8), 0.5), ((20_000, 12), 0.5), ((2000, 16), 0.05), ((999, 24), 0.02)]
)
def test_samples_of_independent_variables_give_zero(shape, chance):
    table = np.random.default_rng(0).random(shape) < chance
    result = tse(table)
    assert (result, result.interval[0], result.excess_entropy, result.curve.sum()) == (0, 0, 0, 0)
    assert result.bias == tse(table, method="plugin") > 0.3


def test_a_bias_that_matters_is_taken_off():
    rng = np.random.default_rng(0)
    law = np.where(np.diff(np.indices((2,) * 10), axis=0), 0.3, 0.7).prod(axis=0) / 2
    truth, found = tse(law, kind="distribution"), [tse(chain(rng, 2000, 10, 0.3)) for _ in range(10)]
    assert min(one.bias for one in found) > 0.8
    assert np.mean(found) == pytest.approx(truth, abs=0.25)
    assert np.mean([one.excess_entropy for one in found]) == pytest.approx(truth.excess_entropy, abs=0.25)
    assert sum(one.interval[0] < truth < one.interval[1] for one in found) >= 9
    table = rng.integers(2, size=(1500, 10))
    assert information_flow(table, 0, 1) == 0 < 0.1 < information_flow(table, 0, 1, method="plugin")
    # No pair shows this dependence.
    table[:, 2] = table[:, 0] ^ table[:, 1]
    assert tse(table) == pytest.approx(tse(table[:, ::-1]), abs=0.1) == pytest.approx(11 / 4, abs=0.3)
    assert information_flow(table, 0, 1) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("shape", [(8, 20), (16, 14), (30, 6)])
def test_short_tables_are_counted_with_a_warning(shape):
    table = np.random.default_rng(0).integers(2, size=shape)
    with pytest.warns(UserWarning, match="too few rows") as caught:
        assert tse(table) == tse(table, method="plugin")
    assert caught[0].filename == __file__


def test_lists_of_patterns_are_not_refused():
    apart = bits(9)[~(bits(9)[:, 1:] & bits(9)[:, :-1]).any(axis=1)]
    mixed = np.random.default_rng(0).permutation(apart)
    for table in (apart, np.tile(mixed, (2, 1)), mixed.repeat([1, 3] * 44 + [2], 0)):
        with pytest.warns(UserWarning, match="too few rows"):
            assert tse(table) == tse(table, method="plugin")
    table = np.vstack([bits(7), bits(7)[:9]])
    assert tse(table) == tse(table, method="plugin")


def test_covariances():
    factor = np.random.default_rng(0).normal(size=(6, 9)) * np.logspace(-9, 9, 6)[:, None]
    covariance = factor @ factor.T
    expected = by_definition(lambda s: np.linalg.slogdet(covariance[np.ix_(s, s)])[1] / 2, 6)
    assert tse(covariance, kind="covariance", base=math.e) == pytest.approx(expected)
    assert information_flow(decaying(4), 0, 2, kind="covariance") == 0
    assert information_flow(decaying(2), 0, 1, kind="covariance") == pytest.approx(-math.log2(0.64) / 2)


def test_measurements_on_any_scale():
    x = np.random.default_rng(0).multivariate_normal(np.zeros(4), decaying(4), 3000)
    result, truth = tse(x), tse(decaying(4), kind="covariance")
    assert result.method == "gaussian"
    assert tse(np.exp(3 * x)) == pytest.approx(result)
    for other in (result, tse(x, method="ksg"), tse(np.rint(100 * x).astype(int)), tse(x, method="ksg", n_orders=30)):
        assert (other, other.excess_entropy) == pytest.approx((truth, truth.excess_entropy), abs=0.1)
    low, high = information_flow(x, 0, 1).interval
    assert low < information_flow(decaying(4), 0, 1, kind="covariance") < high < low + 0.1


def test_nonlinear_and_mixed_dependence_is_found():
    x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    for y in (x**2 + noise / 3, np.where(abs(x) > 1, "far", "near")):
        table, shared = pd.DataFrame({"x": x, "y": y}), cx.info.mutual_information(x, y)
        assert shared > 0.8
        assert (2 * tse(table), information_flow(table, "y", "x")) == pytest.approx((shared, shared), abs=0.02)


def test_slow_independent_series_are_not_complex():
    rng = np.random.default_rng(0)
    found = [tse(signal.lfilter([1], [1, -0.9], rng.normal(size=(1000, 8)), axis=0)) for _ in range(20)]
    assert np.mean(found) == pytest.approx(0, abs=0.08)
    assert np.mean([one.interval[0] <= 0 for one in found]) > 0.85
    with pytest.raises(ValueError, match="so slow"):
        tse(rng.normal(size=(1000, 8)).cumsum(axis=0))
    assert tse(np.cumsum(rng.random((50_000, 8)) < 0.002, axis=0) % 2) == 0
    with pytest.raises(ValueError, match="occur only once"):
        tse(np.cumsum(rng.random((2000, 25)) < 0.005, axis=0) % 2)


def test_dependence_that_no_estimator_can_measure_opens_the_interval():
    x = np.random.default_rng(0).normal(size=(2000, 16))
    assert tse(x).interval[1] < 0.2
    x[:, 5] = x[:, 9] ** 2 + x[:, 5] / 10
    assert tse(x).interval[1] == information_flow(x, 5, 9).interval[1] == math.inf


def test_sorting_the_rows_changes_nothing():
    rng = np.random.default_rng(0)
    for table in (chain(rng, 3000, 4), rng.multivariate_normal(np.zeros(4), decaying(4), 500)):
        assert tse(table[np.lexsort(table.T)]).interval == pytest.approx(tse(table).interval, abs=0.002)


def test_forms_of_input():
    table = chain(np.random.default_rng(0), 2000, 4)
    gapped = np.vstack([table, [0, np.nan, 1, 1]])
    forms = (2.0 * table - 1, table > 0, np.array(["a", "b"])[table], table.tolist(), cx.trials(table[:9], table[9:]))
    assert [*map(tse, forms), tse(gapped, nan_policy="omit")] == pytest.approx([tse(table)] * 6)


def test_workers_change_nothing():
    table = np.repeat(bits(4), 4, axis=1)
    with ThreadPoolExecutor(2) as pool:
        for n_orders in (None, 40):
            shipped = lambda function, jobs: map(pickle.loads(pickle.dumps(function)), jobs)  # noqa: E731
            assert len({tse(table, n_orders=n_orders, workers=workers) for workers in (1, 2, pool, shipped)}) == 1


def test_result(ax):
    result = pickle.loads(pickle.dumps(tse(parity(4), normalize=True)))
    assert repr(result) == "<TSE: 0.3 bits, renormalised, 4 elements, plugin>"
    assert float(str(result)) == result.value
    assert result.plot(ax).lines[0].get_ydata() == pytest.approx([0, 0.25, 0.5, 0.75, 0])


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ([0, 1, 1], {}, "one column"),
        (decaying(5), {}, 'kind="covariance"'),
        ([[0.1, 0.2], [0.3, 0.4]], {}, 'kind="distribution"'),
        ([[1, 2], [2, 1]], {"kind": "covariance"}, "no covariance"),
        (np.ones((3, 2)), {"kind": "covariance"}, "square"),
        (np.ones((2, 2)), {"kind": "covariance"}, "infinite"),
        ([0.5, 0.5], {"kind": "distribution"}, "an axis for each"),
        ({"ab": 0.5, "a": 0.5}, {"kind": "distribution"}, "one length"),
        (np.random.default_rng(0).normal(size=(40, 60)), {}, "too few"),
        (bits(3), {"n_orders": 1}, "n_orders"),
    ],
)
def test_bad_input(table, options, message):
    with pytest.raises(ValueError, match=message):
        tse(table, **options)


@pytest.mark.parametrize(("i", "j", "message"), [(0, -3, "same column"), (0, 3, "j must be"), ("z", "a", "names 0")])
def test_bad_columns(i, j, message):
    with pytest.raises(ValueError, match=message):
        information_flow(pd.DataFrame(bits(3), columns=list("abc")), i, j)
