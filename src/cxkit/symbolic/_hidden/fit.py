"""`hmm`: reads the data, chooses the emissions, runs the search, and puts the result in the data's units."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from cxkit._core.data.symbols import as_symbols
from cxkit._core.options import choice, real, whole, wholes
from cxkit._core.parallel.jobs import connected
from cxkit._core.parallel.seeding import seed_word
from cxkit._core.results.style import counted
from cxkit._core.types import Array, NanPolicy, Seed, Series, Workers
from cxkit.symbolic._hidden.baum_welch import Parameters, Run, scaled_pass
from cxkit.symbolic._hidden.emissions import Categorical, Emissions, Gaussian, Poisson
from cxkit.symbolic._hidden.model import MAX_STATES, Fitted, HiddenMarkov
from cxkit.symbolic._hidden.observations import Observations, of_numbers, of_symbols, plausible_emissions
from cxkit.symbolic._hidden.search import (
    ROUGH,
    ROUGH_PASSES,
    SCOUTED,
    Search,
    bic_with_start,
    choose,
)

MAX_RESTARTS, MAX_COLUMNS = 10_000, 256
#: Left to itself, the search tries up to this many states, and stops this many past the best so far.
MOST_TRIED, PATIENCE = 20, 3


def hmm(
    data: Series,
    n_states: Any = None,
    *,
    emission: str | None = None,
    criterion: str = "bic",
    restarts: int = 16,
    initial: HiddenMarkov | None = None,
    max_iter: int = 1000,
    tol: float = 1e-3,
    rng: Seed = 0,
    workers: Workers = None,
    nan_policy: NanPolicy = "raise",
) -> HiddenMarkov:
    """Fit a hidden Markov model by Baum-Welch.

    Parameters
    ----------
    n_states : int or sequence of int, optional
        The number of states, or those to choose from. By default it grows from 1 until three more bring no gain.
    emission : {"categorical", "gaussian", "poisson"}, optional
        By default symbols are categorical and measurements Gaussian. For whole numbers that look like counts or
        readings, BIC chooses.
    criterion : {"bic", "cv"}
        ``"cv"`` takes the fewest states within one standard error of the best on five held-out blocks.
    restarts : int
        The number of random starts. They advance side by side, and the worse half drops out at intervals.
    initial : HiddenMarkov, optional
        A model to start from, in their place.
    max_iter, tol
        A run ends after `max_iter` passes over the data, or once it gains less than `tol` nats.

    Examples
    --------
    >>> truth = HiddenMarkov([[0.9, 0.1], [0.2, 0.8]], means=[0, 4], variances=[1, 1])
    >>> hmm(truth.sample(1000, rng=0)).n_states
    2
    """
    choice(criterion, "criterion", ("bic", "cv"))
    if real(tol, "tol") < 0:
        raise ValueError(f"tol must not be negative, but is {tol}")
    restarts, max_iter = whole(restarts, "restarts", 1, MAX_RESTARTS), whole(max_iter, "max_iter", 1)
    if initial is not None:
        if not isinstance(initial, HiddenMarkov):
            raise TypeError(f"initial must be a HiddenMarkov, not {type(initial).__name__}")
        if n_states not in (None, initial.n_states) or emission not in (None, initial.emission):
            raise ValueError("initial fixes n_states and emission; leave them out")
        n_states, emission = initial.n_states, initial.emission
    families = plausible_emissions(data, nan_policy) if emission is None else [emission]
    choice(families[0], "emission", ("categorical", "gaussian", "poisson"))
    problems, workers = Problem.each(data, families, initial, nan_policy), connected(workers)
    problem = problems[0] if len(problems) == 1 else min(problems, key=partial(_quick_bic, n_states, workers))
    search = Search(problem.data, problem.single, restarts, max_iter, tol, seed_word(rng), workers)
    sizes, scores = _sizes(n_states, problem.data), dict[int, float]()
    if initial is not None:
        run = Run(problem.scaled(initial._parameters))
    elif len(sizes) == 1:
        run = search.rough(sizes[0], None)
    else:
        run, scores = choose(search, sizes, criterion, PATIENCE if n_states is None else len(sizes))
    run, stalled = search.polished(run)
    notes = [f"The likelihood was still rising at max_iter={max_iter}; raise it."] * (not run.settled)
    notes += ["Two states can be merged at no cost: the fit stalled, or the data need fewer states."] * stalled
    if n_states is None and len(run.parameters.start) == MOST_TRIED:
        notes.append(f"The search ends at {MOST_TRIED} states; pass a range as n_states to try more.")
    if len(problems) > 1:
        notes.append(f'BIC chose emission="{problem.single.name}" for these whole numbers.')
    if strays := _stray_states(run, problem):
        notes.append(
            f"A few outliers take up {counted(strays, 'state')}; if they are errors, "
            'make them NaN and pass nan_policy="omit".'
        )
    shift = problem.data.n * problem.log_scale
    scores = {size: score + shift * (2 if criterion == "bic" else 1 / problem.data.n) for size, score in scores.items()}
    curve = tuple(score - shift for score in run.curve)
    evidence = Fitted(problem.data.n, curve, run.settled and not stalled, criterion, scores, tuple(notes))
    return problem.model(run, evidence, ordered=initial is None)


@dataclass(frozen=True, eq=False)
class Problem:
    """The data, with measurements brought to unit scale, and their law under a `single` state."""

    data: Observations
    single: Emissions
    alphabet: Array | None = None
    center: Any = 0.0
    scale: Any = 1.0

    @classmethod
    def each(
        cls, data: Series, families: list[str], initial: HiddenMarkov | None, nan_policy: NanPolicy
    ) -> list["Problem"]:
        """For the first of the families, and those of the rest that can take the data."""
        problems = [cls.of(data, families[0], initial, nan_policy)]
        for family in families[1:]:
            with suppress(ValueError):
                problems.append(cls.of(data, family, initial, nan_policy))
        return problems

    @classmethod
    def of(cls, data: Series, emission: str, initial: HiddenMarkov | None, nan_policy: NanPolicy) -> "Problem":
        if emission == "categorical":
            symbols = as_symbols(data, "data", nan_policy)
            if initial is not None and ((symbols := symbols.recoded(initial.alphabet)).codes == symbols.k).any():
                raise ValueError("data has symbols outside the alphabet of initial")
            coded, guess = of_symbols(symbols), Categorical(np.zeros(0))
            return cls(coded, guess.refitted(coded, coded.counts[:, None]), symbols.alphabet)
        width = None if initial is None else initial._parameters.emissions.width
        coded = of_numbers(data, "data", nan_policy, emission == "poisson", width)
        if not coded.n:
            raise ValueError("data is empty, or holds nothing but gaps")
        if emission == "poisson":
            return cls(coded, Poisson(np.zeros(0)).refitted(coded, coded.counts[:, None]))
        if not (width := coded.values.shape[1]) < min(coded.n, MAX_COLUMNS + 1):
            raise ValueError(
                f"Gaussian emissions take up to {MAX_COLUMNS} columns and fewer than the samples, not {width}"
            )
        center, scale, floor = np.transpose([_units(column[coded.present]) for column in coded.values.T])
        coded = replace(coded, values=(coded.values - center) / scale)
        usual = coded.values[(np.abs(coded.values) < 1000).all(axis=1)]  # an outlier would lie on a line with the rest
        if (
            len(scale) > 1
            and len(usual)
            and np.linalg.matrix_rank(usual - usual[0], 1e-5 * len(usual) ** 0.5) < len(scale)
        ):
            raise ValueError("a column of data is a linear function of the others, so it has no density; leave it out")
        normal = Gaussian(np.zeros((1, len(scale) * (len(scale) + 1))), floor)
        return cls(coded, normal.refitted(coded, coded.counts[:, None]), None, center, scale)

    @property
    def log_scale(self) -> float:
        return float(np.log(self.scale).sum())

    def scaled(self, model: Parameters) -> Parameters:
        """A user's model in these units, with nothing quite impossible."""
        rows = _rescaled(model.emissions, -self.center / self.scale, 1 / self.scale).rows
        model = model._replace(emissions=self.single.having(rows))
        return model.from_roots(model.roots())

    def model(self, run: Run, evidence: Fitted, ordered: bool) -> HiddenMarkov:
        found, stationary = run.parameters, bic_with_start(run, self.data)[1]
        emissions = _rescaled(found.emissions, self.center, self.scale)
        order = np.lexsort(emissions.means.T[::-1]) if ordered else np.arange(len(found.start))
        start, transitions = None if stationary else found.start[order], found.transitions[np.ix_(order, order)]
        return HiddenMarkov._assembled(
            transitions, emissions.having(emissions.rows[order]), start, self.alphabet, evidence
        )


