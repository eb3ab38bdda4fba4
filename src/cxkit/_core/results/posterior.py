"""Confidence intervals from posterior draws that are biased about the estimate, as the estimate is about the truth."""

import numpy as np

from cxkit._core.results.intervals import percentile_interval, symmetric_interval, tails
from cxkit._core.types import Array, Interval

#: The fewest draws that an interval rests on. Their mean and spread stand in for percentiles unless each tail would
#: hold TAIL_DRAWS of them.
FEWEST_DRAWS, TAIL_DRAWS = 40, 5
#: Allows for the error of that spread: about Student's quantile over the normal one, for the fewest draws.
SPREAD_FACTOR = 2.03 / 1.96
#: Moving the draws back by their bias centres them on the estimate, and again on the truth, which may be a maximum
#: that no draw reaches. The extra quarter allows for transitions too rare to have been seen.
BIAS_MULTIPLES = (1, 2.25)
#: Keeps rounding from shutting out a value that is exact, such as a crypticity of 0.
ROUNDING = 1e-12


def posterior_interval(draws: Array, estimate: float, ceiling: float, confidence_level: float) -> Interval:
    """For a quantity that lies between 0 and `ceiling`."""
    if len(draws) * tails(confidence_level)[0] >= TAIL_DRAWS:
        low, high = percentile_interval(draws, confidence_level)
    else:
        low, high = symmetric_interval(draws.mean(), SPREAD_FACTOR * draws.std(ddof=1), confidence_level)
    shifts = (estimate - draws.mean()) * np.array(BIAS_MULTIPLES)
    low, high = np.clip([low + shifts.min() - ROUNDING, high + shifts.max() + ROUNDING], 0, ceiling).tolist()
    return low, high
