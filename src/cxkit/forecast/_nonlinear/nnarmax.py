"""A regressor on past values, past errors and past inputs (Nørgaard et al. 2000)."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from cxkit._core.data.series import Measured, as_observations
from cxkit._core.options import whole
from cxkit._core.types import Array, NanPolicy, Seed, Series
from cxkit.forecast._linear.search import MAX_TERMS, orders
from cxkit.forecast._model import Units, training, unbroken
from cxkit.forecast._nonlinear.autoregression import Memory, NonlinearAR, Taps, read_out
from cxkit.forecast._nonlinear.gamma import usual_order
from cxkit.forecast._nonlinear.readouts import Regressor, fit_readout, least_squares, mean_square

#: Each error depends on earlier ones. A sweep over all samples at once follows that chain one link further back.
SWEEPS = 40


@dataclass(frozen=True)
class ValuesAndErrors(Memory):
    p: int
    q: int

    @property
    def depth(self) -> int:
        return self.p

    def states(self, z: Measured) -> Array:
        """With errors of 0, since they depend on the readout."""
        return np.pad(Taps(self.p).states(z), ((0, 0), (0, self.q)))

    def absorb(self, states: Array, values: Array, forecasts: Array) -> Array:
        moved = np.roll(states, 1, axis=1)
        moved[:, 0], moved[:, self.p : self.p + 1] = values, (values - forecasts)[:, None]
        return moved

    def record(self, z: Measured, features: Array, errors: Array) -> None:
        for lag in range(self.q):
            features[:, self.p + lag] = z.delayed(errors, lag + 1, 0.0)

    def settle(self, z: Measured, features: Array, regressor: Regressor) -> None:
        """Writes into `features` the errors that `regressor` makes on them."""
        valid = (unbroken(z) >= self.p) & ~np.isnan(z.values[:, 0])
        for _ in range(SWEEPS if self.q else 0):
            errors = (z.values[:, 0] - read_out(regressor, features)).clip(-100, 100)
            self.record(z, features, np.where(valid, errors, 0))


class NNARMAX(NonlinearAR):
    """One that was fitted with inputs answers only through `given`."""

    _memory: ValuesAndErrors
    _input_units: Units | None = None
    _input_order = 0
    _inputs: tuple[Array, Array] | None = None

    def given(self, inputs: Series) -> "NNARMAX":
        """The model under these inputs. Their rows match those of the data, and run on over any steps to forecast."""
        if self._input_units is None:
            raise ValueError("this model was fitted without inputs")
        u, (center, scale, _) = as_observations(inputs, "inputs", "raise"), self._input_units
        if u.values.shape[1] != len(center):
            raise ValueError(f"inputs has {u.values.shape[1]} columns, but the model has {len(center)}")
        # One more row, because the last input still acts on the sample after it.
        lengths = np.append(u.lengths[:-1], u.lengths[-1] + 1)
        padded = Measured(np.pad((u.values - center) / scale, ((0, 1), (0, 0))), lengths)
        bound = copy.copy(self)
        bound._inputs = _lagged(padded, self._input_order), u.lengths
        return bound

    def _with_inputs(self, states: Array, rows: Array) -> Array:
        if self._input_units is None:
            return states
        if self._inputs is None:
            raise ValueError("this model has inputs; call model.given(inputs) first")
        if rows.max(initial=0) >= len(self._inputs[0]):
            raise ValueError(
                f"inputs has {len(self._inputs[0]) - 1} rows, too few for the data and the steps after them"
            )
        return np.hstack([states, self._inputs[0][rows]])

    def _states(self, z: Measured) -> Array:
        if self._inputs and not np.array_equal(z.lengths[:-1], self._inputs[1][:-1]):
            raise ValueError("the data and the inputs must have the same trials; forecast from one trial at a time")
        features = self._with_inputs(self._memory.states(z), np.arange(len(z.values)))
        self._memory.settle(z, features, self.regressor)
        return features[:, : self._memory.p + self._memory.q]


def _lagged(u: Measured, order: int) -> Array:
    return np.hstack([u.delayed(u.values, lag + 1, 0.0) for lag in range(order)])


def nnarmax(
    x: Series,
    order: tuple[int | None, int | None] | None = None,
    *,
    inputs: Series | None = None,
    input_order: int = 2,
    regressor: Any = None,
    nan_policy: NanPolicy = "raise",
    rng: Seed = 0,
) -> NNARMAX:
    """Regress each sample on the last p values, the last q errors, and the last `input_order` rows of `inputs`.

    The errors come first from a long linear fit, and then from the model's own first fit. They are dropped if feeding
    them back is unstable. By default q is 1, and p and `regressor` are as in `delay_line`.
    """
    z, units = training(x, nan_policy)
    (p, q), generator = orders(order, 2), np.random.default_rng(rng)
    memory = ValuesAndErrors(usual_order(z) if p is None else whole(p, "p", 1), 1 if q is None else q)
    input_order, input_units, extra = whole(input_order, "input_order", 1, MAX_TERMS), None, z.values[:, :0]
    if inputs is not None:
        u, input_units = training(inputs, "raise", table=True, name="inputs")
        if np.isnan(u.values).any() or not np.array_equal(u.lengths, z.lengths):
            raise ValueError("inputs must have a row, without gaps, for each sample of x")
        extra = _lagged(u, input_order)
    memory.examples(z, 2 * (memory.p + memory.q + extra.shape[1]) + 5)
    features, targets = np.hstack([memory.states(z), extra]), z.values[:, 0]
    valid = (unbroken(z) >= memory.p) & ~np.isnan(targets)
    long = np.hstack([Taps(memory.p + min(10, int(valid.sum()) // 20) + 1).states(z), extra])
    memory.record(z, features, np.where(valid, targets - least_squares(long[valid], targets[valid]).predict(long), 0))
    fits = []
    for _ in range(2 if memory.q else 0):
        readout = fit_readout(regressor, features[valid], targets[valid], generator)
        memory.record(z, features, np.zeros(len(targets)))
        memory.settle(z, features, readout.regressor)
        error = mean_square(readout.regressor, features[valid], targets[valid])
        fits.append(readout._replace(variance=max(readout.variance, error)))
    plain, targets = np.hstack([features[:, : memory.p], extra])[valid], targets[valid]
    best = min(fits, key=lambda fit: fit.variance, default=None)
    if best is None or best.variance > 1.5 * mean_square(least_squares(plain, targets), plain, targets):
        # Errors that nearly equal the values get huge weights, and feed on themselves.
        without = fit_readout(regressor, plain, targets, generator)
        if best is None or without.variance * 1.2 < best.variance:
            memory, best = ValuesAndErrors(memory.p, 0), without
    model = NNARMAX(f"NNARMAX({memory.p}, {memory.q})", memory, best, z, units)
    model._input_units, model._input_order = input_units, input_order
    return model
