"""Machines: hidden Markov models in which a state and a symbol fix the next state."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from cx_ext.symbolic import machines
from cxkit._core.data.arrays import as_samples
from cxkit._core.data.labels import code_dtype, label, label_rows
from cxkit._core.data.symbols import Symbols, bounds_of
from cxkit._core.limits import MAX_ALPHABET, check_cells
from cxkit._core.markov.stationary import stationary_laws
from cxkit._core.parallel.seeding import kernel_seed
from cxkit._core.results.style import counted
from cxkit._core.types import Array, Interval, NanPolicy, Seed, Series, Workers
from cxkit.symbolic._machines import measures
from cxkit.symbolic._machines.filter import Filter
from cxkit.symbolic._machines.structure import closed_classes, equivalence_classes, restricted
from cxkit.symbolic._model import SequenceModel, smoothing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from cxkit.symbolic._machines.check import Check


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a fitted machine keeps of its `n` symbols of data.

    `counts` has a row for each state. States with the same number in `ties` share one estimate, and so one row.
    `leak` is the share of belief that filtering gives up at each step, so that it can recover from a wrong state.
    `rivals` are other machines that code the data about as well. A large machine from a context tree keeps that
    `tree` to predict with, since filtering over all its states after each unseen move would be slow.
    """

    n: int
    counts: Array
    ties: Array
    leak: float
    notes: tuple[str, ...] = ()
    rivals: tuple["Machine", ...] = ()
    tree: SequenceModel | None = None


