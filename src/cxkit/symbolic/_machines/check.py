"""How far a machine can be trusted on given data."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from cxkit._core.data.symbols import Symbols, as_symbols
from cxkit._core.types import Array, NanPolicy, Seed, Series, Workers
from cxkit.inference import Significance, simulate
from cxkit.symbolic._machines.machine import Machine
from cxkit.symbolic._machines.residuals import LEAST_EXPECTED, Residuals, dependence
from cxkit.symbolic._reconstruction.causal_states import ample_size, causal_states

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LEVEL = 0.01
#: The statistics are normal scores, so long data need no replicates as long.
MOST_SIMULATED = 1 << 20
#: A large machine is tested in its commonest states, up to this many states times symbols. The rest have few data.
MOST_CELLS = 1 << 16


@dataclass(frozen=True, eq=False)
class Check:
    """What `Machine.check` found.

    `fit` tests that the data follow the machine, and `halves` that their two halves follow one law.
    `state_counts` gives the number of causal states found from ever more of the data. The tests use the share `known`
    of the data, where the state is certain.
    """

    fit: Significance
    halves: Significance
    state_counts: dict[int, int]
    known: float

    @property
    def pvalue(self) -> float:
        """That of the test of fit."""
        return self.fit.pvalue

    @property
    def fits(self) -> bool:
        return self.fit.pvalue > LEVEL

    @property
    def halves_differ(self) -> bool:
        return self.halves.pvalue <= LEVEL

    @property
    def growing(self) -> bool:
        """Whether all the data give more states than an eighth or a half of them."""
        counts = list(self.state_counts.values())
        return counts[-1] > min(counts)

    @property
    def notes(self) -> tuple[str, ...]:
        """A sentence for each finding; none if all is well."""
        growth = ", ".join(f"{states:,} from {n:,}" for n, states in self.state_counts.items())
        findings = {
            f"The model does not fit (p = {self.pvalue:.2g}): the data hold structure that it misses.": not self.fits,
            f"The number of states is still growing with the data ({growth} symbols), so the statistical complexity "
            "is a lower bound.": self.growing,
            f"The two halves of the data differ (p = {self.halves.pvalue:.2g}): the source may not be stationary, and "
            "the measures then describe a mixture.": self.halves_differ,
            f"The state is certain for only {self.known:.0%} of the data, so the tests have little to go on.": (
                self.fits and self.known < 0.2
            ),
        }
        return tuple(sentence for sentence, found in findings.items() if found)

    def __repr__(self) -> str:
        return " ".join(self.notes) or (
            f"The model fits (p = {self.fit.pvalue:.2g}), the halves agree (p = {self.halves.pvalue:.2g}) "
            "and the number of states has settled."
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the statistic of the test of fit against its null sample."""
        return self.fit.plot(ax)


@dataclass(frozen=True, eq=False)
class _Null:
    """Draws coded data in the segments `bounds`, which spares each replicate the checks on input."""

    machine: Machine
    bounds: Array

    def sample(self, n: int, *, rng: Seed = None) -> Symbols:
        return self.machine._drawn(n, rng, self.bounds)


def check(
    machine: Machine,
    data: Series,
    n_resamples: int = 199,
    rng: Seed = 0,
    workers: Workers = None,
    nan_policy: NanPolicy = "raise",
    *,
    searched: bool = False,
) -> Check:
    """As `Machine.check`. `searched` says that the machine is ``causal_states(data)``, which spares one search."""
    own, minimal = as_symbols(data, "data", nan_policy), machine.minimize()
    symbols = own.recoded(minimal.alphabet)
    bounds = symbols.spread(min(ample_size(own), MOST_SIMULATED)).bounds
    # Finding the state anew costs a step for every state, which many trials cannot afford in each replicate.
    same_trials = len(bounds) * minimal.n_states <= 1 << 21
    bounds = bounds if same_trials else bounds[[0, -1]]
    size = int(bounds[-1])
    fit, halves, known = _statistics(minimal, size, True, symbols)
    statistics = partial(_statistics, minimal, size, False)
    null = simulate(_Null(minimal, bounds), statistics, size, n_resamples=n_resamples, rng=rng, workers=workers)
    impossible = machine.evidence is None and machine.log_likelihood(symbols) == -np.inf
    if impossible or (same_trials and known < null[:, 2].min() - 0.1):  # its own samples reveal the state far sooner
        fit = np.inf
    sizes = [len(own) // share for share in (8, 2) if len(own) // share >= 20]
    state_counts = {size: causal_states(own.between(0, size), workers=workers).n_states for size in sizes}
    state_counts[len(own)] = (machine if searched else causal_states(own, workers=workers)).n_states
    return Check(Significance(fit, null[:, 0]), Significance(halves, null[:, 1]), state_counts, known)


def _statistics(machine: Machine, size: int, observed: bool, symbols: Symbols) -> tuple[float, float, float]:
    """Normal scores against the fit and against the likeness of the halves, and the share of states known.

    Only the cells that would take part for `size` symbols do, or longer data would run more tests than the replicates.
    """
    n, k = len(symbols), len(machine.alphabet)
    least = LEAST_EXPECTED * n / size
    width = max(k, int(symbols.codes.max()) + 1)  # with a column for symbols outside the alphabet
    states, row = np.arange(machine.n_states), None
    if machine.n_states * k > MOST_CELLS:
        states = np.argsort(-machine.stationary, kind="stable")[: MOST_CELLS // k]
        row = np.full(machine.n_states + 1, -1, np.int32)
        row[states] = np.arange(len(states))
    residuals = Residuals(len(states), width, size)
    so_far, known = [], 0
    for begin, end in ((0, n // 2), (n // 2, n)):
        for part in symbols.between(begin, end).chunks():
            path = machine._exact_filter.path(part)
            known += int(np.count_nonzero(path >= 0))
            residuals.add(path if row is None else row[path], part)
        so_far.append(residuals.counts())
    first, counts = so_far
    # The probabilities are exact for what the machine itself drew. For other data they are only a sample's.
    pair = np.zeros((len(states), 2, width), np.int64)
    if observed and machine.evidence:
        ties = np.unique(machine.evidence.ties[states], return_inverse=True)[1]
        np.add.at(pair[:, 0], ties, counts)
        pair[ties, 1, :k] = machine.evidence.counts[states]
    else:
        pair[:, 0], pair[:, 1, :k] = counts, machine.probabilities[states] * 1e14
    halves = dependence(np.stack((first, counts - first), axis=1), least)
    return max(residuals.score(least), dependence(pair, LEAST_EXPECTED)), halves, known / n
