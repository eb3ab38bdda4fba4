"""Whether a cycle's amplitude grows or shrinks through the record."""

import numpy as np

from cxkit.series._cycles.background import Background, Level
from cxkit.series._cycles.waves import Fit, Record

MAX_DEGREE = 3
#: With fewer turns, a changing amplitude cannot be told from a resonance or a second cycle.
FEWEST_TURNS = 8
#: The amplitude may turn back by this fraction of its net change. One that turns back further is a beat or a resonance.
MOST_REVERSAL = 0.2
#: A smaller relative change of amplitude is an error of the fit.
LEAST_CHANGE = 1e-3


def with_growth(background: Background, alpha: float) -> Background:
    """What is left once the newest cycle may grow or shrink, if it does so by more than the noise around it allows."""
    record, frequency = background.record, background.fit.combs[-1].frequency
    if frequency * record.n < FEWEST_TURNS:
        return background
    for degree in range(1, MAX_DEGREE + 1):
        grown = Background(record, record.with_envelope(background.fit, degree))
        change = grown.fit.combs[-1].envelope[-1]
        # The mean square of Legendre's polynomial is 1 / (2 degree + 1).
        power = change**2 / (2 * degree + 1) * grown.line_power(-len(grown.fit.combs[-1].numbers))
        if abs(change) < LEAST_CHANGE or _pvalue(power, grown.level(frequency)) > alpha:
            break
        if _is_monotone(record, grown.fit):
            background = grown
    return background


def _pvalue(power: float, level: Level) -> float:
    """A change of amplitude alone has one of an ordinate's two degrees of freedom."""
    from scipy.special import fdtrc

    return float(fdtrc(1, 2 * level.ordinates, 2 * power / level.power))


def _is_monotone(record: Record, fit: Fit) -> bool:
    envelope = record.trend(np.array(fit.combs[-1].envelope))
    net, path = abs(envelope[-1] - envelope[0]), np.abs(np.diff(envelope)).sum()
    return bool(path - net <= 2 * MOST_REVERSAL * net and envelope.min() > -MOST_REVERSAL)
