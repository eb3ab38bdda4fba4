import textwrap
from typing import TYPE_CHECKING

import numpy as np

from cxkit._core.results import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from cxkit.dynamics._embedding.cross_mapping import CrossMap
    from cxkit.dynamics._embedding.recurrence import Recurrence
    from cxkit.dynamics._lyapunov.finite_size import FiniteSize
    from cxkit.dynamics._lyapunov.spectrum import LyapunovSpectrum
    from cxkit.dynamics._results import CorrelationEntropy, Curve, Dimension, Estimate, Lyapunov


def divergence(result: "Lyapunov", ax: "Axes | None") -> "Axes":
    ax, (times, logs) = style.axes(ax), result.curve
    ax.plot(times, logs, ".-", color=style.BLUE, markersize=4, linewidth=1, label="neighbours")
    if result.value is not None and result.fit_range is not None:
        inside = (times >= result.fit_range[0]) & (times <= result.fit_range[1]) & ~np.isnan(logs)
        ends = np.array(result.fit_range)
        line = logs[inside].mean() + result.value * (ends - times[inside].mean())
        ax.plot(ends, line, color=style.RED, label=f"exponent {result.value:.3g}")
    ax.set(xlabel="time", ylabel="mean ln distance")
    return _verdict(result, ax)


def local_slopes(result: "Dimension", ax: "Axes | None") -> "Axes":
    from matplotlib import colormaps

    ax, top = style.axes(ax), 1.0
    colors = colormaps["viridis"](np.linspace(0, 0.85, len(result.curves)))
    for color, (m, (radii, shares)) in zip(colors, result.curves.items(), strict=True):
        x, y = np.log(radii), np.log(shares)
        slopes = (y[3:] - y[:-3]) / (x[3:] - x[:-3])
        ax.plot(np.exp((x[3:] + x[:-3]) / 2), slopes, color=color, linewidth=1.2, label=f"m = {m}")
        top = max(top, slopes.max(initial=0))
    if result.value is not None and result.fit_range is not None:
        ax.hlines(result.value, *result.fit_range, color=style.RED, linewidth=2, label=f"dimension {result.value:.2f}")
        top = 2 * result.value
    ax.set(xscale="log", xlabel="radius", ylabel="slope of the correlation sum", ylim=(0, 1.25 * top))
    return _verdict(result, ax, columns=4)


def settling(result: "CorrelationEntropy", ax: "Axes | None") -> "Axes":
    ax = _steps(result.curve, "embedding dimension", "entropy per unit of time", ax)
    if result.value is not None and result.fit_range is not None:
        ax.hlines(result.value, *result.fit_range, color=style.RED, label=f"K2 = {result.value:.3g}")
        ax.set_ylim(0, 1.25 * result.curve.y.max())
    return _verdict(result, ax)


def choice(curve: "Curve", chosen: int | None, what: str, measure: str, ax: "Axes | None") -> "Axes":
    ax = _steps(curve, what, measure, ax)
    if chosen is None:
        return _note(f"no {what} is enough", ax)
    ax.axvline(chosen, color=style.RED, label=f"{what} {chosen}")
    ax.legend(edgecolor="none", framealpha=1)
    return ax


def spectrum(result: "LyapunovSpectrum", ax: "Axes | None") -> "Axes":
    ax = style.axes(ax)
    ax.set(xlabel="rank", ylabel="Lyapunov exponent")
    if result.exponents is not None and result.intervals is not None:
        ranks = np.arange(len(result.exponents)) + 1
        ax.axhline(0, color=style.GREY, linewidth=0.8)
        ax.vlines(ranks, *result.intervals.T, color=style.BLUE)
        ax.plot(ranks, result.exponents, "o", color=style.BLUE)
        ax.set(xticks=ranks[:: len(ranks) // 12 + 1], xlim=(0.5, len(ranks) + 0.5))
    return _note(result.reason, ax)


def finite_size(result: "FiniteSize", ax: "Axes | None") -> "Axes":
    ax = style.axes(ax)
    ax.plot(result.sizes, result.exponents, "o-", color=style.BLUE)
    ax.set(xscale="log", xlabel="size of the separation", ylabel="rate of growth")
    ax.set_ylim(0, 1.1 * result.exponents.max(initial=0) or 1)
    return _note(result.reason, ax)


def convergence(result: "CrossMap", ax: "Axes | None") -> "Axes":
    ax = style.axes(ax)
    ax.plot(result.sizes, result.skills, "o-", color=style.BLUE, label=f"cause (p = {result.pvalue:.3g})")
    chance = np.quantile(result.test.null, 0.95)
    ax.axhline(chance, color=style.GREY, linestyle="--", label="95% of shifted causes")
    ax.set(xscale="log", xlabel="vectors in the library", ylabel="correlation with the estimate")
    ax.legend(frameon=False)
    return ax


def recurrences(result: "Recurrence", ax: "Axes | None") -> "Axes":
    ax, ends = style.axes(ax, (5.0, 5.0)), (-0.5, result.span - 0.5)
    darkest = np.quantile(result.picture[result.picture > 0], 0.95)
    ax.imshow(result.picture, cmap="Greys", origin="lower", extent=(*ends, *ends), vmin=0, vmax=darkest)
    ax.set(xlabel="sample", ylabel="sample")
    return ax


def _steps(curve: "Curve", xlabel: str, ylabel: str, ax: "Axes | None") -> "Axes":
    from matplotlib.ticker import MaxNLocator

    ax = style.axes(ax)
    ax.plot(*curve, ".-", color=style.BLUE)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel=xlabel, ylabel=ylabel)
    return ax


def _verdict(result: "Estimate", ax: "Axes", columns: int = 1) -> "Axes":
    if result.fit_range is not None:
        ax.axvspan(*result.fit_range, color=style.PALE, zorder=0, linewidth=0)
    if len(result.curve.x) and ax.get_legend_handles_labels()[0]:
        ax.legend(
            edgecolor="none",
            framealpha=0.9,
            ncols=columns,
            fontsize="small",
            loc="upper center" if columns > 1 else "best",
        )
    return _note(result.reason, ax)


def _note(reason: str | None, ax: "Axes") -> "Axes":
    if reason:
        ax.set_title(textwrap.fill(reason[0].upper() + reason[1:], 64), fontsize="small", color=style.GREY, loc="left")
    return ax
