"""Model averaging."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from cxkit._core.data.arrays import numeric_array
from cxkit._core.data.trials import Trials
from cxkit._core.results.returned import numbers
from cxkit._core.types import Array, Seed, Series
from cxkit.inference._adapters.fitting import adapted, is_model
from cxkit.inference._calling import method_of
from cxkit.inference._selection.criteria import count_of


class Average:
    """The model in which one of `models` is true, with probabilities in proportion to `weights`, by default equal.

    It has `predict`, `predict_proba` and `forecast` where they all do, and gives the weighted mean of theirs.
    """

    def __init__(self, models: Iterable[Any], weights: Any = None) -> None:
        models = [adapted(model) for model in models] if np.iterable(models) else []
        if not models or not all(map(is_model, models)):
            raise TypeError("models must be a list of one or more fitted models")
        weights = np.ones(len(models)) if weights is None else numeric_array(weights, "weights") * 1.0
        if weights.shape != (len(models),) or not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
            raise ValueError(f"weights must be {len(models)} finite numbers, none negative and not all 0")
        self.models = [model for model, weight in zip(models, weights, strict=True) if weight]
        self.weights: Array = weights[weights > 0] / weights.sum()
        for name in ("classes", "alphabet"):
            labels = [getattr(model, name) for model in self.models if hasattr(model, name)]
            if not all(np.array_equal(each, labels[0]) for each in labels):
                raise ValueError(f"the models differ in their {name}; fit them to the same data")
            if labels:
                setattr(self, name, labels[0])

    def __repr__(self) -> str:
        return f"Average({len(self.models)} models, weights={self.weights.round(3).tolist()})"

    @property
    def n_parameters(self) -> float:
        return float(self.weights @ [count_of(model) for model in self.models])

    def log_likelihood(self, data: Series, **options: Any) -> float:
        return float(np.logaddexp.reduce(np.log(self.weights) + self._each("log_likelihood", data, **options)))

    def sample(self, n: int, *, rng: Seed = None) -> Any:
        rng = np.random.default_rng(rng)
        return self.models[rng.choice(len(self.models), p=self.weights)].sample(n, rng=rng)

    def predict(self, data: Series, **options: Any) -> Any:
        """The mean prediction; of classifiers, the class with the most weight in their votes."""
        each = self._each("predict", data, **options)
        if not hasattr(self, "classes"):
            return self._mean(each)
        return self.classes[self._mean([votes[:, None] == self.classes for votes in each]).argmax(axis=1)]

    def predict_proba(self, data: Series, **options: Any) -> Any:
        return self._mean(self._each("predict_proba", data, **options))

    def forecast(self, history: Series, steps: int, **options: Any) -> Any:
        return self._mean(self._each("forecast", history, steps, **options))

    def _each(self, name: str, *args: Any, **options: Any) -> list[Any]:
        return [method_of(model, name, "this average")(*args, **options) for model in self.models]

    def _mean(self, values: Any) -> Any:
        if isinstance(values[0], Trials):
            return Trials(tuple(map(self._mean, zip(*values, strict=True))))
        return np.tensordot(self.weights, [numbers(each, "each model") for each in values], 1)
