"""Figures, animations and image files of automata, gases and sandpiles."""

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from cxkit._core.data.arrays import numeric_array
from cxkit._core.data.grids import as_states
from cxkit._core.files import write_bytes
from cxkit._core.limits import MAX_RECORDING
from cxkit._core.options import real, whole
from cxkit._core.results import style
from cxkit._core.results.pictures import MOST_PIXELS, PIXELS, Picture, colours, plot_cells
from cxkit._core.types import Array, Axes, FilePath
from cxkit.lattice._gas_models import Model
from cxkit.lattice._rules import MOST_STATES

if TYPE_CHECKING:
    from PIL.Image import Image


def plot_spacetime(frames: Any, ax: Axes | None = None) -> Axes:
    """Draw a run on a line, of the shape (time, cells), with time running down."""
    frames, states = _frames(frames, 2, "(time, cells)")
    ax = plot_cells(Picture.of(frames, MOST_PIXELS), states, (0, 0), "", ax)
    ax.set(xlabel="cell", ylabel="frame", aspect="auto")
    return ax


def plot_frame(cells: Any, ax: Axes | None = None) -> Axes:
    """Draw one frame of a run on a plane."""
    cells, states = _frames(cells, 2, "(rows, columns)")
    return plot_cells(Picture.of(cells, MOST_PIXELS), states, (0, 0), "", ax)


def animate(frames: Any, path: FilePath, *, fps: float = 15, scale: int | None = None) -> None:
    """Write a run of the shape (time, rows, columns) as a GIF that loops. A cell is `scale` pixels wide."""
    frames, states = _frames(frames, 3, "(time, rows, columns)")
    scale = scale if scale is None else whole(scale, "scale", 1, max(MOST_PIXELS // max(frames.shape[1:]), 1))
    write_gif((Picture.of(frame, MOST_PIXELS) for frame in frames), states, path, fps, scale)


def write_gif(pictures: Iterator[Picture], states: int, path: FilePath, fps: float, scale: int | None) -> None:
    duration = round(1000 / real(fps, "fps", 0.01, 101))
    images, stream = (_image(picture.plane, states, scale) for picture in pictures), io.BytesIO()
    next(images).save(stream, "GIF", save_all=True, append_images=images, duration=duration, loop=0, optimize=False)
    write_bytes(path, [stream.getvalue()])


def write_png(picture: Picture, states: int, path: FilePath) -> None:
    stream = io.BytesIO()
    _image(picture.plane, states, None).save(stream, "PNG")
    write_bytes(path, [stream.getvalue()])


def _frames(frames: Any, dimensions: int, form: str) -> tuple[Array, int]:
    if (cells := numeric_array(frames, "frames")).size > MAX_RECORDING:
        raise ValueError(f"frames has {cells.size:,} cells, past the limit of {MAX_RECORDING:,}; draw a part of it")
    cells = as_states(cells, "frames", MOST_STATES)
    if cells.ndim != dimensions:
        raise ValueError(f"frames has shape {cells.shape}, but needs {form}")
    cells = cells if cells.size else np.zeros([max(side, 1) for side in cells.shape], np.uint8)
    return cells, max(int(cells.max()) + 1, 2)


def _image(plane: Array, states: int, scale: int | None) -> "Image":
    from PIL import Image

    scale = scale or min(max(PIXELS // max(plane.shape), 1), 16)
    image = Image.fromarray(plane).resize((plane.shape[1] * scale, len(plane) * scale), Image.Resampling.NEAREST)
    image.putpalette(colours(states).tobytes())
    return image


def plot_flow(
    velocity: Array, centers: Array, block: tuple[int, int], obstacles: Array, model: Model, ax: Axes | None
) -> Axes:
    from matplotlib.colors import LinearSegmentedColormap, ListedColormap

    (rows, columns), spacing, left = obstacles.shape, model.unit[0], -0.25 if model.hexagonal else -0.5
    ax = style.axes(ax, (7.2, float(np.clip(5.8 * rows * spacing / columns + 0.7, 2, 6.4))))
    y = (np.append(np.arange(0, rows, block[0]), rows) - 0.5) * spacing
    x = np.append(np.arange(0, columns, block[1]), columns) + left
    speed = np.hypot(velocity[..., 0], velocity[..., 1])
    fast = float(np.quantile(speed, 0.99)) or 1.0  # a sliver of a block is noisy, and must not set the scale
    shades = LinearSegmentedColormap.from_list("speed", ["white", style.PALETTE[5], style.BLUE])
    mesh = ax.pcolormesh(x, y, speed, cmap=shades, vmin=0, vmax=fast)
    ax.figure.colorbar(mesh, cax=ax.inset_axes((1.02, 0, 0.025, 1)), label="speed")
    down, across = np.moveaxis(velocity, -1, 0)
    scale = fast / min(block[0] * spacing, block[1])
    arrows = centers[..., 1], centers[..., 0], across, down
    ax.quiver(*arrows, angles="xy", scale_units="xy", scale=scale, pivot="middle", color=style.INK, minlength=0)
    if obstacles.any():
        solid = np.ma.masked_array(obstacles, ~obstacles)
        extent = x[0], x[-1], y[-1], y[0]
        ax.imshow(solid, cmap=ListedColormap([style.GREY]), extent=extent, interpolation="nearest", zorder=3)
    ax.set(xlim=(x[0], x[-1]), ylim=(y[-1], y[0]), aspect="equal", xlabel="along axis 1", ylabel="along axis 0")
    return ax


def plot_heights(heights: Array, ax: Axes | None) -> Axes:
    from matplotlib.colors import ListedColormap

    ax = style.axes(ax, (5.4, 4.6))
    shades = ListedColormap([style.PALE, style.PALETTE[5], style.BLUE, style.INK])
    blend = "nearest" if max(heights.shape) <= 300 else "antialiased"  # only where sites outnumber pixels
    image = ax.imshow(heights, cmap=shades, vmin=-0.5, vmax=3.5, interpolation=blend, interpolation_stage="rgba")
    ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.04, 1)), ticks=range(4), label="height")
    return style.labelled(ax, "column", "row")


def plot_distribution(measures: dict[str, Array], ax: Axes | None) -> Axes:
    """The probability of each whole number, averaged over bins that grow geometrically."""
    if not all(values.any() for values in measures.values()):
        raise ValueError("no grain toppled anything, so there is nothing to draw; drop more grains")
    ax = style.axes(ax)
    for (name, values), color in zip(measures.items(), style.PALETTE, strict=False):
        edges = np.unique(np.ceil(1.5 ** np.arange(np.log(values.max()) / np.log(1.5) + 2)))
        density = np.histogram(values, edges - 0.5, density=True)[0]
        middles = np.sqrt(edges[:-1] * (edges[1:] - 1))
        ax.loglog(middles[density > 0], density[density > 0], "o-", color=color, markersize=3, linewidth=1, label=name)
    ax.set(xlabel=", ".join(measures), ylabel="probability")
    if len(measures) > 1:
        ax.legend(frameon=False)
    return ax
