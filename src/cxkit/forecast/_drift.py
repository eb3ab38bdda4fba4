"""Detects a change in the distribution of a stream of errors, whatever that is."""

import math
from random import Random
from statistics import NormalDist

import numpy as np

from cx_ext.forecast import cusum
from cxkit._core.options import real
from cxkit._core.parallel.locks import locked
from cxkit._core.types import Array

#: The recent values among which a new one is ranked.
WINDOW = 2000
ASPECTS = ("level", "spread", "correlation")
#: An aspect has changed if its sum has reached this fraction of the threshold at an alarm.
RISEN = 0.7
QUANTILE = NormalDist().inv_cdf


class DriftDetector:
    """Page's cumulative sums, on the ranks of the level, spread and correlation of values that should be independent.

    Without a change, false alarms are on average at least `patience` samples apart. After an alarm it starts afresh,
    `aspect` says what changed, and `delay` how many samples ago, the last among them.

    >>> detector = DriftDetector()
    >>> [(t - detector.delay + 1, detector.aspect) for t in range(400) if detector.update(t >= 300)]
    [(300, 'level')]
    """

    def __init__(self, *, patience: float = 1e5) -> None:
        self._threshold = math.log(2 * len(ASPECTS) * real(patience, "patience", above=1))
        self.aspect: str | None = None
        self.delay, self._random = 0, Random(0)
        # cx_ext/forecast/cusum.pyx gives the layout.
        self._recent = np.zeros((len(ASPECTS), 2, WINDOW))
        self._sums, self._ages = np.zeros(2 * len(ASPECTS) + 1), np.zeros(2 * len(ASPECTS) + 1, np.int64)

    @locked
    def update(self, value: float) -> bool:
        """Take the next value, and say whether it raises an alarm."""
        return self._first_alarm(np.array([real(value, "value")])) is not None

    def _first_alarm(self, values: Array) -> int | None:
        """Take `values`, apart from NaN, up to the first that raises an alarm, and give its place."""
        sums, ages = self._sums, self._ages
        place = cusum.watch(values, self._recent, sums, ages, self._threshold, self._random.random, QUANTILE)
        if place < 0:
            return None
        # A change in the level raises the other sums too, so the simplest aspect that has risen far is named.
        loudest = int(np.argmax(sums >= RISEN * self._threshold))
        self.aspect, self.delay = ASPECTS[loudest >> 1], int(ages[loudest])
        sums[:] = ages[:] = 0
        return place
