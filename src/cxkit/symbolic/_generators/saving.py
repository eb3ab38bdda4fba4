"""The saved fields of a generator. docs/formats.md describes them."""

from dataclasses import replace

import numpy as np

from cxkit._core.limits import check_cells
from cxkit._core.options import probability, real, whole
from cxkit._core.types import Array
from cxkit.symbolic._generators.edges import Edges
from cxkit.symbolic._generators.evidence import Evidence, Precision
from cxkit.symbolic._machines.machine import Machine
from cxkit.symbolic._storage import MOST_COUNT, Fields, alphabet_fields, read_integers, read_reals, require


def edge_fields(edges: Edges) -> Fields:
    names = ("source", "symbol", "target", "weight")
    return {"n_states": edges.n_states} | {name: getattr(edges, name).tolist() for name in names}


def read_edges(fields: Fields, k: int) -> Edges:
    # The kernels index with these arrays unchecked.
    shape = (len(fields["weight"]),)
    n = whole(fields["n_states"], "n_states", 1, shape[0])
    check_cells(n, k)
    source, target = (read_integers(fields, name, shape, 0, n - 1) for name in ("source", "target"))
    symbol, weight = read_integers(fields, "symbol", shape, 0, k - 1), read_reals(fields, "weight", shape)
    edges = Edges.gathered(n, k, source, symbol, target, weight)
    require(len(edges) == len(weight), "an edge is repeated, or its weight is not positive")
    require(edges.totals.all(), "a state has no edges")
    return edges


def read_weights(fields: Fields, name: str, n: int) -> Array:
    weights = read_reals(fields, name, (n,))
    require(weights.min() >= 0 and weights.any(), f"{name} is negative or all 0")
    return weights


def read_distribution(fields: Fields, name: str, n: int) -> Array:
    distribution = read_weights(fields, name, n)
    require(np.isclose(distribution.sum(), 1), f"{name} does not sum to 1")
    return distribution


def evidence_fields(evidence: Evidence) -> Fields:
    """All but the counts, which are saved as the weights of the edges."""
    fields = {name: getattr(evidence, name) for name in ("n", "n_parameters", "discount", "notes")}
    fields |= {"occupancy": evidence.occupancy.tolist(), "scores": evidence.scores}
    if evidence.starts is not None:
        fields["starts"] = evidence.starts.tolist()
    if evidence.machine is not None:
        fields["machine"] = {"alphabet": alphabet_fields(evidence.machine.alphabet)} | evidence.machine._to_fields()
    if evidence.precision is not None:
        fields["precision"] = evidence.precision._asdict()
    return fields


def read_evidence(fields: Fields, counts: Edges) -> Evidence:
    evidence = Evidence(
        counts,
        read_distribution(fields, "occupancy", counts.n_states),
        read_weights(fields, "starts", counts.n_states) if "starts" in fields else None,
        whole(fields["n"], "n", 1, MOST_COUNT),
        whole(fields["n_parameters"], "n_parameters", 0),
        probability(fields["discount"], "discount"),
        Machine._from_fields(fields["machine"]) if "machine" in fields else None,
        scores={int(size): real(score, "scores") for size, score in dict(fields["scores"]).items()},
        notes=tuple(map(str, fields["notes"])),
    )
    require(evidence.machine is None or len(evidence.machine.alphabet) == counts.k, "the machine has other symbols")
    if "precision" not in fields:
        return evidence
    saved = Precision(**fields["precision"])
    require(all(real(value, "precision") >= 0 for value in saved), "precision is negative")
    require(saved.n_batches >= 2 and saved.optimism > 0, "precision has too few batches or no optimism")
    return replace(evidence, precision=saved)
