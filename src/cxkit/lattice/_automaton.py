"""Cellular automata, as users and their compiled code see them."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from cx_ext.lattice import rle
from cx_ext.lattice.bit_automata import BitStepper
from cx_ext.lattice.byte_automata import ByteStepper
from cx_ext.lattice.stepper import Stepper
from cxkit._core.data.arrays import numeric_array, read_only
from cxkit._core.data.grids import as_boundaries, as_shape, as_states, frame_count, record
from cxkit._core.files import write_bytes
from cxkit._core.limits import MAX_SITES, MAX_STEPS
from cxkit._core.options import choice, probability, whole, wholes
from cxkit._core.parallel.jobs import progress, thread_count
from cxkit._core.parallel.locks import all_locked
from cxkit._core.parallel.seeding import kernel_seed
from cxkit._core.results.pictures import MOST_PIXELS, PIXELS, Picture, plot_cells
from cxkit._core.types import Array, Axes, FilePath, Seed, Workers
from cxkit.lattice._bits import HALO, BitGrid
from cxkit.lattice._bytes import ByteGrid, Randomness
from cxkit.lattice._notation import parse, placed, suffix_of
from cxkit.lattice._open import DENSE, Extent, OpenGrid, Snapshot, bounded_grid
from cxkit.lattice._plot import write_gif, write_png
from cxkit.lattice._rules import MOST_AXES, Rule, only

FRAMES = 200


@all_locked
class Automaton:
    """A cellular automaton that starts from `cells`, an array of states from 0 up, of any dimension.

    Parameters
    ----------
    rule
        A string as Golly writes it, or what `elementary`, `cyclic`, `excitable`, `totalistic` or `table` returns.
    boundary
        ``"periodic"`` (the default), ``"fixed"`` for dead cells outside, or ``"open"`` to grow without bound; or one
        of these for each axis. A rule with a topology, such as ``"B3/S23:T40,30"``, sets it, and centres `cells`.
    origin
        The coordinates of the first of `cells`.
    noise
        The probability that a cell, after each step, takes one of the other states at random.
    update
        ``"synchronous"``; the probability that a cell takes part in a step; or ``"random"``, for which a step updates
        as many cells as there are, one at a time, drawn with replacement.

    >>> glider = Automaton("B3/S23", [[0, 1, 0], [0, 0, 1], [1, 1, 1]], boundary="open")
    >>> glider.step(400).origin, glider.population
    ((100, 100), 5)
    """

    _grid: BitGrid | ByteGrid | OpenGrid
    _shape: tuple[int, ...]
    _shown: Extent | None

    def __init__(
        self,
        rule: str | Rule,
        cells: Any,
        *,
        boundary: str | Sequence[str] | None = None,
        origin: Sequence[int] | None = None,
        noise: float = 0,
        update: str | float = "synchronous",
        rng: Seed = None,
    ) -> None:
        if not isinstance(rule, str | Rule):
            raise TypeError(f'rule must be a string such as "B3/S23", or a rule such as elementary(30), not {rule!r}')
        self.rule, topology = parse(rule) if isinstance(rule, str) else (rule, None)
        cells = _sized(cells)
        self._local = self.rule.local_rule(whole(cells.ndim, "the dimension of cells", 1, MOST_AXES))
        self.states, cells = self._local.states, as_states(cells, "cells", self._local.states)
        start = None if origin is None else tuple(wholes(origin, "origin", -(1 << 62)))
        if start is not None and len(start) != cells.ndim:
            raise ValueError(f"origin needs a number for each of the {cells.ndim} axes of cells")
        if topology is not None:
            if boundary is not None and as_boundaries(boundary, 2) != topology.boundary:
                raise ValueError(f"boundary is {boundary!r}, but the rule names another; leave one out")
            boundary, (cells, start) = topology.boundary, placed(cells, start, topology)
        self.boundary = as_boundaries("periodic" if boundary is None else boundary, cells.ndim)
        self._randomness = _randomness(noise, update, rng)
        if self._randomness is not None and "open" in self.boundary:
            raise ValueError('noise and asynchronous updating need a "periodic" or "fixed" boundary')
        if self._randomness is not None and len(self._local.tables) > 1:
            raise ValueError("Golly's form of a B0 rule needs all cells in step; give the rule to totalistic instead")
        self._start(cells, start or (0,) * cells.ndim, 0)

    @property
    def cells(self) -> Array:
        """The states, read-only; assign a new array to change them.

        On an open axis they span the live cells, and until the next step also the last array given or recorded.
        """
        if isinstance(self._grid, OpenGrid):  # either is a copy, so a change to it would be lost
            return read_only(self._frames(self._grid, [self._grid.snapshot()])[0])
        return read_only(self._grid.cells())

    @cells.setter
    def cells(self, cells: Any) -> None:
        cells = as_states(_sized(cells), "cells", self.states)
        sides = zip(cells.shape, self._shape, self.boundary, strict=False)
        if cells.ndim != len(self._shape) or any(new != old and kind != "open" for new, old, kind in sides):
            raise ValueError(f"cells has shape {cells.shape}, but the grid has {self._shape}")
        self._start(cells, self.origin, self.generation)

    @property
    def origin(self) -> tuple[int, ...]:
        """The coordinates of the first of `cells`, which move only on open axes."""
        return tuple(a + b for a, b in zip(self._origin, self._box()[0], strict=True))

    @property
    def population(self) -> int:
        """The number of cells in any state but 0."""
        return self._grid.population()

    @property
    def generation(self) -> int:
        return self._grid.generation

    def step(self, n: int = 1, *, workers: Workers = None) -> Self:
        """Advance by `n` generations."""
        n, grid = whole(n, "n", 0, MAX_STEPS), self._grid
        threads = thread_count(workers, 1 << 30)
        self._shown = None if n else self._shown
        if isinstance(grid, OpenGrid):
            chunk = max(n // 1000 // 240 * 240, 24_000)
        else:
            # Threads meet after each round, which must take long enough to be worth that.
            size = math.prod(self._shape)
            small = size * (HALO if isinstance(grid, BitGrid) else 1) < grid.pace
            threads = 1 if workers is None and (small or self._randomness) else threads
            chunk = 30 * grid.pace // (size + 1000) // HALO * HALO + HALO
        for done in progress(range(0, n, chunk), "stepping") if n > chunk else [0]:
            grid.run(min(chunk, n - done), threads)
        return self

    def run(self, n: int, *, every: int = 1, workers: Workers = None) -> Array:
        """Advance by `n` generations, and return the cells at the start and after each `every`: ``(frames, *shape)``.

        On open axes, all frames span the same box, which holds every one of them.
        """
        if not isinstance(grid := self._grid, OpenGrid):
            return record(grid.cells, lambda steps: self.step(steps, workers=workers), n, every)
        frame_count(n, every, math.prod(self._box()[1]))  # the box can only grow
        snapshots = self._snapshots(grid, n, every)
        frame_count(n, every, math.prod(self._box()[1]))
        return self._frames(grid, snapshots)

    def live_cells(self) -> tuple[Array, Array]:
        """The coordinates, (population, dimensions), and the states of the cells that are not 0, in reading order.

        Unlike `cells`, this takes no room for the space between them.
        """
        if isinstance(self._grid, OpenGrid) and math.prod(self._box()[1]) > min(DENSE * self.population, MAX_SITES):
            places, states = self._grid.live(self._grid.snapshot())
            order = np.lexsort(places.T[::-1])
            return places[order] + self._origin, states[order]
        cells = self.cells
        starts = range(0, cells.size + 1, size := 1 << 24)  # Ctrl-C comes through between blocks
        found = np.concatenate([at + np.flatnonzero(cells.ravel()[at : at + size] != 0) for at in starts])
        axes = zip(np.unravel_index(found, np.maximum(cells.shape, 1)), self.origin, strict=True)
        return np.column_stack([along + first for along, first in axes]), cells.ravel()[found]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the cells of a line or a plane."""
        title = f"{self.rule.name}, generation {self.generation:,}"
        return plot_cells(self._picture(PIXELS), self.states, self.origin, title, ax)

    def animate(self, path: FilePath, n: int, *, every: int | None = None, fps: float = 15) -> None:
        """Advance a plane by `n` generations, and write a GIF of each `every`: by default, of about 200."""
        whole(len(self._shape), "for an animation, the dimension of cells", 2, 2)
        # An odd interval shows both phases of what blinks.
        every = -(-whole(n, "n", 0) // FRAMES) | 1 if every is None else every
        count = frame_count(n, every, PIXELS**2)

        def pictures() -> Iterator[Picture]:
            if isinstance(self._grid, OpenGrid):
                snapshots = self._snapshots(self._grid, n, every)
                yield from map(partial(self._scattered, self._grid, self._box(), 2 * PIXELS), snapshots)
            else:
                for frame in range(count):
                    yield self.step(every if frame else 0)._picture(2 * PIXELS)
                self.step(n % every)

        write_gif(pictures(), self.states, path, fps, None)

    def save(self, path: FilePath) -> None:
        """Write a plane as a pattern (.rle), or a line or a plane as a picture (.png)."""
        suffix = os.path.splitext(path)[1].lower()
        choice(suffix, "the ending of path", (".rle", ".png"))
        if suffix == ".png":
            write_png(self._picture(MOST_PIXELS), self.states, path)
            return
        if self._randomness is not None or self.rule.notation is None or len(self._shape) != 2:
            raise ValueError("RLE holds a plane under a rule of Golly's, without randomness; pickle anything else")
        (places, states), origin, shape = self.live_cells(), self.origin, self._box()[1]
        sides = zip(origin, self.boundary, shape, strict=True)
        y, x = (at if kind == "open" else -(side // 2) for at, kind, side in sides)
        rule = self.rule.notation + suffix_of(self.boundary, shape)
        header = f"#CXRLE Pos={x},{y} Gen={self.generation}\nx = {shape[1]}, y = {shape[0]}, rule = {rule}\n"
        places -= origin
        write_bytes(path, [header.encode(), rle.encode(places, states, self.states == 2), b"\n"])

    def __repr__(self) -> str:
        return f"<Automaton {self.rule.name}: generation {self.generation:,}, population {self.population:,}>"

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name != "_grid"}
        cells = self._grid.snapshot() if isinstance(self._grid, OpenGrid) else self._grid.cells()
        randomness = self._randomness and self._randomness._replace(random=self._randomness.random.copy())
        # A user's function may not pickle.
        rule = replace(self.rule, local_rule=partial(only, self._local, self.rule.name))
        return state | {"rule": rule, "_randomness": randomness, "saved": (cells, self.generation)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        cells, generation = state.pop("saved")
        vars(self).update(state)
        self._grid = self._new_grid(self._shape, generation)
        if isinstance(self._grid, OpenGrid):
            self._grid.restore(cells)
        else:
            self._grid.load(cells)

    def _start(self, cells: Array, origin: tuple[int, ...], generation: int) -> None:
        as_shape([max(side, kind == "open") for side, kind in zip(cells.shape, self.boundary, strict=True)])
        grid = self._new_grid(cells.shape, generation)
        grid.load(cells)
        self._grid, self._shape, self._origin = grid, cells.shape, origin
        self._shown = ((0,) * cells.ndim, cells.shape)

    def _new_grid(self, shape: tuple[int, ...], generation: int) -> BitGrid | ByteGrid | OpenGrid:
        wraps = [kind == "periodic" for kind in self.boundary]
        grid: BitGrid | ByteGrid | OpenGrid
        if "open" in self.boundary:
            grid = OpenGrid(self._local, shape, self.boundary)
        elif self._randomness:
            grid = ByteGrid(self._local, shape, wraps, self._randomness)
        else:
            grid = bounded_grid(self._local, shape, wraps)
        grid.generation = generation
        return grid

    def _box(self) -> Extent:
        """Where `cells` lies, counted from the first cell that was loaded."""
        if isinstance(self._grid, OpenGrid):
            return self._shown or self._grid.extent([self._grid.snapshot()], None)
        return (0,) * len(self._shape), self._shape

    def _snapshots(self, grid: OpenGrid, n: int, every: int) -> list[Snapshot]:
        """Runs as `run` does, and leaves the box that holds all the frames as that of `cells`."""
        shown, snapshots = self._shown, [grid.snapshot()]
        count, kept = frame_count(n, every, 256), 0
        for _ in progress(range(1, count), "running"):
            self.step(every)
            snapshots.append(grid.snapshot())
            kept += snapshots[-1][1].nbytes
            frame_count(n, every, kept // count)
        self.step(n % every)
        self._shown = grid.extent([*snapshots, grid.snapshot()], shown)
        return snapshots

    def _picture(self, most: int) -> Picture:
        if isinstance(self._grid, OpenGrid):
            return self._scattered(self._grid, self._box(), most, self._grid.snapshot())
        return Picture.of(self._grid.cells(), most)

    @staticmethod
    def _scattered(grid: OpenGrid, box: Extent, most: int, snapshot: Snapshot) -> Picture:
        places, states = grid.live(snapshot)
        return Picture.scattered(places - box[0], states, box[1], most)

    def _frames(self, grid: OpenGrid, snapshots: list[Snapshot]) -> Array:
        start, shape = self._box()
        as_shape([max(side, 1) for side in shape])
        frames = np.zeros((len(snapshots), *shape), np.uint8)
        for snapshot, frame in zip(snapshots, frames, strict=True):
            grid.draw(snapshot, start, frame)
        return frames


def _sized(cells: Any) -> Array:
    array = numeric_array(cells, "cells")
    if array.size > MAX_SITES:
        as_shape(array.shape)  # refuses it, before any pass over the values
    return array


def _randomness(noise: float, update: str | float, rng: Seed) -> Randomness | None:
    if isinstance(update, str):
        choice(update, "update", ("synchronous", "random"))
        fraction = 1.0 if update == "synchronous" else None
    else:
        fraction = probability(update, "update")
    noise = probability(noise, "noise")
    return Randomness(noise, fraction, kernel_seed(rng)) if noise or fraction != 1 else None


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
