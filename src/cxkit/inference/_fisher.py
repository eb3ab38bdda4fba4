"""Fisher information, and the Cramér-Rao bound."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from cxkit._core.limits import MAX_COUNT
from cxkit._core.options import real, whole
from cxkit._core.results.returned import number
from cxkit._core.results.style import readable
from cxkit._core.types import Array, Axes, NanPolicy, Seed, Series, Workers
from cxkit.inference._adapters.distributions import Distribution
from cxkit.inference._adapters.fitting import adapted, is_model
from cxkit.inference._calling import Call, Parameters
from cxkit.inference._dataset import Dataset
from cxkit.inference._plot import plot_rows
from cxkit.inference._resampling.parametric import drawing, replicate
from cxkit.inference._selection.losses import log_likelihood

MAX_PARAMETERS = 100
#: A step changes the log-likelihood by about this much: far above rounding, and well within one standard error.
BEND = 1e-4
#: The expected information is averaged over about this many samples, in a number of draws between these.
SAMPLES, FEWEST_DRAWS, MOST_DRAWS = 400_000, 10, 1000
#: Eigenvalues of the scaled information below the first are rounding error; below the second, no maximum has them.
SINGULAR, NOT_CONCAVE = 1e-6, -1e-3
#: A parameter cannot be identified if a singular direction has more than this component along it.
INVOLVED = 1e-3
#: A step must also change a large log-likelihood by this fraction, or rounding would swamp the change.
LEAST_RELATIVE_BEND = 1e-9
#: The search for a step starts at this fraction of the parameter, and ends within a factor of CLOSE of the step wanted.
FIRST_STEP, CLOSE, MOST_TRIES = 1e-3, 3, 16
#: Half a step gives a quarter of the bend if the likelihood is smooth, and half of it at a kink.
SMOOTH_RATIOS = (3.5, 4.5)
#: Under the first fraction of the target a bend is too noisy to show a kink, and under the second it is 0.
NOISY, FLAT = 1e-2, 1e-6
#: Smaller parameters are stepped as if they were 0, since the squares of their steps would underflow.
TINY = 1e-100


@readable
@dataclass(frozen=True, eq=False)
class FisherInformation:
    """The information `matrix` of the whole sample about the parameters `names`, at `values`."""

    names: list[Any]
    values: Array
    matrix: Array

    @property
    def cramer_rao(self) -> Array:
        """The least covariance of unbiased estimates; infinite for parameters that the data cannot tell apart."""
        return inverse(self.matrix)

    @property
    def standard_errors(self) -> dict[Any, float]:
        """The least that each parameter's can be."""
        return dict(zip(self.names, np.sqrt(np.diag(self.cramer_rao)).tolist(), strict=True))

    def plot(self, ax: Axes | None = None) -> Axes:
        errors = np.sqrt(np.diag(self.cramer_rao))
        ends = (self.values - errors, self.values + errors)
        return plot_rows(self.names, self.values, ends, "value, ± the least standard error", ax)


def inverse(information: Array) -> Array:
    scale = np.sqrt(np.abs(np.diag(information)))
    scale[scale == 0] = 1
    values, vectors = np.linalg.eigh(information / np.outer(scale, scale))
    if values[0] < NOT_CONCAVE:
        raise ValueError("the likelihood is not at a maximum here, so there is no bound; use the fitted parameters")
    known = values > SINGULAR
    covariance = (vectors[:, known] / values[known]) @ vectors[:, known].T / np.outer(scale, scale)
    lost = np.abs(vectors[:, ~known]).max(axis=1, initial=0) > INVOLVED
    covariance[np.ix_(lost, lost)] = np.inf
    return np.asarray(covariance)


