"""Baum-Welch from one start, sped up by squared extrapolation (Varadhan and Roland 2008)."""

import math
from typing import NamedTuple

import numpy as np

from cx_ext.common import markov_paths
from cx_ext.symbolic import hmm
from cxkit._core.data.symbols import bounds_of
from cxkit._core.parallel.seeding import kernel_seed
from cxkit._core.types import Array
from cxkit.symbolic._hidden.emissions import PSEUDOCOUNT, Emissions, Gaussian, squared
from cxkit.symbolic._hidden.observations import Observations
from cxkit.symbolic._machines.structure import recurrent_states, stationary_distribution
from cxkit.symbolic._model import normalized

#: Probabilities of at least this cannot underflow between two scalings of the forward pass.
LEAST_PROBABILITY = 1e-40


class Parameters(NamedTuple):
    start: Array
    transitions: Array
    emissions: Emissions

    @property
    def is_dense(self) -> bool:
        """Whether every state stays within reach, so that scaled probabilities lose nothing."""
        return bool(min(self.start.min(), self.transitions.min()) >= LEAST_PROBABILITY)

    @property
    def n_zeros(self) -> int:
        """The starts, moves and emissions that are ruled out."""
        return int((self.start == 0).sum() + (self.transitions == 0).sum() + self.emissions.ruled_out.sum())

    def keeping_zeros(self, other: "Parameters") -> "Parameters":
        """Without what `other` rules out."""
        if not other.n_zeros:
            return self
        start, moves = self.start * (other.start > 0), self.transitions * (other.transitions > 0)
        return Parameters(normalized(start), normalized(moves), self.emissions.keeping_zeros(other.emissions))

    def named(self) -> dict[str, Array]:
        return {"transitions": self.transitions} | self.emissions.named()

    def drawn(self, n: int, rng: "np.random.Generator") -> tuple[Array, Array]:
        """One trial: what is emitted, as codes or as rows, and the states."""
        sources, targets = np.nonzero(self.transitions)
        rows, path = bounds_of(np.bincount(sources)), np.empty(n, np.int64)
        first, probabilities = int(rng.choice(len(self.start), p=self.start)), self.transitions[sources, targets]
        markov_paths.sample(rows, targets.astype(np.int64), probabilities, first, kernel_seed(rng), path)
        states = path.astype(np.int32)
        return self.emissions.draw(states, rng), states

    def roots(self) -> Array:
        return np.column_stack((np.sqrt(self.start), np.sqrt(self.transitions), self.emissions.roots()))

    def from_roots(self, roots: Array) -> "Parameters":
        start, moves = squared(roots[:, 0]), squared(roots[:, 1 : len(roots) + 1])
        emissions = self.emissions.from_roots(roots[:, len(roots) + 1 :])
        return Parameters(normalized(start), normalized(moves), emissions).keeping_zeros(self)


def stationary_of(transitions: Array) -> Array:
    states = np.arange(len(transitions), dtype=np.int32)
    graph = np.where(transitions > 0, states, -1)
    return stationary_distribution(
        graph, transitions, states if transitions.all() else recurrent_states(graph, "give start")
    )


class Run(NamedTuple):
    """`curve` has the best log-likelihood so far after each pass. `settled` says that it has stopped rising."""

    parameters: Parameters
    curve: tuple[float, ...] = ()
    settled: bool = False

    @property
    def score(self) -> float:
        return self.curve[-1]


def forward_backward(
    model: Parameters,
    data: Observations,
    posterior: Array | None = None,
    factors: Array | None = None,
    usage: Array | None = None,
) -> tuple[float, Array]:
    """As `hmm.forward_backward`, for any model, with the labels. `usage` needs a dense model and no labels."""
    table, codes = _log_table(model, data)
    if not model.is_dense:
        return _in_logarithms(model, table, codes, data.bounds, posterior)
    offset = hmm.level(table, data.counts if data.labels is None else np.ones(len(data)))
    np.exp(table, out=table)
    score, moves = hmm.forward_backward(
        table, codes, data.bounds, model.transitions, model.start, posterior, factors, usage
    )
    return score + offset, moves


def forward(model: Parameters, data: Observations, ahead: Array | None = None) -> tuple[Array, Array]:
    """Each sample's log-likelihood given those before, and the next state's distribution. See `hmm.propagate`."""
    scores = np.empty(len(data))
    return scores, hmm.propagate(*_log_table(model, data), data.bounds, model.transitions, model.start, ahead, scores)


