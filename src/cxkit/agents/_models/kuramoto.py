"""Kuramoto's coupled oscillators."""

from typing import TYPE_CHECKING, Any

import numpy as np

from cx_ext.agents import kuramoto
from cxkit._core.options import choice, real, whole
from cxkit._core.parallel.locks import all_locked
from cxkit._core.results.style import counted
from cxkit._core.types import Array, Seed
from cxkit.agents._input import check_all, for_each, read_only
from cxkit.agents._models.builtin import BuiltIn
from cxkit.agents._models.substeps import Plan, make_plan
from cxkit.agents._plot import plot_phases
from cxkit.agents._spaces.grid import Grid
from cxkit.agents._spaces.mixed import WellMixed
from cxkit.agents._spaces.network import Network, as_space

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_OSCILLATORS = 1 << 24
#: Frequencies, couplings and times stay below this, so that no product of them overflows.
HUGE = 1e100


@all_locked
class Kuramoto(BuiltIn):
    """Phases that follow ``theta_i' = omega_i + coupling * sum_j w_ij sin(theta_j - theta_i)``.

    Without a `space`, each w is 1 / N and a step costs O(N). On a network or a grid, w is the weight of the link from
    i to j. `normalize` divides it by the "mean" degree, by i's own "degree", or with None by nothing.

    `frequencies` are by default evenly spaced quantiles of a Lorentzian of half-width `width`, 1 unless given, in
    random order. `phases` start at random. A step lasts `dt`, which does not affect accuracy: the model chooses its
    own substeps, and `refine` multiplies their number.

    `run` records ``time``, and the modulus ``r`` and angle ``psi`` of the mean of exp(i theta).

    >>> print(f"{Kuramoto(2000, coupling=8, rng=0).run(300).r[100:].mean():.2f}")  # sqrt(1 - 2 / 8)
    0.87
    """

    COLUMNS = ("time", "r", "psi")
    COMPILED = True

    def __init__(
        self,
        population: int,
        *,
        coupling: float,
        frequencies: Any = None,
        width: float | None = None,
        phases: Any = None,
        space: Any = None,
        normalize: str | None = "mean",
        dt: float = 0.1,
        refine: float = 1,
        rng: Seed = None,
    ) -> None:
        super().__init__(rng=rng)
        n = self._population = whole(population, "population", 1, MAX_OSCILLATORS)
        choice(normalize, "normalize", ("mean", "degree", None))
        self._dt, self._refine = real(dt, "dt", 0, HUGE), real(refine, "refine", 0, HUGE)
        if self._refine < 1:
            raise ValueError(f"refine must be at least 1, not {refine}")
        if frequencies is None:
            width = 1.0 if width is None else real(width, "width", 0, 1e50)
            frequencies = width * np.tan(np.pi * ((self.rng.permutation(n) + 0.5) / n - 0.5))
        elif width is not None:
            raise ValueError("width shapes the default frequencies, so give one or the other")
        self._space = as_space(space)
        self._matrix = _weights(self._space, n, normalize)
        self.coupling, self.frequencies = coupling, frequencies
        self.phases = self.rng.uniform(-np.pi, np.pi, n) if phases is None else phases

    def __repr__(self) -> str:
        size, r = counted(self._population, "oscillator"), abs(self.order)
        return f"<{type(self).__name__} of {size} at time {self.time:g}: r = {r:.3f}>"

    @property
    def time(self) -> float:
        return self.steps * self._dt

    @property
    def coupling(self) -> float:
        """It may be assigned between steps, as may `frequencies` and `phases`."""
        return self._coupling

    @coupling.setter
    def coupling(self, coupling: float) -> None:
        self._coupling = real(coupling, "coupling", -HUGE, HUGE)
        self._plan: Plan | None = None

    @property
    def frequencies(self) -> Array:
        return np.broadcast_to(self._frequencies, self._population)

    @frequencies.setter
    def frequencies(self, frequencies: Any) -> None:
        values = for_each(frequencies, "frequencies", self._population)
        check_all(np.abs(values) < HUGE, values, "frequencies", f"smaller than {HUGE:g}")
        self._frequencies, self._plan = values, None

    @property
    def phases(self) -> Array:
        """A read-only copy, from -pi to pi."""
        return read_only(np.arctan2(self._points[:, 1], self._points[:, 0]))

    @phases.setter
    def phases(self, phases: Any) -> None:
        angles = np.broadcast_to(for_each(phases, "phases", self._population), self._population)
        self._points = np.column_stack([np.cos(angles), np.sin(angles)])

    @property
    def order(self) -> complex:
        """The mean of exp(i theta)."""
        return complex(*self._mean()[0])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draws each phase against its frequency. The locked oscillators lie on a curve."""
        return plot_phases(self.frequencies, self.phases, self.order, ax)

    def _mean(self) -> Array:
        """Added up in turn, as the kernel does, so that a run starts on the very number on which the last one ended."""
        return np.asarray(np.cumsum(self._points, axis=0)[-1:] / self._population)

    def _row(self) -> Array:
        row: Array = self._as_rows(np.array([self.steps]), self._mean())[0]
        return row

    def _as_rows(self, steps: Array, means: Array) -> Array:
        x, y = means.T
        return np.column_stack([steps * self._dt, np.minimum(np.hypot(x, y), 1), np.arctan2(y, x)])

    def _cost(self) -> int:
        return 16 * self._population

    def _advance(self, every: int, rows: Array, clock: Array) -> None:
        if self._plan is None:
            self._plan = make_plan(self.frequencies, self._coupling, self._matrix, self._dt, self._refine)
        steps, means = clock[0] + every * np.arange(1, len(rows) + 1), np.empty((len(rows), 2))
        kuramoto.advance(self._plan, self._points, every, means, clock)
        rows[:] = self._as_rows(steps, means)


def _weights(space: Any, n: int, normalize: str | None) -> Any:
    """The sparse matrix of w, or None for all-to-all."""
    if isinstance(space, WellMixed):
        if normalize is None:
            raise ValueError("normalize=None needs a network; for all-to-all, multiply coupling by the population")
        return None
    from scipy import sparse

    if not isinstance(space, Grid | Network):
        raise TypeError("space must be a graph or a Grid; for points, make a graph of their neighbours' pairs")
    if space.n_sites != n:
        raise ValueError(f"population is {n:,}, but the space has {space.n_sites:,} sites")
    if isinstance(space, Grid):
        starts, links = space._table(1)
        matrix = sparse.csr_array((np.ones(len(links)), links, starts), shape=(n, n))
    else:
        matrix = space.weights
        check_all(np.abs(matrix.data) < HUGE, matrix.data, "the weights", f"smaller than {HUGE:g}")
        matrix = sparse.csr_array(matrix - sparse.diags_array(matrix.diagonal()))  # no phase pulls itself
    degrees: Array = abs(matrix).sum(axis=1)
    if normalize is not None and matrix.nnz:
        matrix.data /= degrees.mean() if normalize == "mean" else np.repeat(degrees, np.diff(matrix.indptr))
    return matrix
