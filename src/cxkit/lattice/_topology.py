"""The boundaries of a grid, and Golly's suffixes for them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cxkit._core.data.grids import as_shape
from cxkit._core.options import choice
from cxkit._core.types import Array


class Topology(NamedTuple):
    """A boundary and a side for each axis, rows first. A side of 0 is open."""

    boundary: tuple[str, str]
    sides: tuple[int, int]


def boundaries(boundary: str | Sequence[str], dimensions: int) -> tuple[str, ...]:
    kinds = (boundary,) * dimensions if isinstance(boundary, str) or not np.iterable(boundary) else tuple(boundary)
    if len(kinds) != dimensions:
        raise ValueError(f"boundary names {len(kinds)} axes, but cells has {dimensions}")
    for kind in kinds:
        choice(kind, "boundary", ("periodic", "fixed", "open"))
    return kinds


def suffix_of(boundary: tuple[str, ...], shape: tuple[int, ...]) -> str:
    kinds = set(boundary) - {"open"}
    if len(kinds) > 1:
        raise ValueError("Golly has no topology that is periodic on one axis and fixed on the other")
    height, width = (0 if kind == "open" else side for kind, side in zip(boundary, shape, strict=True))
    return f":{'T' if 'periodic' in kinds else 'P'}{width},{height}" if kinds else ""


def topology_of(suffix: str) -> Topology:
    if not (match := re.fullmatch(r"([tp])(\d{1,18})(?:,(\d{1,18}))?", suffix)):
        raise ValueError(f"the topology {suffix.upper()!r} is not supported; :Tw,h is a torus and :Pw,h a plane")
    sides = int(match[3] or match[2]), int(match[2])
    rows, columns = ("open" if not side else "periodic" if match[1] == "t" else "fixed" for side in sides)
    return Topology((rows, columns), sides)


def placed(cells: Array, start: tuple[int, ...] | None, topology: Topology) -> tuple[Array, tuple[int, ...]]:
    """The cells in a grid of the topology's size, whose middle is at 0 as in Golly; and where that grid begins."""
    if cells.ndim != 2:
        raise ValueError("a rule with a topology needs 2-D cells")
    if start is None:
        start = tuple(-(n // 2) if side else 0 for n, side in zip(cells.shape, topology.sides, strict=True))
    first = tuple(-(side // 2) if side else at for at, side in zip(start, topology.sides, strict=True))
    grid = np.zeros(
        as_shape([side or max(n, 1) for n, side in zip(cells.shape, topology.sides, strict=True)]), np.uint8
    )
    to = tuple(slice(max(a - b, 0), max(a - b + n, 0)) for a, b, n in zip(start, first, cells.shape, strict=True))
    part = cells[
        tuple(slice(max(b - a, 0), max(b - a, 0) + n) for a, b, n in zip(start, first, grid[to].shape, strict=True))
    ]
    if np.count_nonzero(part) < np.count_nonzero(cells):
        raise ValueError(f"there are live cells outside the rule's grid of {grid.shape[1]:,} x {grid.shape[0]:,}")
    grid[to] = part
    return grid, first
