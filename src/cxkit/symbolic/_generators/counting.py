"""From a trained draft or a fitted machine to the counts that a generator keeps."""

from dataclasses import replace

import numpy as np

from cxkit._core.types import Array
from cxkit.symbolic._generators.drafts import Draft
from cxkit.symbolic._generators.edges import Edges
from cxkit.symbolic._generators.evidence import Evidence
from cxkit.symbolic._generators.training import Data
from cxkit.symbolic._machines.machine import Machine
from cxkit.symbolic._model import final_symbols, normalized

#: A state's edges with counts under RARE are dropped, the rarest first, up to the fraction DROPPED of its visits.
RARE, DROPPED = 0.5, 0.005
#: Added to the counts of the states, so that none has no edges or no probability.
LEAST_COUNT = 1e-6


def machine_evidence(machine: Machine) -> Evidence:
    """It keeps a copy of the machine that can predict, but has nothing for intervals of its own."""
    fit = machine.evidence
    assert fit is not None
    counts = Edges.of_machine(fit.next_state, fit.counts.astype(float))
    starts = None if fit.first is None else machine.start * fit.first.sum()
    predictor = Machine._fitted(replace(fit, rivals=(), notes=()), machine.alphabet)
    return Evidence(counts, machine.occupancy, starts, fit.n, machine.n_parameters, machine=predictor)


def draft_evidence(draft: Draft, data: Data) -> Evidence:
    """The commonest state comes first. After a symbol that only ends trials, a new trial starts."""
    counts, starts = data.expected_counts(draft)
    visits = counts.sum(axis=(0, 2)) + LEAST_COUNT
    counts, occupancy = draft.transitions * visits[:, None], normalized(visits)
    starts = starts + LEAST_COUNT * occupancy
    for symbol in final_symbols(data.stream.symbols()):
        counts[symbol] = np.outer(counts[symbol].sum(axis=1), normalized(starts))
    order = np.argsort(-occupancy, kind="stable")
    edges = _without_rare(Edges.of_matrices(counts[:, order][:, :, order]))
    n_parameters = _free_probabilities(edges, draft.tied)
    if not _begin_alike(starts, occupancy):
        return Evidence(edges, occupancy[order], None, data.stream.n_symbols, n_parameters)
    return Evidence(edges, occupancy[order], starts[order], data.stream.n_symbols, n_parameters + draft.n_states - 1)


def _without_rare(counts: Edges) -> Edges:
    order = np.lexsort((counts.weight, counts.source))
    as_rare = np.empty(len(counts))
    as_rare[order] = np.cumsum(counts.weight[order])
    as_rare -= (np.cumsum(counts.totals) - counts.totals)[counts.source]
    return counts.having((counts.weight >= RARE) | (as_rare > DROPPED * counts.totals[counts.source]))


def _free_probabilities(counts: Edges, tied: bool) -> int:
    """Those of the edges that the data are likely to have taken."""
    n = counts.n_states
    pairs = np.bincount(counts.source * n + counts.target, counts.weight)
    tables = [counts.emissions, pairs] if tied else [counts.weight]
    return sum(max(int(np.count_nonzero(table >= RARE)) - n, 0) for table in tables)


def _begin_alike(starts: Array, occupancy: Array) -> bool:
    """Whether a start distribution pays for its probabilities by Akaike's criterion, with two nats to spare."""
    return bool(starts @ np.log(normalized(starts) / occupancy) > len(starts) + 1)
