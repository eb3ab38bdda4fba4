"""Finds the steps in a series. With a step and without it, the series gets the noise that suits it best."""

import math
from typing import NamedTuple

import numpy as np

from cxkit._core.types import Array
from cxkit.series._changes.innovations import gain_of_heavy_tails, innovations
from cxkit.series._changes.segmentation import candidates
from cxkit.series._changes.steps import Record, Steps

#: Before steps are placed, each is taken to need one of this many places in its segment.
TYPICAL_PLACES = 50
MAX_CHANGES = 200
#: A trial is searched if it has this many samples. So many trials are also searched as a series of trials.
SHORTEST_RECORD, MANY_TRIALS = 20, 16
#: Sets of candidates are tried in sizes that grow by this factor.
GROWTH = 1.4
#: In each round, so many of the weakest steps are tested. Later rounds test the rest, if those fall.
TESTED = 4
#: Sizes of errors seldom have a trend, and are given one only if it beats the best step by this deviance.
CLEAR_SLOPE = 6
#: In skewed values, a step pays this deviance for each factor e by which the SLOWEST cosines exceed the typical one.
CLUSTERING, SLOWEST = 5, 5
#: The variance at a step is taken from this many samples on each side, as well as from its two segments.
NEARBY = 20


class Change(NamedTuple):
    """`position` is the first sample after the change, and lies from `low` to `high`."""

    position: int
    low: int
    high: int
    what: str = ""

    def through(self, rows: Array) -> "Change":
        """From a place among `rows` to one in the whole. A change between two rows may lie anywhere between them."""
        return Change(int(rows[self.position]), int(rows[self.low - 1]) + 1, int(rows[self.high]), self.what)


