"""The figures of a report on symbols."""

import numpy as np

from cxkit._core.results import style
from cxkit._core.types import Axes
from cxkit.report._symbols.anomalies import Track
from cxkit.report._symbols.blocks import BlockCurves


def plot_blocks(curves: BlockCurves, line: tuple[float, float] | None, ax: Axes) -> None:
    """`line` is E and h."""
    ax, lengths = style.axes(ax), np.arange(len(curves.data))
    if line:
        ax.plot(lengths, line[0] + line[1] * lengths, "--", color=style.GREY, label="E + hL")
    ax.plot(lengths, curves.model, color=style.BLUE, label="simulated from the model")
    ax.plot(lengths, curves.data, "o", color=style.INK, markersize=4, label="data")
    ax.set(xlabel="word length L", ylabel="block entropy (bits)", ylim=(0, None))
    ax.set_xticks(lengths[:: len(lengths) // 12 + 1])
    ax.legend(frameon=False)


def plot_track(track: Track, changes: list[int], entropy_rate: float | None, unit: str, ax: Axes) -> None:
    style.axes(ax).plot(track.starts, track.means, color=style.BLUE, linewidth=0.9)
    if entropy_rate is not None:
        ax.axhline(entropy_rate, color=style.GREY, linestyle="--", label="entropy rate")
    ax.axhline(track.threshold, color=style.RED, linestyle=":", label="threshold")
    if track.anomalies:
        ax.plot(track.starts[track.flagged], track.means[track.flagged], "o", color=style.RED, ms=5, label="anomaly")
    if changes:
        ax.vlines(changes, 0, 1, style.INK, transform=ax.get_xaxis_transform(), linewidth=1, label="change")
    ax.set(xlabel="bin" if unit == "bin" else "position", ylabel=f"surprisal (bits/{unit})")
    if ax.get_ylim()[1] - ax.get_ylim()[0] < 0.01:
        ax.set_ylim(track.means.mean() - 0.05, track.means.mean() + 0.05)
    ax.legend(frameon=False, ncols=4, loc="lower right", bbox_to_anchor=(1, 1))