def fisher_information(
    family: Callable[..., Any],
    parameters: Any,
    data: Series | None = None,
    *,
    n: int | None = None,
    n_resamples: int | None = None,
    rng: Seed = 0,
    nan_policy: NanPolicy = "raise",
    workers: Workers = None,
) -> FisherInformation:
    """The curvature of the log-likelihood at `parameters`: that of `data`, or its mean over samples of length `n`.

    `family` makes a model from the parameters. With neither `data` nor `n`, it returns the log-likelihood itself.

    >>> from scipy import stats
    >>> round(fisher_information(stats.norm, {"loc": 0, "scale": 2}, n=100).standard_errors["loc"], 3)
    0.2
    """
    given = Parameters(parameters, "parameters", single=np.isscalar(parameters))
    whole(len(given.names), "the number of parameters", 1, MAX_PARAMETERS)
    at = np.array([real(value, f"parameter {name!r}") for name, value in zip(given.names, given.entries, strict=True)])
    make = partial(_made, given, Call(family, "family"))
    model = make(at)
    if is_model(model) != (data is not None or n is not None) or (data is not None and n is not None):
        raise ValueError("pass either data or n if family returns a model, and neither if it returns a log-likelihood")
    if n is None:
        data = None if data is None else Dataset(data, nan_policy).whole
        return FisherInformation(given.names, at, _curvature(make, at, data))
    # Information adds up over independent samples, so one length stands for all.
    n = whole(n, "n", 1, MAX_COUNT)
    length = SAMPLES // FEWEST_DRAWS if isinstance(model, Distribution) else n
    count = min(max(SAMPLES // length, FEWEST_DRAWS), MOST_DRAWS) if n_resamples is None else n_resamples
    each = replicate(partial(_of_sample, make, at, drawing(model, length)), count, rng, workers, length)
    return FisherInformation(given.names, at, np.mean(each, axis=0) * n / length)


def _made(given: Parameters, family: Call, values: Array) -> Any:
    return adapted(given.apply(family, values.copy()))


def _of_sample(make: Any, at: Array, draw: Any, seed: Seed) -> Array:
    return _curvature(make, at, draw(seed))


def _curvature(make: Any, at: Array, data: Any) -> Array:
    def height(values: Array) -> float:
        return number(make(values), "family") if data is None else log_likelihood(make(values), data)

    def bend(step: Array) -> float:
        try:
            with np.errstate(all="ignore"):
                return 2 * top - height(at + step) - height(at - step)
        except ValueError:  # outside the parameter's range
            return math.nan

    if not math.isfinite(top := height(at)):
        raise ValueError(f"the log-likelihood is {top} at these parameters, so it has no curvature")
    target = max(BEND, LEAST_RELATIVE_BEND * abs(top))
    sizes = np.where(np.abs(at) < TINY, 1, np.abs(at)).tolist()
    found = [_step(bend, axis, size, target) for axis, size in zip(np.eye(len(at)), sizes, strict=True)]
    steps, matrix = np.array([step for step, _ in found]), np.diag([value for _, value in found])
    for i, j in itertools.combinations(range(len(at)), 2):
        matrix[i, j] = matrix[j, i] = (bend(steps[i] + steps[j]) - bend(steps[i] - steps[j])) / 4
    if not np.isfinite(matrix).all():
        raise ValueError(
            "the likelihood is not smooth here: a parameter is at the end of its range, or moves the support"
        )
    return np.asarray(matrix / np.outer(np.diag(steps), np.diag(steps)))


def _step(bend: Callable[[Array], float], axis: Array, size: float, target: float) -> tuple[Array, float]:
    """A step along `axis` that suits the parameter's units and stays in its range, and the bend over it."""
    step, most = FIRST_STEP * size, math.inf
    for _ in range(MOST_TRIES):
        value = bend(step * axis)
        if not math.isfinite(value):
            step = most = step / 10
            continue
        wanted = min(step * min(math.sqrt(target / abs(value)) if value else math.inf, 100), most / 2)
        if 1 / CLOSE < wanted / step < CLOSE:
            break
        step = wanted
    else:
        value = bend(step * axis)
    if step < 1e-13 * size and most < math.inf:  # only a step that is lost in rounding stays in range
        value = math.nan
    low, high = SMOOTH_RATIOS
    if abs(value) > target * NOISY and not low < value / (bend(step * axis / 2) or math.nan) < high:
        value = math.nan
    return step * axis, 0.0 if abs(value) < target * FLAT and most == math.inf else value
