import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from dependence import CASES, INTERVALS, coverage, rejections, thirds
from series import autoregressive, gaussian_pair

import cxkit as cx
from cxkit import info
from cxkit.info import confidence_interval, mutual_information, significance, transfer_entropy


def test_the_default_test_keeps_its_level_where_shuffling_fails():
    assert 0.02 <= rejections("MI, independent", 1000, 200) <= 0.09
    assert rejections("MI, independent", 1000, 50, null="shuffle", theiler=0) > 0.25


@pytest.mark.parametrize("case", CASES)
def test_level(case):
    assert rejections(case, 400, 150) <= 0.1


def test_shifts_would_take_a_stimulus_for_coupling():
    assert rejections("MI, trials with one stimulus", 400, 20, null="shift") > 0.8


@pytest.mark.parametrize("form", [lambda v: v, thirds])
@pytest.mark.parametrize("lengths", [[1500], [75] * 20, [700, 0, 800]])
def test_coupling_is_found(form, lengths):
    rng = np.random.default_rng(0)
    x, z, noise = autoregressive(rng, 1500, 0.5, 3)
    y = 0.6 * np.roll(x, 1) + z + noise
    y[rng.integers(1500, size=20)] = np.nan
    x, y, z = (
        cx.trials(*np.split(np.where(np.isnan(v), np.nan, form(v)), np.cumsum(lengths)[:-1])) for v in (x + z, y, z)
    )
    options = {"given": z, "nan_policy": "omit"}
    test = significance(transfer_entropy, x, y, n_resamples=49, **options)
    assert (test.pvalue, test.null.shape, test.statistic) == (1 / 50, (49,), transfer_entropy(x, y, **options))


@pytest.mark.parametrize("options", [{}, {"theiler": 4}, {"method": "ksg2"}, {"method": "gaussian"}])
@pytest.mark.parametrize("width", [1, 2])
def test_reuse_gives_the_values_of_fresh_estimates(options, width):
    x, y = autoregressive(np.random.default_rng(0), 300, 0.5, (2, width)).transpose(0, 2, 1)
    options = {**options, "transform": "standardize"}
    null = significance(mutual_information, x, y, n_resamples=299, **options).null
    fresh = [mutual_information(np.roll(x, shift, axis=0), y, **options) for shift in range(1, 300)]
    np.testing.assert_allclose(np.sort(null), np.sort(fresh), atol=1e-4)


def test_results_do_not_depend_on_workers(ax):
    x, y, z = autoregressive(np.random.default_rng(0), 300, 0.5, 3)
    with ProcessPoolExecutor(2) as pool:
        tests = [significance(transfer_entropy, x, y, given=z, n_resamples=19, workers=w) for w in (1, 3, map, pool)]
    assert all(np.array_equal(test.null, tests[0].null) for test in tests)
    assert not np.array_equal(significance(transfer_entropy, x, y, given=z, n_resamples=19, rng=1).null, tests[0].null)
    assert pickle.loads(pickle.dumps(tests[0])).plot(ax).patches


@pytest.mark.parametrize("null", [None, "block", "shuffle", "fourier", "aaft", "iaaft"])
def test_every_null_with_any_function(null):
    x, y = gaussian_pair(np.random.default_rng(0), 300)
    for measure in (mutual_information, lambda a, b: np.corrcoef(a, b)[0, 1]):
        assert significance(measure, x, y, null=null, n_resamples=19).pvalue == 0.05
        assert significance(measure, x, y[::-1], null=null, n_resamples=99).pvalue > 0.02


def test_measures_of_one_argument():
    rng = np.random.default_rng(0)
    slow, table = autoregressive(rng, 400), autoregressive(rng, 400, 0.9, 3).T
    assert significance(info.active_storage, slow, history=1, n_resamples=19).pvalue == 0.05
    assert significance(info.active_storage, rng.permutation(slow), history=1, n_resamples=19).pvalue > 0.05
    assert significance(info.multi_information, table.cumsum(axis=1), n_resamples=19).pvalue == 0.05
    assert significance(info.multi_information, table, n_resamples=19).pvalue > 0.05


