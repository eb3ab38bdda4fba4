"""Hands an automaton to compiled code."""

import numpy as np

from cx_ext.lattice.bit_automata import BitStepper
from cx_ext.lattice.byte_automata import ByteStepper
from cx_ext.lattice.stepper import Stepper
from cxkit.lattice._automaton import Automaton
from cxkit.lattice._bits import BitGrid
from cxkit.lattice._open import OpenGrid


def stepper(automaton: Automaton) -> Stepper:
    """A copy of a bounded, deterministic automaton, which Cython code can write, step and read without the GIL.

    >>> stepper(Automaton("B3/S23", [[0, 1, 0], [0, 1, 0]])).shape
    (2, 3)
    """
    if not isinstance(automaton, Automaton):
        raise TypeError(f"automaton must be an Automaton, not {automaton!r}")
    grid = automaton._new_grid(automaton._shape, automaton.generation)
    if isinstance(grid, OpenGrid) or automaton._randomness is not None:
        raise ValueError('a stepper needs a "periodic" or "fixed" boundary, no noise, and synchronous updating')
    grid.load(automaton.cells)
    common, arrays = (automaton._shape, automaton.states, automaton.generation), np.stack([grid._old, grid._new])
    if isinstance(grid, BitGrid):
        return BitStepper(*common, grid.pace, grid._kernel, arrays, grid._rows)
    return ByteStepper(*common, grid.pace, grid._box, grid._forms, arrays.reshape(2, -1))
