"""Belief propagation and the mean field: the fixed points of two free energies (Yedidia, Freeman and Weiss 2005)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cx_ext.montecarlo import belief_propagation as kernels
from cxkit._core.limits import check_recording
from cxkit._core.options import real, whole
from cxkit._core.types import Array
from cxkit.montecarlo._spins.fields import Equilibrium, as_model, magnetization_of
from cxkit.montecarlo._spins.sites import Bonds
from cxkit.montecarlo._spins.spins import SpinModel


@dataclass(frozen=True, eq=False, repr=False)
class Approximation(Equilibrium):
    """Whether the fixed point was reached, and in how many passes over the sites."""

    converged: bool
    n_iter: int


class _Problem:
    """A model in units of its temperature."""

    def __init__(self, model: SpinModel, max_iter: int, tol: float) -> None:
        self.model, self.max_iter, self.tol = as_model(model), whole(max_iter, "max_iter", 1), real(tol, "tol", 0)
        bonds, field, n = model._energy.bonds(), model._energy.each_field(), model._sites.size
        if max(np.abs(bonds.weights).max(initial=0), np.abs(field).max(), 1e-100) > 1e100 * model.temperature:
            raise ValueError("the temperature must be above 0; use a small one")
        check_recording(6 * (n + len(bonds.neighbors)) * model.states, "the messages", "use a smaller model")
        self.owners, self.weights = bonds.owners(), bonds.each_weight()
        self.bonds = Bonds(bonds.starts, bonds.neighbors, self.weights * model._beta)
        self.field = np.ascontiguousarray(field * model._beta)
        self.order = np.argsort(bonds.tree_sums(np.ones(len(self.owners))), kind="stable")

    def solve(self, attempt: Callable[[Array], Approximation], bound: bool) -> Approximation:
        """Starts from no preference, and from a state of low energy. Symmetry alone can hold the first in place."""
        q, cold = self.model.states, self.model._replica(1, 0)._cooled(0)
        labels = cold._design.layout.unpack(cold._engine.state).ravel()
        if q == 2 and not np.ptp(self.field, axis=1).any() and labels.mean() < 0.5:
            labels = 1 - labels
        even, ordered = attempt(np.full(self.field.shape, 1 / q)), attempt(np.eye(q)[labels])
        if even.converged != ordered.converged and not bound:
            return even if even.converged else ordered
        return ordered if ordered.log_partition > even.log_partition + 1e-12 * (1 + abs(even.log_partition)) else even

    def iterate(self, one_pass: Callable[[Array, int], float]) -> tuple[bool, int]:
        """Passes run inwards and outwards in turn, so that two of them solve a tree."""
        for count in range(self.max_iter):
            if one_pass(self.order if count % 2 else self.order[::-1], count) < self.tol and count:
                return True, count + 1
        return False, self.max_iter

    def result(self, marginals: Array, alike: Array, entropy: float, *progress: Any) -> Approximation:
        """`alike` is the probability that a bond's ends agree."""
        model = self.model
        energy = float(model._energy.offset - self.weights @ alike / 2 - np.vdot(model._energy.each_field(), marginals))
        magnetization = float(magnetization_of(model, marginals.mean(axis=0)))
        shaped = marginals.reshape(*model.shape, model.states)
        return Approximation(shaped, entropy - model._beta * energy, energy / len(marginals), magnetization, *progress)


def mean_field(model: SpinModel, *, max_iter: int = 2000, tol: float = 1e-10) -> Approximation:
    """The best distribution with independent sites that iteration finds. Its `log_partition` is a lower bound.

    >>> from cxkit.montecarlo import Ising
    >>> print(f"{mean_field(Ising((8, 8), 2.0)).magnetization:.4f}")  # m = tanh(4 m / T)
    0.9575
    """
    from scipy.special import entr

    problem = _Problem(model, max_iter, tol)

    def attempt(marginals: Array) -> Approximation:
        progress = problem.iterate(lambda order, _: kernels.relax(*problem.bonds, problem.field, order, marginals))
        alike = np.einsum("ea,ea->e", marginals[problem.owners], marginals[problem.bonds.neighbors])
        return problem.result(marginals, alike, float(entr(marginals).sum()), *progress)

    return problem.solve(attempt, True)


def belief_propagation(model: SpinModel, *, max_iter: int = 2000, tol: float = 1e-10) -> Approximation:
    """The Bethe approximation to an `Ising` or `Potts` model, which is exact on a tree.

    >>> from cxkit.montecarlo import Ising
    >>> print(f"{belief_propagation(Ising(1000, 2.0)).energy:.6f}")  # -tanh(1 / T)
    -0.462117
    """
    from scipy.special import entr, log_softmax, logsumexp

    problem = _Problem(model, max_iter, tol)
    (starts, neighbors, weights), owners = problem.bonds, problem.owners
    reverse = np.empty(len(owners), np.int64)
    reverse[np.lexsort((neighbors, owners))] = np.lexsort((owners, neighbors))

    def attempt(start: Array) -> Approximation:
        messages = weights[:, None] * (start - start[:, :1])[neighbors]

        def one_pass(order: Array, count: int) -> float:
            damping = 0 if count < 50 else 0.5 if count > 500 else 0.2  # frustrated loops make messages swing
            return kernels.propagate(*problem.bonds, problem.field, order, reverse, messages, damping)

        progress = problem.iterate(one_pass)
        logs = problem.field + np.column_stack([np.bincount(owners, column, len(start)) for column in messages.T])
        marginals, cavity = np.exp(log_softmax(logs, axis=1)), log_softmax(logs[owners] - messages, axis=1)
        # Each bond's distribution is the product of its two cavities, with more weight where they agree.
        before, after = (np.logaddexp.accumulate(x, axis=1)[:, :-1] for x in (cavity, cavity[:, ::-1]))
        others = np.full(cavity.shape, -np.inf)
        others[:, 1:] = before
        others[:, :-1] = np.logaddexp(others[:, :-1], after[:, ::-1])
        same, differ = cavity + cavity[reverse] + weights[:, None], cavity + others[reverse]
        log_sum = logsumexp(np.logaddexp(same, differ), axis=1, keepdims=True)
        same, differ = np.exp(same - log_sum), np.exp(differ - log_sum)
        alike = same.sum(axis=1)
        pairs = log_sum.sum() - weights @ alike - 2 * np.vdot(same + differ, cavity)
        entropy = pairs / 2 - (np.diff(starts) - 1) @ entr(marginals).sum(axis=1)
        return problem.result(marginals, alike, float(entropy), *progress)

    return problem.solve(attempt, False)
