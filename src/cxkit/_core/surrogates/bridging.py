"""Spectral surrogates across short gaps. Between many gaps, the pieces alone would come back almost unchanged."""

from collections.abc import Callable

import numpy as np

from cxkit._core.spectral.gaps import with_gaps_filled
from cxkit._core.surrogates.fourier import SPECTRAL
from cxkit._core.types import Array

Draw = Callable[[np.random.Generator], Array]


class Bridged:
    """For `values` of the shape (stretches, columns, time), in which only the `present` (stretches, time) count."""

    def __init__(self, method: str, values: Array, present: Array) -> None:
        self._values, self._present, self._keeps_values = values, present, method != "fourier"
        filled = [
            [with_gaps_filled(line, there) for line in lines] for lines, there in zip(values, present, strict=True)
        ]
        self._draw: Draw = SPECTRAL[method](np.array(filled))

    def __call__(self, rng: np.random.Generator) -> Array:
        result = self._values.copy()
        for lines, drawn, there in zip(result, self._draw(rng), self._present, strict=True):
            own, new = lines[:, there], drawn[:, there]
            if self._keeps_values:
                np.put_along_axis(own, new.argsort(), np.sort(own), -1)
            else:
                new -= new.mean(axis=1, keepdims=True)
                spread = new.std(axis=1, keepdims=True)
                scale = own.std(axis=1, keepdims=True) / np.where(spread > 0, spread, 1)
                own = own.mean(axis=1, keepdims=True) + scale * new
            lines[:, there] = own
        return result
