"""The Potts model."""

from typing import Any, ClassVar

import numpy as np

from cx_ext.montecarlo.spin_graphs import MOST_STATES
from cxkit._core.data.grids import as_states
from cxkit._core.options import whole
from cxkit._core.types import Array, Seed
from cxkit.montecarlo._spins.sites import Hamiltonian
from cxkit.montecarlo._spins.spins import SpinModel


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

    def _shown(self, labels: Array) -> Array:
        return labels

    def _order(self, magnetization: Any) -> Any:
        return abs(magnetization)
