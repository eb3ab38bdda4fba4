"""The data of a hidden Markov fit, in the units and with the family of emissions that the search works in."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cxkit._core.data.symbols import as_symbols
from cxkit._core.types import Array, NanPolicy, Series
from cxkit.symbolic._hidden.baum_welch import Parameters
from cxkit.symbolic._hidden.emissions import Categorical, Emissions, Gaussian, Poisson
from cxkit.symbolic._hidden.observations import Observations, of_numbers, of_symbols

MAX_COLUMNS = 256
#: The interquartile range of the standard normal distribution.
NORMAL_IQR = 1.35
#: Columns are dependent if they lie within this many of their scales of a plane. Samples past OUTLYING scales are left
#: out of that test, since an outlier would lie on a line with the rest.
DEPENDENT, OUTLYING = 1e-5, 1000


@dataclass(frozen=True, eq=False)
class Problem:
    """The data, with measurements brought to unit scale, and their distribution under a `single` state."""

    data: Observations
    single: Emissions
    alphabet: Array | None = None
    center: Any = 0.0
    scale: Any = 1.0

    @classmethod
    def of(
        cls,
        data: Series,
        emission: str,
        nan_policy: NanPolicy,
        alphabet: Array | None = None,
        width: int | None = None,
        diagonal: bool = False,
    ) -> "Problem":
        """A model to start from fixes the `alphabet`, or the `width` of the data."""
        if emission == "categorical":
            symbols = as_symbols(data, "data", nan_policy)
            if alphabet is not None and ((symbols := symbols.recoded(alphabet)).codes == symbols.k).any():
                raise ValueError("data has symbols outside the alphabet of initial")
            coded, guess = of_symbols(symbols), Categorical(np.zeros(0))
            return cls(coded, guess.refitted(coded, coded.counts[:, None]), symbols.alphabet)
        coded = of_numbers(data, "data", nan_policy, emission == "poisson", width)
        if not coded.n:
            raise ValueError("data is empty, or holds nothing but gaps")
        if emission == "poisson":
            return cls(coded, Poisson(np.zeros(0)).refitted(coded, coded.counts[:, None]))
        if not (width := coded.values.shape[1]) < min(math.inf if diagonal else coded.n, MAX_COLUMNS + 1):
            raise ValueError(
                f"Gaussian emissions take up to {MAX_COLUMNS} columns and fewer than the samples, not {width}"
            )
        center, scale, floor = np.transpose([_units(column[coded.present]) for column in coded.values.T])
        coded = replace(coded, values=(coded.values - center) / scale)
        usual = coded.values[(np.abs(coded.values) < OUTLYING).all(axis=1)]
        tolerance = DEPENDENT * math.sqrt(len(usual))
        if width > 1 and not diagonal and len(usual) and np.linalg.matrix_rank(usual - usual[0], tolerance) < width:
            raise ValueError("a column of data is a linear function of the others, so it has no density; leave it out")
        normal = Gaussian(np.zeros((1, width * (width + 1))), floor, diagonal)
        return cls(coded, normal.refitted(coded, coded.counts[:, None]), None, center, scale)

    @property
    def log_scale(self) -> float:
        return float(np.log(self.scale).sum())

    def scaled(self, model: Parameters) -> Parameters:
        """A user's model in these units, with nothing all but impossible."""
        rows = _rescaled(model.emissions, -self.center / self.scale, 1 / self.scale).rows
        model = model._replace(emissions=self.single.having(rows))
        return model.from_roots(model.roots())

    def unscaled(self, model: Parameters) -> Parameters:
        return model._replace(emissions=_rescaled(model.emissions, self.center, self.scale))


def _units(column: Array) -> tuple[float, float, float]:
    """A centre and a scale that outliers do not move, and in those units the least variance of a state.

    A narrower one could sit on a single value of rounded data, and claim more than all of its probability.
    """
    values = np.sort(column)
    low, center, high = values[len(values) * np.arange(1, 4) // 4]
    if values[0] == values[-1]:
        raise ValueError("data has a constant column, but Gaussian emissions must vary; leave it out")
    if max(-values[0], values[-1]) > 1e100 or (scale := (high - low) / NORMAL_IQR or values.std()) < 1e-100:
        raise ValueError("the variances of data would be beyond floating point; change its unit")
    steps = np.diff(values)
    return center, scale, max((steps[steps > 0].min() / scale) ** 2 / 3, 1e-20)


def _rescaled(emissions: Emissions, shift: Any, scale: Any) -> Emissions:
    if not isinstance(emissions, Gaussian):
        return emissions
    covariances = emissions.covariances * np.outer(scale, scale)
    return emissions.having(Gaussian.joined(emissions.means * scale + shift, covariances))
