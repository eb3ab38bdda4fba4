"""How long a system stays in a state (Salcedo-Sanz et al. 2022)."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cxkit._core.data.series import rows_with_lags
from cxkit._core.data.symbols import as_symbols
from cxkit._core.limits import MAX_DEPTH
from cxkit._core.options import time_span, whole
from cxkit._core.results.style import PALETTE, readable
from cxkit._core.types import Array, Axes, NanPolicy, Series
from cxkit.persistence._plot import plot_survival

#: Entries in a table of transitions or of survival, and in the one behind a plot.
MAX_TABLE, MAX_DRAWN = 1 << 26, 10**7


@dataclass(frozen=True, eq=False)
class Runs:
    """Maximal runs of one state. A run has `ended` if another state follows it, and not a gap or the trial's end."""

    states: Array
    lengths: Array
    ended: Array


@readable
@dataclass(frozen=True, eq=False)
class StatePersistence:
    """Each array has one entry for each of the `states`, and is NaN where the data say nothing.

    `dwell` is the mean time of a visit, and `expected_dwell` its mean over the states. `stay` is the probability of one
    more step in a state after `order` steps in it, and `markov` its mean. `burst` is the `longest` run over all the
    samples in that state.
    """

    expected_dwell: float
    markov: float
    states: Array
    dwell: Array
    stay: Array
    burst: Array
    longest: Array = field(repr=False)
    occupancy: Array = field(repr=False)
    order: int = field(repr=False)
    runs: Runs = field(repr=False)
    segments: Array = field(repr=False)

    @property
    def mean_burst(self) -> float:
        return float(self.burst.mean())

    @property
    def max_burst(self) -> float:
        """The greatest `burst` over the number of states, as the review defines it."""
        return float(self.burst.max() / len(self.states))

    def probability(self, steps: int) -> Array:
        """Of being in each state at a random time, staying for exactly `steps` more, and then leaving."""
        steps = min(whole(steps, "steps", 0), int(self.segments.max()))
        windows = np.maximum(self.segments - steps - 1, 0).sum()
        exits = self.runs.states[self.runs.ended & (self.runs.lengths > steps)]
        return _ratio(np.bincount(exits, minlength=len(self.states)), windows)

    def survival(self, steps: int) -> Array:
        """Row k, up to `steps`: the probability that a visit to each state lasts over k samples (Kaplan and Meier)."""
        steps, runs = whole(steps, "steps", 0, MAX_TABLE // len(self.states)), self.runs
        # A run that is cut short does not show whether it would have gone on.
        cells = np.minimum(runs.lengths - ~runs.ended, steps + 1) * len(self.states) + runs.states
        seen, left = (
            np.bincount(one, minlength=(steps + 2) * len(self.states)).reshape(steps + 2, -1)
            for one in (cells, cells[runs.ended])
        )
        hazard = left / np.maximum(np.cumsum(seen[::-1], axis=0)[::-1], 1)
        return np.asarray(np.cumprod(1 - hazard, axis=0)[:-1])

    def plot(self, ax: Axes | None = None) -> Axes:
        """The survival functions of the commonest states."""
        runs, shown = self.runs, np.sort(np.argsort(-self.occupancy)[: len(PALETTE)])
        survival = self.survival(min(int(runs.lengths.max()), MAX_DRAWN // len(self.states)))
        curves = ((self.states[k], survival[: runs.lengths[runs.states == k].max() + 1, k]) for k in shown)
        return plot_survival(curves, ax)


def state_persistence(
    states: Series, *, order: int = 1, dt: float = 1.0, nan_policy: NanPolicy = "raise"
) -> StatePersistence:
    """Dwell times, bursts and probabilities of staying, for a sequence of states. Times are in units of `dt`.

    `cx.symbolic.symbolize` makes states from thresholds, from jumps, or from sectors of a direction.

    >>> found = state_persistence("aaabbaaaab")
    >>> found.dwell.tolist(), found.longest.tolist(), found.stay.round(2).tolist()
    ([3.5, 1.5], [4.0, 2.0], [0.71, 0.5])
    """
    order, dt = whole(order, "order", 1, MAX_DEPTH), time_span(dt, "dt")
    symbols = as_symbols(states, "states", nan_policy)
    k, last = symbols.k, np.append(symbols.codes[1:] != symbols.codes[:-1], True)
    last[symbols.bounds[1:] - 1] = True
    ends = np.flatnonzero(last) + 1
    ended = np.ones(len(ends), bool)
    ended[np.searchsorted(ends, symbols.bounds[1:])] = False
    runs = Runs(symbols.codes[ends - 1].astype(np.intp), np.diff(ends, prepend=0), ended)

    def total(weights: Array) -> Array:
        return np.bincount(runs.states, weights, k)

    def staying(steps: int) -> Array:
        stays = total(np.maximum(runs.lengths - steps, 0))
        return _ratio(stays, stays + total(ended & (runs.lengths >= steps)))

    # A run that meets a gap counts as a visit by its probability of ending there, or gaps would shorten dwell times.
    visits = np.where(ended, 1, 1 - np.nan_to_num(staying(1))[runs.states])
    visits[-1] = 1
    samples, longest, stay = total(runs.lengths), np.zeros(k, np.int64), staying(order)
    np.maximum.at(longest, runs.states, runs.lengths)
    dwell = _ratio(samples, total(visits)) * dt
    measures = dwell, stay, longest / samples, longest * dt, samples / len(symbols)
    return StatePersistence(
        _mean(dwell), _mean(stay), symbols.alphabet, *measures, order, runs, np.diff(symbols.bounds)
    )


def transition_probabilities(states: Series, order: int = 1, *, nan_policy: NanPolicy = "raise") -> Any:
    """A table of the next state's relative frequencies, with a row for each history that occurs, oldest state first.

    >>> float(transition_probabilities("aaabbaaaab", 2).loc[("a", "a"), "b"])
    0.4
    """
    import pandas as pd

    order, symbols = whole(order, "order", 1, MAX_DEPTH), as_symbols(states, "states", nan_policy)
    after = np.arange(len(symbols))[rows_with_lags(np.diff(symbols.bounds), order)]
    if not len(after):
        raise ValueError(f"states has no {order + 1} samples in a row; choose a lower order")
    history, count = np.zeros(len(after), np.int64), 1
    for back in range(order, 0, -1):
        history, count = history * symbols.k + symbols.codes[after - back], count * symbols.k
        if back == 1 or count * symbols.k > 1 << 62:
            _, first, history = np.unique(history, return_index=True, return_inverse=True)
            count = len(first)
    if count * max(symbols.k, order) > MAX_TABLE:
        raise ValueError(f"{count:,} histories of {symbols.k:,} states are past the limit; choose a lower order")
    counts = np.bincount(history * symbols.k + symbols.codes[after], minlength=count * symbols.k).reshape(count, -1)
    levels = [symbols.alphabet[symbols.codes[after[first] - back]] for back in range(order, 0, -1)]
    index = pd.MultiIndex.from_arrays(levels) if order > 1 else pd.Index(levels[0])
    return pd.DataFrame(counts / counts.sum(axis=1, keepdims=True), index, symbols.alphabet)


def _ratio(top: Array, bottom: Any) -> Array:
    return np.asarray(np.divide(top, bottom, out=np.full(len(top), np.nan), where=bottom > 0))


def _mean(values: Array) -> float:
    return np.nan if np.isnan(values).all() else float(np.nanmean(values))
