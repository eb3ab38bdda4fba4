from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from cxkit._core.data.trials import recordings_of
from cxkit._core.results import style
from cxkit._core.types import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from cxkit.series._cycles.decompose import Decomposition
    from cxkit.series._cycles.stationarity import Stationarity
    from cxkit.series._scaling import Scaling
    from cxkit.series._spectral.spectrum import Spectrum
    from cxkit.series._spectral.wavelets import WaveletVariance

#: A longer curve is drawn by the least and greatest values of this many stretches.
DRAWN = 3000


def plot_scaling(scaling: "Scaling", ax: "Axes | None", undo: Callable[[Any], Any] = np.asarray) -> "Axes":
    """`undo` takes both coordinates back to the user's units, as np.exp does for logarithms."""
    ax = style.axes(ax)
    ax.plot(undo(scaling.x), undo(scaling.y), "o", color=style.GREY, markersize=3.5)
    for number, one in enumerate(scaling.ranges):
        ends, colour = np.array([one.low, one.high]), style.PALETTE[number % len(style.PALETTE)]
        ax.plot(undo(ends), undo(one.intercept + one.slope * ends), color=colour, label=f"slope {one.slope:.3g}")
    for crossover in scaling.crossovers:
        ax.axvline(undo(crossover), color=style.INK, linestyle=":", label=f"crossover at {undo(crossover):.3g}")
    if not scaling.ranges:
        ax.plot([], [], " ", label="no scaling range")
    ax.legend(frameon=False)
    return ax


def plot_spectrum(spectrum: "Spectrum", ax: "Axes | None") -> "Axes":
    ax = style.axes(ax)
    frequencies, (low, high) = spectrum.frequencies[1:], spectrum.interval
    some = np.unique(np.geomspace(1, len(frequencies), DRAWN).round().astype(int))
    ax.fill_between(spectrum.frequencies[some], low[some], high[some], color=style.PALE, label="95% interval")
    ax.plot(frequencies, spectrum.power[1:], color=style.BLUE, linewidth=0.8)
    ax.set(xscale="log", yscale="log" if spectrum.power.any() else "linear", xlabel="frequency", ylabel="power")
    ax.legend(frameon=False)
    return ax


def plot_wavelet_variance(result: "WaveletVariance", ax: "Axes | None") -> "Axes":
    ax = style.axes(ax)
    ax.vlines(result.scales, *result.interval, color=style.GREY, label="95% interval")
    ax.plot(result.scales, result.variance, "o-", color=style.BLUE)
    ax.set(xscale="log", yscale="log" if result.variance.any() else "linear", xlabel="scale", ylabel="variance")
    ax.legend(frameon=False)
    return ax


def plot_decomposition(found: "Decomposition", trial: int, ax: "Axes | None") -> "Axes":
    ax = style.axes(ax)
    fitted, residual = recordings_of(found.fitted)[trial], recordings_of(found.residual)[trial]
    names = [f"trend of degree {one.degree}" for one in found.trends if one.trial == trial]
    names += [f"period {one.period:.5g}" for one in found.cycles if one.trial == trial]
    label = ", ".join(names[:4] + ["…"] * (len(names) > 4)) or "no trend and no cycle"
    ax.plot(*_outline(fitted + residual, found.dt), color=style.GREY, linewidth=0.6, label="data")
    ax.plot(*_outline(fitted, found.dt), color=style.RED, linewidth=1.2, label=label)
    ax.set(xlabel="time", ylabel="value")
    ax.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    return ax


def plot_stationarity(result: "Stationarity", ax: "Axes | None") -> "Axes":
    ax = style.axes(ax)
    for (name, course), colour in zip(result.courses.items(), style.PALETTE, strict=False):
        means = np.array([part.mean() for part in np.array_split(course, 16)])
        label = f"{name} (p = {result.tests[name].pvalue:.2g})"
        ax.stairs(means - course.mean(), np.linspace(0, 1, 17), baseline=None, color=colour, linewidth=1.5, label=label)
    ax.set(xlabel="share of the record", ylabel="departure from the mean")
    ax.legend(frameon=False)
    return ax


def _outline(values: Array, dt: float) -> tuple[Array, Array]:
    if len(values) <= 2 * DRAWN:
        return np.arange(len(values)) * dt, values
    starts = np.arange(DRAWN) * len(values) // DRAWN
    extremes = np.column_stack([np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)])
    return np.repeat(starts * dt, 2), extremes.ravel()
