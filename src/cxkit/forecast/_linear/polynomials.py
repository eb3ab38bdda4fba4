"""The algebra of a model's two polynomials."""

import math
from typing import Any

import numpy as np

from cxkit._core.data.arrays import numeric_array
from cxkit._core.options import real
from cxkit._core.types import Array
from cxkit.forecast._model import Units


class Polynomials:
    """(1 - ar[0] B - ...) (1 - B)^d x = (1 + ma[0] B + ...) e, up to a constant. B steps back in time."""

    ar: Array
    ma: Array
    d: Any
    _variance: float
    _units: Units

    @property
    def sigma(self) -> float:
        """The standard deviation of the noise."""
        return math.sqrt(self._variance) * float(self._units.scale[0])

    @property
    def variance(self) -> float:
        """Of the noise."""
        return self.sigma * self.sigma

    @property
    def ar_roots(self) -> Array:
        return np.roots([*-self.ar[::-1], 1])

    @property
    def ma_roots(self) -> Array:
        return np.roots([*self.ma[::-1], 1])

    @property
    def stationary(self) -> bool:
        """Whether the past alone gives a stationary process. This is also called causal."""
        return bool(self.d < 0.5 and (np.abs(self.ar_roots) > 1 + 1e-9).all())

    @property
    def invertible(self) -> bool:
        """Whether the noise can be recovered from the past of the series."""
        return bool(self.d > -1 and (np.abs(self.ma_roots) > 1 + 1e-9).all())

    def common_factors(self, tolerance: float = 0.05) -> list[tuple[complex, complex]]:
        """The pairs (a, b), within `tolerance` of each other, for which (1 - a B) nearly cancels (1 - b B)."""
        return self._factors(tolerance)[0]

    def spectrum(self, frequencies: Any = None, *, dt: float = 1.0) -> Array:
        """One-sided power per unit of frequency, as in `series.spectrum`; by default at 257 from 0 to 1 / (2 dt)."""
        dt = real(dt, "dt", above=0)
        with np.errstate(all="ignore"):
            cycles = np.linspace(0, 0.5, 257) if frequencies is None else numeric_array(frequencies, "frequencies") * dt
            back = np.exp(-2j * np.pi * cycles.astype(float))
            if not np.isfinite(back).all():
                raise ValueError("frequencies must be finite, also when multiplied by dt")
            gain = np.abs(np.polyval([*self.ma[::-1], 1], back)) / np.abs(np.polyval([*-self.ar[::-1], 1], back))
            return np.asarray(2 * dt * (self.sigma * gain / np.abs(1 - back) ** self.d) ** 2)

    def _factors(self, tolerance: float) -> tuple[list[tuple[complex, complex]], list[complex], list[complex]]:
        """The common pairs, closest first, and the factors left on each side. A real factor pairs with a real one."""
        tolerance, pairs = real(tolerance, "tolerance", above=0), []
        left, right = (
            [complex(f.real) if abs(f.imag) < 1e-4 else complex(f) for f in 1 / roots]
            for roots in (self.ar_roots, self.ma_roots)
        )
        while close := [
            (a, b) for a in left for b in right if abs(a - b) <= tolerance and np.sign(a.imag) == np.sign(b.imag)
        ]:
            a, b = min(close, key=lambda pair: abs(pair[0] - pair[1]))
            left.remove(a)
            right.remove(b)
            pairs.append((a if a.imag else a.real, b if b.imag else b.real))
        return pairs, left, right

    def _terms(self) -> str:
        sides = (("ar", self.ar), ("ma", self.ma))
        terms = [f"{name}=[{', '.join(f'{c:.3g}' for c in side)}]" for name, side in sides if len(side)]
        return ", ".join([*terms, f"sigma={self.sigma:.3g}"])
