"""An input and an output side by side, as one sequence whose symbol x * n_outputs + y is the output y after input x."""

from dataclasses import replace
from typing import Any

import numpy as np

from cxkit._core.data.labels import code_dtype
from cxkit._core.data.symbols import Symbols, as_symbols
from cxkit._core.limits import MAX_ALPHABET
from cxkit._core.types import Array, NanPolicy, Series

#: What the caller's two arguments are called.
Names = tuple[str, str]


def fitting_pair(inputs: Series, outputs: Series, nan_policy: NanPolicy, names: Names) -> tuple[Symbols, Symbols]:
    """As `coded_pair`, over their own symbols."""
    x, y = coded_pair(inputs, outputs, nan_policy, names, (None, None))
    if not len(y):
        raise ValueError(f"{names[0]} or {names[1]} has a gap at every step")
    if x.k * y.k > MAX_ALPHABET:
        raise ValueError(
            f"{x.k:,} {names[0]} and {y.k:,} {names[1]} are past the limit of {MAX_ALPHABET:,} pairs; cut them into "
            "fewer classes, for instance with cx.symbolic.symbolize"
        )
    return x, y


def unpacked(inputs: Series, outputs: Series | None, names: Names) -> tuple[Series, Series]:
    """`cx.inference` passes the two as one tuple."""
    if outputs is not None:
        return inputs, outputs
    if not isinstance(inputs, tuple) or len(inputs) != 2:
        raise TypeError(f"log_likelihood needs {names[0]} and {names[1]}")
    return inputs


def coded_pair(
    inputs: Series, outputs: Series, nan_policy: NanPolicy, names: Names, alphabets: tuple[Array | None, Array | None]
) -> tuple[Symbols, Symbols]:
    """Both without the steps at which either has a gap."""
    x = as_symbols(inputs, names[0], nan_policy, alphabet=alphabets[0])
    y = as_symbols(outputs, names[1], nan_policy, alphabet=alphabets[1])
    common_lengths(x, y, names)
    if x.missing is None and y.missing is None:
        return x, y
    present = [np.arange(len(one)) if one.missing is None else np.flatnonzero(~one.missing) for one in (x, y)]
    missing = np.logical_or.reduce([one.missing for one in (x, y) if one.missing is not None])
    kept = np.flatnonzero(~missing)
    starts = np.concatenate([places[one.bounds[:-1]] for one, places in zip((x, y), present, strict=True)])
    bounds = np.union1d(np.searchsorted(kept, starts), [0, len(kept)])
    x, y = (
        Symbols(one.codes[~missing[places]], bounds, one.alphabet, missing, one.trial_lengths)
        for one, places in zip((x, y), present, strict=True)
    )
    return x, y


def common_lengths(x: Symbols, y: Symbols, names: Names) -> list[int]:
    """The length of each trial, gaps included, which must be the same in both."""
    a, b = (list(each.trial_lengths or [len(each if each.missing is None else each.missing)]) for each in (x, y))
    if len(a) != len(b):
        raise ValueError(f"{' and '.join(names)} must have the same number of trials, not {len(a)} and {len(b)}")
    if a != b:
        i = int(np.argmax(np.not_equal(a, b)))
        raise ValueError(
            f"{' and '.join(names)} must be simultaneous and have the same length, not {a[i]:,} and {b[i]:,}"
            f"{f' in trial {i}' * (len(a) > 1)}; cut them to one span, or give cx.bin_events the same start and stop"
        )
    return a


def paired(x: Symbols, y: Symbols) -> Symbols:
    """Aligned sequences as one. Where either has a symbol outside its alphabet, so does the result."""
    k = x.k * y.k
    codes = x.codes.astype(code_dtype(k + 1)) * y.k + y.codes.astype(code_dtype(k + 1))
    outside = (x.codes >= x.k) | (y.codes >= y.k)
    if outside.any():
        codes[outside] = k
    else:
        codes = codes.astype(code_dtype(k), copy=False)
    return Symbols(codes, y.bounds, np.arange(k), y.missing, y.trial_lengths)


def require_known(x: Symbols, name: str) -> Symbols:
    if len(x) and x.codes.max() >= x.k:
        raise ValueError(
            f"the symbol at position {x.position(int(x.codes.argmax()))} of {name} is not in input_alphabet, "
            "so the response to it is unknown"
        )
    return x


def responses(x: Symbols, outputs: Array) -> Any:
    """An output for each input, in the shape of the user's inputs: masked at gaps, and trials for trials."""
    if x.missing is not None:
        full = np.full(len(x.missing), outputs[:1] if len(outputs) else 0, outputs.dtype)
        full[~x.missing] = outputs
        outputs = np.ma.MaskedArray(full, x.missing.copy())
    return replace(x, missing=None).scatter(outputs, 0)


def outputs_of(pairs: Symbols, n_inputs: int) -> Symbols:
    k = pairs.k // n_inputs
    return Symbols(np.tile(np.arange(k, dtype=code_dtype(k)), n_inputs)[pairs.codes], pairs.bounds, np.arange(k))
