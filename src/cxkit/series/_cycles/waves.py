"""Least-squares fits of a polynomial and sinusoids to one long record with gaps, without a design matrix for it."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from cxkit._core.types import Array

#: The normal matrix comes from this many samples. The gradient is exact, so that only slows convergence a little.
SAMPLED = 4096
#: Gauss-Newton steps end once one gains under this fraction of one sample's variance, far less than noise could.
LEAST_GAIN, MAX_STEPS = 0.2, 30


@cache
def legendre_powers(size: int) -> Array:
    """Row k has the coefficients of Legendre's polynomial of degree k, from the lowest power."""
    return np.array([np.pad(legendre.leg2poly(row), (0, size - 1 - k)) for k, row in enumerate(np.eye(size))])


class Comb(NamedTuple):
    """A frequency in cycles per sample, and the multiples of it that are fitted.

    Its waves are multiplied by the Legendre series `envelope`, whose mean is 1.
    """

    frequency: float
    numbers: tuple[int, ...]
    fixed: bool = False
    envelope: tuple[float, ...] = (1.0,)

    @property
    def lines(self) -> Array:
        return np.asarray(np.multiply(self.frequency, self.numbers))


@dataclass(frozen=True, eq=False)
class Fit:
    """Legendre coefficients, and each line's complex amplitude at the record's middle. `residual` is 0 at gaps."""

    polynomial: Array
    combs: tuple[Comb, ...]
    amplitudes: Array
    residual: Array

    @property
    def degree(self) -> int:
        return len(self.polynomial) - 1

    @property
    def lines(self) -> Array:
        return np.array([comb.frequency * number for comb in self.combs for number in comb.numbers])

    def parts(self) -> list[Array]:
        """The amplitudes of each comb."""
        return np.split(self.amplitudes, np.cumsum([len(comb.numbers) for comb in self.combs]))[:-1]


