"""Whittle's likelihood for fractional noise, on the frequencies where that model fits."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cxkit._core.data.series import Measured
from cxkit._core.spectral.fractional import fgn_density
from cxkit._core.types import Array, Interval
from cxkit.persistence._periodogram import Bands, Periodogram, differenced, misfit
from cxkit.persistence._plot import SpectralFit

LOWEST, HIGHEST, NODES = 0.002, 1.45, 32
#: A fit is refused if its misfit has a smaller chance than this.
REFUSED = 0.002
SLACK = 0.025
FEWEST_ORDINATES = 12


class Family:
    """Fractional noise as a model of the series (`differences` = 0) or of its steps (1)."""

    def __init__(self, measured: Measured, differences: int) -> None:
        self.differences = differences
        self.periodogram = periodogram = Periodogram(differenced(measured) if differences else measured)
        self.bands = periodogram.bands
        self._nodes: dict[int, Array] = {}

    def model(self, hurst: float) -> Array:
        """Each mean periodogram costs a transform, so it is interpolated from the four nearest nodes."""
        if self.periodogram.asymptotic:
            return self.periodogram.fractional(hurst)
        # The square root crowds the nodes where the lowest frequencies change fastest.
        low, step = math.sqrt(LOWEST), (math.sqrt(HIGHEST) - math.sqrt(LOWEST)) / NODES
        place = (math.sqrt(hurst) - low) / step
        first = min(max(int(place) - 1, 0), NODES - 3)
        nodes, logs = range(first, first + 4), np.zeros(len(self.bands.counts))
        for node in nodes:
            if node not in self._nodes:
                self._nodes[node] = np.log(self.periodogram.fractional((low + node * step) ** 2))
            logs += math.prod((place - other) / (node - other) for other in nodes if other != node) * self._nodes[node]
        return np.exp(logs)


@dataclass(frozen=True)
class Fit:
    """The best member of a family, on its first `stop` bands."""

    family: Family
    stop: int

    @cached_property
    def bands(self) -> Bands:
        return Bands(*(column[: self.stop] for column in self.family.bands))

    def deviance(self, hurst: float) -> float:
        """Minus twice the log likelihood, with the scale at its best."""
        model, counts = self.family.model(hurst)[: self.stop], self.bands.counts
        return float(2 * (counts.sum() * np.log(counts @ (self.bands.power / model)) + counts @ np.log(model)))

    @cached_property
    def hurst(self) -> float:
        from scipy.optimize import minimize_scalar

        return float(minimize_scalar(self.deviance, bounds=(LOWEST, HIGHEST), options={"xatol": 2e-5}).x)

    @property
    def value(self) -> float:
        return self.hurst + self.family.differences

    @property
    def pinned(self) -> bool:
        return not LOWEST + 1e-3 < self.hurst < HIGHEST - 1e-3

    @cached_property
    def model(self) -> Array:
        """On all bands."""
        shape = self.family.model(self.hurst)
        return shape * float(np.average(self.bands.power / shape[: self.stop], weights=self.bands.counts))

    @cached_property
    def chance(self) -> float:
        # Gaps tie the ordinates together, and leave the model's expectation a little rough.
        slack = SLACK if self.family.periodogram.plain else 1.5 * SLACK
        return misfit(self.bands, self.model[: self.stop], 2, slack)

    @property
    def has_line(self) -> bool:
        """Whether some band has far more power than chance would give it."""
        ratios = np.maximum(self.bands.power / self.model[: self.stop], 1)
        return bool((self.bands.counts * (ratios - 1 - np.log(ratios))).max() > 6)

    def picture(self, label: str | None) -> SpectralFit:
        """In terms of the series itself, also if its steps were fitted."""
        frequencies, power, counts = self.family.bands
        gain = (2 * np.sin(np.pi * frequencies)) ** (2 * self.family.differences)
        return SpectralFit(
            frequencies, power / gain, counts, {label: (self.model / gain)[: self.stop]} if label else {}
        )

    def density(self, frequencies: Array) -> Array:
        """The spectrum of the series itself."""
        return np.asarray(
            fgn_density(self.hurst, frequencies) / np.sin(np.pi * frequencies) ** (2 * self.family.differences)
        )

    def interval(self) -> Interval:
        """From the curvature of the likelihood, widened if the score varies more than the model expects."""
        near = min(max(self.hurst, LOWEST + 0.02), HIGHEST - 0.02)
        weights = np.log(self.family.model(near + 0.01) / self.family.model(near - 0.01)) / 0.02
        weights -= np.average(weights[: self.stop], weights=self.bands.counts)
        weights[self.stop :] = 0
        information = float(weights**2 @ self.family.bands.counts)
        reach = 1.96 * math.sqrt(max(information, self._score_variance(weights))) / information
        if self.family.differences and self.stop < len(weights):
            # Near H = 0 the motion's spectrum changes abruptly, which slow waves alone cannot confirm.
            slopes, counts = 2 * np.log(self.bands.frequencies), self.bands.counts
            reach = max(reach, 1.96 / math.sqrt(counts @ (slopes - np.average(slopes, weights=counts)) ** 2))
        return float(self.value - reach), float(self.value + reach)

    def _score_variance(self, weights: Array) -> float:
        """The score is a sum over time of each whitened value times a filter of its past. Blocks of it are nearly
        independent, whatever gaps and bursts of variance do to the ordinates.
        """
        from scipy import fft

        periodogram, total, first = self.family.periodogram, 0.0, 0
        back = np.argsort(periodogram.order)
        block = int(4 / self.bands.frequencies[-1])
        for stack in periodogram.stacks:
            own, first = back[first : first + len(stack.widths)], first + len(stack.widths)
            padding = (1, stack.transform.shape[1] - stack.top - 1)
            weight, model = (
                np.pad(np.repeat(one[own], stack.widths), padding, "edge") for one in (weights, self.model)
            )
            white, past = stack.transform / np.sqrt(model) * (weight != 0), fft.irfft(weight, stack.length)
            past[0] = past[stack.length // 2 :] = 0
            terms = fft.irfft(white, stack.length) * fft.irfft(white * fft.rfft(past), stack.length)
            sums = np.add.reduceat(terms, np.arange(0, stack.length, block), axis=1)
            total += float(np.sum((sums - sums.mean()) ** 2))
        return total


class Whittle:
    """Fits one series. `whole` uses all frequencies."""

    def __init__(self, measured: Measured) -> None:
        self._measured, self._levels = measured, Family(measured, 0)
        if self._levels.periodogram.total < 32:
            raise ValueError("x needs at least 32 samples, in trials of at least 8")
        self.whole = self._below(0.5)

    @cached_property
    def _steps(self) -> Family:
        return Family(self._measured, 1)

    def slow(self) -> Fit | None:
        """The fit to the slow end. At the edge of where the model passes it is still biased, so go well inside."""
        bands, cut = self._levels.bands, 0.5
        while (cut := cut / math.sqrt(2)) > bands.frequencies[min(3, len(bands.counts) - 1)] * 3:
            if bands.counts[bands.frequencies <= cut / 3].sum() < FEWEST_ORDINATES:
                break
            if self._below(cut).chance > 0.05 and (fit := self._below(cut / 3)).chance > REFUSED:
                return fit
        return None

    def _below(self, cut: float) -> Fit:
        levels = Fit(self._levels, int(np.searchsorted(self._levels.bands.frequencies, cut, "right")))
        if levels.hurst < 0.7 or (levels.hurst < 0.95 and levels.chance > 0.05):
            return levels
        stop = int(np.searchsorted(self._steps.bands.frequencies, cut, "right"))
        if stop < 4 or self._steps.periodogram.total < self._levels.periodogram.total / 8:
            return levels
        steps = Fit(self._steps, stop)
        # Near 1 both may do, and the motion must then be clearly the better.
        better = steps.chance > 30 * levels.chance or (levels.hurst > 1.05 and steps.chance >= levels.chance / 30)
        return steps if levels.hurst > 1.2 or (better and not steps.pinned) else levels
