"""How long the irregular part of a series remembers."""

from typing import NamedTuple

import numpy as np

from cxkit import forecast, persistence
from cxkit._core.data.series import Measured
from cxkit._core.spectral.autocovariance import correlations
from cxkit.report._measurements.regular import less_a_step
from cxkit.report._report import attempt
from cxkit.series import e_folding_time

#: Long memory is often claimed in error, so its test is strict.
ALPHA = 0.01
#: In a shorter series, a step that is too small to prove could pass for long memory.
STEP_SHOWS = 500
#: Short memory is measured on up to so many samples, and needs so many pairs of successive ones.
MOST_SAMPLES, FEWEST_PAIRS = 1 << 17, 20


class Memory(NamedTuple):
    """`correlation` is that at lag 1, 0 if no autoregression beats the mean, and None without successive values.

    It falls to 1/e in `time` samples.
    """

    hurst: persistence.Hurst | None = None
    test: persistence.LongMemory | None = None
    correlation: float | None = None
    time: float | None = None

    @property
    def is_long(self) -> bool:
        return self.test is not None and self.test.pvalue <= ALPHA


def memory_of(residual: Measured, may_be_long: bool, notes: list[str], rng: np.random.Generator) -> Memory:
    x, test = residual.restore(residual.values), None
    hurst = attempt("The Hurst exponent", notes, persistence.hurst, x, rng=rng)
    if may_be_long and hurst is not None and hurst.interval is not None and hurst.interval[0] > 0.5:
        test = attempt("Long memory", notes, persistence.long_memory_test, x, rng=rng)
    if Memory(hurst, test).is_long and residual.count < STEP_SHOWS:
        level = residual.restore(less_a_step(residual).values)
        test = attempt("Long memory", notes, persistence.long_memory_test, level, rng=rng)
    head = residual.head(MOST_SAMPLES).standardized()[0]
    x = head.restore(head.values)
    if head.steps().count < FEWEST_PAIRS or (model := attempt("Short memory", notes, forecast.ar, x)) is None:
        return Memory(hurst, test)
    if not model.order:
        return Memory(hurst, test, 0.0)
    return Memory(hurst, test, float(correlations(head, head, 1)[1]), e_folding_time(x, nan_policy="omit"))
