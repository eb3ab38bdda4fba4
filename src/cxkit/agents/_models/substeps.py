"""Chooses the substep for Kuramoto oscillators.

The fastest of N Lorentzian frequencies is about N times their width. A solver that follows it costs N^2, and one that
does not gets the others wrong. So the kernel averages over the oscillators that turn by more than a radian in a
substep. That is sound for those that are far faster than the coupling, and in tune with no other.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from cx_ext.agents import kuramoto
from cxkit._core.types import Array

MAX_SUBSTEPS = 1 << 30
#: Oscillators and links to visit in the time that the strongest pull takes to move a phase by a radian. Small systems
#: can then afford to follow nearly every oscillator.
BUDGET = 100_000
#: The fraction of the coupling that may lie between oscillators that are in tune and averaged over.
IN_TUNE = 1e-5
#: Substeps for each radian that the fastest oscillator turns, and that the strongest pull moves a phase. More would
#: gain little with a fourth-order method. There are never fewer than LEAST_PER_PULL.
AMPLE_PER_TURN, AMPLE_PER_PULL, LEAST_PER_PULL = 10, 40, 10


class Plan(NamedTuple):
    """What the kernel needs for one step: see kuramoto.pyx."""

    records: Array
    substeps: int
    frame: float
    starts: Array | None
    links: Array | None
    weights: Array


def make_plan(frequencies: Array, coupling: float, matrix: Any, dt: float, refine: float) -> Plan:
    """`matrix` has the sparse weights, which `coupling` scales. Without it, each weight is 1 / N."""
    n, center = len(frequencies), float(np.median(frequencies))
    detuning = frequencies - center
    linked = matrix is not None and matrix.nnz > 0
    pull = abs(coupling) * (float(abs(matrix).sum(axis=1).max()) if linked else matrix is None)
    rate = _rate(detuning, pull, matrix if linked else None) * refine if pull else 0
    if not rate * dt <= MAX_SUBSTEPS:
        raise ValueError(
            f"a step of dt={dt:g} needs {rate * dt:.3g} substeps, past the limit of {MAX_SUBSTEPS:,}; lower dt"
        )
    substeps = max(math.ceil(rate * dt), 1)
    h = dt / substeps
    records = kuramoto.prepare(detuning * h)
    if not linked:
        return Plan(records, substeps, center * dt, None, None, np.array([coupling * h / n * (matrix is None)]))
    starts, links = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32)
    return Plan(records, substeps, center * dt, starts, links, matrix.data * (coupling * h))


def _rate(detuning: Array, pull: float, matrix: Any) -> float:
    """Substeps in a unit of time."""
    speeds = np.abs(detuning)
    ample = AMPLE_PER_TURN * speeds.max() + AMPLE_PER_PULL * pull
    affordable = pull * max(BUDGET / (len(speeds) + (0 if matrix is None else matrix.nnz / 4)), LEAST_PER_PULL)
    if ample <= affordable:
        return float(ample)
    fastest = np.argsort(-speeds)
    lost = np.cumsum(_fraction_in_tune(detuning, 2 * pull, matrix)[fastest]) > IN_TUNE
    return float(max(affordable, 1.01 * speeds[fastest[lost.argmax()]] if lost[-1] else 0))


def _fraction_in_tune(detuning: Array, width: float, matrix: Any) -> Array:
    """For each oscillator, the fraction of all coupling that joins it to others within `width` of its frequency."""
    n = len(detuning)
    if matrix is None:
        order = np.argsort(detuning)
        ranked, others = detuning[order], np.empty(n)
        others[order] = np.searchsorted(ranked, ranked + width, "right") - np.searchsorted(ranked, ranked - width) - 1
        return others / n**2
    links = matrix.tocoo()
    weights = np.abs(links.data) * (np.abs(detuning[links.row] - detuning[links.col]) <= width)
    joined = np.bincount(links.row, weights, n) + np.bincount(links.col, weights, n)
    return np.asarray(joined / (2 * np.abs(links.data).sum()))
