import pickle
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KernelDensity, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import cxkit as cx
from cxkit.inference import Model, aic, from_scipy, from_sklearn

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 3))
Y = X @ [1, -2, 0] + RNG.normal(size=200)


def test_linear_and_logistic_models_agree_with_statsmodels():
    model = from_sklearn(LinearRegression())((X, Y))
    assert isinstance(model, Model)
    assert model.log_likelihood((X, Y)) == pytest.approx(sm.OLS(Y, sm.add_constant(X)).fit().llf)
    assert model.n_parameters == 5
    reference = sm.Logit(Y > 0, sm.add_constant(X)).fit(disp=False)
    assert aic(LogisticRegression(C=1e9, tol=1e-9), (X, Y > 0)) == pytest.approx(reference.aic)


def test_degrees_of_freedom():
    def freedom(estimator):
        return from_sklearn(estimator)(X, Y).degrees_of_freedom

    centred = X - X.mean(axis=0)
    hat = centred @ np.linalg.solve(centred.T @ centred + 100 * np.eye(3), centred.T)
    assert freedom(Ridge(100)) == pytest.approx(np.trace(hat) + 1)
    assert freedom(Lasso(0.3)) == 3
    assert freedom(make_pipeline(PolynomialFeatures(2), LinearRegression())) == 10
    assert freedom(KNeighborsRegressor(5)) == pytest.approx(200 / 5, rel=0.1)
    with pytest.raises(ValueError, match="n_parameters="):
        aic(DecisionTreeClassifier(), (X, Y > 0))


def test_a_learner_that_interpolates_does_not_claim_to_be_noiseless():
    tree = from_sklearn(DecisionTreeRegressor())((X, Y))
    assert tree.variance > 1
    assert aic(tree, (X, Y)) > aic(LinearRegression(), (X, Y))


def test_samples_follow_the_fit_and_the_estimator_is_untouched():
    estimator = LinearRegression()
    model = pickle.loads(pickle.dumps(from_sklearn(estimator)(pd.DataFrame(X, columns=list("abc")), pd.Series(Y))))
    x, y = model.sample(20_000, rng=0)
    assert np.var(y - model.predict(x)) == pytest.approx(model.variance, rel=0.03)
    assert np.array_equal(model.sample(200, rng=0)[0], X)
    assert not hasattr(estimator, "coef_")
    classifier = from_sklearn(LogisticRegression())(X, np.where(Y > 1, "up", "down"))
    x, y = classifier.sample(20_000, rng=0)
    assert np.mean(y == "up") == pytest.approx(classifier.predict_proba(x)[:, 1].mean(), abs=0.01)


def test_densities():
    x = np.r_[Y, Y + 30]
    mixture = from_sklearn(GaussianMixture(2))(x)
    assert cx.inference.bic(mixture, x) == pytest.approx(mixture.estimator.bic(x[:, None]))
    for model in (mixture, from_sklearn(KernelDensity())(x)):
        assert np.mean(model.sample(2000, rng=0)[:1000] > 15) == pytest.approx(0.5, abs=0.06)
        assert not np.array_equal(model.sample(5, rng=0), model.sample(5, rng=1))


def test_a_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.base", None)
    with pytest.raises(ImportError, match=r"cxkit\[stats\]"):
        from_sklearn(Ridge())


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize(
    "law",
    [
        stats.lognorm(0.7),
        stats.gamma(2.5),
        stats.weibull_min(1.5),
        stats.pareto(2),
        stats.t(4, 3),
        stats.uniform(0.1, 0.7),
    ],
)
def test_continuous_fits_beat_the_truth_by_a_little_in_any_units(law, unit):
    x = law.rvs(500, random_state=0)
    gain = from_scipy(law.dist)(x * unit).log_likelihood(x * unit) + 500 * np.log(unit) - law.logpdf(x).sum()
    assert 0 <= gain < 6


def test_discrete_fits_and_fixed_parameters():
    x = stats.binom.rvs(10, 0.3, size=300, random_state=0)
    assert from_scipy(stats.poisson)(x).parameters["mu"] == pytest.approx(x.mean())
    assert from_scipy(stats.binom, n=10)(x).parameters["p"] == pytest.approx(x.mean() / 10)
    assert from_scipy(stats.norm, loc=0)(x).parameters["scale"] == pytest.approx(np.sqrt(np.mean(x**2)))
    assert [from_scipy(stats.expon, **free)(x + 1).n_parameters for free in ({}, {"loc": None})] == [1, 2]
    assert from_scipy(stats.norm(1, 2)).log_likelihood(cx.trials([0.5], [3])) == stats.norm(1, 2).logpdf([0.5, 3]).sum()
    with pytest.raises(ValueError, match="must be fixed"):
        from_scipy(stats.binom)(x)
    with pytest.raises(ValueError, match="no parameter 'mean'"):
        from_scipy(stats.norm, mean=0)
    with pytest.raises(ValueError, match="only one value"):
        from_scipy(stats.norm)([2.0] * 9)
