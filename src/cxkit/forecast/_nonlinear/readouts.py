"""The regressions that turn a network's memory into a forecast."""

import copy
import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from cxkit._core.extras import needs
from cxkit._core.factors import triangular_factor
from cxkit._core.parallel.seeding import seed_estimator
from cxkit._core.results.intervals import error_of_mean
from cxkit._core.types import Array
from cxkit.forecast._model import LEAST_VARIANCE

#: The most rows that the default perceptron is trained on.
PERCEPTRON_ROWS = 3000
#: The perceptron replaces the line if it gains so many standard errors, on at least so many held-out samples.
CLEAR_GAIN, LEAST_HELD_OUT = 2, 8
#: What generalised cross-validation charges for a degree of freedom. At 1 it often fits the noise (Kim and Gu 2004).
FREEDOM_COST = 1.4


class Regressor(Protocol):
    def predict(self, features: Array, /) -> Array: ...


class Readout(NamedTuple):
    """`variance` is that of errors on samples left out of the fit, since a flexible regressor makes few on its own."""

    regressor: Regressor
    size: int
    variance: float


class Layers(NamedTuple):
    """A line, plus a layer of tanh units that may be empty."""

    weights: Array
    bias: float
    inner: Array
    thresholds: Array
    outer: Array

    @classmethod
    def line(cls, weights: Array, bias: float) -> "Layers":
        return cls(weights, bias, np.zeros((len(weights), 0)), np.zeros(0), np.zeros(0))

    def predict(self, features: Array, /) -> Array:
        hidden = np.tanh(features @ self.inner + self.thresholds)
        return np.asarray(features @ self.weights + self.bias + hidden @ self.outer)


def least_squares(features: Array, targets: Array) -> Layers:
    def columns(span: slice) -> Array:
        return np.column_stack([features[span], np.ones(len(targets[span])), targets[span]]).T

    triangle = triangular_factor(columns, len(targets), features.shape[1] + 2, 1e-4 * len(targets))
    weights = np.linalg.lstsq(triangle[:-1, :-1], triangle[:-1, -1], rcond=1e-10)[0]
    return Layers.line(weights[:-1], float(weights[-1]))


def mean_square(regressor: Regressor, features: Array, targets: Array) -> float:
    return max(float(np.mean((np.ravel(regressor.predict(features)) - targets) ** 2)), LEAST_VARIANCE)


def fit_readout(regressor: Any, features: Array, targets: Array, generator: np.random.Generator) -> Readout:
    """A copy of the user's `regressor`; by default a line, with a perceptron on its errors if that clearly helps."""
    usable = hasattr(regressor, "fit") and hasattr(regressor, "predict") and not isinstance(regressor, type)
    if regressor is not None and not usable:
        raise TypeError(f"regressor must be an object with fit and predict, such as Ridge(), not {regressor!r}")
    cut, seed = len(targets) * 4 // 5, int(generator.integers(1 << 31))

    def held_out(fit: Callable[[Array, Array], Regressor]) -> Array:
        return np.asarray((np.ravel(fit(features[:cut], targets[:cut]).predict(features[cut:])) - targets[cut:]) ** 2)

    if regressor is not None:
        whole = _fit_copy(regressor, seed, features, targets)
        error = held_out(lambda a, b: _fit_copy(regressor, seed, a, b)).mean()
        return Readout(whole, _size(whole, len(targets)), max(error, mean_square(whole, features, targets)))
    line = least_squares(features, targets)
    squares = held_out(lambda a, b: _perceptron(seed, a, b))
    gains = held_out(least_squares) - squares
    if len(gains) < LEAST_HELD_OUT or gains.mean() <= CLEAR_GAIN * error_of_mean(gains) + LEAST_VARIANCE:
        size = features.shape[1] + 1
        return Readout(line, size, mean_square(line, features, targets) * (len(targets) + size) / (len(targets) - size))
    net = _perceptron(seed, features, targets)
    size = net.weights.size + 1 + net.inner.size + 2 * net.outer.size
    return Readout(net, size, max(squares.mean(), mean_square(net, features, targets)))


def _perceptron(seed: int, features: Array, targets: Array) -> Layers:
    with needs("scikit-learn", "the default regressor"):
        from sklearn.neural_network import MLPRegressor  # type: ignore[import-untyped,unused-ignore]
    line = least_squares(features, targets)
    spread = math.sqrt(mean_square(line, features, targets))
    rows = np.random.default_rng(seed).permutation(len(targets))[:PERCEPTRON_ROWS]
    width = min(max(len(targets) // (8 * (features.shape[1] + 2)), 2), 12)
    net = MLPRegressor(
        hidden_layer_sizes=(width,),
        activation="tanh",
        solver="lbfgs",
        alpha=0.02,
        max_iter=150,
        tol=1e-6,
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore"):
        net.fit(features[rows], (targets - line.predict(features))[rows] / spread)
    (inner, outer), (thresholds, bias) = net.coefs_, net.intercepts_
    return Layers(line.weights, line.bias + spread * bias[0], inner, thresholds, spread * outer[:, 0])


def _fit_copy(regressor: Any, seed: int, features: Array, targets: Array) -> Any:
    own = copy.deepcopy(regressor)
    if hasattr(own, "get_params"):
        seed_estimator(own, seed)
    own.fit(features, targets)
    return own


def _size(fitted: Any, rows: int) -> int:
    """Its coefficients or leaves. One that shows neither is taken to remember every row."""
    if hasattr(fitted, "steps"):
        return _size(fitted.steps[-1][1], rows)
    if hasattr(fitted, "estimators_"):
        return sum(_size(one[0] if isinstance(one, np.ndarray) else one, rows) for one in fitted.estimators_)
    if hasattr(fitted, "tree_"):
        return int(fitted.tree_.n_leaves)
    for name in ("coefs_", "coef_", "dual_coef_"):
        if hasattr(fitted, name):
            parts = [*getattr(fitted, name), *getattr(fitted, "intercepts_", [1])]
            return sum(int(np.count_nonzero(part)) for part in parts)
    return rows


def ridge(features: Array, targets: Array, free: int) -> Readout:
    """The first `free` columns are not penalised. Generalised cross-validation sets the penalty on the rest."""
    n, base = len(targets), np.column_stack([features[:, :free], np.ones(len(targets))])
    others = np.column_stack([features[:, free:], targets])
    explained = np.linalg.pinv(base, 1e-10) @ others
    others -= base @ explained
    gram = others.T @ others
    powers, shapes = np.linalg.eigh(gram[:-1, :-1])
    powers, along = np.maximum(powers, 0), shapes.T @ gram[:-1, -1]
    inverses = 1 / (powers + n * 10.0 ** np.arange(-9, 5, 0.5)[:, None])
    sizes = free + 1 + inverses @ powers
    errors = np.maximum(gram[-1, -1] - (inverses * (2 - powers * inverses)) @ along**2, n * LEAST_VARIANCE)
    best = np.argmin(errors / np.maximum(1 - FREEDOM_COST * sizes / n, 1e-9) ** 2)
    weights = shapes @ (inverses[best] * along)
    first = explained[:, -1] - explained[:, :-1] @ weights
    line = Layers.line(np.append(first[:-1], weights), float(first[-1]))
    return Readout(line, round(sizes[best]), mean_square(line, features, targets) / (1 - sizes[best] / n) ** 2)