def find_steps(values: Array, times: Array, shortest: int, least: float, *, volatility: bool = False) -> Steps:
    """The steps whose `evidence` is at least `least`. A trend is fitted if a line in `times` beats any one step."""
    n, values = len(values), (values - values.mean()) / (values.std() or 1)
    sums = np.append(0, values.cumsum())

    def gain(start: Array, place: Array, stop: Array) -> Array:
        left, length = place - start, stop - start
        excess = sums[place] - sums[start] - (sums[stop] - sums[start]) * left / length
        return np.asarray(excess**2 * length / (left * (length - left)))

    line = (times - times.mean()) / times.std()
    sloping = (line @ values) ** 2 / n - CLEAR_SLOPE * volatility > gain(
        np.array(0), np.arange(1, n), np.array(n)
    ).max()
    record = Record(values, shortest, line if sloping else None, volatility=volatility)
    # White noise with these differences sets a low bar, which every real step passes.
    bar = least * min(float(np.mean(np.diff(values) ** 2)) / 2, 1) + 1e-12
    proposed = candidates(gain, n, shortest, bar, min(MAX_CHANGES, n // (2 * shortest)))
    none = record.fit([])
    if not proposed:
        return none
    sizes = {min(round(GROWTH**power), len(proposed)) for power in range(round(math.log(MAX_CHANGES, GROWTH)) + 2)}
    tried = [record.fit(sorted(proposed[:size]), rounds=0) for size in sorted(sizes)]
    steps = min(tried, key=lambda one: _criterion(one, least))
    if _criterion(steps, 0) > none.noise.deviance:
        steps = tried[0]
    steps = _pruned(_grown(_placed(steps), least), least)
    costs = sum(least + steps.cost_of_position(j) for j in range(len(steps.positions)))
    return steps if steps.noise.deviance + costs < none.noise.deviance else none


def located(steps: Steps, j: int, confidence_level: float, within: tuple[int, int] | None = None) -> Change:
    """Step j with its interval, allowing for a variance that is higher on one side."""
    places, losses = steps.profile(j)
    if within:
        allowed = (within[0] <= places) & (places <= within[1])
        places, losses = places[allowed], losses[allowed] - losses[allowed].min()
    squares = _scaled_squares(innovations(steps.residual))
    sides = np.split(squares, steps.positions)[j : j + 2]
    return likely_places(places, losses / max(1, *(side.mean() for side in sides)), confidence_level)


def likely_places(places: Array, losses: Array, confidence_level: float) -> Change:
    """The best place, and the range of those that lose little deviance against it (Siegmund 1988)."""
    inside = places[losses <= -2 * math.log(1 - math.sqrt(confidence_level))]
    return Change(int(places[losses.argmin()]), int(inside[0]), int(inside[-1]))


def evidence(steps: Steps, j: int, *, tails: bool) -> tuple[float, Steps]:
    """Twice the log Bayes factor of step j, and the fit without it.

    A step gains less if the noise is stronger there than elsewhere, or if heavy `tails` explain its jump. Skewed
    values are tested without `tails`. Their memory comes in bursts, so there a step gains less the more is left.
    """
    rest = steps.positions[:j] + steps.positions[j + 1 :]
    without = steps.refitted(rest).refitted(rest)
    gain, cost = without.noise.deviance - steps.noise.deviance, steps.cost_of_position(j)
    if gain < cost:
        return gain - cost, without
    errors = innovations(steps.residual)
    if not tails:
        precision = steps.noise.precision
        explained = CLUSTERING * math.log(max(np.median(precision) / precision[1:SLOWEST].mean(), 1))
    else:
        explained = max(gain_of_heavy_tails(innovations(without.residual)) - gain_of_heavy_tails(errors), 0)
        explained += 2 * math.log1p(explained)  # a step may take any size, but a tail pays for the one it gives
    squares, place = _scaled_squares(errors), steps.positions[j]
    sides = np.split(squares, steps.positions)[j : j + 2]
    welch = np.average([side.mean() for side in sides], weights=[1 / len(side) for side in sides])
    nearby = squares[max(place - NEARBY, 0) : place + NEARBY].mean() - 2 / math.sqrt(NEARBY)
    return min(gain - explained, gain / max(welch, nearby if tails else 1, 1)) - cost, without


def _scaled_squares(errors: Array) -> Array:
    return np.asarray(errors**2 / (np.mean(errors**2) or 1))


def _criterion(steps: Steps, least: float) -> float:
    k = len(steps.positions)
    return steps.noise.deviance + k * (least + 2 * math.log(min(TYPICAL_PLACES * k, steps.record.n)))


def _placed(steps: Steps) -> Steps:
    """Moves each step to its best place. Every other one moves at a time, so that none pass each other."""
    for first in range(min(len(steps.positions), 2)):
        positions = list(steps.positions)
        for j in range(first, len(positions), 2):
            places, losses = steps.profile(j)
            positions[j] = int(places[losses.argmin()])
        steps = steps.refitted(positions)
    return steps


def _grown(steps: Steps, least: float) -> Steps:
    """Adds the best further step for as long as it gains."""
    shortest = steps.record.shortest
    while len(steps.positions) < MAX_CHANGES:
        free = np.ones(steps.record.n + 1, bool)
        for place in [0, *steps.positions, steps.record.n]:
            free[max(place - shortest + 1, 0) : place + shortest] = False
        if not len(places := np.flatnonzero(free)):
            break
        gains = steps.scan(steps.positions, places, slice(None))
        positions = sorted([*steps.positions, place := int(places[gains.argmax()])])
        more = steps.refitted(positions)
        cost = more.cost_of_position(positions.index(place))
        if more.noise.deviance + least + cost > steps.noise.deviance:
            break
        # Without the full test, every jump of a heavy-tailed walk would be added, only to be dropped again.
        if steps.positions and evidence(more, positions.index(place), tails=not steps.record.volatility)[0] < least:
            break
        steps = _placed(more)
    return steps


def _pruned(steps: Steps, least: float) -> Steps:
    """Drops steps until the weakest have enough evidence."""
    while steps.positions:
        for j in np.argsort(steps.strengths())[:TESTED].tolist():
            found, without = evidence(steps, j, tails=not steps.record.volatility)
            if found < least:
                steps = _placed(without) if len(steps.positions) <= 2 * TESTED else without
                break
        else:
            return _placed(steps)
    return steps
