"""Checks on the arguments of a lattice gas that are arrays."""

from typing import Any

import numpy as np

from cxkit._core.data.arrays import numeric_array
from cxkit._core.options import real, whole
from cxkit._core.types import Array

#: A force this strong brings a gas to its top speed in a few steps.
MAX_FORCE = 0.1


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
