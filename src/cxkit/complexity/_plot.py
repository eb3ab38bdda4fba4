import math
import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from cxkit._core.data.trials import recordings_of
from cxkit._core.options import whole
from cxkit._core.results import style
from cxkit._core.types import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from cxkit.complexity._fields.local_states import LocalCausalStates
    from cxkit.complexity._fields.self_organization import SelfOrganization
    from cxkit.complexity._sequences.depth import ThermodynamicDepth
    from cxkit.complexity._sequences.dissimilarity import SelfDissimilarity
    from cxkit.complexity._sequences.emergence import Emergence
    from cxkit.complexity._sequences.excess_entropy import ExcessEntropy
    from cxkit.complexity._sequences.fluctuation import FluctuationComplexity
    from cxkit.complexity._sequences.hierarchy import HierarchicalComplexity
    from cxkit.complexity._sequences.stochastic import StochasticComplexity
    from cxkit.complexity._systems.flow_field import FlowField
    from cxkit.complexity._systems.tse import TSE


def unit(base: float) -> str:
    return {2: "bits", math.e: "nats"}.get(base, f"digits in base {base:g}")


def plot_field(
    states: "LocalCausalStates", ax: "Axes | None", time: int | None, trial: int, plane: int | None
) -> "Axes":
    runs = recordings_of(states.local_complexity)
    picture = runs[whole(trial, "trial", 0, len(runs) - 1)]
    corner, title = [part.start or 0 for part in states.region], ""
    if time is not None and picture.ndim == 2:
        raise ValueError("time picks a frame of two or three dimensions, but a line is drawn at all times; omit it")
    if plane is not None and picture.ndim < 4:
        raise ValueError("plane applies only to three dimensions of space; omit it")
    for name, chosen in (("time", time), ("plane", plane))[: picture.ndim - 2]:
        first, last = corner[0], corner.pop(0) + len(picture) - 1
        default = last if name == "time" else (first + last) // 2
        index = default if chosen is None else whole(chosen, name, first, last)
        picture, title = picture[index - first], f"{title}, {name} {index}"
    (top, left), (height, width) = (start - 0.5 for start in corner), picture.shape
    ax = style.axes(ax, (6.4, 5.2))
    extent = (left, left + width, top + height, top)
    image = ax.imshow(picture, cmap="magma_r", extent=extent, aspect="equal" if title else "auto")
    ax.figure.colorbar(image, ax=ax, label=f"local complexity ({unit(states.base)})")
    ax.set(**({"title": title[2:]} if title else {"xlabel": "node" if states.nodes else "cell", "ylabel": "time"}))
    return ax


def plot_curve(times: Array, curve: Array, base: float, ax: "Axes | None", **line: Any) -> "Axes":
    ax = style.axes(ax)
    if "c" not in line:
        line.setdefault("color", style.PALETTE[len(ax.lines) % len(style.PALETTE)])
    ax.plot(times, curve, **line)
    ax.set(xlabel="time", ylabel=f"complexity ({unit(base)})")
    if "label" in line:
        ax.legend(frameon=False)
    return ax


def plot_rise(test: "SelfOrganization", ax: "Axes | None") -> "Axes":
    ax = plot_curve(test.times, test.curve, test.base, ax, label=f"observed (p = {test.pvalue:.2g})")
    if test.with_noise is not None:
        noise = test.with_noise
        plot_curve(noise.times, noise.curve, test.base, ax, label=f"noise as input (p = {noise.pvalue:.2g})")
    for window in (test.early, test.late):
        ax.axvspan(window[0] - 0.5, window[-1] + 0.5, color=style.PALE, zorder=0)
    return ax


def counting_axes(ax: "Axes | None", xlabel: str, ylabel: str) -> "Axes":
    """Axes with whole numbers along x."""
    ax = style.axes(ax)
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    return ax


def plot_excess(result: "ExcessEntropy", ax: "Axes | None") -> "Axes":
    ax = counting_axes(ax, "word length", f"excess entropy ({unit(result.base)})")
    ax.plot(result.lengths, result.curve, color=style.BLUE, marker="." if len(result.curve) < 60 else "")
    if result.converged:
        ax.axhspan(*result.interval, color=style.PALE, zorder=0)
        ax.axhline(result.value, color=style.GREY, linestyle="--")
    else:
        ax.set_title(textwrap.fill(f"not converged: {result.reason}", 60), size="medium")
    return ax


