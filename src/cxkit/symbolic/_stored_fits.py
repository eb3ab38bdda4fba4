"""The saved fields of weighted trees and transducers. `_storage` imports this file, so its checks are imported late."""

from typing import Any

import numpy as np

from cxkit._core.data.labels import code_dtype
from cxkit._core.data.symbols import Symbols
from cxkit._core.limits import MAX_ALPHABET, MAX_DEPTH
from cxkit._core.options import real, whole
from cxkit._core.types import Array
from cxkit.symbolic._reconstruction.transducer import Transducer
from cxkit.symbolic._trees.ctw import WeightedTrees


def weighted_fields(model: WeightedTrees) -> dict[str, Any]:
    # The data are smaller than their tree, and `update` needs them.
    data = {"codes": model._symbols.codes.tolist(), "bounds": model._symbols.bounds.tolist()}
    return {"max_depth": model.max_depth, "beta": model._given_beta} | data


def weighted(fields: dict[str, Any], alphabet: Array) -> WeightedTrees:
    from cxkit.symbolic._storage import _integers, _require

    n, k = len(fields["codes"]), len(alphabet)
    codes = _integers(fields, "codes", (n,), 0, k - 1).astype(code_dtype(k))
    bounds = _integers(fields, "bounds", (len(fields["bounds"]),), 0, n)
    _require(bounds[0] == 0 and bounds[-1] == n and (np.diff(bounds) > 0).all(), "the bounds do not divide the codes")
    beta = None if fields["beta"] is None else real(fields["beta"], "beta", 0, 1)
    depth = whole(fields["max_depth"], "max_depth", 0, MAX_DEPTH)
    return WeightedTrees(Symbols(codes, bounds, alphabet), depth, beta)._counted()


def transducer_fields(model: Transducer) -> dict[str, Any]:
    from cxkit.symbolic._storage import _alphabet_fields

    tables = {"next_state": model.next_state.tolist(), "counts": model.counts.tolist()}
    return {"input_alphabet": _alphabet_fields(model.input_alphabet), "notes": model.notes} | tables


def transducer(fields: dict[str, Any], alphabet: Array) -> Transducer:
    from cxkit.symbolic._storage import _MOST_COUNT, _alphabet, _integers, _require

    inputs = _alphabet(fields["input_alphabet"])
    shape = (len(fields["counts"]), len(inputs), len(alphabet))
    _require(shape[1] * shape[2] <= MAX_ALPHABET, "the alphabets are too large")
    counts = _integers(fields, "counts", shape, 0, _MOST_COUNT)
    next_state = _integers(fields, "next_state", shape, -1, shape[0] - 1).astype(np.int32)
    _require(counts.sum(dtype=float) < 2.0**62, "the counts are too large")
    _require(counts.any(axis=(1, 2)).all() and counts[next_state >= 0].all(), "a state or an edge has no counts")
    return Transducer(next_state, counts, inputs, alphabet, tuple(map(str, fields["notes"])))