def _units(column: Array) -> tuple[float, float, float]:
    """A centre and a scale that outliers do not move, and in those units the least variance of a state.

    A narrower one could sit on a single value of rounded data, and claim more than all of its probability.
    """
    values = np.sort(column)
    low, center, high = values[len(values) * np.arange(1, 4) // 4]
    if values[0] == values[-1]:
        raise ValueError("data has a constant column, but Gaussian emissions must vary; leave it out")
    if max(-values[0], values[-1]) > 1e100 or (scale := (high - low) / 1.35 or values.std()) < 1e-100:
        raise ValueError("the variances of data would be beyond floating point; change its unit")
    steps = np.diff(values)
    return center, scale, max((steps[steps > 0].min() / scale) ** 2 / 3, 1e-20)


def _rescaled(emissions: Emissions, shift: Any, scale: Any) -> Emissions:
    if not isinstance(emissions, Gaussian):
        return emissions
    return Gaussian(Gaussian.joined(emissions.means * scale + shift, emissions.covariances * np.outer(scale, scale)))


def _sizes(n_states: Any, data: Observations) -> list[int]:
    if n_states is None:
        return list(range(1, min(MOST_TRIED, math.isqrt(data.n)) + 1))
    sizes = sorted(set(wholes(n_states, "n_states", 1))) if np.iterable(n_states) else [n_states]
    if not sizes:
        raise ValueError("n_states is empty")
    sizes = [whole(size, "n_states", 1, MAX_STATES) for size in sizes]
    if sizes[-1] > data.n:
        raise ValueError(f"{data.n} samples are too few for {sizes[-1]} states; use fewer states")
    data.check_size(sizes[-1])
    return sizes


def _quick_bic(n_states: Any, workers: Workers, problem: Problem) -> float:
    """The least BIC of a few small models of the start of the data. Whole numbers make densities probabilities."""
    sizes = _sizes(n_states, problem.data)[:4]
    first = int(problem.data.present[problem.data.codes].argmax())
    data = problem.data.stretches([(first, min(first + max(SCOUTED, sizes[-1]), len(problem.data)))])
    search = Search(data, problem.single, 4, ROUGH_PASSES // 3, ROUGH, 0, workers)
    return min(bic_with_start(search.compared(n, None), data)[0] for n in sizes) + 2 * data.n * problem.log_scale


def _stray_states(run: Run, problem: Problem) -> int:
    """How many states serve only a handful of the samples."""
    if problem.alphabet is not None or problem.data.n < 100:
        return 0
    laws = np.empty((len(problem.data), len(run.parameters.start)))
    scaled_pass(run.parameters, problem.data, laws, np.empty(len(laws)))
    usage = laws.sum(axis=0)
    return int(((usage > 0.5) & (usage < 3.5)).sum())
