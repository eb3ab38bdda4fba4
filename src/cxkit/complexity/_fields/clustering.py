"""Sorts past cones into states by what follows them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cx_ext.complexity.cone_clusters import cluster
from cx_ext.complexity.light_cones import look_up
from cxkit._core.types import Array
from cxkit.complexity._fields.futures import Futures
from cxkit.complexity._fields.pasts import Groups, group_by_past

#: By default so many cones of each depth are tested, or GROWTH times more for as long as that is cheap and of use.
FIRST_CONES, GROWTH = 1 << 12, 8
#: Cheap means that cones times states, the number of comparisons, stays under this.
COMPARISONS = 1 << 24
#: Counts in the table of futures.
MAX_TABLE = 1 << 26

#: Takes the groups and the most that may be added. Gives those to sort, and how many times over a sample is counted.
Adjust = Callable[[Groups, int], tuple[Groups, float]]


class Partition(NamedTuple):
    """`labels` has each cell's state, or -1 beside a gap. `sizes` counts each state's cells, and falls.

    `frequencies` say how often each event follows each state. `rare` counts the cells whose cones were cut back.
    """

    labels: Array
    sizes: Array
    frequencies: Array
    rare: int


def partition(futures: Futures, alpha: float, max_cones: int | None, adjust: Adjust) -> Partition:
    cones = futures.cones
    room = MAX_TABLE // futures.events // cones.n_pasts
    most = min(max_cones or FIRST_CONES, room)
    while True:
        groups = group_by_past(cones, most)
        if max_cones and max_cones > room and groups.left_out:
            raise ValueError(f"max_cones is {max_cones:,}, but only {room:,} fit with such cones; lower it, or future")
        groups, inflation = adjust(groups, most)
        states, sizes, frequencies = _sort_groups(futures, groups, alpha, inflation)
        more = min(most * GROWTH, most + groups.left_out, room)
        if max_cones or more == most or len(sizes) == 1 or most * GROWTH * len(sizes) > COMPARISONS:
            look_up(states, groups.of_cell, groups.of_cell)
            return Partition(groups.of_cell, sizes, frequencies, groups.rare)
        most = more


def _sort_groups(futures: Futures, groups: Groups, alpha: float, inflation: float) -> tuple[Array, Array, Array]:
    """The state of each group, or -1 if it is empty, and the size and the frequencies of each state."""
    order = np.argsort(-groups.sizes, kind="stable")[: np.count_nonzero(groups.sizes)]
    sizes = groups.sizes[order]
    limits = futures.limits(alpha, len(order) + groups.left_out)
    found, frequencies = cluster(futures.tally(groups)[order], sizes, limits, inflation)
    totals = np.bincount(found, sizes).astype(np.int64)
    ranking = np.argsort(-totals, kind="stable")
    states = np.full(len(groups.sizes), -1, np.int32)
    states[order] = np.argsort(ranking)[found]
    return states, totals[ranking], frequencies[ranking]
