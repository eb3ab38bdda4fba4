"""What resampling returns."""

from dataclasses import dataclass, field

import numpy as np

from cxkit._core.results.estimate import Estimate
from cxkit._core.results.significance import Significance as Significance
from cxkit._core.results.significance import plot_replicates
from cxkit._core.types import Array, Axes


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(Estimate):
    """An `Estimate` with its `standard_error`, and the `replicates` behind its interval."""

    replicates: Array = field(default_factory=lambda: np.zeros(0))
    standard_error: float | None = None

    def plot(self, ax: Axes | None = None) -> Axes:
        return plot_replicates(self.replicates, self.value, "data", ax, self.interval)
