"""Searches for a partition without symbolic false neighbours (Kennel and Buhl 2003).

Under a generating partition, points whose symbols agree far into the future and the past are close. So the search
minimises the mean distance from each point to the one whose symbols agree longest with its own.
"""

import math
from typing import NamedTuple

import numpy as np

from cxkit._core.types import Array
from cxkit.symbolic._model import typical_length

#: The points that the first, wide search and the later, fine one look at.
COARSE, FINE = 3000, 20_000
_INDEX_BITS, _MOST_DIGITS = 16, 32
#: One symbol in so many comes from the past. The past tells nothing of where a map of the line is.
_PAST_EVERY = (_MOST_DIGITS + 1, 4, 3, 2)
#: Random trials of a tilted border, and of a bump in it.
_TILTS, _BENDS = 120, 400
#: The standard errors by which a less simple border must shorten the distances. Each is the best of hundreds of trials
#: on the same points, so they are many. A fitted turning point stays unless it is worse by TILT_GAIN.
OBLIQUE_GAIN, TILT_GAIN, BEND_GAIN = 6, 4, 5
#: A fit shows a turning point if it leaves under this fraction of the variance, errs no more than the points scatter
#: (to so many standard errors), and turns within this part of the window.
UNEXPLAINED, SCATTER_ERRORS, INNER_PART = 0.7, 3, 0.8


class Rule(NamedTuple):
    """A point's symbol is the number of `cuts` below its height: a linear function, plus Gaussian bumps.

    Each bump is (centre, width, size).
    """

    direction: Array
    cuts: Array
    bumps: tuple[tuple[Array, float, float], ...] = ()

    def heights(self, points: Array) -> Array:
        heights: Array = self.direction @ points
        for bump in self.bumps:
            heights += _bump(points, *bump)
        return heights