class Machine(SequenceModel):
    """A finite machine that emits a symbol on each transition.

    Parameters
    ----------
    next_state : (states, symbols) array of int
        Where each symbol leads from each state, or -1 where it is forbidden.
    probabilities : (states, symbols) array of float
        The law of the next symbol in each state.
    alphabet : sequence, optional
        The symbol of each column, 0, 1, ... by default. Columns are reordered so that it is sorted.

    Examples
    --------
    >>> even = Machine([[0, 1], [-1, 0]], [[0.5, 0.5], [0, 1]])
    >>> round(even.statistical_complexity, 4)
    0.9183
    """

    def __init__(self, next_state: Any, probabilities: Any, alphabet: Series | None = None) -> None:
        graph, laws = _checked_tables(next_state, probabilities)
        order, self.alphabet = _checked_alphabet(alphabet, graph.shape[1])
        self.next_state: Array = np.ascontiguousarray(graph[:, order])
        self.probabilities: Array = np.ascontiguousarray(laws[:, order])
        self.evidence: Evidence | None = None
        component, closed = closed_classes(self.next_state)
        if len(closed) > 1:
            raise ValueError(
                f"the states fall into {len(closed)} groups that never reach each other, so the machine has no single "
                "stationary law; build one machine for each"
            )
        self._recurrent = np.flatnonzero(component == closed[0])
        for array in (self.next_state, self.probabilities, self.alphabet):
            array.flags.writeable = False  # the measures are cached

    def __repr__(self) -> str:
        return (
            f"<Machine: {counted(self.n_states, 'state')}, {counted(len(self.alphabet), 'symbol')}, entropy rate "
            f"{self.entropy_rate:.4f} bits, statistical complexity {self.statistical_complexity:.4f} bits>"
        )

    @property
    def n_states(self) -> int:
        return len(self.next_state)

    @property
    def n_parameters(self) -> int:
        """The number of free probabilities."""
        rows = slice(None) if self.evidence is None else np.unique(self.evidence.ties, return_index=True)[1]
        return int(((self.next_state[rows] >= 0).sum(axis=1) - 1).sum())

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on what limits the fit."""
        return self.evidence.notes if self.evidence else ()

    @cached_property
    def stationary(self) -> Array:
        """The long-run probability of each state; 0 for transient states."""
        graph = restricted(self.next_state, self._recurrent)
        edges = np.nonzero(graph >= 0)
        law = np.zeros(self.n_states)
        probabilities = self.probabilities[self._recurrent][edges][None]
        law[self._recurrent] = stationary_laws(edges[0], graph[edges], probabilities, len(graph))[0]
        law.flags.writeable = False
        return law

    @cached_property
    def entropy_rate(self) -> float:
        """h: the bits of uncertainty in each symbol, given the whole past."""
        return float(self.stationary @ measures.bits(self.probabilities).sum(axis=1))

    @cached_property
    def statistical_complexity(self) -> float:
        """C: the entropy of the state, in bits. It is that of the process if the machine is minimal."""
        return float(measures.bits(self.stationary).sum())

    @property
    def excess_entropy(self) -> float:
        """E: the bits that the past and the future share, to within `excess_entropy_error`."""
        return min(self._excess[0], self.statistical_complexity)

    @property
    def excess_entropy_error(self) -> float:
        """A bound on the numerical error of `excess_entropy`: 10^-6 bits, unless mixed states are too many."""
        return self._excess[1]

    @property
    def crypticity(self) -> float:
        """C - E: the bits that the state stores but the future never reveals."""
        return self.statistical_complexity - self.excess_entropy

    @property
    def predictive_efficiency(self) -> float:
        """E / C, taken as 1 for a single state."""
        return float(measures.efficiency(self.excess_entropy, self.statistical_complexity))

    def states(self, data: Series, *, nan_policy: NanPolicy = "raise") -> Any:
        """The state after each symbol, or -1 until it is known.

        After a move that it has never seen, a fitted machine finds its state anew. Any other raises an error.
        """
        symbols = self._coded(data, nan_policy)
        self._require_possible(symbols, "data")
        # One more symbol at the end of each segment makes the state after its last a state before.
        padded = np.insert(symbols.codes, symbols.bounds[1:], 0)
        bounds = symbols.bounds + np.arange(len(symbols.bounds))
        path = self._exact_filter.path(Symbols(padded, bounds, self.alphabet))
        return symbols.scatter(path[1:] if len(bounds) == 2 else np.delete(path, bounds[:-1]), -1)

    def minimize(self) -> "Machine":
        """The smallest machine for the same process: no transient states, and no two with the same future."""
        graph = restricted(self.next_state, self._recurrent)
        return self._merged(*equivalence_classes(graph, self.probabilities[self._recurrent]))

    def intervals(self, *, rng: Seed = 0) -> dict[str, Interval]:
        """95% intervals, by name, for the five measures. Those of a machine that was not fitted are points."""
        from cxkit.symbolic._machines.intervals import intervals

        return intervals(self, rng)

    def check(
        self,
        data: Series,
        *,
        n_resamples: int = 199,
        rng: Seed = 0,
        workers: Workers = None,
        nan_policy: NanPolicy = "raise",
    ) -> "Check":
        """Test whether `data` fit the machine, whether their halves agree, and whether more data give more states."""
        from cxkit.symbolic._machines.check import check

        return check(self, data, n_resamples, rng, workers, nan_policy)

    def to_dot(self) -> str:
        """The state diagram in Graphviz's DOT language."""
        from cxkit.symbolic._machines.dot import to_dot

        return to_dot(self)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the state diagram; of a large machine, the likeliest states and moves."""
        from cxkit.symbolic._plot import plot_machine

        return plot_machine(self, ax)

    @cached_property
    def _excess(self) -> tuple[float, float]:
        minimal = self.minimize()
        return measures.MixedStates(minimal.next_state).excess_entropy(minimal.probabilities, minimal.stationary)

    @cached_property
    def _exact_filter(self) -> Filter:
        return Filter.exact(self.next_state, self.probabilities, self.stationary)

    @cached_property
    def _predictive_filter(self) -> Filter:
        if self.evidence is None:
            return self._exact_filter
        extra, n = smoothing(len(self.alphabet)), self.evidence.n
        smoothed = self.evidence.counts + extra
        smoothed /= smoothed.sum(axis=1, keepdims=True)
        return self._exact_filter._replace(
            emission=smoothed, leak=self.evidence.leak, negligible=min(1e-9, 1e-3 / n), novel=extra / (n + 1)
        )

    @cached_property
    def _cumulative(self) -> tuple[Array, Array]:
        rows, start = np.cumsum(self.probabilities, axis=1), np.cumsum(self.stationary)
        return rows / rows[:, -1:], start / start[-1]

    def _probabilities(self, symbols: Symbols, smooth: bool) -> Array:
        if smooth and self.evidence and self.evidence.tree:
            return self.evidence.tree._probabilities(symbols, smooth)
        return (self._predictive_filter if smooth else self._exact_filter).probabilities(symbols)

    def _in_chunks(self, symbols: Symbols) -> Iterable[Array]:
        if self.evidence and self.evidence.tree:
            return self.evidence.tree._in_chunks(symbols)
        return self._predictive_filter.in_chunks(symbols)

    def _next(self, history: Symbols) -> Array:
        if self.evidence and self.evidence.tree:
            return self.evidence.tree._next(history)
        self._require_possible(history, "history")
        belief = self._predictive_filter.belief(history) if len(history) else self.stationary
        law: Array = belief @ self._predictive_filter.emission / belief.sum()
        return law

    def _sample(self, n: int, dtype: Any, seed: Array, bounds: Array | None = None) -> Array:
        codes = np.empty(n, dtype)
        machines.sample(self.next_state, *self._cumulative, seed, bounds_of([n]) if bounds is None else bounds, codes)
        return codes

    def _drawn(self, n: int, rng: Seed, bounds: Array | None = None) -> Symbols:
        """As `sample`, but left coded; each segment of `bounds`, if given, has a start of its own."""
        codes = self._sample(n, code_dtype(len(self.alphabet)), kernel_seed(rng), bounds)
        return Symbols(codes, bounds_of([n]) if bounds is None else bounds, self.alphabet)

    def _merged(self, classes: Array, first: Array) -> "Machine":
        """One state for each class of the recurrent states, like its `first` member but with the counts of all."""
        if len(first) == self.n_states:
            return self
        graph = np.append(classes, -1)[restricted(self.next_state, self._recurrent)[first]]
        if self.evidence is None:
            return Machine(graph, self.probabilities[self._recurrent[first]], self.alphabet)
        # Tied states hold copies of one row, which must count once.
        ties, counts = self.evidence.ties, np.zeros(graph.shape, np.int64)
        distinct = label_rows([classes, ties])[1]
        np.add.at(counts, classes[distinct], self.evidence.counts[distinct])
        ties = label_rows([np.where(np.bincount(classes[distinct]) == 1, ties[first], -1 - np.arange(len(first)))])[0]
        merged = Machine(graph, counts / counts.sum(axis=1, keepdims=True), self.alphabet)
        merged.evidence = replace(self.evidence, counts=counts, ties=ties)
        return merged

    def _require_possible(self, symbols: Symbols, name: str) -> None:
        if self.evidence is None and not (probabilities := self._exact_filter.probabilities(symbols)).all():
            position = symbols.position(int(probabilities.argmin()))
            raise ValueError(f"the machine cannot emit the symbol at position {position} of {name}")


def _checked_tables(next_state: Any, probabilities: Any) -> tuple[Array, Array]:
    graph, laws = np.asarray(next_state), np.asarray(probabilities)
    if graph.ndim != 2 or not graph.size or graph.shape != laws.shape:
        raise ValueError(
            f"next_state and probabilities must both have shape (states, symbols), not {graph.shape} and {laws.shape}"
        )
    check_cells(*graph.shape)
    if graph.dtype.kind not in "iu" or laws.dtype.kind not in "iuf":
        raise TypeError("next_state must hold integers and probabilities must hold numbers")
    tolerance = 1e-6 if laws.dtype == np.float32 else 1e-8
    laws = laws.astype(float)
    totals = laws.sum(axis=1, keepdims=True)
    faults = {
        f"next_state must be from -1 to {len(graph) - 1}": (graph < -1) | (graph >= len(graph)),
        "probabilities must be finite and not negative": ~(np.isfinite(laws) & (laws >= 0)),
        "each row of probabilities must sum to 1": np.abs(totals - 1) > tolerance,
        "a move with next_state -1 must have probability 0": (graph < 0) & (laws > 0),
    }
    for rule, broken in faults.items():
        if broken.any():
            raise ValueError(f"{rule}, but that fails in state {np.argwhere(broken)[0, 0]}")
    laws /= np.where(np.abs(totals - 1) > 1e-12, totals, 1)
    return np.where(laws > 0, graph.astype(np.int32), -1), laws


def _checked_alphabet(alphabet: Series | None, k: int) -> tuple[Array, Array]:
    if k > MAX_ALPHABET:
        raise ValueError(f"a machine of {k:,} symbols is past the limit of {MAX_ALPHABET:,}")
    if alphabet is None:
        return np.arange(k), np.arange(k, dtype=np.int8 if k <= 128 else np.int32)
    columns = as_samples(alphabet, "alphabet").columns
    ranks, symbols = label(columns[0], "alphabet")
    if len(columns) > 1 or len(ranks) != k or len(symbols) != k:
        raise ValueError(f"alphabet must list {k} different symbols, one for each column")
    return np.argsort(ranks), symbols