def _log_table(model: Parameters, data: Observations) -> tuple[Array, Array]:
    """Log-likelihoods in each state, and each sample's row of them. A label rules out all other states."""
    table = model.emissions.log_table(data)
    if data.labels is None:
        return table, data.codes
    labels = data.labels[:, None]
    allowed = (labels < 0) | (labels == np.arange(len(model.start)))
    return np.where(allowed, table[data.codes], -np.inf), np.arange(len(data), dtype=np.int32)


def _in_logarithms(
    model: Parameters, table: Array, codes: Array, bounds: Array, posterior: Array | None
) -> tuple[float, Array]:
    """Where moves are ruled out, a state may be 10^-1000 likely and yet the only way on, which scaling would lose."""
    scores, moves = np.empty(len(codes)), np.zeros_like(model.transitions)
    hmm.propagate(table, codes, bounds, model.transitions, model.start, posterior, scores)
    if posterior is None or scores.min() == -np.inf:
        return float(scores.sum()), moves
    # The backward pass is the forward pass of the reversed data, with the moves transposed.
    reversal = codes[::-1].copy(), len(codes) - bounds[::-1], model.transitions.T.copy()
    behind, own = np.empty_like(posterior), table[codes]
    hmm.propagate(table, *reversal, np.ones(len(moves)), behind, np.empty(len(codes)))
    ahead = posterior.copy()
    joint = ahead + own + behind[::-1]
    posterior[:] = normalized(np.exp(joint - joint.max(axis=1, keepdims=True)))
    # The probability of a move is that of its target given all the data, times that of its source given the target.
    later = np.delete(np.arange(len(codes)), bounds[:-1])
    filtered = (ahead + own - scores[:, None])[later - 1].T.copy()
    for target, column in enumerate(model.transitions.T):
        reached = posterior[later, target] > 0
        weights, predicted = posterior[later[reached], target], ahead[later[reached], target]
        for source in np.flatnonzero(column):
            moves[source, target] = weights @ np.exp(filtered[source, reached] + math.log(column[source]) - predicted)
    return float(scores.sum()), moves


class Stepper:
    """One step of expectation and maximisation, with its scratch space."""

    def __init__(self, data: Observations, n_states: int) -> None:
        self.data, self.posterior, self.factors = data, np.empty((len(data), n_states)), np.empty(len(data))

    def __call__(self, model: Parameters) -> tuple[float, Parameters]:
        """The log-likelihood of `model`, and a better model."""
        data, n = self.data, len(model.start)
        summed = model.is_dense and data.labels is None and not isinstance(model.emissions, Gaussian)
        usage = np.zeros((len(data.values), n)) if summed else None
        score, moves = forward_backward(model, data, self.posterior, self.factors, usage)
        start = normalized(self.posterior[data.bounds[:-1]].sum(axis=0) + 1 / n)
        emissions = model.emissions.refitted(data, data.by_row(self.posterior) if usage is None else usage)
        return score, Parameters(start, normalized(moves + PSEUDOCOUNT), emissions).keeping_zeros(model)


def climb(data: Observations, max_iter: int, tol: float, run: Run) -> Run:
    """Go on until the run has had `max_iter` passes, or two cycles of three passes each gain under `tol` nats."""
    if run.settled or len(run.curve) >= max_iter:
        return run
    step, curve = Stepper(data, len(run.parameters.start)), list(run.curve)
    model = best = run.parameters
    top, last, reach, quiet = -math.inf, -math.inf, 4.0, 0

    def advance(point: Parameters) -> tuple[float, Parameters]:
        nonlocal best, top
        score, after = step(point)
        # The pseudocounts may cost a little likelihood, so a guess gives way to the first estimate in any case.
        if score > top or len(curve) == 1:
            best, top = point, score
        curve.append(top)
        return score, after

    while len(curve) < max_iter:
        score, once = advance(model)
        quiet = quiet + 1 if abs(score - last) < tol else 0
        if quiet == 2 or len(curve) == max_iter:
            break
        last = score
        score, twice = advance(once)
        origin, middle = model.roots(), once.roots()
        slope, bend, model = middle - origin, twice.roots() - 2 * middle + origin, twice
        length = min(math.sqrt((slope**2).sum() / ((bend**2).sum() + 1e-300)), reach)
        if length > 1 and len(curve) < max_iter:
            leap, landed = advance(model.from_roots(origin + 2 * length * slope + length**2 * bend))
            if leap >= score:
                model, reach = landed, reach * (4 if length == reach else 1)
            else:
                reach = max(length / 4, 2)
    return Run(best, tuple(curve), quiet == 2)
