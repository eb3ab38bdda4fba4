"""Figures of hidden Markov models and of singular values."""

import numpy as np

from cxkit._core.results import style
from cxkit._core.types import Array, Axes
from cxkit.symbolic._hidden.baum_welch import Parameters
from cxkit.symbolic._hidden.observations import Observations

MOST_SYMBOLS, MOST_SAMPLES, MOST_VALUES = 20, 2000, 20


def plot_emissions(model: Parameters, alphabet: Array | None, ax: Axes | None) -> Axes:
    """The commonest states, and the commonest symbols or the first column."""
    from matplotlib.ticker import MaxNLocator
    from scipy import stats

    ax, family = style.axes(ax), model.emissions
    occupancy = _early_occupancy(model)
    states = np.sort(np.argsort(-occupancy)[: len(style.PALETTE)])
    means, spreads = family.means[states, :1], np.sqrt(np.abs(family.rows[states, :1]))
    if alphabet is not None:
        shown = np.sort(np.argsort(-occupancy @ family.rows)[:MOST_SYMBOLS])
        points, heights = np.arange(len(shown)), family.rows[np.ix_(states, shown)]
        ax.set_xticks(points, map(style.shorten, alphabet[shown].tolist()), parse_math=False)
    elif model.emissions.name == "poisson":
        points = np.unique(np.linspace(means - 4 * spreads, means + 4 * spreads + 2, 200).clip(0).round())
        heights = np.asarray(stats.poisson.pmf(points, means))
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        spreads = np.sqrt(family.rows[states, family.width, None])
        points = np.unique(np.linspace(means - 4 * spreads, means + 4 * spreads, 200))
        heights = stats.norm.pdf(points, means, spreads)
    for i, (state, row) in enumerate(zip(states, heights, strict=True)):
        label, width = f"{state}: {occupancy[state]:.0%}, {model.transitions[state, state]:.3g}", 0.8 / len(states)
        if alphabet is not None:
            ax.bar(points - 0.4 + (i + 0.5) * width, row, width, color=style.PALETTE[i], label=label)
        else:
            ax.plot(
                points, row, ".-" if model.emissions.name == "poisson" else "-", color=style.PALETTE[i], label=label
            )
    ax.set(xlabel=_quantity(model), ylabel="density" if model.emissions.name == "gaussian" else "probability")
    title = "state: occupancy, stays" + f"\n({len(states)} of {len(model.start)})" * (len(states) < len(model.start))
    ax.legend(title=title, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def plot_path(model: Parameters, alphabet: Array | None, seen: Observations, path: Array, ax: Axes | None) -> Axes:
    """The first samples, with the trials end to end."""
    path = path[:MOST_SAMPLES]
    ax, values = style.axes(ax, (8, 3.2)), seen.values[seen.codes[:MOST_SAMPLES], 0]
    ax.plot(values, color=style.GREY, linewidth=0.4, alpha=0.5)
    for state in np.unique(path).tolist():
        times, (turn, hue) = np.flatnonzero(path == state), divmod(state, len(style.PALETTE))
        ax.plot(times, values[times], "o^sx"[turn % 4], markersize=2.5, color=style.PALETTE[hue], label=str(state))
    if alphabet is not None and len(alphabet) <= MOST_SYMBOLS:
        ax.set_yticks(range(len(alphabet)), map(style.shorten, alphabet.tolist()), parse_math=False)
    ax.set(xlabel="time" + f" (the first {len(path):,} of {len(seen):,})" * (len(path) < len(seen)))
    ax.set_ylabel(_quantity(model))
    if len(model.start) <= 12:
        ax.legend(title="state", frameon=False, loc="upper left", bbox_to_anchor=(1, 1), markerscale=2)
    return ax


def plot_spectrum(singular_values: Array, noise: Array, rank: int, ax: Axes | None) -> Axes:
    from matplotlib.ticker import MaxNLocator

    ax, values = style.axes(ax), singular_values[: max(MOST_VALUES, rank + 5)]
    order = np.arange(1, len(values) + 1)
    ax.plot(order[:rank], values[:rank], "o", color=style.BLUE, label="kept")
    if rank < len(values):
        ax.plot(order[rank:], values[rank:], "o", color=style.GREY, fillstyle="none", label="left out")
    ax.plot(order[1:], noise[1 : len(values)], "_--", color=style.RED, label="reach of sampling noise")
    ax.set(xlabel="dimension", ylabel="singular value", xlim=(0.5, len(values) + 0.5), ylim=(0, 1.05))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.legend(frameon=False)
    return ax


def _early_occupancy(model: Parameters) -> Array:
    """The fraction of the first thousand steps in each state, which exists even without a stationary distribution."""
    steps = [model.start]
    for _ in range(999):
        steps.append(steps[-1] @ model.transitions)
    return np.asarray(np.mean(steps, axis=0))


def _quantity(model: Parameters) -> str:
    name = {"categorical": "symbol", "poisson": "count", "gaussian": "value"}[model.emissions.name]
    return name + " in the first column" * (model.emissions.width > 1)