class SymbolicNeighbors:
    """Finds symbolic neighbours among the first `size` points: (dimension, time), with NaN between segments."""

    def __init__(self, points: Array, k: int, size: int, past_every: int, rng: np.random.Generator) -> None:
        present = ~np.isnan(points[0])
        lengths = np.diff(np.flatnonzero(np.concatenate(([True], ~present, [True])))) - 1
        typical = typical_length(lengths)
        self._bits, self.past_every = (k - 1).bit_length(), past_every
        digits = max(min((64 - _INDEX_BITS) // self._bits, _MOST_DIGITS, max(typical // 4, min(typical - 1, 8))), 2)
        past = np.arange(1, digits + 1) % past_every == 0
        offsets = np.where(past, -np.cumsum(past), np.cumsum(~past) - 1)
        self._offsets, absent = (offsets - offsets.min()).tolist(), np.concatenate(([0], np.cumsum(~present)))
        starts = np.flatnonzero(absent[digits:] == absent[:-digits])[:size]
        needed = np.zeros(starts[-1] + digits, bool)
        needed[starts[:, None] + np.arange(digits)] = True
        self.points = np.ascontiguousarray(points[:, np.flatnonzero(needed)])
        # In random order, or the points of one long run of a symbol would be paired with the next in time.
        self._starts = rng.permutation(np.cumsum(needed)[starts] - 1)
        self.own = np.ascontiguousarray(self.points[:, self._starts - offsets.min()])
        self._index = np.arange(len(starts), dtype=np.uint64)

    def distances(self, heights: Array, cuts: Array) -> Array:
        """From each point of `own` to its symbolic neighbour."""
        symbols = (heights > cuts[:, None]).sum(axis=0, dtype=np.uint8)
        n, per_byte = len(symbols) - len(self._offsets) + 1, 8 // self._bits
        keys = np.zeros(n, np.uint64)
        for first in range(0, len(self._offsets), per_byte):
            byte, group = np.zeros(n, np.uint8), self._offsets[first : first + per_byte]
            for offset in group:
                byte *= 1 << self._bits
                byte += symbols[offset : offset + n]
            keys <<= np.uint64(self._bits * len(group))
            keys |= byte
        keys = keys[self._starts] << np.uint64(_INDEX_BITS) | self._index
        keys.sort()
        order = (keys & np.uint64((1 << _INDEX_BITS) - 1)).view(np.int64)
        steps = np.diff(self.own.take(order, axis=1))
        steps, unlike = np.sqrt(np.einsum("ij,ij->j", steps, steps)), keys[1:] ^ keys[:-1]
        distances = np.empty(len(keys))
        distances[order[1:-1]] = np.where(unlike[:-1] < unlike[1:], steps[:-1], steps[1:])
        distances[order[[0, -1]]] = steps[[0, -1]]
        return distances

    def under(self, rule: Rule) -> Array:
        return self.distances(rule.heights(self.points), rule.cuts)

    def cost(self, heights: Array, cuts: Array) -> float:
        return float(self.distances(heights, cuts).mean())


def search(points: Array, k: int, embedded: bool, rng: np.random.Generator) -> tuple[Rule, SymbolicNeighbors]:
    """Cuts along one axis, which are then tilted and bent as far as that clearly helps.

    The axes of delay vectors all give the same symbols, so only the first, the present, is tried.
    """
    d = len(points)
    variants = [SymbolicNeighbors(points, k, COARSE, every, rng) for every in _PAST_EVERY]
    rule, neighbors = _best_cuts(variants, np.eye(d)[: 1 if embedded else d], k)
    if d > 1:
        oblique = rng.normal(size=(min(6 * d, 24), d))
        other, _ = _best_cuts([neighbors], oblique / np.linalg.norm(oblique, axis=1, keepdims=True), k)
        rule = _preferred(neighbors, rule, _tilted(neighbors, other, rng), OBLIQUE_GAIN)
    variants = [SymbolicNeighbors(points, k, FINE, every, rng) for every in _PAST_EVERY]
    neighbors = min(variants, key=lambda neighbors: neighbors.under(rule).mean())
    rule = rule._replace(cuts=_zoomed(neighbors, rule.heights(neighbors.points), rule.cuts))
    if d > 1:
        rule = _preferred(neighbors, rule, _tilted(neighbors, rule, rng), TILT_GAIN)
        rule = _preferred(neighbors, rule, _bent(neighbors, rule, rng), BEND_GAIN)
    if np.count_nonzero(rule.direction) == 1 and not rule.bumps:
        rule = _at_turning_points(neighbors, rule, rule.heights(points))
    return rule, neighbors


def _gain(old: Array, new: Array) -> float:
    """How much shorter the new distances are, in standard errors."""
    change = old - new
    return float(change.sum() / math.sqrt(change @ change + 1e-300))


def _preferred(neighbors: SymbolicNeighbors, simple: Rule, other: Rule, errors: float) -> Rule:
    return other if _gain(neighbors.under(simple), neighbors.under(other)) > errors else simple


def _best_cuts(variants: list[SymbolicNeighbors], directions: Array, k: int) -> tuple[Rule, SymbolicNeighbors]:
    """Each cut in turn moves to the best place on a grid, until none moves."""
    found = []
    for neighbors in variants:
        for direction in directions:
            heights, size = direction @ neighbors.points, max(24, 4 * k)
            grid = np.quantile(heights, np.arange(1, size) / size)
            cuts = np.quantile(heights, np.arange(1, k) / k)
            cost, settled, i = neighbors.cost(heights, cuts), 0, 0
            while settled < k - 1:
                trials = np.tile(cuts, (len(grid), 1))
                trials[:, i] = grid
                costs = [neighbors.cost(heights, trial) for trial in trials]
                if min(costs) < cost * (1 - 1e-3):
                    cost, cuts, settled = min(costs), trials[np.argmin(costs)], 0
                settled, i = settled + 1, (i + 1) % (k - 1)
            if len(directions) <= len(direction):
                cuts = _zoomed(neighbors, heights, np.sort(cuts))
            found.append((neighbors.cost(heights, cuts), Rule(direction, np.sort(cuts)), neighbors))
    return min(found, key=lambda each: each[0])[1:]


def _zoomed(neighbors: SymbolicNeighbors, heights: Array, cuts: Array) -> Array:
    """The best cuts nearby, each midway between two points."""
    ordered = np.sort(heights)
    ordered = np.append(ordered, ordered[-1])
    places, step = (ordered[1:] + ordered[:-1]) / 2, len(heights) / 48
    ranks = np.maximum(np.searchsorted(ordered[:-1], cuts, "right") - 1, 0)
    cost = neighbors.cost(heights, places[ranks])
    while step > 0.4:
        for i in range(len(ranks)):
            trials = np.tile(ranks, (6, 1))
            trials[:, i] = np.clip(ranks[i] + math.ceil(step) * np.array([-1, 1, -2, 2, -3, 3]), 0, len(places) - 1)
            costs = [neighbors.cost(heights, places[trial]) for trial in trials]
            if min(costs) < cost:
                cost, ranks = min(costs), trials[np.argmin(costs)]
        step /= 2.5
    return np.sort(places[ranks])


def _tilted(neighbors: SymbolicNeighbors, rule: Rule, rng: np.random.Generator) -> Rule:
    cost = neighbors.under(rule).mean()
    for size in np.geomspace(0.3, 0.005, _TILTS):
        direction = rule.direction + size * rng.normal(size=len(rule.direction))
        cuts = np.sort(rule.cuts + size * rng.normal(size=len(rule.cuts)))
        trial = Rule(direction / np.linalg.norm(direction), cuts)
        if (new := neighbors.under(trial).mean()) < cost:
            rule, cost = trial, new
    return rule


def _bump(points: Array, centre: Array, width: float, size: float) -> Array:
    apart = points - centre[:, None]
    return np.asarray(size * np.exp(np.einsum("ij,ij->j", apart, apart) / (-2 * width**2)))


def _bent(neighbors: SymbolicNeighbors, rule: Rule, rng: np.random.Generator) -> Rule:
    """Each trial bump carries one point near a border across it."""
    heights = rule.heights(neighbors.points)
    distances = neighbors.distances(heights, rule.cuts)
    for _ in range(_BENDS):
        gaps = rng.choice(rule.cuts) - heights
        rank = int(len(gaps) * 0.3 * 0.01 ** rng.random())
        point = np.argpartition(np.abs(gaps), rank)[rank]
        bump = neighbors.points[:, point].copy(), 0.1 * 8 ** rng.random(), 1.2 * float(gaps[point])
        trial = heights + _bump(neighbors.points, *bump)
        if _gain(distances, new := neighbors.distances(trial, rule.cuts)) > 1:
            rule, heights, distances = rule._replace(bumps=(*rule.bumps, bump)), trial, new
    return rule


def _at_turning_points(neighbors: SymbolicNeighbors, rule: Rule, series: Array) -> Rule:
    """A map of the line folds at its turning points, which a fit places more finely than the data are spaced."""
    known = ~np.isnan(series[:-1] + series[1:])
    x, y = series[:-1][known][: 10 * FINE], series[1:][known][: 10 * FINE]
    for i, cut in enumerate(rule.cuts):
        nearest, size = np.argsort(np.abs(x - cut)), max(len(x) // len(rule.cuts), 16)
        while size >= 12:
            window = nearest[:size][np.argsort(x[nearest[:size]])]
            size //= 2
            if (place := _turning_point(x[window], y[window])) is not None:
                moved = rule._replace(cuts=np.concatenate((rule.cuts[:i], [place], rule.cuts[i + 1 :])))
                if _gain(neighbors.under(moved), neighbors.under(rule)) < TILT_GAIN:
                    rule = moved
                    break
    return rule._replace(cuts=np.sort(rule.cuts))


def _turning_point(x: Array, y: Array) -> float | None:
    """Of a smooth hump or a corner, if either fits the sorted points as well as their scatter allows."""
    if len(np.unique(x)) < 8:
        return None
    middle, reach = (x[0] + x[-1]) / 2, (x[-1] - x[0]) / 2
    u, fits = (x - middle) / reach, []

    def fit(*features: Array) -> tuple[Array, float]:
        design = np.column_stack((np.ones(len(u)), *features))
        weights = np.linalg.lstsq(design, y)[0]
        return weights, float(np.sum((y - design @ weights) ** 2))

    (_, b, c, d), error = fit(u, u * u, u**3)
    if c * c > 3 * b * d:
        fits.append((error, -b / (c + math.copysign(math.sqrt(c * c - 3 * b * d), c))))
    corner = 0.0
    for _ in range(8):  # Muggeo's (2003) iteration: a step at the corner shows how far off it is
        (_, left, right, step), error = fit(np.minimum(u - corner, 0), np.maximum(u - corner, 0), u > corner)
        if left * right >= 0:
            break
        corner -= step / (right - left)
    else:
        fits.append((fit(np.minimum(u - corner, 0), np.maximum(u - corner, 0))[1], corner))
    error, place = min(fits, default=(math.inf, 0))
    scatter = np.sort(np.diff(y) ** 2)[:-1].sum() / 2  # the largest step may be a jump of the map
    clear = error < UNEXPLAINED * len(y) * y.var() and error < scatter * (1 + SCATTER_ERRORS / math.sqrt(len(y)))
    return float(middle + reach * place) if clear and abs(place) < INNER_PART else None
