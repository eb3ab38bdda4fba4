"""What enumeration, belief propagation and the mean field have in common."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cxkit._core.types import Array
from cxkit.montecarlo._spins.spins import SpinModel


@dataclass(frozen=True, eq=False, repr=False)
class Equilibrium:
    """`marginals` is (*shape, states), with spin -1 before +1. `energy` and `magnetization` are means per site.

    `log_partition` is ln Z, for the whole system.
    """

    marginals: Array
    log_partition: float
    energy: float
    magnetization: float

    def __repr__(self) -> str:
        numbers = f"ln Z {self.log_partition:.6g}, energy {self.energy:.6g}, magnetization {self.magnetization:.6g}"
        return f"<{type(self).__name__}: {numbers}{'' if getattr(self, 'converged', True) else ', NOT CONVERGED'}>"


def as_model(model: Any) -> SpinModel:
    if not isinstance(model, SpinModel):
        raise TypeError(f"model must be an Ising or a Potts model, not {type(model).__name__}")
    return model


def magnetization_of(model: SpinModel, fractions: Array) -> Any:
    """From the fraction of sites in each state, along axis 0."""
    q = model.states
    return model._order((q * (fractions[1] if q == 2 else np.max(fractions, axis=0)) - 1) / (q - 1))
