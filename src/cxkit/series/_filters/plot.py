"""The figure of a filter's estimates."""

from typing import TYPE_CHECKING

import numpy as np

from cxkit._core.results.style import PALETTE, axes
from cxkit._core.types import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_states(mean: Array, low: Array, high: Array, ax: "Axes | None") -> "Axes":
    ax, steps = axes(ax), np.arange(len(mean))
    for j, color in enumerate(PALETTE[: mean.shape[1]]):
        known = np.isfinite(low[:, j])
        ax.plot(steps, np.where(known, mean[:, j], np.nan), color=color, linewidth=1.2, label=f"state {j}")
        ax.fill_between(steps, low[:, j], high[:, j], where=known, color=color, alpha=0.2, linewidth=0)
    ax.set(xlabel="step", ylabel="estimate, with its 95% interval")
    if mean.shape[1] > 1:
        ax.legend(frameon=False, ncols=6, loc="lower left", bbox_to_anchor=(0, 1), columnspacing=1, handlelength=1)
    return ax
