"""Least squares of samples on those before them, for one series or several."""

import math
from typing import NamedTuple

import numpy as np

from cxkit._core.data.series import Measured
from cxkit._core.factors import triangular_factor
from cxkit._core.kalman import System
from cxkit._core.options import whole
from cxkit._core.types import Array
from cxkit.forecast._linear.state_space import linear_system
from cxkit.forecast._model import LEAST_VARIANCE, unbroken

#: The order times the number of columns.
MAX_LAGS = 512


class Regression(NamedTuple):
    coefficients: Array  # (lags, k, k)
    intercept: Array
    covariance: Array
    opening: Array

    def system(self) -> System:
        """Near a unit root, the stationary mean can lie far from all the data. Then the start is left unknown."""
        k = len(self.intercept)
        parts = self.coefficients, np.zeros((0, k, k)), self.intercept, self.covariance
        system = linear_system(*parts)
        far = (system.mean[:k] ** 2 > np.maximum(system.covariance.diagonal()[:k], 1)).any()
        return linear_system(*parts, settles=False) if far else system


def autoregression(z: Measured, order: int | None, max_order: int | None) -> Regression:
    """Without an order, BIC chooses among orders that are all fitted to the same samples."""
    n, k = z.values.shape
    complete = ~np.isnan(z.values).any(axis=1)
    depth = np.arange(n) if len(z.lengths) == 1 and complete.all() else np.where(complete, unbroken(z), -1)
    if order is None:
        order = _best_order(z, depth, max_order)
    elif max_order is not None:
        raise ValueError("pass order or max_order, not both")
    order = whole(order, "order", 0, MAX_LAGS // k)
    rows, size = np.flatnonzero(depth >= order), 1 + order * k
    if len(rows) < size + k:
        raise ValueError(
            f"order {order} needs {size + k} samples that each follow {order} others without a gap, "
            f"but x has {len(rows)}; lower the order"
        )
    triangle = _triangle(z.values, rows, order)
    weights = np.linalg.lstsq(triangle[:size, :size], triangle[:size, size:], rcond=1e-12)[0]
    rest = triangle[:, size:] - triangle[:, :size] @ weights
    covariance = rest.T @ rest / len(rows) + LEAST_VARIANCE * np.eye(k)
    opening = z.values[rows[0] - order : rows[0] + 1].copy()
    return Regression(weights[1:].reshape(order, k, k).swapaxes(1, 2), weights[0], covariance, opening)


def _best_order(z: Measured, depth: Array, max_order: int | None) -> int:
    """Too high a bound would leave few samples, most of all among gaps and short trials."""
    k, n = z.values.shape[1], max(int(np.count_nonzero(depth >= 0)), 1)
    most = int(10 * math.log10(n) / math.sqrt(k)) if max_order is None else whole(max_order, "max_order", 0)
    most = min(most, MAX_LAGS // k, n)
    usable = np.bincount(np.minimum(depth, most) + 1, minlength=most + 2)[:0:-1].cumsum()[::-1]
    enough = usable >= np.maximum(3 * (np.arange(most + 1) * k + k), n / 4 if max_order is None else 0)
    most = max(int(np.count_nonzero(enough)) - 1, 0)
    while most:
        rows = np.flatnonzero(depth >= most)
        rest = _triangle(z.values, rows, most, rough=True)[:, -k:]
        sums = np.cumsum((rest[:, :, None] * rest[:, None, :])[::-1], axis=0)[::-1][1::k][: most + 1]
        spreads = np.log(np.maximum(np.linalg.eigvalsh(sums / len(rows)), LEAST_VARIANCE)).sum(axis=1)
        sizes = k * np.arange(most + 1)
        # The penalty has Hurvich and Tsai's factor, without which short series get far too many lags.
        penalty = math.log(len(rows)) * k * sizes * len(rows) / (len(rows) - sizes - k)
        best = int(np.argmin(len(rows) * spreads + penalty))
        if usable[min(best + 2, most)] < 1.25 * len(rows):
            return best
        most = best + 2  # a closer look, on many more samples
    return 0


def _triangle(values: Array, rows: Array, order: int, rough: bool = False) -> Array:
    """R of the QR factors of the design: a constant, lags 1 to `order`, and the sample itself."""
    k = values.shape[1]
    width, whole_run = 1 + (order + 1) * k, rows[-1] - rows[0] + 1 == len(rows)

    def columns(span: slice) -> Array:
        own = rows[span]
        design = np.empty((width, len(own)))
        design[0] = 1
        for i, lag in enumerate([*range(1, order + 1), 0]):
            source = slice(own[0] - lag, own[-1] + 1 - lag) if whole_run else own - lag
            design[1 + i * k : 1 + i * k + k] = values[source].T
        return design

    return triangular_factor(columns, len(rows), width, (1e-7 if rough else 1e-4) * len(rows))
