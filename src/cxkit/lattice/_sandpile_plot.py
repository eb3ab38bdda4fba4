from typing import TYPE_CHECKING

import numpy as np

from cxkit._core.results import style
from cxkit._core.types import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_heights(heights: Array, ax: "Axes | None") -> "Axes":
    from matplotlib.colors import ListedColormap

    ax = style.axes(ax, (5.4, 4.6))
    shades = ListedColormap([style.PALE, style.PALETTE[5], style.BLUE, style.INK])
    blend = "nearest" if max(heights.shape) <= 300 else "antialiased"  # only where sites outnumber pixels
    image = ax.imshow(heights, cmap=shades, vmin=-0.5, vmax=3.5, interpolation=blend, interpolation_stage="rgba")
    ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.04, 1)), ticks=range(4), label="height")
    ax.set(xlabel="column", ylabel="row")
    return ax


def plot_distribution(measures: dict[str, Array], ax: "Axes | None") -> "Axes":
    """The probability of each whole number, averaged over bins that grow geometrically."""
    if not all(values.any() for values in measures.values()):
        raise ValueError("no grain toppled anything, so there is nothing to draw; drop more grains")
    ax = style.axes(ax)
    for (name, values), color in zip(measures.items(), style.PALETTE, strict=False):
        edges = np.unique(np.ceil(1.5 ** np.arange(np.log(values.max()) / np.log(1.5) + 2)))
        density = np.histogram(values, edges - 0.5, density=True)[0]
        middles = np.sqrt(edges[:-1] * (edges[1:] - 1))
        ax.loglog(middles[density > 0], density[density > 0], "o-", color=color, markersize=3, linewidth=1, label=name)
    ax.set(xlabel=", ".join(measures), ylabel="probability")
    if len(measures) > 1:
        ax.legend(frameon=False)
    return ax
