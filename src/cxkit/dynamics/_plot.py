"""The figures of `cxkit.dynamics`."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np

from cxkit._core.results import style
from cxkit._core.types import Array, Axes, Interval


def divergence(
    times: Array, logs: Array, value: float | None, fit_range: Interval | None, reason: str | None, ax: Axes | None
) -> Axes:
    ax = style.axes(ax)
    ax.plot(times, logs, ".-", color=style.BLUE, markersize=4, linewidth=1, label="neighbours" * bool(len(times)))
    if value is not None and fit_range is not None:
        inside = (times >= fit_range[0]) & (times <= fit_range[1]) & ~np.isnan(logs)
        line = logs[inside].mean() + value * (np.array(fit_range) - times[inside].mean())
        ax.plot(fit_range, line, color=style.RED, label=f"exponent {value:.3g}")
    ax.set(xlabel="time", ylabel="mean ln distance")
    return _annotated(ax, fit_range, reason)


def local_slopes(
    curves: Mapping[int, tuple[Array, Array]],
    value: float | None,
    fit_range: Interval | None,
    reason: str | None,
    ax: Axes | None,
) -> Axes:
    from matplotlib import colormaps

    ax, top = style.axes(ax), 1.0
    colors = colormaps["viridis"](np.linspace(0, 0.85, len(curves)))
    for color, (m, (radii, sums)) in zip(colors, curves.items(), strict=True):
        x, y = np.log(radii), np.log(sums)
        slopes = (y[3:] - y[:-3]) / (x[3:] - x[:-3])
        ax.plot(np.exp((x[3:] + x[:-3]) / 2), slopes, color=color, linewidth=1.2, label=f"m = {m}")
        top = max(top, slopes.max(initial=0))
    if value is not None and fit_range is not None:
        ax.hlines(value, *fit_range, color=style.RED, linewidth=2, label=f"dimension {value:.2f}")
        top = 2 * value
    ax.set(xscale="log", xlabel="radius", ylabel="slope of the correlation sum", ylim=(0, 1.25 * top))
    return _annotated(ax, fit_range, reason, ncols=4, loc="upper center")


def settling(
    sizes: Array, rates: Array, value: float | None, fit_range: Interval | None, reason: str | None, ax: Axes | None
) -> Axes:
    ax = _steps(sizes, rates, "embedding dimension", "entropy per unit of time", ax)
    if value is not None and fit_range is not None:
        ax.hlines(value, *fit_range, color=style.RED, label=f"K2 = {value:.3g}")
        ax.set_ylim(0, 1.25 * rates.max())
    return _annotated(ax, fit_range, reason)


def choice(x: Array, y: Array, chosen: int | None, what: str, measure: str, ax: Axes | None) -> Axes:
    ax = _steps(x, y, what, measure, ax)
    if chosen is None:
        return _annotated(ax, None, f"no {what} is enough")
    ax.axvline(chosen, color=style.RED, label=f"{what} {chosen}")
    return _annotated(ax, None, None)


def spectrum(exponents: Array | None, intervals: Array | None, reason: str | None, ax: Axes | None) -> Axes:
    ax = style.axes(ax)
    ax.set(xlabel="rank", ylabel="Lyapunov exponent")
    if exponents is not None and intervals is not None:
        ranks = np.arange(len(exponents)) + 1
        ax.axhline(0, color=style.GREY, linewidth=0.8)
        ax.vlines(ranks, *intervals.T, color=style.BLUE)
        ax.plot(ranks, exponents, "o", color=style.BLUE)
        ax.set(xticks=ranks[:: len(ranks) // 12 + 1], xlim=(0.5, len(ranks) + 0.5))
    return _annotated(ax, None, reason)


def finite_size(sizes: Array, exponents: Array, reason: str | None, ax: Axes | None) -> Axes:
    ax = style.axes(ax)
    ax.plot(sizes, exponents, "o-", color=style.BLUE)
    ax.set(xscale="log", xlabel="size of the separation", ylabel="rate of growth")
    ax.set_ylim(0, 1.1 * exponents.max(initial=0) or 1)
    return _annotated(ax, None, reason)


def convergence(sizes: Array, skills: Array, lag: int, pvalue: float, ax: Axes | None) -> Axes:
    ax = style.axes(ax)
    ax.plot(sizes, skills, "o-", color=style.BLUE, label=f"cause at lag {lag} (p = {pvalue:.3g})")
    ax.set(xscale="log", xlabel="vectors in the library", ylabel="correlation with the estimate")
    ax.legend(frameon=False)
    return ax


def recurrences(picture: Array, span: int, ax: Axes | None) -> Axes:
    ax, ends = style.axes(ax, (5.0, 5.0)), (-0.5, span - 0.5)
    darkest = np.quantile(picture[picture > 0], 0.95)
    ax.imshow(picture, cmap="Greys", origin="lower", extent=(*ends, *ends), vmin=0, vmax=darkest)
    return style.labelled(ax, "sample", "sample")


def _steps(x: Array, y: Array, xlabel: str, ylabel: str, ax: Axes | None) -> Axes:
    ax = style.counting_axes(ax)
    ax.plot(x, y, ".-", color=style.BLUE)
    return style.labelled(ax, xlabel, ylabel)


def _annotated(ax: Axes, fit_range: Interval | None, reason: str | None, **legend: Any) -> Axes:
    if fit_range is not None:
        ax.axvspan(*fit_range, color=style.PALE, zorder=0, linewidth=0)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(edgecolor="none", framealpha=0.9, fontsize="small", **legend)
    if reason:
        ax.set_title(textwrap.fill(reason[0].upper() + reason[1:], 64), fontsize="small", color=style.GREY, loc="left")
    return ax
