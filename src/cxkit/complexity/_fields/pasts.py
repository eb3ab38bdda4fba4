"""Groups the cells of a field by their past cones, as far back as those recur."""

from typing import NamedTuple

import numpy as np

from cx_ext.common.joint_counts import factorize
from cx_ext.complexity.light_cones import assign, count, may_recur
from cxkit._core.types import Array
from cxkit.complexity._fields.cones import Layout

#: A past cone that is seen less often says too little of its future to be tested.
LEAST_COUNT = 10
#: The groups of cells that have no common cone, and of cells whose cones touch a gap.
REST, GAP = 0, 1


class Groups(NamedTuple):
    """Each labelled cell's group, and each group's size, which is 0 for GAP.

    `rare` cells are not grouped by their whole cone. `left_out` whole cones were common enough, but too many.
    """

    of_cell: Array
    sizes: Array
    rare: int
    left_out: int


def group_by_past(cones: Layout, most: int) -> Groups:
    """Each of the `most` commonest cones is a group. The other cells are grouped likewise by ever shorter cones.

    To pool them at once would put the rarest patterns in one large state, and so give them a low complexity.
    """
    groups = np.zeros(cones.size, np.int32)
    if (touched := cones.touch_gaps()) is not None:
        groups[touched] = GAP
    total = left = cones.size - int(np.count_nonzero(groups))
    if not total:
        raise ValueError("every cell of field has a gap in one of its cones; lower past, future or speed")
    sizes, shortfalls = np.zeros(2, np.int64), []
    for past in range(cones.n_pasts):
        numbers, kinds = number(*cones.keys(past), groups, LEAST_COUNT)
        counts = count(numbers, groups, kinds + 1)
        common = np.flatnonzero(counts[:kinds] >= LEAST_COUNT)
        chosen = commonest(common, counts[common], most)
        table = np.full(kinds + 1, REST, np.int32)
        table[chosen] = len(sizes) + np.arange(len(chosen))
        assign(table, numbers, groups)
        del numbers
        sizes = np.append(sizes, counts[chosen])
        left = total - int(sizes.sum())
        shortfalls.append((left, len(common) - len(chosen)))
        if left < LEAST_COUNT:
            break
    sizes[REST] = left
    return Groups(groups, sizes, *shortfalls[0])


def number(keys: Array, kinds: int | None, groups: Array, least: int) -> tuple[Array, int]:
    """A number below `kinds` for each cell's cone; or `kinds` itself, for a cone that is sure to be rare."""
    if kinds is not None:
        return keys, kinds
    recurring = may_recur(keys, groups, least)
    found, first = factorize(keys[recurring].view(np.int64))
    numbers = np.full(len(keys), len(first), np.uint32)
    numbers[recurring] = found
    return numbers, len(first)


def commonest(cones: Array, counts: Array, most: int) -> Array:
    if len(cones) <= most:
        return cones
    cut = np.partition(counts, -most)[-most]
    above, tied = cones[counts > cut], cones[counts == cut]
    # Hashed cones are numbered as they appear, so the first of the ties would all lie in one corner of the field.
    room = most - len(above)
    return np.append(above, tied[np.arange(room) * len(tied) // room])
