"""The size of a series' irregular part through time: constant, in steps, or with a trend and cycles of its own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cxkit._core.data.series import Measured, as_measured
from cxkit._core.types import Array
from cxkit.report._measurements.regular import Regular
from cxkit.report._measurements.volatility import FEWEST_ERRORS, forecast_errors
from cxkit.series import Decomposition, decompose

#: The spread may follow so many of the strongest cycles.
CYCLES = 2
#: Errors are clipped at this quantile of their size, and no scale is under the fraction LEAST_SCALE of their mean.
CLIPPED, LEAST_SCALE = 0.995, 0.1
#: What a step, which has a size and a position, and a term of a smooth pattern cost as a deviance.
STEP_COST, TERM_COST = 8, 8


class Spread(NamedTuple):
    """`scale` is the relative size at each sample. It changes at the `steps`, or follows a `pattern`, or is None."""

    scale: Array | None = None
    steps: tuple[int, ...] = ()
    pattern: Decomposition | None = None


def spread_of(residual: Measured, regular: Regular, steps: Sequence[int]) -> Spread:
    """`steps` are the changes of variance that a search proposes."""
    if residual.steps().count < FEWEST_ERRORS:
        return Spread()
    errors = forecast_errors(residual)
    sizes = errors.having(np.minimum(np.abs(errors.values), np.quantile(np.abs(errors.known), CLIPPED)))
    if not (mean := sizes.known.mean()):
        return Spread()
    rivals: list[tuple[Array, float, Spread]] = []
    if steps:
        segment = np.searchsorted(steps, np.arange(len(sizes)), "right")
        means = np.bincount(segment, np.nan_to_num(sizes.values)) / np.maximum(np.bincount(segment, sizes.present), 1)
        rivals.append((means[segment], STEP_COST * len(steps), Spread(steps=tuple(steps))))
    periods = [cycle.period for cycle in regular.cycles[:CYCLES] if cycle.period >= 2]
    pattern = decompose(sizes.restore(sizes.values), periods=periods, cycles=False, nan_policy="omit")
    if terms := sum(one.degree for one in pattern.trends) + sum(2 * len(one.harmonics) for one in pattern.cycles):
        rivals.append((as_measured(pattern.fitted, "x", "omit").values, TERM_COST * terms, Spread(pattern=pattern)))
    scales = [np.maximum(scale / mean, LEAST_SCALE) for scale, _, _ in rivals]
    if not rivals:
        return Spread()
    best = int(np.argmin([_deviance(sizes, scale) + cost for scale, (_, cost, _) in zip(scales, rivals, strict=True)]))
    return rivals[best][2]._replace(scale=scales[best])


def _deviance(sizes: Measured, scale: Array) -> float:
    """Of normal errors with these sizes, whose standard deviations are in proportion to `scale`."""
    own = scale[sizes.present]
    return float(sizes.count * np.log(np.mean((sizes.known / own) ** 2)) + 2 * np.log(own).sum())
