"""Whether a record has a trend that its own slow wandering does not explain."""

from functools import lru_cache

import numpy as np

from cxkit._core.spectral.fractional import fgn_variogram
from cxkit._core.types import Array
from cxkit.series._cycles.waves import Record, legendre_powers

#: A trend is tested on the means of this many blocks, and needs so many of them for each degree.
BLOCKS, BLOCKS_PER_DEGREE = 48, 6
MAX_DEGREE = 3
#: Fitting the noise after the trend inflates the likelihood ratio, by about INFLATION + SMALL_SAMPLE / blocks.
INFLATION, SMALL_SAMPLE = 1.25, 5
#: The noise may be anything from white to smoother than a random walk, with these weights of white noise on top.
EXPONENTS = (0.5, 0.6, 0.7, 0.8, 0.9, 1.05, 1.2, 1.35, 1.5, 1.7)
FLOORS = (0, 1, 10)


def block_means(values: Array, present: Array, blocks: int) -> tuple[Array, Array]:
    """The mean and the number of the samples in each of nearly equal blocks. `values` is 0 where none is present."""
    starts = np.arange(blocks) * len(values) // blocks
    counts = np.add.reduceat(present, starts, dtype=np.int64)
    return np.add.reduceat(values, starts) / np.maximum(counts, 1), counts


def trend_degree(record: Record, values: Array, alpha: float) -> int:
    """The degree of the trend, or 0, by likelihood ratios of block means. Each model picks the noise that suits it."""
    from scipy.special import chdtri

    blocks = min(BLOCKS, record.n)
    means, counts = block_means(values, record.present, blocks)
    kept = np.flatnonzero(counts)
    if len(kept) < BLOCKS_PER_DEGREE:
        return 0
    most, power, moments = (
        min(MAX_DEGREE, len(kept) // BLOCKS_PER_DEGREE),
        record.present.astype(float),
        [np.ones(blocks)],
    )
    for _ in range(most):
        power *= record.axis
        moments.append(block_means(power, record.present, blocks)[0])
    shapes = legendre_powers(most + 1)[1:] @ np.array(moments)
    whitening, volume = _noise_models(tuple(counts.tolist()))
    whitened = whitening @ np.diff(np.column_stack([*shapes, means])[kept], axis=0)
    explained = np.asarray(np.linalg.qr(whitened, mode="r"))[:, :, -1] ** 2
    left = np.cumsum(explained[:, ::-1], axis=1)[:, ::-1] + 1e-24
    deviance = ((len(kept) - 1) * np.log(left) + volume).min(axis=0)
    penalty = chdtri(1, alpha) * (INFLATION + SMALL_SAMPLE / (len(kept) - 1))
    return int((deviance + penalty * np.arange(most + 1)).argmin())


@lru_cache(maxsize=4)  # trials are often alike
def _noise_models(sizes: tuple[int, ...]) -> tuple[Array, Array]:
    """For each noise, what whitens the steps between the means of blocks of these sizes, and its log determinant."""
    counts = np.array(sizes)
    kept = np.flatnonzero(counts)
    # Differences have a covariance even where the levels have none.
    steps = np.diff(np.eye(len(kept)), axis=0)
    lags, white = np.abs(kept - kept[:, None]), steps / counts[kept] @ steps.T * counts.max()
    variograms = [fgn_variogram(hurst, np.arange(len(counts))) for hurst in EXPONENTS]
    covariances = [-steps @ (one / one[1])[lags] @ steps.T + floor * white for one in variograms for floor in FLOORS]
    roots = np.linalg.cholesky(np.array([white, *covariances]))
    return np.linalg.inv(roots), 2 * np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1, keepdims=True)
