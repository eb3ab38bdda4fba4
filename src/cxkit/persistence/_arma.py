"""ARMA spectra, with or without long memory, fitted by Whittle's likelihood."""

import math
from typing import Any, NamedTuple

import numpy as np

from cxkit._core.types import Array
from cxkit.persistence._periodogram import Bands


class Model(NamedTuple):
    """The log spectrum is level + log |MA|² - log |AR|² + sin²(angle) times that of the most memory allowed."""

    deviance: float
    ar: Array
    ma: Array
    angle: float
    power: Array


def fit_arma(bands: Bands, memory: Array, ar: Array, ma: Array, angle: float | None = None) -> Model:
    """From these starting values. Without an `angle`, the model has none of the log spectrum `memory`.

    It is least squares on the deviance residuals. Roots need no bounds: reflecting one changes only the level.
    """
    from scipy.optimize import leastsq

    observed, root_counts = np.log(bands.power), np.sqrt(bands.counts)
    powers = np.exp(2j * np.pi * np.outer(bands.frequencies, np.arange(1, max(len(ar), len(ma)) + 1)))
    ar_powers, ma_powers = powers[:, : len(ar)], powers[:, : len(ma)]
    ar_part, ma_part = slice(1, 1 + len(ar)), slice(1 + len(ar), 1 + len(ar) + len(ma))

    def parts(p: Array) -> tuple[Array, Array, Array]:
        poles, zeros = 1 + ar_powers @ p[ar_part], 1 + ma_powers @ p[ma_part]
        excess = observed - p[0] - 2 * np.log(np.abs(zeros / poles))
        return poles, zeros, np.minimum(excess if angle is None else excess - math.sin(p[-1]) ** 2 * memory, 200)

    def signed_root(excess: Array) -> Array:
        return np.asarray(np.copysign(np.sqrt(2 * np.abs(np.expm1(excess) - excess)), excess))

    def jacobian(p: Array) -> Array:
        poles, zeros, excess = parts(p)
        gain = np.divide(np.expm1(excess), signed_root(excess), out=np.ones(len(excess)), where=np.abs(excess) > 1e-5)
        rows = [np.ones(len(excess)), -2 * (ar_powers.T / poles).real, 2 * (ma_powers.T / zeros).real]
        return np.asarray(
            np.vstack(rows if angle is None else [*rows, math.sin(2 * p[-1]) * memory]) * -gain * root_counts
        )

    start = np.concatenate([[0], ar, ma, [] if angle is None else [angle]])
    start[0] = np.average(parts(start)[2], weights=bands.counts)
    # SciPy's stubs do not cover this form of the call.
    solve: Any = leastsq
    p = solve(
        lambda p: signed_root(parts(p)[2]) * root_counts,
        start,
        Dfun=jacobian,
        col_deriv=True,
        ftol=1e-5,
        maxfev=60,
        full_output=True,
    )[0]
    excess = parts(p)[2]
    deviance = float(signed_root(excess) ** 2 @ bands.counts)
    return Model(deviance, p[ar_part], p[ma_part], 0.0 if angle is None else float(p[-1]), np.exp(observed - excess))