def plot_split(result: "ExcessEntropy", ax: "Axes | None") -> "Axes":
    ax = counting_axes(ax, "distance", f"part of the excess entropy ({unit(result.base)})")
    ax.vlines(result.distances, 0, result.by_distance, color=style.BLUE, linewidth=2)
    return ax


def plot_code_lengths(result: "StochasticComplexity", ax: "Axes | None") -> "Axes":
    ax = counting_axes(ax, "order of the Markov chain", f"code length ({unit(result.base)})")
    ax.plot(result.curve, color=style.BLUE, marker=".")
    ax.plot(result.order, result.curve[result.order], "o", color=style.RED)
    return ax


def plot_depth(result: "ThermodynamicDepth", ax: "Axes | None") -> "Axes":
    ax = counting_axes(ax, "causal state", f"depth over {style.counted(result.steps, 'step')} ({unit(result.base)})")
    ax.plot(result.by_state, "o", color=style.BLUE)
    ax.axhline(result.value, color=style.GREY, linestyle="--", label="mean")
    ax.legend(frameon=False)
    return ax


def plot_gains(result: "FluctuationComplexity", ax: "Axes | None") -> "Axes":
    ax = style.axes(ax)
    ax.hist(result.gains, 41, weights=result.probabilities, color=style.BLUE)
    ax.set(xlabel=f"net gain of information ({unit(result.base)})", ylabel="share of the steps")
    return ax


def plot_dissimilarity(result: "SelfDissimilarity", ax: "Axes | None") -> "Axes":
    ax = style.axes(ax, (5.2, 4.0))
    image = ax.imshow(result.matrix, cmap="magma_r", vmin=0)
    ax.figure.colorbar(image, ax=ax, label=f"Jensen-Shannon divergence ({unit(result.base)})")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks(range(len(result.scales)), map(str, result.scales))
        axis.set_label_text("scale")
    return ax


def plot_rules(result: "HierarchicalComplexity", ax: "Axes | None") -> "Axes":
    ax = counting_axes(ax, "length", "irreducible forbidden words")
    ax.plot(result.lengths, result.counts, "o", color=style.BLUE)
    if result.counts.max() > 20:
        ax.set_yscale("symlog", linthresh=1)
    return ax


def plot_emergence(result: "Emergence", ax: "Axes | None") -> "Axes":
    ax = style.axes(ax, (4.0, 4.0))
    for place, level in enumerate((result.fine, result.coarse)):
        ax.vlines(place, *level.interval, color=style.BLUE)
        ax.plot(place, level.efficiency, "o", color=style.BLUE)
    ax.set_xticks([0, 1], ["fine", "coarse"])
    ax.set(xlim=(-0.5, 1.5), ylim=(-0.03, 1.03), ylabel="predictive efficiency")
    return ax


def plot_tse(result: "TSE", ax: "Axes | None") -> "Axes":
    ax = counting_axes(ax, "elements in the subset, k", f"H(k) - k H(N) / N ({unit(result.base)})")
    color = style.PALETTE[len(ax.lines) % len(style.PALETTE)]
    ax.fill_between(result.sizes, result.curve, color=color, alpha=0.12, linewidth=0)
    ax.plot(result.sizes, result.curve, color=color, marker="." if len(result.sizes) < 40 else None)
    return ax


def plot_flows(field: "FlowField", ax: "Axes | None") -> "Axes":
    ax = style.axes(ax, (5.0, 5.0))
    angles = 2 * np.pi * np.arange(len(field.nodes)) / len(field.nodes)
    places = dict(zip(field.nodes, np.column_stack([np.sin(angles), np.cos(angles)]), strict=True))
    widest = max(field.flows.values()) or 1
    for (a, b), flow in field.flows.items():
        ax.plot(*np.transpose([places[a], places[b]]), color=style.BLUE, linewidth=0.5 + 3 * flow / widest)
        x, y = 0.6 * places[a] + 0.4 * places[b]
        ax.text(x, y, f"{flow:.3f}", ha="center", va="center", size=8, bbox={"color": "white", "pad": 1})
    for node, (x, y) in places.items():
        box = {"boxstyle": "round,pad=0.5", "facecolor": style.PALE, "edgecolor": style.INK}
        ax.text(x, y, style.shorten(node), ha="center", va="center", bbox=box, parse_math=False)
    ax.set(xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), aspect="equal", title=f"information flow ({unit(field.base)})")
    ax.set_axis_off()
    return ax
