"""The entropy rate of symbols, without a model."""

import numpy as np

from cxkit._core.data.symbols import Symbols, as_symbols
from cxkit._core.entropies.block_rate import FEWEST_WORDS, block_rate, rate_at_length
from cxkit._core.limits import MAX_DEPTH
from cxkit._core.options import choice, nats_per_unit, whole
from cxkit._core.types import NanPolicy, Series
from cxkit.info._rates.match_rate import match_rate

#: With words no longer than this, nothing shows whether longer ones would lower the estimate.
SHORTEST = 3


def entropy_rate(
    x: Series,
    *,
    method: str | None = None,
    length: int | None = None,
    base: float = 2,
    nan_policy: NanPolicy = "raise",
) -> float:
    """The entropy of each symbol of `x`, given all those before it.

    ``"block"``, the default, is the entropy of words of `length` symbols less that of their first `length` - 1, both
    with Grassberger's correction. Unless it is given, the length is the one that bounds the rate most tightly.

    ``"kontoyiannis"`` uses how far the symbols at each position repeat earlier ones (Kontoyiannis et al. 1998). It
    has no limit on the length of the memory, but its bias falls only as 1 / log n.

    >>> entropy_rate("aab" * 100), round(entropy_rate("aab" * 100, length=2), 2)
    (0.0, 0.67)
    """
    choice(method, "method", (None, "block", "kontoyiannis"))
    unit = nats_per_unit(base)
    if length is not None:
        if method == "kontoyiannis":
            raise ValueError('length applies only to method="block"; leave it out')
        length = whole(length, "length", 1, MAX_DEPTH + 1)
        return rate_at_length(as_symbols(x, "x", nan_policy), length) / unit
    symbols = as_symbols(x, "x", nan_policy)
    _check_enough(symbols)
    if symbols.k == 1:
        return 0.0
    return (match_rate if method == "kontoyiannis" else block_rate)(symbols) / unit


def _check_enough(symbols: Symbols) -> None:
    n, least = len(symbols), FEWEST_WORDS + SHORTEST
    if n < least:
        raise ValueError(f"x is too short for an entropy rate: it has {n} symbols, and needs at least {least}")
    if np.maximum(np.diff(symbols.bounds) - SHORTEST, 0).sum() < FEWEST_WORDS:
        raise ValueError(
            f"the trials or stretches of x are too short for an entropy rate: it needs {FEWEST_WORDS} words of "
            f"{SHORTEST + 1} symbols. Record longer ones, or pass length= for the entropy given a short history"
        )
    if 2 * symbols.k > n and 2 * (once := np.count_nonzero(np.bincount(symbols.codes) == 1)) > n:
        raise ValueError(
            f"x is too short for its alphabet: {once:,} of its {n:,} symbols occur only once. "
            "Record more, or merge the symbols into a few classes"
        )
