"""The echo state network (Jaeger 2001): a fixed random recurrent layer under a linear readout."""

from dataclasses import dataclass

import numpy as np

from cxkit._core.data.series import Measured
from cxkit._core.options import real, whole
from cxkit._core.types import Array, NanPolicy, Seed, Series
from cxkit.forecast._model import training
from cxkit.forecast._nonlinear.autoregression import Memory, NonlinearAR, Taps
from cxkit.forecast._nonlinear.readouts import ridge

MAX_UNITS = 1000
#: Samples times units.
MAX_STATES = 1 << 26
#: The last samples, which the readout sees beside the units. A shorter stretch gets no forecast from the network.
LINE = Taps(4)
#: The steps for which a trial's first value is held, so that the units start settled.
SETTLING = 30


@dataclass(frozen=True, eq=False)
class Pool(Memory):
    """The state is a short delay line, and then the units."""

    links: Array
    gains: Array
    biases: Array
    leak: float

    @property
    def depth(self) -> int:
        return LINE.order

    def states(self, z: Measured) -> Array:
        _check_size(z, len(self.gains))
        states = np.empty((len(z), LINE.order + len(self.gains)))
        states[:, : LINE.order], units = LINE.states(z), states[:, LINE.order :]
        # Each row of units holds its push from the input, until its turn comes.
        np.multiply(states[:, :1].copy(), self.gains, out=units)
        units += self.biases
        # All trials advance together, the longest first, so that those still running are a prefix.
        ranked = np.argsort(-z.lengths)[: np.count_nonzero(z.lengths)]
        starts, lengths = z.starts[ranked], z.lengths[ranked]
        now = np.zeros((len(starts), len(self.gains)))
        for _ in range(SETTLING):
            now = self._step(now, units[starts])
        for t, running in enumerate(np.searchsorted(-lengths, -np.arange(lengths[0])).tolist()):
            rows = starts[:running] + t if running > 1 else slice(first := int(starts[0]) + t, first + 1)
            units[rows] = now = self._step(now[:running], units[rows])
        return states

    def absorb(self, states: Array, values: Array, forecasts: Array) -> Array:
        units = self._step(states[:, LINE.order :], values[:, None] * self.gains + self.biases)
        return np.hstack([LINE.absorb(states[:, : LINE.order], values, forecasts), units])

    def _step(self, units: Array, pushes: Array) -> Array:
        fresh: Array = np.tanh(units @ self.links + pushes)
        return fresh if self.leak == 1 else units + self.leak * (fresh - units)


def _check_size(z: Measured, size: int) -> None:
    if len(z) * size > MAX_STATES:
        raise ValueError(f"samples times units is past the limit of {MAX_STATES:,}; use fewer of either")


def reservoir(
    x: Series,
    size: int = 100,
    *,
    spectral_radius: float = 0.8,
    input_scale: float = 0.7,
    leak: float = 1.0,
    nan_policy: NanPolicy = "raise",
    rng: Seed = 0,
) -> NonlinearAR:
    """Drive `size` tanh units with the series, and regress each sample on them and on the last four, by ridge.

    Each step moves a unit a fraction `leak` of the way to its new value. `n_parameters` is an effective number.
    """
    z, units = training(x, nan_policy)
    size, generator = whole(size, "size", 1, MAX_UNITS), np.random.default_rng(rng)
    _check_size(z, size)
    if real(leak, "leak", above=0) > 1:
        raise ValueError(f"leak must be at most 1, not {leak}")
    links = generator.standard_normal((size, size))
    links *= real(spectral_radius, "spectral_radius", above=0) / np.abs(np.linalg.eigvals(links)).max()
    gains, biases = generator.uniform(-1, 1, (2, size))
    pool = Pool(links, gains * real(input_scale, "input_scale", above=0), biases, float(leak))
    return NonlinearAR(f"reservoir of {size} units", pool, ridge(*pool.examples(z, 15), LINE.order), z, units)
