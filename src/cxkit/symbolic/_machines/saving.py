"""The saved form of a fitted machine's evidence."""

import numpy as np

from cxkit._core.options import probability, whole
from cxkit._core.types import Array
from cxkit.symbolic._machines.evidence import Evidence
from cxkit.symbolic._machines.intervals import MEASURES, Stability
from cxkit.symbolic._machines.structure import closed_classes
from cxkit.symbolic._storage import MOST_COUNT, Fields, read_counts, read_integers, read_reals, require
from cxkit.symbolic._trees.predictor import TreePredictor


def evidence_fields(evidence: Evidence) -> Fields:
    saved: Fields = {
        "n": evidence.n,
        "counts": evidence.counts.tolist(),
        "ties": evidence.ties.tolist(),
        "leak": evidence.leak,
        "notes": evidence.notes,
        "rivals": [
            table_fields(rival.next_state, rival.probabilities) | evidence_fields(rival) for rival in evidence.rivals
        ],
    }
    if evidence.tree:
        saved["tree"] = evidence.tree._to_fields()
    if evidence.first is not None and evidence.visits is not None:
        saved |= {"first": evidence.first.tolist(), "visits": evidence.visits.tolist()}
    return {"evidence": saved}


def table_fields(next_state: Array, probabilities: Array) -> Fields:
    return {"next_state": next_state.tolist(), "probabilities": probabilities.tolist()}


def read_evidence(fields: Fields, k: int) -> Evidence:
    n_states, saved, alphabet = len(fields["next_state"]), fields["evidence"], {"alphabet": fields["alphabet"]}
    graph = read_integers(fields, "next_state", (n_states, k), -1, n_states - 1).astype(np.int32)
    counts, ties = read_counts(saved, graph.shape, 0), read_integers(saved, "ties", (n_states,), 0, n_states - 1)
    require(np.array_equal(counts > 0, graph >= 0) and counts.any(axis=1).all(), "the counts do not match the edges")
    first = visits = None
    if "first" in saved:
        first = read_counts({"counts": saved["first"]}, graph.shape, 0)
        visits = read_counts({"counts": saved["visits"]}, (n_states,), 0)
        require(first.any() and not first[graph < 0].any(), "the first moves do not match the edges")
    else:
        require(len(closed_classes(graph)[0]) == n_states, "a machine with no start has transient states")
    return Evidence(
        graph,
        counts,
        ties,
        whole(saved["n"], "n", 1, MOST_COUNT),
        probability(saved["leak"], "leak"),
        tuple(map(str, saved["notes"])),
        tuple(read_evidence(rival | alphabet, k) for rival in saved["rivals"]),
        TreePredictor._from_fields(saved["tree"] | alphabet) if "tree" in saved else None,
        first,
        visits,
    )


def stability_fields(stability: Stability) -> Fields:
    if not (stability.unbounded or len(stability.halves)):
        return {}
    return {"stability": stability._asdict() | {"halves": stability.halves.tolist()}}


def read_stability(fields: Fields) -> Stability:
    saved = fields["stability"]
    shape = len(saved["halves"]), len(MEASURES)
    halves = read_reals(saved, "halves", shape) if saved["halves"] else np.zeros(shape)
    require(len(halves) != 1, "there is only one half")
    return Stability(bool(saved["unbounded"]), halves, whole(saved["units"], "units", 2))
