"""A series as steps in noise with memory, fitted by generalised least squares on its cosine transform."""

import math
from functools import cached_property

import numpy as np

from cxkit._core.types import Array
from cxkit.series._changes.noise import Noise, spectra

#: While one step moves, so many on each side of it are fitted again. The others keep their sizes.
NEIGHBORS = 2


class Record:
    """A series, scaled to variance 1. With `times`, a straight line in these is fitted along with any steps.

    No segment is under `shortest` samples long. `volatility` says that the values are the sizes of errors.
    """

    def __init__(self, values: Array, shortest: int, times: Array | None = None, *, volatility: bool = False) -> None:
        self.n, self.shortest, self.times, self.volatility = len(values), shortest, times, volatility
        self.values = (values - values.mean()) / (values.std() or 1)
        self.cosines, self.spectra = cosines_of(self.values), spectra(self.n, volatility)
        self.line = None if times is None else cosines_of(times)

    def fit(self, positions: list[int], rounds: int = 1) -> "Steps":
        """The sizes and the noise are fitted in turn, starting from white noise."""
        bounds = np.array([0, *positions, self.n])

        def about_means(values: Array) -> Array:
            lengths = np.diff(bounds)
            return np.asarray(values - np.repeat(np.add.reduceat(values, bounds[:-1]) / lengths, lengths))

        residual = about_means(self.values)
        if self.times is not None:
            line = about_means(self.times)
            residual -= line * (line @ residual / (line @ line))
        steps = Steps(self, positions, residual)
        for _ in range(rounds if positions or self.times is not None else 0):
            steps = steps.refitted(positions)
        return steps


class Steps:
    """Steps at `positions`, the `residual` that they leave, and the `noise` that suits it."""

    def __init__(self, record: Record, positions: list[int], residual: Array) -> None:
        self.record, self.positions, self.residual = record, positions, residual
        self.noise: Noise = record.spectra.fit(cosines_of(residual))

    def refitted(self, positions: list[int]) -> "Steps":
        """Steps at these positions, with the sizes that are best under this noise."""
        record, jumps = self.record, np.zeros(self.record.n)
        jumps[positions] = sizes = self.sizes(positions)
        residual = record.values - jumps.cumsum()
        if record.times is not None:
            slope, overlaps, norm = self._line
            residual -= record.times * (slope - overlaps[positions] @ sizes / norm)
        return Steps(record, positions, residual - residual.mean())

    def sizes(self, positions: list[int]) -> Array:
        return np.asarray(self._covariance(positions) @ self._scores[positions])

    def strengths(self) -> Array:
        """The square of each step's size over its standard error."""
        covariance = self._covariance(self.positions)
        return np.asarray((covariance @ self._scores[self.positions]) ** 2 / np.diag(covariance))

    def scan(self, others: list[int], places: Array, near: slice) -> Array:
        """The deviance that a further step gains at each of `places`. Of the `others`, those `near` adapt to it."""
        fixed = np.ones(len(others), bool)
        fixed[near] = False
        free, both = np.array(others, int)[near], np.append(others[near], places).astype(int)
        scores = self._scores[both]
        if fixed.any():
            sizes = self._own_sizes[np.searchsorted(self.positions, np.array(others)[fixed])]
            scores = scores - self._products(both[:, None], np.array(others)[fixed]) @ sizes
        overlaps = self._products(places[:, None], free)
        taken = overlaps @ self._covariance(free.tolist())
        norms = self._products(places, places)
        left = np.maximum(norms - (taken * overlaps).sum(axis=1), 1e-12 * np.abs(norms) + 1e-300)
        return np.asarray((scores[len(free) :] - taken @ scores[: len(free)]) ** 2 / left)

    def profile(self, j: int) -> tuple[Array, Array]:
        """The places to which step j could move, and the deviance that each loses against the best of them."""
        before, after = [0, *self.positions, self.record.n][j : j + 3 : 2]
        places = np.arange(before + self.record.shortest, after - self.record.shortest + 1)
        others = self.positions[:j] + self.positions[j + 1 :]
        gains = self.scan(others, places, slice(max(j - NEIGHBORS, 0), j + NEIGHBORS))
        return places, gains.max() - gains

    def cost_of_position(self, j: int) -> float:
        """Occam's factor as a deviance: the more exactly a step must be placed, the more places were tried."""
        return 2 * math.log(self.record.n / np.exp(-self.profile(j)[1] / 2).sum())

    @cached_property
    def _own_sizes(self) -> Array:
        return self.sizes(self.positions)

    def _covariance(self, positions: list[int]) -> Array:
        places = np.array(positions, int)
        products = self._products(places[:, None], places)
        return np.linalg.inv(products + 1e-12 * np.diag(np.diag(products)))

    # Inner products are weighted by the noise's precision, and taken after any line is projected out.

    def _with_steps(self, cosines: Array) -> Array:
        """The inner product of a series with the step at each position."""
        from scipy import fft

        return np.append(0, -np.cumsum(fft.idct(cosines * self.noise.precision, norm="ortho")))

    @cached_property
    def _line(self) -> tuple[float, Array, float]:
        """The slope without steps, the line's inner product with each step, and that with itself."""
        line = self.record.line
        if line is None:
            return 0.0, np.zeros(self.record.n + 1), 1.0
        norm = float(line**2 @ self.noise.precision)
        return float(line * self.noise.precision @ self.record.cosines) / norm, self._with_steps(line), norm

    @cached_property
    def _scores(self) -> Array:
        slope, overlaps, _ = self._line
        return self._with_steps(self.record.cosines) - slope * overlaps

    @cached_property
    def _kernel(self) -> Array:
        """Cosine k of the step at t is sin(pi k t / n) over a gain, so products of steps are sums of cosines."""
        from scipy import fft

        n = self.record.n
        gains = 2 * np.sin(np.pi * np.arange(1, n) / (2 * n))
        return np.asarray(fft.irfft(np.concatenate([[0], self.noise.precision[1:] / gains**2, [0]])))

    def _products(self, a: Array, b: Array) -> Array:
        """Of the steps at a with those at b."""
        products = self._kernel[np.abs(a - b)] - self._kernel[a + b]
        if self.record.line is None:
            return np.asarray(products)
        _, overlaps, norm = self._line
        return np.asarray(products - overlaps[a] * overlaps[b] / norm)


def cosines_of(values: Array) -> Array:
    from scipy import fft

    return np.asarray(fft.dct(values, norm="ortho"))
