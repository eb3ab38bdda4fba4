"""The Ising and Potts models, and the way to hand the first to compiled code."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from cx_ext.montecarlo.spin_graphs import MOST_STATES
from cxkit._core.data.arrays import first_true, numeric_array
from cxkit._core.data.grids import as_states
from cxkit._core.options import whole
from cxkit._core.types import Array, Seed
from cxkit.montecarlo._spins.runs import COLDEST
from cxkit.montecarlo._spins.sites import Hamiltonian
from cxkit.montecarlo._spins.spins import SpinModel

if TYPE_CHECKING:
    from cx_ext.capi import Sweeper


class Ising(SpinModel):
    """Spins of -1 and +1, with the energy -coupling * (sum over bonds of weight s_i s_j) - (sum of field_i s_i).

    Parameters
    ----------
    shape
        The sides of a periodic lattice, where one number is a ring. Or a graph: a networkx graph, or a symmetric
        matrix of weights, dense or sparse.
    temperature
        From 0 to infinity, with Boltzmann's constant at 1.
    field
        A number, or an array with a value for each site. For a graph with labels, also a dict or a Series by node.
    start
        "random", "up", "down", or the spins.
    algorithm
        "metropolis"; "heat-bath", which for two states is the same as "barker"; or "wolff".

    Examples
    --------
    >>> model = Ising((128, 128), 2.0, start="up", rng=0).sweep(200)
    >>> trace = model.sample(2000)
    >>> print(f"{trace.energy.mean():.2f} {trace.magnetization.mean():.2f}")
    -1.75 0.91
    """

    _STARTS: ClassVar = {"up": 1, "down": 0}

    def __init__(
        self,
        shape: Any,
        temperature: float,
        *,
        coupling: float = 1.0,
        field: Any = 0.0,
        start: Any = "random",
        algorithm: str = "metropolis",
        rng: Seed = None,
    ) -> None:
        super().__init__(shape, temperature, coupling, field, start, algorithm, rng)

    def _hamiltonian(self, coupling: float, field: Array) -> Hamiltonian:
        if field.shape not in ((), self.shape):
            raise ValueError(f"field must be a number or have the shape {self.shape}, not {field.shape}")
        # s_i s_j = 2 [s_i = s_j] - 1
        offset = coupling * self._sites.total - coupling * self._sites.loops
        return Hamiltonian(self._sites, 2 * coupling, field.reshape(-1, 1) * [-1.0, 1.0], offset)

    def _labels(self, spins: Any, name: str) -> Array:
        array = numeric_array(spins, name)
        if array.shape != self.shape:
            raise ValueError(f"{name} must have the shape {self.shape}, not {array.shape}")
        if (bad := np.abs(array) != 1).any():
            raise ValueError(f"{name} must hold -1 and +1, but has {array[bad][0]} at {first_true(bad)}")
        return np.asarray(array > 0)

    def _shown(self, labels: Array) -> Array:
        labels += labels
        labels -= 1
        return labels


class Potts(SpinModel):
    """Spins from 0 to states - 1, with the energy -coupling * (the weights of bonds between like spins) - fields.

    The magnetization is (states * f - 1) / (states - 1), where f is the fraction of the commonest state.

    Parameters
    ----------
    shape, temperature
        As for `Ising`.
    field
        What a site gains from being in each state: an array of shape ``(states,)`` or ``(*shape, states)``. A number
        favours state 0.
    start
        "random", "up" for state 0 everywhere, or the spins.
    algorithm
        "metropolis" and "barker" offer a site one other state, and "heat-bath" all of them. "wolff" moves clusters.

    Examples
    --------
    >>> model = Potts((32, 32), 0.5, states=3, algorithm="wolff", rng=0)
    >>> model.sweep(100).magnetization > 0.98
    True
    """

    _STARTS: ClassVar = {"up": 0}

    def __init__(
        self,
        shape: Any,
        temperature: float,
        *,
        states: int = 3,
        coupling: float = 1.0,
        field: Any = 0.0,
        start: Any = "random",
        algorithm: str = "metropolis",
        rng: Seed = None,
    ) -> None:
        self._states = whole(states, "states", 2, MOST_STATES)
        super().__init__(shape, temperature, coupling, field, start, algorithm, rng)

    def _hamiltonian(self, coupling: float, field: Array) -> Hamiltonian:
        q = self._states
        if field.shape not in ((), (q,), (*self.shape, q)):
            raise ValueError(
                f"field must be a number or have the shape {(q,)} or {(*self.shape, q)}, not {field.shape}"
            )
        table = np.ascontiguousarray(field.reshape(-1, q)) if field.ndim else field * np.eye(1, q)
        return Hamiltonian(self._sites, coupling, table, 0 - coupling * self._sites.loops)

    def _labels(self, spins: Any, name: str) -> Array:
        return as_states(spins, name, self._states, self.shape)

    def _order(self, magnetization: Any) -> Any:
        return abs(magnetization)


def sweeper(model: Ising) -> "Sweeper":
    """Lets Cython code sweep and measure `model` without the GIL, until its spins, coupling or field are assigned."""
    from cx_ext.capi import Sweeper  # which loads SciPy

    if not isinstance(model, Ising):
        raise TypeError(f"model must be an Ising model, not {model!r}")
    return Sweeper(model._engine, model._sites.size, COLDEST)
