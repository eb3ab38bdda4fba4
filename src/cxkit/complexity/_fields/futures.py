"""Counts what follows each group of past cones, and says how large a difference noise can make."""

import math

import numpy as np

from cx_ext.complexity.light_cones import distant_sums, tally_futures
from cxkit._core.types import Array
from cxkit.complexity._fields.cones import Cones, Layout, digit_weights
from cxkit.complexity._fields.pasts import GAP, Groups

#: Symbols share classes in the future cone where its cells times the alphabet would pass this.
CELL_EVENTS = 2048
#: Whole future cones fall into 2^BITS classes.
BITS = 5
#: Successive cells at one site have futures that hang on the same unseen present, so each counts as half a sample.
DISPERSION = 2
#: Four distant cells, in fractions of the longest side.
DISTANCES = (0.29, 0.41, 0.53, 0.67)
#: They are distant only if that side is so many times the reach of a cone.
LEAST_SIDE = 8


class Futures:
    """The events that describe a future cone: each symbol in each of its cells, and its class as a whole."""

    def __init__(self, cones: Layout) -> None:
        size = len(cones.future)
        self.cones, self.cells, self.k = cones, cones.cells, min(cones.k, max(2, CELL_EVENTS // size))
        if self.k < cones.k:
            ranks = np.argsort(np.argsort(-np.bincount(cones.cells, minlength=cones.k), kind="stable"))
            self.cells = (ranks % self.k).astype(cones.cells.dtype)[cones.cells]
        # Few futures have a class each. Many are hashed.
        shift = 16 - BITS if self.k**size <= 1 << BITS else 0
        self.weights = digit_weights(self.k, size, BITS).astype(np.uint16) << shift
        self.events = size * self.k + (1 << BITS)

    def limits(self, alpha: float, n_groups: int) -> Array:
        """Log-likelihood ratios that noise passes anywhere with a probability under `alpha` (Chernoff's bound).

        In a lattice, one cell of the future is a different one for each labelled cell. Whole cones overlap.
        """
        limits = np.full(self.events, DISPERSION * (math.log(2 * self.events * n_groups) - math.log(alpha)))
        limits[: -(1 << BITS)] *= np.repeat(self.cones.loads, self.k)
        limits[-(1 << BITS) :] *= max(1, self.cones.overlap / DISPERSION)
        return limits

    def tally(self, groups: Groups) -> Array:
        """How often each event follows the past cones of each group."""
        total, *others = self.cones.in_parts(
            lambda starts, part: self.tally_rows(starts, groups.of_cell[part], len(groups.sizes))
        )
        for other in others:
            total += other
        return total

    def tally_rows(self, starts: Array, groups: Array, n_groups: int) -> Array:
        table = np.zeros((n_groups, self.events), np.uint32)
        tally_futures(self.cells, starts, self.cones.width, self.cones.future, self.weights, BITS, groups, table)
        return table


def repetition(cones: Cones, groups: Groups) -> float:
    """About how many times over each sample is counted, because patterns stand still, cycle or drift.

    A past cone says nothing of distant cells, so that factor inflates the variance of their sums over its occurrences.
    """
    axis, sizes = int(np.argmax(cones.shape)), groups.sizes[GAP + 1 :]
    if not len(sizes) or cones.shape[axis] < LEAST_SIDE * (cones.reach + 1):
        return 1
    shifts = (np.array(DISTANCES) * cones.shape[axis]).astype(np.int64) * math.prod(cones.shape[axis + 1 :])
    sums = np.zeros((len(groups.sizes), len(shifts)))
    variance = distant_sums(cones.following, shifts, groups.of_cell, sums)
    if variance <= 0:
        return 1
    # The median, since a few cones of an ordered background do foretell distant cells.
    factor = float(np.median(np.mean(sums[GAP + 1 :] ** 2, axis=1) / sizes)) / variance
    # Long-range order also raises the estimate, but no pattern can be counted more than once a frame.
    return max(1, min(factor, max(cones.lengths) / DISPERSION))
