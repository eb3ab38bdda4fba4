"""A number with its Monte Carlo error."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cxkit._core.results.style import readable

#: Standard errors on each side of a 95% interval.
SPAN = 1.959963984540054


@readable
@dataclass(frozen=True, eq=False)
class Estimate:
    """`value` and its standard `error` are floats, or arrays of one shape."""

    value: Any
    error: Any

    @property
    def interval(self) -> tuple[Any, Any]:
        return self.value - SPAN * self.error, self.value + SPAN * self.error

    def __float__(self) -> float:
        return float(self.value)

    def __str__(self) -> str:
        if np.ndim(self.value):
            return f"{self.value} ± {self.error}"
        if not 1e-8 < self.error < 1e6:
            return f"{self.value:.6g} ± {self.error:.2g}"
        digits = max(0, 1 - math.floor(math.log10(self.error)))
        return f"{self.value:.{digits}f} ± {self.error:.{digits}f}"
