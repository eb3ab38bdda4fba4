"""Figures, animations and image files of an automaton's cells."""

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from cxkit._core.data.arrays import numeric_array
from cxkit._core.data.grids import as_states
from cxkit._core.files import write_bytes
from cxkit._core.limits import MAX_RECORDING
from cxkit._core.options import real, whole
from cxkit._core.results.pictures import MOST_PIXELS, PIXELS, Picture, colours, plot_cells
from cxkit._core.types import Array, FilePath
from cxkit.lattice._local_rules import MOST_STATES

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from PIL.Image import Image


def plot_spacetime(frames: Any, ax: "Axes | None" = None) -> "Axes":
    """Draw a run on a line, of the shape (time, cells), with time running down."""
    frames, states = _frames(frames, 2, "(time, cells)")
    ax = plot_cells(Picture.of(frames, MOST_PIXELS), states, (0, 0), "", ax)
    ax.set(xlabel="cell", ylabel="frame", aspect="auto")
    return ax


def plot_frame(cells: Any, ax: "Axes | None" = None) -> "Axes":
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
