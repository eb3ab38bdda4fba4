"""The correlation dimension, and the generalised dimensions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from cxkit._core.data.series import as_columns
from cxkit._core.neighbors import EUCLIDEAN
from cxkit._core.options import real
from cxkit._core.results.intervals import as_confidence_level
from cxkit._core.types import NanPolicy, Series, Workers
from cxkit.dynamics._dimensions.correlation import RADII, Sums, bounded_sums
from cxkit.dynamics._dimensions.moments import moment_sums
from cxkit.dynamics._dimensions.plateau import find_plateau
from cxkit.dynamics._reconstruction import Reconstruction, Unsupported, reconstruct
from cxkit.dynamics._results import Curve, Dimension

MAX_ORDER = 10
#: A radius with fewer pairs is left out of the curves, where its slope would be noise.
SHOWN_PAIRS = 20


def correlation_dimension(
    x: Series,
    *,
    dimension: int | None = None,
    delay: int | None = None,
    theiler: int | None = None,
    confidence_level: float = 0.95,
    nan_policy: NanPolicy = "raise",
    workers: Workers = None,
) -> Dimension:
    """The power with which the correlation sum grows with the radius (Grassberger and Procaccia 1983), or None.

    Three embedding dimensions in a row must show it over the same radii, unless `dimension` fixes one. A value D needs
    10^(2 + 0.4 D) delay vectors (Nerenberg and Essex 1990).

    >>> from cxkit.dynamics import henon
    >>> round(correlation_dimension(henon(5000, rng=0)[:, 0]).value, 1)
    1.2
    """
    return _estimate(
        x, partial(bounded_sums, metric=EUCLIDEAN), dimension, delay, theiler, confidence_level, nan_policy, workers
    )


def generalized_dimension(
    x: Series,
    q: float,
    *,
    dimension: int | None = None,
    delay: int | None = None,
    theiler: int | None = None,
    confidence_level: float = 0.95,
    nan_policy: NanPolicy = "raise",
    workers: Workers = None,
) -> Dimension:
    """The Rényi dimension of order `q` (Hentschel and Procaccia 1983), found as the correlation dimension is.

    Order 0 is the box-counting dimension, 1 the information dimension and 2 the correlation dimension. Orders below 2
    weigh the rarely visited parts, and so need longer series.
    """
    q = real(q, "q", -MAX_ORDER - 1, MAX_ORDER + 1)
    sums = partial(bounded_sums, metric=EUCLIDEAN) if q == 2 else partial(moment_sums, q=q)
    return _estimate(x, sums, dimension, delay, theiler, confidence_level, nan_policy, workers)


def _estimate(
    x: Series,
    sums: Callable[..., Sums],
    dimension: int | None,
    delay: int | None,
    theiler: int | None,
    confidence_level: float,
    nan_policy: NanPolicy,
    workers: Workers,
) -> Dimension:
    result = Dimension(confidence_level=as_confidence_level(confidence_level))
    signal = as_columns(x, "x", nan_policy)
    found: dict[int, Sums] = {}
    try:
        space = reconstruct(signal, dimension, delay, theiler)
        result = replace(result, delay=space.delay)
        plateau = find_plateau(space, partial(sums, space, workers=workers), found, workers)
    except Unsupported as reason:
        return replace(_with_curves(result, space, found, max(found)) if found else result, reason=str(reason))
    line, result = plateau.line, _with_curves(result, space, found, plateau.dimensions[len(plateau.dimensions) // 2])
    fit_range = float(RADII[line.start]) * space.unit, float(RADII[line.stop - 1]) * space.unit
    return result._with_value(line.slope, plateau.margin, fit_range)


def _with_curves(result: Dimension, space: Reconstruction, found: dict[int, Sums], shown: int) -> Dimension:
    kept = {m: (sums.counts >= SHOWN_PAIRS) & (np.diff(sums.fractions, prepend=0) > 0) for m, sums in found.items()}
    with np.errstate(over="ignore"):
        radii = RADII * space.unit
    curves = {m: Curve(radii[kept[m]], sums.fractions[kept[m]]) for m, sums in found.items()}
    result = replace(result, curve=curves[shown], curves=curves, n_used=found[shown].n)
    return replace(result, dimension=shown, theiler=space.theiler(shown), ranked=space.ranked)
