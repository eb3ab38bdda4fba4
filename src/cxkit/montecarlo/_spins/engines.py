"""Picks the kernel for a model, and moves labels into and out of its state."""

import math
from typing import Any, NamedTuple

import numpy as np

from cx_ext.montecarlo import spin_graphs
from cx_ext.montecarlo.spin_engine import SEED_BYTES, Engine
from cx_ext.montecarlo.spin_lattice import Lattice
from cxkit._core.types import Array
from cxkit.montecarlo._spins.checkerboard import Checkerboard, checkerboard
from cxkit.montecarlo._spins.sites import Hamiltonian

ALGORITHMS = ("metropolis", "heat-bath", "barker", "wolff")


class Listing(NamedTuple):
    """A byte a site, in the given order, after `spare` bytes that the kernel fills."""

    shape: tuple[int, ...]
    order: Array | slice = slice(None)
    spare: int = 0

    def pack(self, labels: Array) -> Array:
        return np.concatenate([np.zeros(self.spare, np.uint8), labels.ravel()[self.order].astype(np.uint8)])

    def unpack(self, state: Array) -> Array:
        labels = np.empty(math.prod(self.shape), np.int8)
        labels[self.order] = state[self.spare :]
        return labels.reshape(self.shape)


class Design(NamedTuple):
    """What all engines of one model share."""

    kind: type[Engine]
    layout: Checkerboard | Listing
    constants: tuple[Any, ...]

    def engine(self, labels: Array, memory: bytes) -> Engine:
        engine = self.kind(self.layout.pack(labels), memory, *self.constants)
        engine.refresh()
        return engine


def fresh_memory(generator: np.random.Generator) -> bytes:
    return generator.bytes(SEED_BYTES)


def design(energy: Hamiltonian, algorithm: str) -> Design:
    sites, barker = energy.sites, algorithm in ("heat-bath", "barker")
    single_flips = energy.states == 2 and algorithm != "wolff"
    if single_flips and sites.graph is None and len(energy.field) == 1 and sum(side > 1 for side in sites.shape) <= 3:
        board, (bias, offset) = checkerboard(sites.shape), energy.as_spins()
        return Design(Lattice, board, (*board.constants, energy.coupling * (sites.size > 1), bias[0], offset, barker))
    bonds = energy.bonds()
    pulls = bonds.pulls()
    strength = pulls.mean() + np.ptp(energy.field, axis=1).mean()
    if not single_flips:
        kind = {"wolff": spin_graphs.Clusters, "heat-bath": spin_graphs.HeatBath}.get(algorithm, spin_graphs.ManyStates)
        return Design(kind, Listing(sites.shape), (*bonds, energy.field, energy.offset, strength, barker))
    # Within a colour, sites of one degree go together, so that the loop over their bonds is predictable.
    colours = spin_graphs.colour(bonds.starts, bonds.neighbors)
    order = np.lexsort((np.diff(bonds.starts), colours))
    unit = max(math.ldexp(1, math.frexp(pulls.max())[1] - 52), 5e-324)  # sums of its multiples are exact
    bonds = bonds._replace(weights=np.round(bonds.weights / unit) * unit).reordered(order)
    bias, offset = energy.as_spins()
    runs = np.cumsum(np.bincount(colours)), np.broadcast_to(bias, sites.size)[order]
    matrix = bonds.matrix() if sites.size > 32 and len(bonds.neighbors) > sites.size**2 / 6 else None
    constants = (*bonds, np.zeros((1, 2)), offset, strength, barker, *runs, matrix)
    return Design(spin_graphs.TwoStates, Listing(sites.shape, order, 8 * sites.size), constants)
