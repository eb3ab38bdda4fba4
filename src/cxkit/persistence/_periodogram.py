"""Periodograms averaged in narrow bands, which is all that a smooth model's likelihood needs of a long series."""

from typing import NamedTuple

import numpy as np

from cxkit._core.data.series import Measured
from cxkit._core.spectral.autocovariance import correlations
from cxkit._core.spectral.fractional import fgn_density, fgn_variogram
from cxkit._core.spectral.gaps import band_starts
from cxkit._core.types import Array

#: A band's width over its frequency.
WIDTH = 0.03
SHORTEST_TRIAL = 8
#: Above this length the ends leak too little to matter, and the spectrum stands in for the mean periodogram.
LONG = 1 << 14


class Bands(NamedTuple):
    """`counts` is the number of independent ordinates behind each mean `power`. `frequencies` ascend."""

    frequencies: Array
    power: Array
    counts: Array


class Stack:
    """Trials of about one length. Each loses its own mean, and is 0 at its gaps."""

    def __init__(self, rows: Array) -> None:
        from scipy import fft

        self.present, self.length = ~np.isnan(rows), rows.shape[1]
        self.complete, self.sizes = bool(self.present.all()), self.present.sum(axis=1, keepdims=True)
        rows = rows if self.complete else np.where(self.present, rows, 0)
        centred = rows - rows.sum(axis=1, keepdims=True) / np.maximum(self.sizes, 1)
        self.transform = fft.rfft(centred if self.complete else centred * self.present)
        self.top, self.total = (self.length - 1) // 2, int(self.sizes.sum())
        self.starts = band_starts(self.top, WIDTH)
        self.widths = np.diff(self.starts, append=self.top)
        power = self.banded((self.transform.real**2 + self.transform.imag**2).sum(axis=0)) / self.total
        frequencies = (self.starts + (self.widths + 1) / 2) / self.length
        self.bands = Bands(frequencies, power + 1e-30, self.widths * self.total / self.length)
        self._window: tuple[Array, Array] | None = None

    def banded(self, ordinates: Array) -> Array:
        return np.asarray(np.add.reduceat(ordinates[1 : self.top + 1], self.starts) / self.widths)

    def expected(self, hurst: float) -> Array:
        """The mean periodogram of fractional noise seen through these gaps and ends, up to a factor."""
        from scipy import fft

        if self._window is None:
            window = np.abs(fft.rfft(self.present.astype(float), 2 * self.length)) ** 2
            pairs = fft.irfft(window)[:, : self.length]
            self._window = pairs, np.array([self.banded(row) for row in window[:, ::2]])
        pairs, leaks = self._window
        variogram = fgn_variogram(hurst, np.arange(self.length))
        variances = 2 * (pairs @ variogram) / np.maximum(self.sizes[:, 0], 1) ** 2
        power = variances @ leaks - 2 * self.banded(fft.rfft(pairs.sum(axis=0) * variogram).real)
        return np.asarray(np.maximum(power / self.total, 1e-9 * np.abs(power).min() / self.total + 1e-300))


class Periodogram:
    """Of all trials with at least eight samples. `plain` is true of one trial without gaps."""

    def __init__(self, measured: Measured) -> None:
        kept = (rows[(~np.isnan(rows)).sum(axis=1) >= SHORTEST_TRIAL] for rows in measured.stacks())
        self.stacks = [Stack(rows) for rows in kept if len(rows)]
        self.total = sum(stack.total for stack in self.stacks)
        self.plain = len(self.stacks) == 1 and self.stacks[0].complete and len(self.stacks[0].sizes) == 1
        self.asymptotic = self.plain and self.total > LONG
        columns = [np.concatenate(one) for one in zip(*(stack.bands for stack in self.stacks), strict=True)]
        self.order = np.argsort(columns[0]) if columns else np.zeros(0, int)
        self.bands = Bands(*(column[self.order] for column in columns or [np.zeros(0)] * 3))

    def fractional(self, hurst: float) -> Array:
        """The power of fractional noise in each band, up to a factor."""
        if self.asymptotic:
            return fgn_density(hurst, self.bands.frequencies)
        return np.concatenate([stack.expected(hurst) for stack in self.stacks])[self.order]


def differenced(measured: Measured, memory: float = 1) -> Measured:
    """x[t] - memory x[t - 1], within each trial."""
    trials = measured.trials
    return Measured(np.concatenate([one[1:] - memory * one[:-1] for one in trials]), [len(one) - 1 for one in trials])


def prewhitened(measured: Measured) -> Bands:
    """Of a standardized series without gaps. A steep spectrum leaks, so it is flattened first and restored after."""
    memory = float(np.clip(np.nan_to_num(correlations(measured, measured, 1)[1]), 0, 1))
    frequencies, power, counts = Periodogram(differenced(measured, memory)).bands
    return Bands(frequencies, power / np.abs(1 - memory * np.exp(2j * np.pi * frequencies)) ** 2, counts)


def goodness_of_fit(bands: Bands, model: Array, parameters: int, slack: float) -> float:
    """The p-value of a deviance test, in octaves and, at the top, in quarters of the band.

    The power in each may be off by about the fraction `slack`, or enough data would refute every model.
    """
    position = bands.frequencies / bands.frequencies[-1]
    cells = np.unique(
        np.where(position > 0.5, position > 0.75, np.floor(np.log2(position) - 1e-9)), return_inverse=True
    )[1]
    counts = np.bincount(cells, bands.counts)
    ratios = np.bincount(cells, bands.counts * bands.power / model) / counts
    ratios /= np.average(ratios, weights=counts)
    return deviance_test(ratios, counts, parameters, slack)


def deviance_test(ratios: Array, counts: Array, parameters: int, slack: float) -> float:
    """The p-value of these ratios of power to model, each a mean of `counts` ordinates. With Bartlett's correction."""
    from scipy.special import chdtrc

    deviance = 2 * (ratios - 1 - np.log(ratios)) / (1 / counts + 1 / (6 * counts**2) + slack**2)
    return float(chdtrc(max(len(counts) - parameters, 1), deviance.sum()))
