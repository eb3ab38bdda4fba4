"""Unifilar machines: hidden Markov models in which a state and a symbol fix the next state."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cx_ext.symbolic import machines
from cxkit._core.data.arrays import as_samples
from cxkit._core.data.labels import code_dtype, label
from cxkit._core.data.symbols import Symbols, as_symbols, bounds_of
from cxkit._core.entropies.bits import bits
from cxkit._core.limits import MAX_ALPHABET, check_cells
from cxkit._core.markov.mixed_states import MixedStates
from cxkit._core.options import probability, whole
from cxkit._core.parallel.seeding import kernel_seed
from cxkit._core.results.intervals import as_confidence_level
from cxkit._core.results.style import counted
from cxkit._core.types import Array, Axes, Interval, NanPolicy, Seed, Series, Workers
from cxkit.symbolic._machines.dot import Diagram
from cxkit.symbolic._machines.evidence import Evidence
from cxkit.symbolic._machines.filter import Filter
from cxkit.symbolic._machines.intervals import MEASURES, efficiency, posterior_ends
from cxkit.symbolic._machines.structure import (
    equivalence_classes,
    quotient,
    recurrent_states,
    restricted,
    stationary_distribution,
)
from cxkit.symbolic._model import SequenceModel, cumulative, normalized, smoothing
from cxkit.symbolic._storage import MOST_COUNT, Fields, read_alphabet, read_counts, read_integers, require
from cxkit.symbolic._trees.predictor import TreePredictor

if TYPE_CHECKING:
    from cxkit.symbolic._machines.check import Check


class Machine(SequenceModel):
    """A finite unifilar machine, which emits a symbol on each transition. A minimal one is an epsilon-machine.

    Parameters
    ----------
    next_state : (states, symbols) array of int
        Where each symbol leads from each state, or -1 where it is forbidden.
    probabilities : (states, symbols) array of float
        The morph of each state: its distribution of the next symbol.
    alphabet : sequence, optional
        The symbol of each column, 0, 1, ... by default. Columns are reordered so that it is sorted.

    Examples
    --------
    >>> even = Machine([[0, 1], [-1, 0]], [[0.5, 0.5], [0, 1]])
    >>> round(even.statistical_complexity, 4)
    0.9183
    """

    def __init__(self, next_state: Any, probabilities: Any, alphabet: Series | None = None) -> None:
        graph, morphs = _checked_tables(next_state, probabilities)
        order, self.alphabet = checked_alphabet(alphabet, graph.shape[1])
        self.next_state: Array = np.ascontiguousarray(graph[:, order])
        self.probabilities: Array = np.ascontiguousarray(morphs[:, order])
        self.evidence: Evidence | None = None
        self._recurrent = recurrent_states(self.next_state, "build one machine for each")
        for array in (self.next_state, self.probabilities, self.alphabet):
            array.flags.writeable = False  # the measures are cached

    @classmethod
    def _fitted(cls, evidence: Evidence, alphabet: Array) -> Self:
        machine = cls(evidence.next_state, evidence.probabilities, alphabet)
        machine.evidence = evidence
        return machine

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
        stationary = stationary_distribution(self.next_state, self.probabilities, self._recurrent)
        stationary.flags.writeable = False
        return stationary

    @cached_property
    def entropy_rate(self) -> float:
        """h: the bits of uncertainty in each symbol, given the whole past."""
        return float(self.stationary @ bits(self.probabilities).sum(axis=1))

    @cached_property
    def statistical_complexity(self) -> float:
        """C: the entropy of the state, in bits. It is that of the process if the machine is minimal."""
        return float(bits(self.stationary).sum())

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
        return float(efficiency(self.excess_entropy, self.statistical_complexity))

    def states(self, data: Series, *, nan_policy: NanPolicy = "raise") -> Any:
        """The state after each symbol, or -1 until it is known.

        After a move that it has never seen, a fitted machine finds its state anew. Any other raises an error.
        """
        symbols = self._coded(data, nan_policy)
        self._require_possible(symbols, "data")
        return self._exact_filter.states_after(symbols)

    def minimize(self) -> "Machine":
        """The epsilon-machine of the same process: no transient states, and no two with the same future."""
        graph, morphs = restricted(self.next_state, self._recurrent), self.probabilities[self._recurrent]
        classes, first = equivalence_classes(graph, morphs)
        if len(first) == self.n_states:
            return self
        if self.evidence:
            return Machine._fitted(self.evidence.merged(classes, first), self.alphabet)
        return Machine(quotient(graph, classes, first), morphs[first], self.alphabet)

    def intervals(self, *, confidence_level: float = 0.95, rng: Seed = 0) -> dict[str, Interval]:
        """Confidence intervals, by name, for the five measures. Those of a machine that was not fitted are points."""
        confidence_level = as_confidence_level(confidence_level)
        ends = [np.array([getattr(self, name) for name in MEASURES])]
        if self.evidence:
            ends += posterior_ends(self.evidence, self.excess_entropy, rng, confidence_level)
        low, high = np.min(ends, axis=0).tolist(), np.max(ends, axis=0).tolist()
        return {name: (low[i], high[i]) for i, name in enumerate(MEASURES)}

    def check(
        self,
        data: Series,
        *,
        n_resamples: int = 199,
        searched: bool = False,
        rng: Seed = 0,
        workers: Workers = None,
        nan_policy: NanPolicy = "raise",
    ) -> "Check":
        """Test whether `data` fit the machine, whether their halves agree, and whether more data give more states.

        `searched` says that this machine is ``causal_states(data)``, which spares one search.
        """
        from cxkit.symbolic._machines.check import Check, NullModel, count_states

        symbols, minimal = as_symbols(data, "data", nan_policy), self.minimize()
        null = NullModel(self.alphabet, minimal._exact_filter, minimal.stationary, minimal.evidence, minimal._drawn)
        impossible = self.evidence is None and self.log_likelihood(symbols) == -np.inf
        fit, halves, known = null.test(symbols, impossible, n_resamples, rng, workers)
        return Check(fit, halves, count_states(symbols, self.n_states if searched else None, workers), known)

    def to_dot(self) -> str:
        """The state diagram in Graphviz's DOT language."""
        return self._diagram.to_dot()

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the state diagram; of a large machine, the likeliest states and moves."""
        from cxkit.symbolic._machines.plot import plot_machine

        return plot_machine(self._diagram, ax)

    @property
    def _diagram(self) -> Diagram:
        return Diagram(self.alphabet, self.next_state, self.probabilities, self.stationary)

    @cached_property
    def _excess(self) -> tuple[float, float]:
        minimal = self.minimize()
        return MixedStates(minimal.next_state).excess_entropy(minimal.probabilities, minimal.stationary)

    @cached_property
    def _exact_filter(self) -> Filter:
        return Filter.exact(self.next_state, self.probabilities, self.stationary)

    @cached_property
    def _predictive_filter(self) -> Filter:
        if self.evidence is None:
            return self._exact_filter
        k = len(self.alphabet)
        morphs = normalized(self.evidence.counts + smoothing(k))
        return self._exact_filter.smoothed(morphs, self.evidence.n, k, self.evidence.leak)

    @cached_property
    def _cumulative(self) -> tuple[Array, Array]:
        return cumulative(self.probabilities), cumulative(self.stationary)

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
        return self._predictive_filter.next_distribution(history, self.stationary)

    def _sample(self, n: int, dtype: Any, seed: Array, bounds: Array | None = None) -> Array:
        codes = np.empty(n, dtype)
        machines.sample(self.next_state, *self._cumulative, seed, bounds_of([n]) if bounds is None else bounds, codes)
        return codes

    def _drawn(self, n: int, rng: Seed, bounds: Array | None = None) -> Symbols:
        """As `sample`, but left coded; each segment of `bounds`, if given, has a start of its own."""
        codes = self._sample(n, code_dtype(len(self.alphabet)), kernel_seed(rng), bounds)
        return Symbols(codes, bounds_of([n]) if bounds is None else bounds, self.alphabet)

    def _require_possible(self, symbols: Symbols, name: str) -> None:
        if self.evidence is None and not (probabilities := self._exact_filter.probabilities(symbols)).all():
            position = symbols.position(int(probabilities.argmin()))
            raise ValueError(f"the machine cannot emit the symbol at position {position} of {name}")

    def _to_fields(self) -> Fields:
        return _saved_fields(self, self.evidence)

    @classmethod
    def _from_fields(cls, fields: Fields) -> Self:
        machine = cls(fields["next_state"], fields["probabilities"], read_alphabet(fields["alphabet"]))
        if "evidence" not in fields:
            return machine
        saved, alphabet = fields["evidence"], {"alphabet": fields["alphabet"]}
        counts = read_counts(saved, machine.next_state.shape, 0)
        ties = read_integers(saved, "ties", (machine.n_states,), 0, machine.n_states - 1)
        require(np.array_equal(counts > 0, machine.next_state >= 0), "the counts do not match the edges")
        require(len(machine._recurrent) == machine.n_states, "a fitted machine has transient states")
        rivals = tuple(fit for rival in saved["rivals"] if (fit := cls._from_fields(rival | alphabet).evidence))
        require(len(rivals) == len(saved["rivals"]), "a rival has no counts")
        tree = TreePredictor._from_fields(saved["tree"] | alphabet) if "tree" in saved else None
        n, leak = whole(saved["n"], "n", 1, MOST_COUNT), probability(saved["leak"], "leak")
        notes = tuple(map(str, saved["notes"]))
        machine.evidence = Evidence(machine.next_state, counts, ties, n, leak, notes, rivals, tree)
        return machine


def _saved_fields(tables: Machine | Evidence, evidence: Evidence | None) -> Fields:
    fields: Fields = {"next_state": tables.next_state.tolist(), "probabilities": tables.probabilities.tolist()}
    if evidence:
        fields["evidence"] = {
            "n": evidence.n,
            "counts": evidence.counts.tolist(),
            "ties": evidence.ties.tolist(),
            "leak": evidence.leak,
            "notes": evidence.notes,
            "rivals": [_saved_fields(rival, rival) for rival in evidence.rivals],
        } | ({"tree": evidence.tree._to_fields()} if evidence.tree else {})
    return fields


def _checked_tables(next_state: Any, probabilities: Any) -> tuple[Array, Array]:
    graph, morphs = np.asarray(next_state), np.asarray(probabilities)
    if graph.ndim != 2 or not graph.size or graph.shape != morphs.shape:
        raise ValueError(
            f"next_state and probabilities must both have shape (states, symbols), not {graph.shape} and {morphs.shape}"
        )
    check_cells(*graph.shape)
    if graph.dtype.kind not in "iu" or morphs.dtype.kind not in "iuf":
        raise TypeError("next_state must hold integers and probabilities must hold numbers")
    tolerance = 1e-6 if morphs.dtype == np.float32 else 1e-8
    morphs = morphs.astype(float)
    totals = morphs.sum(axis=1, keepdims=True)
    faults = {
        f"next_state must be from -1 to {len(graph) - 1}": (graph < -1) | (graph >= len(graph)),
        "probabilities must be finite and not negative": ~(np.isfinite(morphs) & (morphs >= 0)),
        "each row of probabilities must sum to 1": np.abs(totals - 1) > tolerance,
        "a move with next_state -1 must have probability 0": (graph < 0) & (morphs > 0),
    }
    for rule, broken in faults.items():
        if broken.any():
            raise ValueError(f"{rule}, but that fails in state {np.argwhere(broken)[0, 0]}")
    morphs /= np.where(np.abs(totals - 1) > 1e-12, totals, 1)
    return np.where(morphs > 0, graph.astype(np.int32), -1), morphs


def checked_alphabet(alphabet: Series | None, k: int) -> tuple[Array, Array]:
    if k > MAX_ALPHABET:
        raise ValueError(f"a machine of {k:,} symbols is past the limit of {MAX_ALPHABET:,}")
    if alphabet is None:
        return np.arange(k), np.arange(k, dtype=np.int8 if k <= 128 else np.int32)
    columns = as_samples(alphabet, "alphabet").columns
    ranks, symbols = label(columns[0], "alphabet")
    if len(columns) > 1 or len(ranks) != k or len(symbols) != k:
        raise ValueError(f"alphabet must list {k} different symbols, one for each column")
    return np.argsort(ranks), symbols