class Record:
    """One trial. Time counts from its middle, and is split into blocks so that sums of waves are matrix products."""

    def __init__(self, values: Array) -> None:
        self.present = ~np.isnan(values)
        self.n, self.count = len(values), int(self.present.sum())
        self.values, self.gaps = np.where(self.present, values, 0), np.flatnonzero(~self.present)
        self.middle, self._width = (self.n - 1) / 2, math.isqrt(self.n) + 1
        self.axis = np.linspace(-1, 1, self.n)
        rows = np.flatnonzero(self.present)
        # At random, since evenly spaced samples would alias.
        self._sampled = (
            rows if self.count <= SAMPLED else rows[np.random.default_rng(0).integers(self.count, size=SAMPLED)]
        )

    def transform(self, values: Array, frequencies: Array) -> Array:
        """The sum of values[t] exp(-2 pi i f t) for each frequency."""
        outer, inner = self._factors(-frequencies)
        full = self.n // self._width * self._width
        blocks = values[:full].reshape(-1, self._width) @ inner.view(float)
        last = values[full:] @ inner[: self.n - full]
        sums: Array = (blocks.view(complex) * outer[:-1]).sum(axis=0) + last * outer[-1]
        return sums

    def waves(self, frequencies: Array, amplitudes: Array) -> Array:
        outer, inner = self._factors(frequencies)
        return np.asarray((outer * amplitudes).conj().view(float) @ inner.view(float).T).ravel()[: self.n]

    def trend(self, polynomial: Array) -> Array:
        total = np.zeros(self.n)
        for coefficient in (polynomial @ legendre_powers(len(polynomial)))[::-1]:
            total *= self.axis
            total += coefficient
        return total

    def fit(
        self,
        degree: int,
        combs: tuple[Comb, ...] = (),
        start: Fit | None = None,
        *,
        tune: bool = False,
        exact: bool = False,
    ) -> Fit:
        """With `tune`, the frequencies move too, by Gauss-Newton steps. They must start within half a bin.

        With `exact`, the steps go on until only rounding is left.
        """
        polynomial, amplitudes = np.zeros(degree + 1), np.zeros(sum(len(comb.numbers) for comb in combs), complex)
        fit = Fit(polynomial, combs, amplitudes, self.values)
        if start is not None:
            known = dict(zip(start.lines.tolist(), start.amplitudes, strict=True))
            polynomial[: len(start.polynomial)] = start.polynomial[: degree + 1]
            amplitudes[:] = [known.get(line, 0) for line in fit.lines.tolist()]
            fit = self._with_residual(fit)
        left = self._square(fit)
        for step in range(MAX_STEPS):
            trial = self._stepped(fit, tune and step > 0)
            gain = left - (now := self._square(trial))
            moved = np.abs(trial.residual - fit.residual).max() if exact else 0
            if gain > 0 or exact:
                fit, left = trial, now
            if (step > 0 or not tune) and moved < 1e-11 and gain <= LEAST_GAIN * left / self.count + 1e-26 * self.count:
                break
        return fit

    def tuned(self, start: Fit, combs: tuple[Comb, ...]) -> Fit:
        """These combs in place of those of `start`, with their frequencies free."""
        return self.fit(start.degree, combs, start, tune=True)

    def with_envelope(self, start: Fit, degree: int) -> Fit:
        """The amplitude of the last comb follows a polynomial of this degree."""
        *others, comb = start.combs
        wave = self.waves(comb.lines, start.parts()[-1]) * self.present
        target = start.residual + wave * self.trend(np.array(comb.envelope))
        shapes = legendre.legvander(self.axis, degree).T * wave
        envelope = np.linalg.lstsq(shapes @ shapes.T, shapes @ target, rcond=1e-9)[0]
        return self.tuned(start, (*others, comb._replace(envelope=tuple(envelope / (envelope[0] or 1)))))

    def _factors(self, frequencies: Array) -> tuple[Array, Array]:
        starts = np.arange(self.n // self._width + 1) * self._width - self.middle
        outer, inner = (np.exp(2j * np.pi * np.outer(t, frequencies)) for t in (starts, np.arange(self._width)))
        return outer, inner

    def _square(self, fit: Fit) -> float:
        return float(np.einsum("i,i", fit.residual, fit.residual))

    def _with_residual(self, fit: Fit) -> Fit:
        residual = self.trend(-fit.polynomial)
        residual += self.values
        if fit.combs:
            residual -= self.waves(fit.lines, fit.amplitudes)
        for comb, amplitudes in zip(fit.combs, fit.parts(), strict=True):
            if len(comb.envelope) > 1:
                residual -= self.waves(comb.lines, amplitudes) * self.trend(np.array([0, *comb.envelope[1:]]))
        residual[self.gaps] = 0
        return replace(fit, residual=residual)

    def _stepped(self, fit: Fit, tune: bool) -> Fit:
        size, lines = len(fit.polynomial), fit.lines
        axis = self.axis[self._sampled]
        waves = np.exp(2j * np.pi * np.outer(self._sampled - self.middle, lines))
        columns = [legendre.legvander(axis, size - 1), waves.conj().view(float)]
        weighted, moments = fit.residual, []
        for power in range(size):
            weighted = weighted * self.axis if power else weighted
            moments.append(weighted.sum())
        gradient = [
            legendre_powers(size) @ moments,
            self.transform(fit.residual, lines).view(float),
        ]
        if tune:
            # Each comb's derivative by its frequency, scaled to the size of the other columns.
            owner = np.repeat(
                np.diag([not comb.fixed for comb in fit.combs]), [len(comb.numbers) for comb in fit.combs], axis=0
            )
            turning = 1j * (fit.amplitudes * np.concatenate([comb.numbers for comb in fit.combs]))[:, None] * owner
            norms = np.linalg.norm(turning, axis=0) + 1e-300
            columns.append((waves @ (turning / norms)).real * axis[:, None])
            gradient.append((self.transform(fit.residual * self.axis, lines).conj() @ (turning / norms)).real)
        design = np.hstack(columns)
        normal = design.T @ design * (self.count / len(design))
        step = np.linalg.lstsq(normal, np.concatenate(gradient), rcond=1e-9)[0]
        combs, end = fit.combs, size + 2 * len(lines)
        if tune:
            moves = np.clip(step[end:] / norms, -1, 1) / (2 * np.pi * self.middle)
            combs = tuple(
                one if one.fixed else one._replace(frequency=one.frequency + move)
                for one, move in zip(combs, moves, strict=True)
            )
        amplitudes = fit.amplitudes + step[size:end].view(complex)
        return self._with_residual(Fit(fit.polynomial + step[:size], combs, amplitudes, fit.residual))
