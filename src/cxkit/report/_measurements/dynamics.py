"""Whether a series is nonlinear and, if it is, its embedding, dimension and Lyapunov exponent."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cxkit import dynamics
from cxkit._core.types import Series, Workers
from cxkit.report._report import attempt

#: The level of the test of nonlinearity. It is strict, since it is one of many that each series takes.
ALPHA = 0.01
#: Most series are settled by the first few surrogates, of which they must beat all.
FIRST_SURROGATES = 19
#: With a statistic above this, most of a linear forecast's error follows from the state.
DETERMINISTIC = 0.5


class Dynamics(NamedTuple):
    """`whole` says that the results are those of the series as it was read, and not of its irregular part."""

    test: dynamics.Nonlinearity | None = None
    embedding: dynamics.Embedding | None = None
    dimension: dynamics.Dimension | None = None
    lyapunov: dynamics.Lyapunov | None = None
    whole: bool = False

    @property
    def is_nonlinear(self) -> bool:
        return self.test is not None and self.test.pvalue <= ALPHA

    @property
    def is_chaotic(self) -> bool:
        return self.lyapunov is not None and self.lyapunov.value is not None

    @property
    def is_deterministic(self) -> bool:
        """Whether the dynamics explain what linear models would take for volatility or long memory."""
        return self.is_chaotic or (self.test is not None and self.is_nonlinear and self.test.statistic > DETERMINISTIC)


def dynamics_of(
    irregular: Series, whole: Series | None, dt: float, notes: list[str], rng: np.random.Generator, workers: Workers
) -> Dynamics:
    """Chaos is sought first in the `whole` series, if that is given: an orbit that keeps its phase is no cycle."""
    shared = {"rng": rng, "workers": workers}
    test = attempt("Nonlinearity", notes, dynamics.nonlinearity_test, irregular, n_resamples=FIRST_SURROGATES, **shared)
    if test is not None and test.pvalue < 1 / FIRST_SURROGATES:
        test = attempt("Nonlinearity", notes, dynamics.nonlinearity_test, irregular, **shared)
    if not Dynamics(test).is_nonlinear:
        return Dynamics(test)
    for series in [irregular] if whole is None else [whole, irregular]:
        lyapunov = attempt("Chaos", notes, dynamics.lyapunov, series, dt=dt, workers=workers)
        if lyapunov is not None and lyapunov.value is not None:
            break
    embedding = None
    if (delay := attempt("The delay", notes, dynamics.choose_delay, series)) is not None:
        options = {"delay": delay.delay, "workers": workers}
        embedding = attempt("The embedding", notes, dynamics.false_neighbors, series, **options)
    dimension = attempt("The dimension", notes, dynamics.correlation_dimension, series, workers=workers)
    if dimension is not None and not (embedding and embedding.dimension) and not (lyapunov and lyapunov.value):
        reason = "no embedding makes the next value follow from the past"
        dimension = replace(dimension, value=None, interval=None, fit_range=None, reason=dimension.reason or reason)
    return Dynamics(test, embedding, dimension, lyapunov, series is whole)
