"""The figures of `cxkit.persistence`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cxkit._core.results import style
from cxkit._core.types import Array, Axes
from cxkit.series import Scaling


@dataclass(frozen=True, eq=False)
class SpectralFit:
    """The mean periodogram in bands of so many `counts`, and named models of its first bands."""

    frequencies: Array
    power: Array
    counts: Array
    models: dict[str, Array]


def plot_curve(scaling: Scaling, label: str, ax: Axes | None) -> Axes:
    ax = scaling.plot(ax, logarithms=True)
    ax.set(xlabel="scale", ylabel=label)
    return ax


def plot_spectral_fit(fit: SpectralFit, ax: Axes | None) -> Axes:
    ax = style.axes(ax)
    shown = fit.power > 1e-12 * np.median(fit.power)  # a cycle that was taken out leaves only rounding
    ax.plot(fit.frequencies[shown], fit.power[shown], "o", color=style.GREY, markersize=2.5, label="periodogram")
    for (label, model), colour in zip(fit.models.items(), style.PALETTE, strict=False):
        ax.plot(fit.frequencies[: len(model)], model, color=colour, linewidth=2, label=label)
    if not fit.models:
        ax.plot([], [], " ", label="no estimate")
    ax.set(xscale="log", yscale="log", xlabel="cycles per sample", ylabel="power / variance")
    ax.legend(frameon=False)
    return ax


def plot_moments(
    scales: Array, q: Array, fluctuations: Array, fit_range: tuple[int, int] | None, ax: Axes | None
) -> Axes:
    """Five of the moments `q`, which ascend."""
    ax = style.axes(ax)
    for k, colour in zip(np.unique(np.linspace(0, len(q) - 1, 5).round().astype(int)), style.PALETTE, strict=False):
        ax.loglog(scales, fluctuations[:, k], "o-", color=colour, markersize=3, label=f"q = {q[k]:g}")
    if fit_range:
        ax.axvspan(*fit_range, color=style.PALE, label="fitted")
    ax.set(xlabel="scale", ylabel="fluctuation")
    ax.legend(frameon=False)
    return ax


def plot_points(x: Array, y: Array, xlabel: str, ylabel: str, ax: Axes | None) -> Axes:
    ax = style.axes(ax)
    ax.plot(x, y, "o-", color=style.BLUE, markersize=3)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    return ax


def plot_windowed(centers: Array, values: Array, low: Array, high: Array, ax: Axes | None) -> Axes:
    ax = plot_points(centers, values, "middle of the window", "estimate", ax)
    if np.isfinite(low).any():
        ax.fill_between(centers, low, high, color=style.PALE, label="confidence interval")
        ax.legend(frameon=False)
    return ax


def plot_survival(curves: Iterable[tuple[Any, Array]], ax: Axes | None) -> Axes:
    """Each state's survival function. Without memory beyond the last step, it is straight."""
    ax = style.axes(ax)
    for (state, survival), colour in zip(curves, style.PALETTE, strict=False):
        label = style.literal(state, 16)
        ax.step(range(len(survival)), np.where(survival > 0, survival, np.nan), where="post", color=colour, label=label)
    ax.set(yscale="log", xlabel="samples", ylabel="probability that a visit lasts longer")
    ax.legend(frameon=False, title="state")
    return ax
