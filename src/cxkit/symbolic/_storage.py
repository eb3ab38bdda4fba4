"""Models as JSON. docs/formats.md describes the layout; a change to it needs a new version and a migration."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cxkit._core.data.labels import alphabet_array
from cxkit._core.files import write_text
from cxkit._core.limits import MAX_ALPHABET, MAX_DEPTH, MAX_FILE
from cxkit._core.options import probability, real, whole
from cxkit._core.types import Array, FilePath
from cxkit.symbolic import _stored_fits
from cxkit.symbolic._hidden.model import PARAMETERS, Fitted, HiddenMarkov
from cxkit.symbolic._hidden.operators import Dynamics, Linear, ObservableOperators, PredictiveStates, Spectrum
from cxkit.symbolic._machines.machine import Evidence, Machine
from cxkit.symbolic._reconstruction.transducer import Transducer
from cxkit.symbolic._trees.contexts import Contexts
from cxkit.symbolic._trees.ctw import WeightedTrees
from cxkit.symbolic._trees.tree import ContextTree

FORMAT, VERSION = "cxkit-model", 1
Fields = dict[str, Any]
_NUMERIC = {np.dtype(code).name for code in "?bhiqBHIQefd"}
_MOST_COUNT = 1 << 52


class Kind(NamedTuple):
    """`write` gives a model's own fields. `read` takes them with its alphabet, or with None if it has none."""

    cls: type
    write: Callable[[Any], Fields]
    read: Callable[[Fields, Any], Any]


def save(model: Any, path: FilePath) -> None:
    names = {kind.cls: name for name, kind in KINDS.items()}
    name = next((names[cls] for cls in type(model).__mro__ if cls in names), None)
    if name is None:
        raise TypeError(f"a {type(model).__name__} cannot be saved")
    fields: Fields = {"format": FORMAT, "version": VERSION}
    if hasattr(model, "alphabet"):
        fields["alphabet"] = _alphabet_fields(model.alphabet)
    write_text(path, json.dumps(fields | {"kind": name} | KINDS[name].write(model), allow_nan=False) + "\n")


def load(path: FilePath) -> Any:
    """Read any model that ``save`` wrote. The file is data alone: no code in it is run."""
    if Path(path).stat().st_size > MAX_FILE:
        raise ValueError(f"{path} is past the limit of {MAX_FILE:,} bytes")
    try:
        fields = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not a saved model, since it is not JSON ({error})") from None
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise ValueError(f"{path} is not a saved model; write one with `cxkit analyze --save` or model.save")
    if fields.get("version") != VERSION:
        raise ValueError(f"{path} has format version {fields.get('version')!r}; upgrade cxkit to read it")
    if isinstance(fields.get("kind"), str) and fields["kind"] not in KINDS:
        raise ValueError(f"{path} holds a kind of model that this release does not know; upgrade cxkit to read it")
    try:
        measured = fields["kind"] == "hidden_markov" and "emissions" not in fields
        return KINDS[fields["kind"]].read(fields, None if measured else _alphabet(fields["alphabet"]))
    except (LookupError, TypeError, ValueError, OverflowError, RecursionError) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is a damaged model: {cause}") from None


def _alphabet_fields(alphabet: Array) -> Fields:
    symbols, kind = alphabet.tolist(), {"U": "str", "S": "bytes"}.get(alphabet.dtype.kind, alphabet.dtype.name)
    if kind == "bytes":
        symbols = [symbol.decode("latin-1") for symbol in symbols]
    if not all(isinstance(symbol, str | int | float) for symbol in symbols):
        raise TypeError("only models whose symbols are numbers or text can be saved")
    return {"type": kind, "symbols": symbols}


