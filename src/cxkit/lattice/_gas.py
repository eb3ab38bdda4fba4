"""Lattice gases: particles that hop and collide on a grid, and on average flow like a fluid."""

from functools import partial
from typing import Any, Literal, Self

import numpy as np

from cxkit._core.data.arrays import first_true, numeric_array, read_only
from cxkit._core.data.grids import as_shape, as_states, record
from cxkit._core.limits import MAX_STEPS
from cxkit._core.options import choice, real, whole
from cxkit._core.parallel.locks import all_locked
from cxkit._core.types import Array, Axes, Seed, Workers
from cxkit.lattice._gas_models import MODELS, equilibrium
from cxkit.lattice._gas_strips import Strips
from cxkit.lattice._plot import plot_flow

# HPP run backwards: undo the collision, which swaps states 5 and 10, and then reverse every particle.
BACKWARDS = np.array([{5: 10, 10: 5}.get(state, (state << 2 | state >> 2) & 15) for state in range(16)], np.uint8)
#: A force this strong brings a gas to its top speed in a few steps.
MAX_FORCE = 0.1


@all_locked
class LatticeGas:
    """A gas on a periodic grid. In each step every particle moves along its link, and those that meet collide.

    Every vector (`velocity`, `force`, `momentum`, `velocity_field`, `block_centers`) is in the order of the array's
    axes: component 0 points towards higher rows, and component 1 towards higher columns. The unit of length is the
    distance between neighbours. On the hexagonal grid, rows are sqrt(3)/2 apart, and odd rows lie 1/2 further along
    axis 1.

    Parameters
    ----------
    model
        "hpp" has 4 links on a square grid (Hardy, de Pazzis and Pomeau). "fhp1" has 6 on a hexagonal grid (Frisch,
        Hasslacher and Pomeau). "fhp3" adds a particle at rest and 76 colliding states, and is the least viscous.
    shape
        (rows, columns). A hexagonal grid needs an even number of rows.
    density
        The probability that a link holds a particle: a number, or an array that broadcasts to `shape`.
    velocity
        The mean velocity at the start: a tuple of two components, each a number or an array that broadcasts to
        `shape`; or an array of shape (rows, columns, 2).
    obstacles
        True at solid sites. They hold no particles; one that would enter them stays where it is and reverses.
    force
        The momentum that each fluid site gains in a step, on average, through the reversal of random particles.
    rng
        Seeds the start, the force, and the fair coin that picks between the two outcomes of a collision.

    Examples
    --------
    >>> gas = LatticeGas("fhp3", (256, 256), density=0.3, velocity=(0, 0.1), rng=0)
    >>> mass, momentum = gas.mass, gas.momentum
    >>> gas.step(100).mass == mass and bool((gas.momentum == momentum).all())
    True
    >>> gas.velocity_field(128)[..., 1].round(1).tolist()
    [[0.1, 0.1], [0.1, 0.1]]
    """

    def __init__(
        self,
        model: Literal["hpp", "fhp1", "fhp3"],
        shape: int | tuple[int, int],
        *,
        density: Any,
        velocity: Any = (0, 0),
        obstacles: Any = None,
        force: Any = (0, 0),
        rng: Seed = None,
    ) -> None:
        choice(model, "model", MODELS)
        self._name, self._model, sides = model, MODELS[model], as_shape(shape, 2)
        if self._model.hexagonal and sides[0] % 2:
            raise ValueError(
                f"shape must have an even number of rows for a hexagonal grid to wrap round, not {sides[0]}; "
                f"use {(sides[0] + 1, sides[1])}"
            )
        self.force = force
        density, velocity = as_density(density, sides), as_velocity(velocity, sides)
        solid = None if obstacles is None else as_states(obstacles, "obstacles", 2, sides).astype(bool)
        generator = np.random.default_rng(rng)
        self._strips = Strips(sides, self._model.links, generator)
        cells = equilibrium(self._model, sides, density, velocity, generator)
        if solid is not None:
            self._strips.set_obstacles(solid)
            cells[solid] = 0
        self._strips.set_cells(cells)

    def __repr__(self) -> str:
        return f"<LatticeGas {self.model} of shape {self.shape}: mass {self.mass:,}, generation {self.generation:,}>"

    @property
    def model(self) -> str:
        return self._name

    @property
    def shape(self) -> tuple[int, int]:
        return self._strips.rows, self._strips.columns

    @property
    def generation(self) -> int:
        return int(self._strips.clock[0])

    @property
    def links(self) -> Array:
        """The velocity of each link, as (links, 2). Link 0 points along axis 1; the next ones turn towards axis 0."""
        return self._model.velocities

    @property
    def obstacles(self) -> Array:
        return read_only(self._strips.obstacles())

    @property
    def force(self) -> tuple[float, float]:
        """Assign to it to change the force during a run."""
        return self._force

    @force.setter
    def force(self, force: Any) -> None:
        self._force = as_force(force)
        self._rates = self._model.push_rates(np.array(self._force))

    @property
    def cells(self) -> Array:
        """A read-only copy of the state: bit i of a site is set if link i holds a particle. Assign to change it."""
        return read_only(self._strips.cells())

    @cells.setter
    def cells(self, cells: Any) -> None:
        states = as_states(cells, "cells", 1 << self._model.links, self.shape)
        if (buried := self.obstacles & (states != 0)).any():
            site = first_true(buried)
            raise ValueError(f"cells has a particle inside an obstacle, at {site}; set cells[gas.obstacles] = 0")
        self._strips.set_cells(states)

    @property
    def mass(self) -> int:
        """The number of particles, which never changes."""
        return int(self._strips.particles(self.shape).sum())

    @property
    def momentum(self) -> Array:
        """The sum of the particles' velocities. Without obstacles or a force it is constant, to the last bit."""
        return self._model.momentum(self._strips.particles(self.shape)[0, 0])

    def step(self, n: int = 1, *, workers: Workers = None) -> Self:
        """Advances by `n` steps. Ctrl-C leaves the gas in the state that `generation` says."""
        self._strips.advance(whole(n, "n", 0, MAX_STEPS), self._rates, workers)
        return self

    def run(self, n: int, *, every: int = 1, workers: Workers = None) -> Array:
        """Advances by `n` steps, and returns (frames, rows, columns): `cells` at the start and after each `every`."""
        return record(self._strips.cells, partial(self.step, workers=workers), n, every)

    def reverse(self) -> Self:
        """Turns every particle of an HPP gas round, so that further steps retrace its past.

        A second call turns time forwards again. `generation` goes on counting up.

        >>> gas = LatticeGas("hpp", (40, 50), density=0.4, rng=0)
        >>> start = gas.cells
        >>> np.array_equal(gas.step(500).reverse().step(500).reverse().cells, start)
        True
        """
        if self._model.hexagonal:
            raise ValueError(f'{self.model} collides at random, so cannot retrace its steps; use the model "hpp"')
        if any(self.force):
            raise ValueError("a force acts at random, so the gas cannot retrace its steps; set force to (0, 0)")
        self._strips.set_cells(BACKWARDS[self._strips.cells()])
        return self

    def density_field(self, block: int | tuple[int, int]) -> Array:
        """The fraction of links that hold a particle, over the fluid sites of each block; 0 if it has none.

        `block` is a side in sites, or (rows, columns). The last blocks are smaller if it does not divide the grid.
        """
        sides = as_block(block, self.shape)
        mass = self._strips.particles(sides).sum(axis=2)
        return np.asarray(mass / np.maximum(self._model.links * self._strips.fluid_sites(sides), 1))

    def velocity_field(self, block: int | tuple[int, int]) -> Array:
        """Momentum over mass in each block, as (block rows, block columns, 2); 0 where there is no particle."""
        counts = self._strips.particles(as_block(block, self.shape))
        return np.asarray(self._model.momentum(counts) / np.maximum(counts.sum(axis=2, keepdims=True), 1))

    def block_centers(self, block: int | tuple[int, int]) -> Array:
        """The mean position of each block's sites, as (block rows, block columns, 2). Site (0, 0) is the origin."""
        sides = as_block(block, self.shape)
        centers = np.empty((*self._strips.blocks(sides), 2))
        top, left = np.ogrid[0 : self.shape[0] : sides[0], 0 : self.shape[1] : sides[1]]
        bottom, right = np.minimum(top + sides[0], self.shape[0]), np.minimum(left + sides[1], self.shape[1])
        centers[..., 0] = (top + bottom - 1) / 2 * self._model.unit[0]
        centers[..., 1] = (left + right - 1) / 2
        if self._model.hexagonal:
            centers[..., 1] += (bottom // 2 - top // 2) / (bottom - top) / 2
        return centers

    def plot(self, ax: Axes | None = None, *, block: int | tuple[int, int] | None = None) -> Axes:
        """Draws the flow as arrows over its speed, to scale, with row 0 on top. By default 32 blocks span it."""
        sides = as_block(max(4, -(-max(self.shape) // 32)) if block is None else block, self.shape)
        return plot_flow(self.velocity_field(sides), self.block_centers(sides), sides, self.obstacles, self._model, ax)


def as_field(values: Any, name: str, shape: tuple[int, ...]) -> Array:
    """Finite floats with two axes, each of which has the grid's length or length 1."""
    field = numeric_array(values, name)
    if field.ndim > 2 or any(side not in (1, full) for side, full in zip(field.shape[::-1], shape[::-1], strict=False)):
        raise ValueError(f"{name} has shape {field.shape}; give a number, or an array that broadcasts to {shape}")
    if not np.isfinite(field).all():
        raise ValueError(f"{name} must be finite, but holds {field[~np.isfinite(field)][0]}")
    return np.atleast_2d(np.asarray(field, np.float64))


def as_density(density: Any, shape: tuple[int, ...]) -> Array:
    field = as_field(density, "density", shape)
    if field.min() < 0 or field.max() > 1:
        worst = field.min() if field.min() < 0 else field.max()
        raise ValueError(
            f"density is the probability that a link holds a particle, so must be from 0 to 1, not {worst:g}"
        )
    return field


def as_velocity(velocity: Any, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """A tuple holds the components. Anything else has them on its last axis, as `velocity_field` does."""
    parts = velocity if isinstance(velocity, tuple) else np.atleast_1d(numeric_array(velocity, "velocity"))
    parts = parts if isinstance(parts, tuple) else np.moveaxis(parts, -1, 0)
    if len(parts) != 2:
        raise ValueError(
            f"velocity must be a tuple (along axis 0, along axis 1) of numbers or arrays, or an array of shape "
            f"{(*shape, 2)}"
        )
    return as_field(parts[0], "velocity along axis 0", shape), as_field(parts[1], "velocity along axis 1", shape)


def as_force(force: Any) -> tuple[float, float]:
    parts = list(force) if np.iterable(force) else []
    if len(parts) != 2:
        raise ValueError(f"force must be a pair (along axis 0, along axis 1), not {force!r}")
    down, across = (real(part, "each component of force", -MAX_FORCE, MAX_FORCE) for part in parts)
    return down, across


def as_block(block: Any, shape: tuple[int, ...]) -> tuple[int, int]:
    sides = list(block) if np.iterable(block) else [block, block]
    if len(sides) != 2:
        raise ValueError(f"block must be a number of sites or a pair (rows, columns), not {block!r}")
    return min(whole(sides[0], "block", 1), shape[0]), min(whole(sides[1], "block", 1), shape[1])
