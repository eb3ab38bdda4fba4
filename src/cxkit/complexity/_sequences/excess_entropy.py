"""Excess entropy: the information that the past of a sequence holds about its future."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cxkit._core.data.labels import label_rows
from cxkit._core.data.symbols import Symbols, bounds_of
from cxkit._core.entropies.bits import bits
from cxkit._core.entropies.block_rate import NOISE, count_words, last_symbol_entropy, longest_word, search_lengths
from cxkit._core.limits import MAX_DEPTH
from cxkit._core.markov.mixed_states import MixedStates
from cxkit._core.options import nats_per_unit, whole
from cxkit._core.types import Array, Interval, NanPolicy, Seed, Series, Workers
from cxkit.complexity._plot import plot_excess, plot_split
from cxkit.complexity._result import Measure
from cxkit.complexity._sequences.convergence import surpluses
from cxkit.complexity._sequences.machines import Edges, as_source, posterior
from cxkit.complexity._sequences.patterns import STRETCHES, check_common, jackknife, pattern_labels, tally, word_starts
from cxkit.symbolic import Machine, causal_states

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LN2 = math.log(2)
#: Words are counted in so many symbols at most when they are only a check on the machine.
MOST_COUNTED = 1 << 17
#: Words replace the machine if they predict so many nats better in all, and more as they have more parameters.
MISSED = 4.0
#: With so many symbols for each parameter, a machine's bias is too small to correct.
AMPLE = 30
#: A pattern that recurs so often is taken to go on for ever. Aperiodic words repeat too: Fibonacci's, 3.6 times.
REPEATS = 4
#: For each number of stretches, how many times as much they may differ in the data as in four samples of the model.
SPREADS = {16: 3.6, 64: 2.0, 256: 1.5}


@dataclass(frozen=True, eq=False, repr=False)
class ExcessEntropy(Measure):
    """What `excess_entropy` returns. If it has not `converged`, the value is that so far, and `reason` says why."""

    name = "excess entropy"
    #: E(L) = H(L) - L h(L), for each of `lengths`.
    curve: Array
    #: "machine", "words" or "period".
    method: str
    reason: str | None = None

    @property
    def converged(self) -> bool:
        return self.reason is None

    @property
    def lengths(self) -> Array:
        return np.arange(1, len(self.curve) + 1)

    @property
    def distances(self) -> Array:
        return self.lengths[:-1]

    @property
    def by_distance(self) -> Array:
        """d I(X_0; X_d | the symbols between), for each d of `distances`. They sum to the end of the curve."""
        return np.diff(self.curve)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The curve, with the value and its interval."""
        return plot_excess(self, ax)

    def plot_split(self, ax: "Axes | None" = None) -> "Axes":
        """What each distance adds."""
        return plot_split(self, ax)

    def _remark(self) -> str:
        return f"; not converged: {self.reason}" if self.reason else ""


class Fit(NamedTuple):
    """The machine of some data. If words predict them better, `rates` has h(L) in bits, up to the best length."""

    machine: Machine
    rates: Array | None
    bias: float = 0

    @property
    def value(self) -> float:
        return rough_excess(self.machine) - self.bias if self.rates is None else max(float(_curve(self.rates)[-1]), 0.0)


def excess_entropy(
    x: Series | Machine,
    *,
    length: int | None = None,
    base: float = 2,
    nan_policy: NanPolicy = "raise",
    rng: Seed = 0,
    workers: Workers = None,
) -> ExcessEntropy:
    """The mutual information between the past and the future of symbols, or of a `Machine` (Grassberger 1986).

    It is the limit of E(L) = H(L) - L h(L), where H(L) is the entropy of words of L symbols and h(L) that of their
    last symbol given the others. `length` gives E(L) at that L instead.

    The estimate is that of the causal states of `x`, which reach lengths at which words could not be counted. If
    counted words predict clearly better, it comes from them. It has not converged if it is still growing with the
    amount of data, or if the data have slower changes than the model.

    >>> excess_entropy("aabab" * 40)
    <excess entropy 2.3219 bits>
    """
    scale = LN2 / nats_per_unit(base)
    length = None if length is None else whole(length, "length", 1, MAX_DEPTH + 1)
    if isinstance(source := as_source(x, "x", nan_policy), Machine):
        found = _of_machine(source, length, rng)
    else:
        found = _at_length(source, length) if length else _periodic(source) or _estimated(source, rng, workers)
    low, high = found.interval
    interval = (max(low, 0.0) * scale, max(high, 0.0) * scale if found.converged else math.inf)
    return replace(found, value=found.value * scale, interval=interval, curve=found.curve * scale, base=base)


