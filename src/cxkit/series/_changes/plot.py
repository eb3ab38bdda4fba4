"""Figures of change points."""

import numpy as np

from cxkit._core.data.symbols import Symbols
from cxkit._core.results import style
from cxkit._core.types import Array, Axes

#: Frequencies are drawn in this many windows, of at least WINDOW symbols, for the CURVES words that vary most.
WINDOWS, WINDOW, CURVES = 100, 40, 4


def plot_measurements(values: Array, positions: Array, intervals: Array, levels: Array | None, ax: Axes | None) -> Axes:
    ax = style.axes(ax)
    ax.plot(*style.outline(values), color=style.GREY, linewidth=0.7)
    if levels is not None and len(positions):
        ax.hlines(levels, [0, *positions], [*positions, len(values)], color=style.BLUE, label="mean")
    return _marked(ax, positions, intervals, "value")


def plot_symbols(symbols: Symbols, positions: Array, intervals: Array, pairs: bool, ax: Axes | None) -> Axes:
    ax, words, rows = style.axes(ax), symbols.codes.astype(np.int64), np.arange(len(symbols))
    if pairs:
        rows = np.delete(rows, symbols.bounds[:-1])
        words = words[rows - 1] * symbols.k + words[rows]
    times = rows if symbols.missing is None else np.flatnonzero(~symbols.missing)[rows]
    starts = np.linspace(0, len(words), min(WINDOWS, len(words) // WINDOW + 1), endpoint=False).astype(int)
    sizes = np.diff(starts, append=len(words))
    distinct, counts = np.unique(words, return_counts=True)
    common = distinct[np.argsort(-counts)[: CURVES**2]]
    curves = np.array([np.add.reduceat(words == word, starts, dtype=np.int64) / sizes for word in common])
    for j, colour in zip(np.argsort(-curves.var(axis=1))[:CURVES], style.PALETTE[2:], strict=False):
        letters = divmod(common[j], symbols.k) if pairs else [common[j]]
        name = " then ".join(style.literal(symbols.alphabet[letter]) for letter in letters)
        ax.plot(times[starts + sizes // 2], curves[j], color=colour, label=f" {name}")
    return _marked(ax, positions, intervals, "frequency")


def _marked(ax: Axes, positions: Array, intervals: Array, quantity: str) -> Axes:
    for j, (position, (low, high)) in enumerate(zip(positions, intervals, strict=True)):
        ax.axvspan(low, high, color=style.RED, alpha=0.2, linewidth=0)
        ax.axvline(position, color=style.RED, linewidth=1, label=None if j else "change, with its interval")
    if not len(positions):
        ax.plot([], [], " ", label="no change")
    ax.set(xlabel="sample", ylabel=quantity)
    ax.legend(frameon=False)
    return ax