def test_few_arrangements_give_no_small_p_value():
    x = np.random.default_rng(0).normal(size=(3, 20))
    assert significance(mutual_information, x[0], x[0]).pvalue == pytest.approx(1 / 20, abs=0.002)
    assert significance(mutual_information, x[0], np.ones(20), n_resamples=9).pvalue == 1
    with pytest.warns(UserWarning, match="only 6 ways"):
        assert significance(mutual_information, *[cx.trials(*(x + 5 * x[0]))] * 2).pvalue > 0.12


@pytest.mark.parametrize("case", INTERVALS)
def test_intervals_cover(case):
    covered, width = coverage(case, 100)
    assert covered >= 0.9
    assert width < 9


def test_intervals_take_trials_and_further_arguments():
    x = np.random.default_rng(0).integers(4, size=900)
    data = cx.trials(x[:130], x[130:])
    found = confidence_interval(info.renyi_entropy, data, 2, blocks=3)
    assert found.replicates.tolist() == [info.renyi_entropy(part, 2) for part in np.split(x, 3)]
    found = confidence_interval(info.active_storage, data, history=2)
    assert found.value == pytest.approx(info.active_storage(data, history=2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: significance(mutual_information, x), "mutual_information: missing a required argument: 'y'"),
        (lambda x: significance(mutual_information, x, x, lag=2), "unexpected keyword argument 'lag'"),
        (lambda x: significance(transfer_entropy, x, x, lags=2), "no option 'lags'"),
        (lambda x: significance(mutual_information, x, x, null="trials"), "two or more trials"),
        (lambda x: significance(mutual_information, x, x, null="roll"), "null must be one of"),
        (lambda x: significance(mutual_information, x, x, local=True), "not local values"),
        (lambda x: significance(mutual_information, x, x, n_resamples=10**9), "n_resamples must be from"),
        (lambda x: significance(info.kl_divergence, x, x), "no measure of dependence"),
        (lambda x: confidence_interval(mutual_information, x, x), "too few for 10 blocks"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(np.random.default_rng(0).normal(size=50))


@pytest.mark.parametrize("lengths", [[300] * 2, [200] * 4, list(range(55, 67))])
@pytest.mark.filterwarnings("ignore:2 trials")
def test_few_or_unequal_trials_are_permuted_only_if_they_share_a_stimulus(lengths):
    rng = np.random.default_rng(0)

    def pvalue(stimulus, coupling):
        response = stimulus * autoregressive(rng, 300, 0.5)
        x = [rng.normal(size=n) for n in lengths]
        y = [coupling * each + rng.normal(size=len(each)) for each in x]
        pair = (cx.trials(*(each + response[: len(each)] for each in trials)) for trials in (x, y))
        return significance(mutual_information, *pair, n_resamples=99).pvalue

    assert np.mean([pvalue(1.5, 0) <= 0.05 for _ in range(20)]) <= 0.15
    assert pvalue(0, 1) == 0.01


def test_a_label_for_each_trial():
    rng = np.random.default_rng(0)
    labels = [np.full(n, n % 2) for n in range(30, 50)]
    y = cx.trials(*(rng.normal(each) for each in labels))
    assert significance(mutual_information, cx.trials(*labels), y, n_resamples=99).pvalue == 0.01


def test_either_tail():
    a, b = np.random.default_rng(0).integers(2, size=(2, 500))
    options = {"n_resamples": 99, "measure": info.o_information, "x": np.c_[a, b, a ^ b]}
    assert [significance(**options, alternative=side).pvalue for side in ("greater", "less", "two-sided")] == [
        1,
        0.01,
        0.02,
    ]
    with pytest.raises(TypeError, match="must return one number"):
        significance(info.partial_information, np.c_[a, b], a ^ b)