def _curve(rates: Array) -> Array:
    curve: Array = np.cumsum(rates) - rates * np.arange(1, len(rates) + 1)
    return curve


def _of_machine(machine: Machine, length: int | None, rng: Seed) -> ExcessEntropy:
    value, error = machine.excess_entropy, machine.excess_entropy_error
    curve = _curve(surpluses(Edges.of(machine), value, length))
    low, high = machine.intervals(rng=rng)["excess_entropy"]
    if length:
        shift = float(curve[-1]) - value
        return ExcessEntropy(value + shift, (low + shift, high + shift), 2, curve, "machine")
    return ExcessEntropy(value, (low - error, high + error), 2, curve, "machine")


def _at_length(symbols: Symbols, length: int) -> ExcessEntropy:
    if len(starts := word_starts(symbols, length)) < STRETCHES:
        raise ValueError(f"x has only {len(starts)} words of {length} symbols, and needs {STRETCHES}; lower length")
    check_common(pattern_labels(symbols.codes, starts, np.arange(length))[0], "lower length, or leave it out")
    return _of_words(symbols, np.array([last_symbol_entropy(words) for words in count_words(symbols, length)]) / LN2)


def _of_words(symbols: Symbols, rates: Array) -> ExcessEntropy:
    length, curve = len(rates), _curve(rates)
    if length == 1:
        return ExcessEntropy(0.0, (0.0, 0.0), 2, curve, "words")
    starts = word_starts(symbols, length)
    contexts = pattern_labels(symbols.codes, starts, np.arange(length - 1))[0]
    words, first = label_rows([contexts, symbols.codes[starts + length - 1]])

    def statistic(counts: Array) -> float:
        law = counts / counts.sum()
        return float(length * bits(np.bincount(contexts[first], law)).sum() - (length - 1) * bits(law).sum())

    value, half = max(float(curve[-1]), 0.0), float(jackknife(statistic, tally(words, len(first)))[1])
    return ExcessEntropy(value, (value - half, value + half), 2, curve, "words")


