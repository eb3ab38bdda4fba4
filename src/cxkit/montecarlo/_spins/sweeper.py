"""Hands an Ising model to compiled code."""

from typing import TYPE_CHECKING

from cxkit.montecarlo._spins.ising import Ising
from cxkit.montecarlo._spins.runs import COLDEST

if TYPE_CHECKING:
    from cx_ext.capi import Sweeper


def sweeper(model: Ising) -> "Sweeper":
    """Lets Cython code sweep and measure `model` without the GIL, until its spins, coupling or field are assigned."""
    from cx_ext.capi import Sweeper  # which loads SciPy

    if not isinstance(model, Ising):
        raise TypeError(f"model must be an Ising model, not {model!r}")
    return Sweeper(model._engine, model._sites.size, COLDEST)
