"""The figures that are more than a few lines, or that several results share."""

from typing import Any

import numpy as np

from cxkit._core.options import whole
from cxkit._core.results import style
from cxkit._core.types import Array, Axes


def plot_field(
    picture: Array,
    region: tuple[slice, ...],
    sites: str,
    base: float,
    ax: Axes | None,
    time: int | None,
    plane: int | None,
) -> Axes:
    corner, title = [part.start or 0 for part in region], ""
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
    ax.figure.colorbar(image, ax=ax, label=f"local complexity ({style.unit_name(base)})")
    ax.set(**({"title": title[2:]} if title else {"xlabel": sites, "ylabel": "time"}))
    return ax


def plot_curve(times: Array, curve: Array, base: float, ax: Axes | None, **line: Any) -> Axes:
    ax = style.axes(ax)
    if "c" not in line:
        line.setdefault("color", style.PALETTE[len(ax.lines) % len(style.PALETTE)])
    ax.plot(times, curve, **line)
    return style.labelled(ax, "time", f"complexity ({style.unit_name(base)})")


def plot_dissimilarity(matrix: Array, scales: tuple[int, ...], base: float, ax: Axes | None) -> Axes:
    ax = style.axes(ax, (5.2, 4.0))
    image = ax.imshow(matrix, cmap="magma_r", vmin=0)
    ax.figure.colorbar(image, ax=ax, label=f"Jensen-Shannon divergence ({style.unit_name(base)})")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks(range(len(scales)), map(str, scales))
        axis.set_label_text("scale")
    return ax


def plot_flows(nodes: list[Any], flows: dict[tuple[Any, Any], float], base: float, ax: Axes | None) -> Axes:
    ax = style.axes(ax, (5.0, 5.0))
    angles = 2 * np.pi * np.arange(len(nodes)) / len(nodes)
    places = dict(zip(nodes, np.column_stack([np.sin(angles), np.cos(angles)]), strict=True))
    widest = max(flows.values()) or 1
    for (a, b), flow in flows.items():
        ax.plot(*np.transpose([places[a], places[b]]), color=style.BLUE, linewidth=0.5 + 3 * flow / widest)
        x, y = 0.6 * places[a] + 0.4 * places[b]
        ax.text(x, y, f"{flow:.3f}", ha="center", va="center", size=8, bbox={"color": "white", "pad": 1})
    for node, (x, y) in places.items():
        box = {"boxstyle": "round,pad=0.5", "facecolor": style.PALE, "edgecolor": style.INK}
        ax.text(x, y, style.shorten(node), ha="center", va="center", bbox=box, parse_math=False)
    ax.set(xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), aspect="equal", title=f"information flow ({style.unit_name(base)})")
    ax.set_axis_off()
    return ax