def _periodic(symbols: Symbols) -> ExcessEntropy | None:
    """The exact result, if all the data repeat one pattern. That may be longer than any context of a model."""
    longest = int(np.diff(symbols.bounds).argmax())
    codes = symbols.codes[symbols.bounds[longest] : symbols.bounds[longest + 1]]
    period = _find(codes[1:], codes[: (len(codes) + 1) // 2]) + 1
    if not period or not np.array_equal(codes[period:], codes[:-period]):
        return None
    few = len(codes) < REPEATS * period
    if few and np.count_nonzero(np.diff(codes[period:])) < 30:  # so little can repeat by chance
        return None
    for start, stop in zip(symbols.bounds[:-1], symbols.bounds[1:], strict=True):
        if _find(np.resize(codes[:period], stop - start + period), symbols.codes[start:stop]) < 0:
            return None
    phases, value = np.arange(period), math.log2(period)
    cycle = Edges(phases, codes[:period], np.roll(phases, -1), np.ones(period), np.full(period, 1 / period))
    reason = f"the period of {period:,} is seen under {REPEATS} times" if few else None
    return ExcessEntropy(value, (value, value), 2, _curve(surpluses(cycle, value)), "period", reason)


def _find(codes: Array, word: Array) -> int:
    text, pattern, at = codes.tobytes(), word.tobytes(), -1
    while (at := text.find(pattern, at + 1)) > 0 and at % codes.itemsize:
        pass
    return at // codes.itemsize


def _fit(symbols: Symbols, rng: Seed, workers: Workers, with_words: bool = True) -> Fit:
    """The shortest code leaves out structure that is spread over many contexts, as in a short train of spikes."""
    machine, part = causal_states(symbols, rng=rng, workers=workers), symbols.spread(MOST_COUNTED)
    if not with_words or (longest := longest_word(part)) < 2:
        return Fit(machine, None, _bias(machine, rng))
    rates, best = search_lengths(part, longest)
    *_, words = count_words(part, best)
    free = len(words.counts) - len(words.rows) + 1
    # Both are scored on the last symbols of the same words.
    last = word_starts(part, best) + best - 1
    cost = -np.log(machine._probabilities(part, smooth=True)[last]).sum() + machine.n_parameters / 2
    better = cost - rates[best - 1] * words.n > MISSED + NOISE * math.sqrt(free)
    if better and best > 1:
        return Fit(machine, np.array(rates[:best]) / LN2)
    return Fit(machine, None, _bias(machine, rng))


def _estimated(symbols: Symbols, rng: Seed, workers: Workers) -> ExcessEntropy:
    n = len(symbols)
    fit = _fit(symbols, rng, workers)
    found = _of_machine(fit.machine, None, rng) if fit.rates is None else _of_words(symbols, fit.rates)
    if fit.bias and found.value:
        kept = max(1 - fit.bias / found.value, 0)
        found = replace(found, value=kept * found.value, curve=kept * found.curve)
    with_words = fit.rates is not None or n < MOST_COUNTED
    thirds = np.array([_fit(part, rng, workers, with_words).value for part in thirds_of(symbols)])
    value, (low, high) = found.value, found.interval
    reach = max(1, float(found.by_distance @ found.distances) / value) if value > 1e-9 else 1
    hidden = min(NOISE * (symbols.k - 1) * reach / n / LN2, math.log2(symbols.k))  # too weak for any test to find
    reason = None
    if value - thirds.max() > 0.05 and value - thirds.mean() > min(high - low, 0.3) + 0.05:
        reason = f"it grows with the data, from {thirds.mean() / value:.0%} of its value in a third of them"
    elif (fit.rates is not None or fit.machine.n_states > MAX_DEPTH // 2) and found.by_distance[
        MAX_DEPTH // 2 :
    ].sum() > 0.05:
        reason = f"it is still rising near distance {MAX_DEPTH}, the farthest that is searched"
    elif _too_short(symbols, found):
        reason = "it is still rising at half the length of the trials"
    elif _has_slow_changes(symbols, fit.machine, rng):
        reason = "the frequencies of the symbols drift, or have a longer memory than the model"
    # A third that misses the structure altogether says nothing of the error of the whole.
    low, high = widened(value, (low, high), thirds.clip(value - 1.5 * (high - low), value + 1.5 * (high - low)))
    return replace(found, interval=(min(low, value - 1.5 * fit.bias), high + hidden), reason=reason)


def rough_excess(machine: Machine, edges: Edges | None = None) -> float:
    """At a small part of the cost of `Machine.excess_entropy`, and well within the error of a fit."""
    edges, table = edges or Edges.of(machine), np.zeros(machine.next_state.shape)
    table[edges.source, edges.symbol] = edges.chance
    found = MixedStates(machine.next_state).sum(table, edges.law, 512, 1e-5, 1_000_000)
    return min(found.estimate(), float(bits(edges.law).sum()))


def _bias(machine: Machine, rng: Seed) -> float:
    """Probabilities that are fitted to few counts each predict too well."""
    assert machine.evidence is not None
    if machine.n_states == 1 or AMPLE * machine.n_parameters < machine.evidence.n:
        return 0.0
    value, draws = rough_excess(machine), posterior(machine.evidence, 10, np.random.default_rng(rng))
    return float(np.clip(np.mean([rough_excess(machine, edges) for edges in draws]) - value, 0, value))


def thirds_of(symbols: Symbols) -> list[Symbols]:
    return [symbols.between(len(symbols) * i // 3, len(symbols) * (i + 1) // 3) for i in range(3)]


def widened(value: float, interval: Interval, thirds: Array) -> Interval:
    """Allows for the choice of model, by how the estimates from each third of the data scatter and fall short."""
    half, trend = 1.96 * float(thirds.std(ddof=1)) / math.sqrt(3), value - float(thirds.mean())
    return min(interval[0], value - half) + min(trend, 0), max(interval[1], value + half) + max(trend, 0)


def _too_short(symbols: Symbols, found: ExcessEntropy) -> bool:
    return bool(found.by_distance[max(longest_word(symbols) - 1, 0) // 2 :].sum() > 0.02 + 0.05 * found.value)


def _has_slow_changes(symbols: Symbols, machine: Machine, rng: Seed) -> bool:
    """Long memory and drift make long stretches differ by more than any model with a short memory allows."""
    n = len(symbols)
    drawn = machine._drawn(4 * n, rng, bounds_of(np.tile(np.diff(symbols.bounds), 4))).codes

    def spread(codes: Array, stretches: int) -> float:
        size = n // stretches
        parts = codes.reshape(-1, n)[:, : size * stretches].reshape(-1, size)
        counts = np.array([np.bincount(part.astype(np.uint8), minlength=256) for part in parts])
        return float(counts.var(axis=0, ddof=1).sum()) + 1

    usable = [stretches for stretches in SPREADS if stretches == 16 or n >= 16 * stretches]
    return any(spread(symbols.codes, each) > SPREADS[each] * spread(drawn, each) for each in usable)
