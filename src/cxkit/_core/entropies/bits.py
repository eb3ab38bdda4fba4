"""The terms of a Shannon entropy."""

import numpy as np

from cxkit._core.types import Array


def bits(probabilities: Array) -> Array:
    """-p log2 p, elementwise."""
    result: Array = -probabilities * np.log2(np.where(probabilities > 0, probabilities, 1)) + 0
    return result
