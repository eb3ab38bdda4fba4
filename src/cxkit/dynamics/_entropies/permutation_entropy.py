"""Permutation entropy (Bandt and Pompe 2002)."""

import math

import numpy as np

from cx_ext.common.ordinal_patterns import pattern_counts, patterns
from cxkit._core.data.ordinal import ordinal_arguments
from cxkit._core.data.series import as_measured
from cxkit._core.options import nats_per_unit
from cxkit._core.types import NanPolicy, Series

#: Up to this many patterns are counted in a table, and more by sorting.
TABLE = 50_000


def permutation_entropy(
    x: Series,
    order: int = 3,
    *,
    delay: int = 1,
    normalize: bool = False,
    base: float = 2,
    nan_policy: NanPolicy = "raise",
) -> float:
    """The entropy, in bits, of the order in which `order` samples rank. Of equal values the earlier ranks lower.

    With `normalize` it is a fraction of its greatest value, log(order!).

    >>> round(permutation_entropy([4, 7, 9, 10, 6, 11, 3]), 3)
    1.522
    """
    unit, measured = nats_per_unit(base), as_measured(x, "x", nan_policy)
    arguments = ordinal_arguments(measured, order, delay)
    size = math.factorial(order)
    if size <= min(TABLE, 1000 + len(measured)):
        gaps = nan_policy == "omit" or type(x) is not np.ndarray
        counts = pattern_counts(*arguments, size, gaps)
        counts = counts[counts > 0]
    else:
        codes = patterns(*arguments)
        counts = np.unique(codes[codes >= 0], return_counts=True)[1]
    if not len(counts):
        raise ValueError(f"x has no {order} samples in a row without a gap; use a smaller order")
    fractions = counts / counts.sum()
    return abs(float(fractions @ np.log(fractions))) / (math.log(size) if normalize else unit)
