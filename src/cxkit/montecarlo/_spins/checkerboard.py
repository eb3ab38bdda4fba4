"""Lays a periodic lattice out as two strings of bits; cx_ext/montecarlo/spin_layout.pxd describes them."""

import math
from functools import lru_cache

import numpy as np

from cx_ext.montecarlo.spin_lattice import BLOCK_WORDS, unpack
from cxkit._core.types import Array

#: Padded sites in one block of each colour.
BLOCK = 2 * 64 * BLOCK_WORDS


class Checkerboard:
    """The longest axis goes last, where ghosts waste the least. Sides of 1 have no neighbours, and are left out."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self._order = sorted(range(len(shape)), key=shape.__getitem__)
        self._sides = sides = [side for side in sorted(shape) if side > 1] or [1]
        self._padded = [sides[0] + 2] + [(side + 2) | 1 for side in sides[1:]]
        self._inside = tuple(slice(1, side + 1) for side in sides)
        # A spare block at the start and two at the end take the reads that run past the lattice.
        self._length = (math.prod(self._padded) // BLOCK + 4) * BLOCK
        strides = [math.prod(self._padded[axis + 1 :]) for axis in range(len(sides))]
        self.constants = (*self._phases(), *self._ghosts(strides), strides, math.prod(shape))

    def pack(self, labels: Array) -> Array:
        return self._bits(self._inside, labels.transpose(self._order).reshape(self._sides)).view(np.uint8).ravel()

    def unpack(self, state: Array) -> Array:
        flat = np.empty(self._length, np.int8)
        unpack(state, flat)
        inside = self._grid(flat)[self._inside].reshape(sorted(self.shape))
        return inside.transpose([self._order.index(axis) for axis in range(len(self.shape))]).copy()

    def _grid(self, flat: Array) -> Array:
        return flat[BLOCK : BLOCK + math.prod(self._padded)].reshape(self._padded)

    def _bits(self, where: tuple[slice | int, ...], values: Array | int = 1) -> Array:
        """As (colours, words)."""
        flat = np.zeros(self._length, np.uint8)
        self._grid(flat)[where] = values
        pairs = flat.view("<u2")
        colours = (pairs.astype(np.uint8), pairs > 255)
        return np.array([np.packbits(bits, bitorder="little") for bits in colours]).view(np.uint64)

    def _face(self, axis: int, index: int) -> Array:
        return self._bits((*self._inside[:axis], index, *self._inside[axis + 1 :]))

    def _phases(self) -> tuple[Array, Array, list[int]]:
        """On an odd side the two ends have one colour, so the far end waits for a phase of its own."""
        masks = self._bits(self._inside)
        seams = [self._face(axis, side) for axis, side in enumerate(self._sides) if side % 2]
        if seams:
            seam = np.bitwise_xor.reduce(seams)
            masks = np.concatenate([masks ^ seam, seam])
        phase, blocks = np.nonzero(masks.reshape(len(masks), -1, BLOCK_WORDS).any(axis=2))
        return masks, blocks.astype(np.int32), np.searchsorted(phase, range(len(masks) + 1)).tolist()

    def _ghosts(self, strides: list[int]) -> tuple[Array, int]:
        copies, half = [], self._length // 2
        for axis, (side, stride) in enumerate(zip(self._sides, strides, strict=True)):
            for index, shift in ((0, side * stride), (side + 1, -side * stride)):
                masks = self._face(axis, index).ravel()
                words = np.flatnonzero(masks)
                colour, bit = np.divmod(64 * words, half)
                source = (colour + shift) % 2 * half + bit + (colour + shift) // 2
                copies.append([words.astype(np.uint64), masks[words], source.astype(np.uint64)])
        table = np.concatenate(copies, axis=1).T
        even = table[:, 2] < half
        return np.ascontiguousarray(np.concatenate([table[even], table[~even]])), int(even.sum())


_remembered = lru_cache(32)(Checkerboard)


def checkerboard(shape: tuple[int, ...]) -> Checkerboard:
    """Small lattices take longer to lay out than to run, so their layouts are shared."""
    return _remembered(shape) if math.prod(shape) <= 1 << 20 else Checkerboard(shape)
