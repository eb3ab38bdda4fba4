"""Figures."""

import numpy as np

from cxkit._core.results import style
from cxkit._core.results.pictures import MOST_PIXELS, Picture, plot_cells
from cxkit._core.types import Array, Axes

#: Points in one line.
POINTS = 2000


def _thinned(values: Array) -> tuple[Array, Array]:
    rows = np.arange(0, len(values), max(1, len(values) // POINTS))
    return rows, values[rows]


def plot_spins(labels: Array, states: int, title: str, ax: Axes | None) -> Axes:
    while labels.ndim > 2:
        labels = labels[len(labels) // 2]
    return plot_cells(Picture.of(labels.view(np.uint8), MOST_PIXELS), states, (0,) * labels.ndim, title, ax)


def plot_trace(energy: Array, magnetization: Array, ax: Axes | None) -> Axes:
    ax = style.axes(ax)
    for values, name, colour in ((magnetization, "magnetization", style.BLUE), (energy, "energy", style.RED)):
        ax.plot(*_thinned(values), color=colour, linewidth=0.8, alpha=1 if values.ndim == 1 else 0.5)[0].set_label(name)
    return style.labelled(ax, "measurement", "per site", ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))


def plot_scan(
    temperature: Array, values: Array, margins: Array, quantity: str, label: str | None, ax: Axes | None
) -> Axes:
    ax, order = style.axes(ax), np.argsort(temperature)
    colour = style.PALETTE[len(ax.containers) % len(style.PALETTE)]
    ax.errorbar(temperature[order], values[order], margins[order], fmt="o-", ms=3, lw=1, c=colour, label=label)
    return style.labelled(ax, "temperature", "Binder cumulant" if quantity == "binder" else quantity.replace("_", " "))


def plot_chains(samples: Array, names: list[str], ax: Axes | None) -> Axes:
    """A strip of `ax` for each coordinate, with a line for each chain."""
    ax = style.axes(ax, (6.4, 1 + 1.1 * len(names)))
    ax.set_axis_off()
    for i, name in enumerate(names):
        strip = style.axes(ax.inset_axes((0, 1 - (i + 1) / len(names), 1, 0.88 / len(names))))
        strip.set_prop_cycle(color=style.PALETTE)
        strip.plot(*_thinned(samples[:, :, i].T), linewidth=0.5, alpha=0.75)
        strip.margins(x=0)
        strip.set_ylabel(name, fontsize="small")
        strip.tick_params(labelbottom=i == len(names) - 1, labelsize="small")
    strip.set_xlabel("draw")
    return ax


def plot_stationary(distribution: Array, states: list[str] | None, ax: Axes | None) -> Axes:
    ax = style.axes(ax)
    if len(distribution) <= 40:
        ax.bar(range(len(distribution)), distribution, color=style.BLUE, tick_label=states)
        ax.tick_params("x", labelrotation=90 if states and sum(map(len, states)) > 50 else 0)
    else:
        ax.plot(distribution, color=style.BLUE)
    if states is None:
        ax.locator_params("x", integer=True)
    ax.set(xlabel="state", ylabel="stationary probability", ylim=(0, None))
    return ax
