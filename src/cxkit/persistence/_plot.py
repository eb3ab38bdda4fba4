from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cxkit._core.options import choice
from cxkit._core.results import style
from cxkit._core.types import Array
from cxkit.series._plot import plot_scaling

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from cxkit.persistence._mfdfa import Multifractal
    from cxkit.persistence._states import StatePersistence
    from cxkit.persistence._windowed import Windowed
    from cxkit.series import Scaling


@dataclass(frozen=True, eq=False)
class SpectralFit:
    """The mean periodogram in bands of so many `counts`, and named models of its first bands."""

    frequencies: Array
    power: Array
    counts: Array
    models: dict[str, Array]


def plot_curve(scaling: "Scaling", label: str, ax: "Axes | None") -> "Axes":
    ax = plot_scaling(scaling, ax, np.exp)
    ax.set(xscale="log", yscale="log" if np.isfinite(scaling.y).any() else "linear", xlabel="scale", ylabel=label)
    return ax


def plot_spectral_fit(fit: SpectralFit, ax: "Axes | None") -> "Axes":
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


def plot_multifractal(result: "Multifractal", kind: str, ax: "Axes | None") -> "Axes":
    choice(kind, "kind", ("spectrum", "exponents", "fluctuations"))
    ax, order = style.axes(ax), np.argsort(result.q)
    if kind == "fluctuations":
        some = order[np.unique(np.linspace(0, len(order) - 1, 5).round().astype(int))]
        for k, colour in zip(some, style.PALETTE, strict=False):
            label = f"q = {result.q[k]:g}"
            ax.loglog(result.scales, result.fluctuations[:, k], "o-", color=colour, markersize=3, label=label)
        if result.fit_range:
            ax.axvspan(*result.fit_range, color=style.PALE, label="fitted")
        ax.set(xlabel="scale", ylabel="fluctuation")
        ax.legend(frameon=False)
    elif kind == "exponents":
        ax.plot(result.q[order], result.h[order], "o-", color=style.BLUE)
        ax.set(xlabel="q", ylabel="h(q)")
    else:
        ax.plot(result.alpha[order], result.f[order], "o-", color=style.BLUE)
        ax.set(xlabel="α", ylabel="f(α)")
    if result.fit_range is None:
        ax.set_title("no scaling range")
    return ax


def plot_windowed(result: "Windowed", ax: "Axes | None") -> "Axes":
    ax = style.axes(ax)
    if np.isfinite(result.low).any():
        ax.fill_between(result.centers, result.low, result.high, color=style.PALE, label="95% interval")
        ax.legend(frameon=False)
    ax.plot(result.centers, result.values, "o-", color=style.BLUE, markersize=3)
    ax.set(xlabel="middle of the window", ylabel="estimate")
    return ax


def plot_states(result: "StatePersistence", ax: "Axes | None") -> "Axes":
    """The commonest states. Without memory beyond the last step, each curve is straight."""
    ax = style.axes(ax)
    survival = result.survival(min(int(result.runs.lengths.max()), 10**7 // len(result.states)))
    for k, colour in zip(np.sort(np.argsort(-result.occupancy)[: len(style.PALETTE)]), style.PALETTE, strict=False):
        own = survival[: result.runs.lengths[result.runs.states == k].max() + 1, k]
        label = style.shorten(result.states[k]).replace("$", r"\$")
        ax.step(np.arange(len(own)), np.where(own > 0, own, np.nan), where="post", color=colour, label=label)
    ax.set(yscale="log", xlabel="samples", ylabel="chance that a visit lasts longer")
    ax.legend(frameon=False, title="state")
    return ax
