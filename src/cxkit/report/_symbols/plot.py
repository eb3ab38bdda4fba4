"""The figures of a report on symbols."""

from typing import TYPE_CHECKING

import numpy as np

from cxkit._core.results import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from cxkit.report._symbols.report import SymbolReport


def plot_blocks(report: "SymbolReport", ax: "Axes") -> None:
    machine, (data, model) = report.machine, report.blocks
    lengths = np.arange(len(data))
    style.axes(ax).plot(
        lengths, machine._long_run.excess_entropy + machine._long_run.entropy_rate * lengths, "--", color=style.GREY
    )
    ax.plot(lengths, model, color=style.BLUE)
    ax.plot(lengths, data, "o", color=style.INK, markersize=4)
    ax.set(xlabel="word length L", ylabel="block entropy (bits)", ylim=(0, None))
    ax.set_xticks(lengths[:: len(lengths) // 12 + 1])
    ax.legend(["E + hL", "simulated from the model", "data"], frameon=False)


def plot_track(report: "SymbolReport", ax: "Axes") -> None:
    track = report.track
    style.axes(ax).plot(track.starts, track.means, color=style.BLUE, linewidth=0.9)
    ax.axhline(report.machine._long_run.entropy_rate, color=style.GREY, linestyle="--", label="entropy rate")
    ax.axhline(track.threshold, color=style.RED, linestyle=":", label="threshold")
    if track.anomalies:
        ax.plot(track.starts[track.flagged], track.means[track.flagged], "o", color=style.RED, ms=5, label="anomaly")
    ax.set(xlabel="bin" if report.kind == "events" else "position", ylabel="surprisal (bits/symbol)")
    if ax.get_ylim()[1] - ax.get_ylim()[0] < 0.01:
        ax.set_ylim(track.means.mean() - 0.05, track.means.mean() + 0.05)
    ax.legend(frameon=False, ncols=3, loc="lower right", bbox_to_anchor=(1, 1))
