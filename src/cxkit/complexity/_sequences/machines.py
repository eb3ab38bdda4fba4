"""A machine as a list of its moves, and the errors of the measures that come from a fitted one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from cxkit._core.data.labels import label_rows
from cxkit._core.data.ranges import joined_ranges
from cxkit._core.data.symbols import Symbols, as_symbols
from cxkit._core.results.posterior import FEWEST_DRAWS, posterior_interval
from cxkit._core.types import Array, Interval, NanPolicy, Seed, Series, Workers
from cxkit.complexity._sequences.patterns import common_patterns, word_starts
from cxkit.symbolic import ContextTree, Machine, causal_states

#: Draws from the posterior of a machine's probabilities: the most, and the most times its edges, which bounds the work.
MOST_DRAWS, EDGE_DRAWS = 400, 100_000
#: Shorter data show nothing. Over a larger alphabet, pairs of symbols may be too rare to show any states.
FEWEST_SYMBOLS, SMALL_ALPHABET = 20, 8
#: Pairs of a word and a state that are followed at once.
MAX_PATHS = 1 << 23


class Fit(Protocol):
    """A fitted machine's `evidence`, or one of its rivals."""

    @property
    def next_state(self) -> Array: ...
    @property
    def probabilities(self) -> Array: ...
    @property
    def stationary(self) -> Array: ...
    def posterior(self, size: int, rng: "np.random.Generator") -> tuple[Array, Array]: ...


@dataclass(frozen=True, eq=False)
class Edges:
    """A machine's transitions, sorted by `source`, with the `probability` of each from there."""

    source: Array
    symbol: Array
    target: Array
    probability: Array
    stationary: Array

    @classmethod
    def of(cls, machine: Machine | Fit) -> "Edges":
        at = np.nonzero(machine.next_state >= 0)
        return cls(at[0], at[1], machine.next_state[at], machine.probabilities[at], machine.stationary)

    def leaving(self, states: Array) -> tuple[Array, Array]:
        """Every move from each of `states`: the index into `states`, and that of the move."""
        first = np.searchsorted(self.source, np.arange(len(self.stationary) + 1))
        sizes = np.diff(first)[states]
        return np.repeat(np.arange(len(states)), sizes), joined_ranges(first[states], sizes)

    def steps(self) -> tuple[Array, Array, Array]:
        """The pairs of successive states, and the probability of each pair."""
        pairs, which = np.unique(self.source * len(self.stationary) + self.target, return_inverse=True)
        before, after = np.divmod(pairs, len(self.stationary))
        return before, after, np.bincount(which, self.stationary[self.source] * self.probability)


def as_source(x: Series | Machine, name: str, nan_policy: NanPolicy) -> Symbols | Machine:
    """A minimal machine, or enough symbols to estimate something from."""
    if isinstance(x, Machine | ContextTree):
        return long_run_of(x if isinstance(x, Machine) else x.to_machine()).minimize()
    symbols = as_symbols(x, name, nan_policy)
    if len(symbols) < FEWEST_SYMBOLS:
        raise ValueError(f"{name} is too short: it needs {FEWEST_SYMBOLS} symbols, but has {len(symbols)}")
    if np.diff(symbols.bounds).max() < 2:
        raise ValueError(f"no two symbols of {name} are adjacent; each trial must be a sequence")
    return symbols


def machine_of(source: Symbols | Machine, rng: Seed, workers: Workers) -> Machine:
    """The causal states of symbols. If these are so many that their pairs seldom recur, the states mean nothing."""
    if isinstance(source, Machine):
        return source
    if source.k > SMALL_ALPHABET:
        common_patterns(source.codes, word_starts(source, 2), np.arange(2), "merge the symbols into a few classes")
    return long_run_of(causal_states(source, rng=rng, workers=workers))


def long_run_of(machine: Machine) -> Machine:
    """The stationary machine that these measures are about. Life courses and the like have none."""
    fit = machine.evidence
    if fit and fit.first is not None and fit.first.sum() > 1 and not fit.reaches_long_run:
        raise ValueError(
            "the trials begin somewhere and end before they reach the long run, which this measure is about; "
            "cx.symbolic.causal_states gives their model"
        )
    return machine._recurrent_part()


def posterior(fit: Fit, size: int, rng: "np.random.Generator") -> list[Edges]:
    edges, draws = Edges.of(fit), zip(*fit.posterior(size, rng), strict=True)
    return [replace(edges, probability=draw, stationary=stationary) for draw, stationary in draws]


def interval_of(statistic: Callable[[Edges], float], machine: Machine, rng: Seed, confidence_level: float) -> Interval:
    """As `Machine.intervals`, for any statistic that cannot be negative."""
    ends, generator = [statistic(Edges.of(machine))], np.random.default_rng(rng)
    for fit in (machine.evidence, *machine.evidence.rivals) if machine.evidence else ():
        size = int(np.clip(EDGE_DRAWS // np.count_nonzero(fit.counts), FEWEST_DRAWS, MOST_DRAWS))
        values = np.array([statistic(edges) for edges in posterior(fit, size, generator)])
        ends += posterior_interval(values, statistic(Edges.of(fit)), np.inf, confidence_level)
    return min(ends), max(ends)


def word_distribution(edges: Edges, length: int, step: int = 1) -> tuple[Array, Array]:
    """The words that a machine emits, as rows, and their probabilities. Only each `step`th symbol is read."""
    from scipy.sparse import csr_array

    n, states = len(edges.stationary), np.flatnonzero(edges.stationary)
    weights, word, words = edges.stationary[states], np.zeros(len(states), np.int64), np.zeros((1, 0), np.uint16)
    degrees = np.bincount(edges.source)
    moves = csr_array((edges.probability, (edges.source, edges.target)), shape=(n, n))
    for place in range(length):
        if place and step > 1:
            paths = _skipped(csr_array((weights, (word, states)), shape=(len(words), n)), moves, step - 1).tocoo()
            weights, word, states = paths.data, paths.row.astype(np.int64), paths.col.astype(np.int64)
        _check_paths(degrees[states].sum())
        which, move = edges.leaving(states)
        word, states = word[which], edges.target[move]
        longer, first = label_rows([word, edges.symbol[move]])
        word, words = longer, np.column_stack((words[word[first]], edges.symbol[move[first]].astype(np.uint16)))
        path, first = label_rows([word, states])
        weights, word, states = np.bincount(path, weights[which] * edges.probability[move]), word[first], states[first]
    return words, np.bincount(word, weights)


def _skipped(paths: Any, moves: Any, steps: int) -> Any:
    """The sparse `paths` times a power of `moves`: by squaring while that is the quicker, and then step by step."""
    while steps:
        square = steps > 64 and moves.shape[0] <= 512
        if steps % 2 or not square:
            _check_paths(min(np.diff(moves.indptr)[paths.indices].sum(), paths.shape[0] * paths.shape[1]))
            paths, steps = paths @ moves, steps - 1
        else:
            moves, steps = moves @ moves, steps // 2
    return paths


def _check_paths(count: int) -> None:
    if count > MAX_PATHS:
        raise ValueError(f"the machine has over {MAX_PATHS:,} ways to emit such words; use shorter ones")
