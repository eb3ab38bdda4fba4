"""Series in the form that the kernels for ordinal patterns take."""

import numpy as np

from cxkit._core.data.series import Measured
from cxkit._core.data.symbols import bounds_of
from cxkit._core.options import whole
from cxkit._core.types import Array

#: The most samples in an ordinal pattern: a double counts 18! of them exactly.
MAX_ORDER = 18


def ordinal_arguments(measured: Measured, order: int, delay: int) -> tuple[Array, Array, int, int]:
    """The values, the bounds of the trials, and the checked order and delay."""
    order, delay = whole(order, "order", 2, MAX_ORDER), whole(delay, "delay", 1)
    measured.check_span((order - 1) * delay + 1, "a pattern")
    bounds = np.array([0, len(measured)], np.int64) if len(measured.lengths) == 1 else bounds_of(measured.lengths)
    return measured.values, bounds, order, delay