def _alphabet(fields: Fields) -> Array:
    kind, symbols = fields["type"], list(fields["symbols"])
    _require(0 < len(symbols) <= MAX_ALPHABET, "the alphabet is empty or too large")
    _require(all(isinstance(symbol, str | int | float) for symbol in symbols), "a symbol is not a number or text")
    _require(sorted(set(symbols)) == symbols, "the alphabet is not sorted")
    _require(kind in ("str", "bytes", "object", *_NUMERIC), "the type of the alphabet is unknown")
    if kind in _NUMERIC:
        alphabet = np.array(symbols, kind)
        _require(alphabet.tolist() == symbols, "the alphabet does not fit its type")
        return alphabet
    return alphabet_array([str(symbol).encode("latin-1") for symbol in symbols] if kind == "bytes" else symbols)


def _machine_fields(machine: Machine) -> Fields:
    fields: Fields = {"next_state": machine.next_state.tolist(), "probabilities": machine.probabilities.tolist()}
    if evidence := machine.evidence:
        fields["evidence"] = {
            "n": evidence.n,
            "counts": evidence.counts.tolist(),
            "ties": evidence.ties.tolist(),
            "leak": evidence.leak,
            "notes": evidence.notes,
            "rivals": [_machine_fields(rival) for rival in evidence.rivals],
        }
        if isinstance(evidence.tree, ContextTree):
            fields["evidence"]["tree"] = _tree_fields(evidence.tree)
    return fields


def _machine(fields: Fields, alphabet: Array) -> Machine:
    machine = Machine(fields["next_state"], fields["probabilities"], alphabet)
    if "evidence" in fields:
        saved = fields["evidence"]
        counts = _integers(saved, "counts", machine.next_state.shape, 0, _MOST_COUNT)
        ties = _integers(saved, "ties", (machine.n_states,), 0, machine.n_states - 1)
        _require(np.array_equal(counts > 0, machine.next_state >= 0), "the counts do not match the edges")
        _require(len(machine._recurrent) == machine.n_states, "a fitted machine has transient states")
        leak = real(saved["leak"], "leak")
        _require(0 <= leak <= 1, "leak is not from 0 to 1")
        rivals = tuple(_machine(rival, alphabet) for rival in saved["rivals"])
        _require(all(rival.evidence for rival in rivals), "a rival has no counts")
        n, notes = whole(saved["n"], "n", 1, _MOST_COUNT), tuple(map(str, saved["notes"]))
        tree = _tree(saved["tree"], machine.alphabet) if "tree" in saved else None
        machine.evidence = Evidence(n, counts, ties, leak, notes, rivals, tree)
    return machine


def _tree_fields(tree: ContextTree) -> Fields:
    names = ("parent", "symbol", "row", "next_symbol", "counts")
    fields = {name: getattr(tree._nodes, name).tolist() for name in names} | {"pooled": tree._pooled}
    return fields | ({} if tree.posterior is None else {"posterior": tree.posterior})


def _tree(fields: Fields, alphabet: Array) -> ContextTree:
    # The kernels index with these arrays unchecked, so every invariant is checked here.
    k, n, entries = len(alphabet), len(fields["parent"]), len(fields["counts"])
    parent, symbol = _integers(fields, "parent", (n,), 0, n - 1), _integers(fields, "symbol", (n,), 0, k - 1)
    row = _integers(fields, "row", (n + 1,), 0, entries)
    next_symbol = _integers(fields, "next_symbol", (entries,), 0, k - 1)
    counts = _integers(fields, "counts", (entries,), 1, _MOST_COUNT)
    _require(counts.sum(dtype=float) < 2.0**62, "the counts are too large")
    _require((parent < np.maximum(np.arange(n), 1)).all(), "a node stands before its parent")
    _require((np.diff(parent[1:] * k + symbol[1:]) > 0).all(), "the nodes are out of order")
    _require(row[0] == 0 and row[-1] == entries and (np.diff(row) > 0).all(), "the rows do not divide the counts")
    _require((np.diff(np.repeat(np.arange(n), np.diff(row)) * k + next_symbol) > 0).all(), "a row is out of order")
    nodes = Contexts(k, parent, symbol.astype(np.uint16), row, next_symbol.astype(np.uint16), counts)
    _require(len(nodes.level_starts) <= MAX_DEPTH + 2, "the tree is too deep")
    posterior = probability(fields["posterior"], "posterior") if "posterior" in fields else None
    return ContextTree(nodes, alphabet, bool(fields["pooled"]), posterior)


