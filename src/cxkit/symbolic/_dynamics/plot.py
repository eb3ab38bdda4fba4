"""Figures of partitions, forbidden words, topological entropy and alarms."""

import math
from typing import TYPE_CHECKING

import numpy as np

from cxkit._core.results.style import BLUE, GREY, INK, PALE, PALETTE, RED, axes, shorten
from cxkit.symbolic._dynamics.forbidden import spelled

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from cxkit.symbolic._dynamics.detector import Alarms
    from cxkit.symbolic._dynamics.forbidden import ForbiddenWords
    from cxkit.symbolic._dynamics.partition import Partition
    from cxkit.symbolic._dynamics.topological import TopologicalEntropy

_MOST_WORDS = 20


def plot_partition(partition: "Partition", ax: "Axes | None") -> "Axes":
    ax, (across, up, symbols) = axes(ax), partition._shown
    for symbol in range(partition.n_symbols):
        own = symbols == symbol
        ax.plot(across[own], up[own], ".", markersize=3, color=PALETTE[symbol % len(PALETTE)], label=str(symbol))
    if partition.thresholds is not None and partition.column in (0, 1):
        for cut in partition.thresholds:
            (ax.axhline if partition.column else ax.axvline)(cut, color=GREY, linewidth=1, linestyle="--")
    labels = ("column 0", "column 1") if len(partition._scales) > 1 else ("value", "next value")
    ax.set(xlabel=labels[0], ylabel=labels[1])
    ax.legend(title="symbol", frameon=False, markerscale=3, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def plot_forbidden(found: "ForbiddenWords", ax: "Axes | None") -> "Axes":
    ax, words = axes(ax), found.words[:_MOST_WORDS]
    if not words:
        ax.text(0.5, 0.5, "no forbidden words", ha="center", color=GREY, transform=ax.transAxes)
    ax.barh(range(len(words)), found.expected[:_MOST_WORDS], color=BLUE, log=bool(words))
    ax.set_yticks(range(len(words)), [shorten(spelled(word), 40) for word in words], parse_math=False)
    ax.set(xlabel="occurrences expected by chance (none seen)", xlim=(1, None))
    ax.invert_yaxis()
    return ax


def plot_growth(estimate: "TopologicalEntropy", ax: "Axes | None") -> "Axes":
    ax, growth = axes(ax), np.diff(np.log(estimate.word_counts), prepend=0) / math.log(estimate.base)
    ax.axhspan(*estimate.interval, color=PALE, label="interval")
    ax.axhline(estimate.value, color=RED, label="estimate")
    ax.plot(np.arange(len(growth)) + 1, growth, "o-", color=BLUE, markersize=3, label="words seen")
    ax.set(xlabel="word length", ylabel=f"growth of log{estimate.base:.3g}(number of words)")
    ax.locator_params(axis="x", integer=True)
    ax.legend(frameon=False)
    return ax


def plot_alarms(alarms: "Alarms", ax: "Axes | None") -> "Axes":
    ax, middles, finite = axes(ax), alarms.starts + alarms.window / 2, np.isfinite(alarms.surprisal)
    ax.axhspan(*alarms.limits, color=PALE)
    ax.plot(middles[finite], alarms.surprisal[finite], color=INK, linewidth=0.7)
    ax.plot(middles[alarms.flagged & finite], alarms.surprisal[alarms.flagged & finite], ".", color=RED)
    # Impossible windows are marked along the top.
    top = np.ones(np.count_nonzero(~finite))
    ax.plot(middles[~finite], top, "^", color=RED, transform=ax.get_xaxis_transform(), clip_on=not len(top))
    ax.set(xlabel="position", ylabel="mean surprisal")
    return ax
