"""Figures of hidden Markov models and of singular values."""

from typing import TYPE_CHECKING

import numpy as np

from cxkit._core.results import style
from cxkit._core.types import Array, NanPolicy, Series

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from cxkit.symbolic._hidden.model import HiddenMarkov
    from cxkit.symbolic._hidden.operators import Spectrum

MOST_SYMBOLS, MOST_SAMPLES, MOST_VALUES = 20, 2000, 20


def plot_emissions(model: "HiddenMarkov", ax: "Axes | None") -> "Axes":
    """The commonest states, and the commonest symbols or the first column."""
    from matplotlib.ticker import MaxNLocator
    from scipy import stats

    ax, family = style.axes(ax), model._parameters.emissions
    shares = model.start if model._starts_stationary else _early_shares(model)
    states = np.sort(np.argsort(-shares)[: len(style.PALETTE)])
    means, spreads = family.means[states, :1], np.sqrt(np.abs(family.rows[states, :1]))
    if model.emission == "categorical":
        shown = np.sort(np.argsort(-shares @ family.rows)[:MOST_SYMBOLS])
        points, heights = np.arange(len(shown)), family.rows[np.ix_(states, shown)]
        ax.set_xticks(points, map(style.shorten, model.alphabet[shown].tolist()), parse_math=False)
    elif model.emission == "poisson":
        points = np.unique(np.linspace(means - 4 * spreads, means + 4 * spreads + 2, 200).clip(0).round())
        heights = np.asarray(stats.poisson.pmf(points, means))
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        spreads = np.sqrt(family.rows[states, family.width, None])
        points = np.unique(np.linspace(means - 4 * spreads, means + 4 * spreads, 200))
        heights = stats.norm.pdf(points, means, spreads)
    for i, (state, row) in enumerate(zip(states, heights, strict=True)):
        label, width = f"{state}: {shares[state]:.0%}, {model.transitions[state, state]:.3g}", 0.8 / len(states)
        if model.emission == "categorical":
            ax.bar(points - 0.4 + (i + 0.5) * width, row, width, color=style.PALETTE[i], label=label)
        else:
            ax.plot(points, row, ".-" if model.emission == "poisson" else "-", color=style.PALETTE[i], label=label)
    ax.set(xlabel=_quantity(model), ylabel="density" if model.emission == "gaussian" else "probability")
    title = "state: share, stays" + f"\n({len(states)} of {model.n_states})" * (len(states) < model.n_states)
    ax.legend(title=title, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def plot_path(model: "HiddenMarkov", data: Series, nan_policy: NanPolicy, ax: "Axes | None") -> "Axes":
    """The first samples, with the trials end to end."""
    seen, path = model._observed(data, nan_policy), model.viterbi(data, nan_policy=nan_policy)
    path = (path if seen.trial_lengths is None else np.concatenate(list(path)))[:MOST_SAMPLES]
    ax, values = style.axes(ax, (8, 3.2)), seen.values[seen.codes[:MOST_SAMPLES], 0]
    ax.plot(values, color=style.GREY, linewidth=0.4, alpha=0.5)
    for state in np.unique(path).tolist():
        times, (turn, hue) = np.flatnonzero(path == state), divmod(state, len(style.PALETTE))
        ax.plot(times, values[times], "o^sx"[turn % 4], markersize=2.5, color=style.PALETTE[hue], label=str(state))
    if model.emission == "categorical" and len(model.alphabet) <= MOST_SYMBOLS:
        ax.set_yticks(range(len(model.alphabet)), map(style.shorten, model.alphabet.tolist()), parse_math=False)
    ax.set(xlabel="time" + f" (the first {len(path):,} of {len(seen):,})" * (len(path) < len(seen)))
    ax.set_ylabel(_quantity(model))
    if model.n_states <= 12:
        ax.legend(title="state", frameon=False, loc="upper left", bbox_to_anchor=(1, 1), markerscale=2)
    return ax


def plot_spectrum(spectrum: "Spectrum", rank: int, ax: "Axes | None") -> "Axes":
    from matplotlib.ticker import MaxNLocator

    ax, values = style.axes(ax), spectrum.singular_values[: max(MOST_VALUES, rank + 5)]
    order = np.arange(1, len(values) + 1)
    ax.plot(order[:rank], values[:rank], "o", color=style.BLUE, label="kept")
    if rank < len(values):
        ax.plot(order[rank:], values[rank:], "o", color=style.GREY, fillstyle="none", label="left out")
    ax.plot(order[1:], spectrum.noise[1 : len(values)], "_--", color=style.RED, label="reach of sampling noise")
    ax.set(xlabel="dimension", ylabel="singular value", xlim=(0.5, len(values) + 0.5), ylim=(0, 1.05))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.legend(frameon=False)
    return ax


def _early_shares(model: "HiddenMarkov") -> Array:
    """Each state's share of the first thousand steps, which exists even where a stationary law does not."""
    laws = [model.start]
    for _ in range(999):
        laws.append(laws[-1] @ model.transitions)
    return np.asarray(np.mean(laws, axis=0))


def _quantity(model: "HiddenMarkov") -> str:
    name = {"categorical": "symbol", "poisson": "count", "gaussian": "value"}[model.emission]
    return name + " in the first column" * (model._parameters.emissions.width > 1)