def _hidden_fields(model: HiddenMarkov) -> Fields:
    names = PARAMETERS[model.emission] + ("start",) * (not model._starts_stationary)
    fields: Fields = {name: getattr(model, name).tolist() for name in names}
    return fields | ({"evidence": asdict(model.evidence)} if model.evidence else {})


def _hidden(fields: Fields, alphabet: Array | None) -> HiddenMarkov:
    given = {name: fields.get(name) for name in ("emissions", "means", "variances", "rates", "start")}
    model = HiddenMarkov(fields["transitions"], alphabet=alphabet, **given)
    if "evidence" in fields:
        saved = fields["evidence"]
        n, curve = whole(saved["n"], "n", 1, _MOST_COUNT), tuple(real(score, "curve") for score in saved["curve"])
        scores = {int(size): real(score, "scores") for size, score in dict(saved["scores"]).items()}
        notes = tuple(map(str, saved["notes"]))
        model.evidence = Fitted(n, curve, bool(saved["converged"]), str(saved["criterion"]), scores, notes)
    return model


def _linear_fields(model: Linear) -> Fields:
    fields = {
        name: np.asarray(value).tolist() for name, value in (model._dynamics._asdict() | vars(model.evidence)).items()
    }
    return fields | ({"actions": _alphabet_fields(model.input_alphabet)} if isinstance(model, PredictiveStates) else {})


def _linear(fields: Fields, alphabet: Array) -> Linear:
    actions = _alphabet(fields["actions"]) if fields["kind"] == "predictive_states" else None
    m, k, rank = 1 if actions is None else len(actions), len(alphabet), len(fields["operators"][0])
    operators, limits = _reals(fields, "operators", (m * k, rank, rank)), _reals(fields, "limits", (2, rank))
    frequencies = _reals(fields, "frequencies", (m, k))
    _require(frequencies.min() > 1e-100 and np.allclose(frequencies.sum(axis=1), 1), "the frequencies are no law")
    dynamics = Dynamics(operators, limits, frequencies, real(fields["floor"], "floor", 1e-100, 1))
    spectrum = (_reals(fields, name, (len(fields["noise"]),)) for name in ("singular_values", "noise"))
    evidence = Spectrum(whole(fields["n"], "n", 1, _MOST_COUNT), *spectrum)
    if actions is None:
        return ObservableOperators(dynamics, alphabet, evidence)
    return PredictiveStates(dynamics, alphabet, evidence, actions)


def _reals(fields: Fields, name: str, shape: tuple[int, ...]) -> Array:
    array = np.array(fields[name])
    _require(array.shape == shape and array.dtype.kind in "if", f"{name} is not an array of {shape} numbers")
    _require(np.abs(array).max() < 1e50, f"{name} is out of range")
    return array.astype(float)


def _integers(fields: Fields, name: str, shape: tuple[int, ...], least: int, most: int) -> Array:
    array = np.array(fields[name])
    _require(array.shape == shape and array.dtype.kind == "i", f"{name} is not an array of {shape} integers")
    _require(least <= array.min() and array.max() <= most, f"{name} is not from {least} to {most}")
    return array.astype(np.int64)


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


KINDS = {
    "machine": Kind(Machine, _machine_fields, _machine),
    "context_tree": Kind(ContextTree, _tree_fields, _tree),
    "weighted_trees": Kind(WeightedTrees, _stored_fits.weighted_fields, _stored_fits.weighted),
    "transducer": Kind(Transducer, _stored_fits.transducer_fields, _stored_fits.transducer),
    "hidden_markov": Kind(HiddenMarkov, _hidden_fields, _hidden),
    "observable_operators": Kind(ObservableOperators, _linear_fields, _linear),
    "predictive_states": Kind(PredictiveStates, _linear_fields, _linear),
}
