"""What rounding has done to measurements, and how to undo it."""

import numpy as np

from cxkit._core.types import Array

#: Floating-point error is at least so many times smaller than a real step.
ERROR_RATIO = 100
#: The shortest real gaps, up to so many times the least, must be whole multiples of it to within this tolerance.
FEW_STEPS, STEP_TOLERANCE = 5, 0.1
#: A heap has so many times the count of either neighbour, and so many more, which Poisson noise does not reach.
HEAP_RATIO, HEAP_MARGIN = 8, 20


@np.errstate(over="ignore")  # a multiple of a huge gap may be infinite, and still compares rightly
def merged(codes: Array, levels: Array) -> tuple[Array, Array]:
    """Joins the sorted levels that only floating-point error parts, as in the differences of rounded values."""
    gaps = _gaps(levels)
    sizes = np.unique(gaps)
    for largest_error in sizes[:-1][sizes[1:] / ERROR_RATIO > sizes[:-1]]:
        opens = np.append(True, gaps > largest_error)
        steps, joined = gaps[opens[1:]], np.count_nonzero(opens[:-1] & ~opens[1:])
        steps = steps[steps < FEW_STEPS * steps.min()]
        if joined > 1 and len(steps) > 1 and _are_steps(steps):
            return (np.cumsum(opens) - 1).astype(codes.dtype)[codes], levels[opens]
    return codes, levels


def cells_of(values: Array) -> tuple[Array, Array, Array]:
    """The values; the width of the cell to which each was rounded, or 0 if it is alone; and whether it is a heap.

    A heap is far more common than the values beside it, which rounding cannot explain.
    """
    codes, levels = merged(*np.unique(values, return_inverse=True)[::-1])
    counts, gaps = np.bincount(codes), _gaps(levels)
    heaps = counts > HEAP_MARGIN + HEAP_RATIO * np.maximum(np.append(counts[1:], 0), np.append(0, counts[:-1]))
    widths = np.where(counts > 1, np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps)), 0)
    return levels[codes], widths[codes], (heaps | (len(levels) == 1))[codes]


@np.errstate(over="ignore")
def _gaps(levels: Array) -> Array:
    """Levels of opposite sign can be further apart than the largest float, which then stands for their gap."""
    return np.asarray(np.minimum(np.diff(levels), np.finfo(float).max))


def _are_steps(gaps: Array) -> bool:
    return bool(gaps.min() > 0 and np.allclose(steps := gaps / gaps.min(), np.rint(steps), atol=STEP_TOLERANCE))
