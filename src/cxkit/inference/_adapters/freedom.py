"""The degrees of freedom of a fitted scikit-learn estimator."""

import math
from typing import Any

import numpy as np

from cxkit._core.types import Array

PERTURBATIONS = 20


def by_formula(estimator: Any, x: Any) -> float | None:
    """For linear models and mixtures, also at the end of a pipeline or as the winner of a search; else None."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    if hasattr(estimator, "steps"):
        return by_formula(estimator[-1], estimator[:-1].transform(x) if len(estimator) > 1 else x)
    kind, intercept = type(estimator).__name__, bool(getattr(estimator, "fit_intercept", False))
    if kind == "GaussianMixture":
        return float(round((estimator.bic(x) - estimator.aic(x)) / (math.log(len(x)) - 2)))
    if kind.startswith("LogisticRegression"):
        return (len(estimator.classes_) - 1) * (int(estimator.coef_.any(axis=0).sum()) + float(intercept))
    if kind.startswith("Lasso") or (kind == "LinearRegression" and estimator.positive):
        # Zou, Hastie and Tibshirani (2007)
        return float(np.count_nonzero(estimator.coef_) / len(np.atleast_2d(estimator.coef_)) + intercept)
    if kind not in ("LinearRegression", "Ridge", "RidgeCV"):
        return None
    x = np.asarray(x.toarray() if hasattr(x, "toarray") else x, float)
    singular = np.linalg.svd(x - intercept * x.mean(axis=0), compute_uv=False)
    squares = singular[singular > singular[0] * max(x.shape) * np.finfo(float).eps] ** 2
    penalty = np.mean(getattr(estimator, "alpha_", getattr(estimator, "alpha", 0)))
    return float((squares / (squares + penalty)).sum() + intercept)


def by_perturbation(estimator: Any, x: Any, y: Array) -> float:
    """How far the fitted values follow noise that is added to y (Ye 1998): the trace of a smoother's matrix."""
    from sklearn.base import clone  # type: ignore[import-untyped,unused-ignore]

    rng, fitted = np.random.default_rng(0), estimator.predict(x)
    size = np.maximum(np.std(y - fitted, axis=0) / 2, 1e-6 * (np.std(y) or 1))
    total = 0.0
    for _ in range(PERTURBATIONS // 2):
        signs = rng.choice([-1.0, 1.0], y.shape)
        up, down = (clone(estimator).fit(x, y + side * size * signs).predict(x) for side in (1, -1))
        total += float(((up - down) * signs / size).sum())
    return min(max(total / PERTURBATIONS / y[0].size, 0.0), float(len(y)))
