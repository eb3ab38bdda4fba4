"""Pictures of cells. State 0 is white."""

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cxkit._core.data.arrays import numeric_array
from cxkit._core.files import write_bytes
from cxkit._core.limits import MAX_RECORDING
from cxkit._core.options import real, whole
from cxkit._core.results import style
from cxkit._core.types import Array, FilePath
from cxkit.lattice._grids import as_states
from cxkit.lattice._laws import MOST_STATES

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from PIL.Image import Image

#: Pictures are enlarged up to this many pixels a side, and shrunk beyond the second.
PIXELS, MOST_PIXELS = 600, 2048


class Picture(NamedTuple):
    """A line or a plane of this `shape`. If that is large, `plane` has the highest state in each block of cells."""

    plane: Array
    shape: tuple[int, ...]

    @classmethod
    def of(cls, cells: Array, most: int) -> "Picture":
        block, plane = _block(cells.shape, most), np.atleast_2d(cells) if cells.size else np.zeros((1, 1), np.uint8)
        for axis in range(2 * (block > 1)):
            plane = np.maximum.reduceat(plane, np.arange(0, plane.shape[axis], block), axis=axis)
        return cls(plane, cells.shape)

    @classmethod
    def scattered(cls, places: Array, states: Array, shape: tuple[int, ...], most: int) -> "Picture":
        block = _block(shape, most)
        plane = np.zeros([max(-(-side // block), 1) for side in shape], np.uint8)
        np.maximum.at(plane, tuple(places.T // block), states)
        return cls(np.atleast_2d(plane), shape)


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


def plot_cells(picture: Picture, states: int, origin: tuple[int, ...], title: str, ax: "Axes | None") -> "Axes":
    (top, left), (height, width), flat = (0, *origin)[-2:], (1, *picture.shape)[-2:], len(picture.shape) == 1
    ax = style.axes(ax, (5.6, 1.4 if flat else 5.6))
    extent = (left - 0.5, left + max(width, 1) - 0.5, top + max(height, 1) - 0.5, top - 0.5)
    drawing = "nearest" if max(picture.plane.shape) <= 300 else "antialiased"
    ax.imshow(_colours(states)[picture.plane], extent=extent, aspect="auto" if flat else "equal", interpolation=drawing)
    ax.spines[:].set(visible=True, color=style.GREY)
    ax.locator_params(integer=True)
    ax.yaxis.set_visible(not flat)
    ax.set_title(style.shorten(title, 80), fontsize=10, parse_math=False)
    return ax


def _frames(frames: Any, dimensions: int, form: str) -> tuple[Array, int]:
    if (cells := numeric_array(frames, "frames")).size > MAX_RECORDING:
        raise ValueError(f"frames has {cells.size:,} cells, past the limit of {MAX_RECORDING:,}; draw a part of it")
    cells = as_states(cells, "frames", MOST_STATES)
    if cells.ndim != dimensions:
        raise ValueError(f"frames has shape {cells.shape}, but needs {form}")
    cells = cells if cells.size else np.zeros([max(side, 1) for side in cells.shape], np.uint8)
    return cells, max(int(cells.max()) + 1, 2)


def _block(shape: tuple[int, ...], most: int) -> int:
    if len(shape) > 2:
        raise ValueError(f"the cells are {len(shape)}-D; draw a slice of them with plot_frame")
    return max(-(-max(shape) // most), 1)


def _colours(states: int) -> Array:
    """Distinct colours for a few states; for many, a scale from dark through blue to yellow."""
    names = ["#FFFFFF", style.INK, *style.PALETTE[:6]]
    rgb = np.array([list(bytes.fromhex(name[1:])) for name in names], np.uint8)
    if states <= len(rgb):
        return rgb[:states]
    stops = np.array([rgb[1], rgb[2], rgb[4], (240, 228, 66)])
    scale = [np.interp(np.linspace(0, 1, states - 1), (0, 0.35, 0.55, 1), channel) for channel in stops.T]
    return np.vstack((rgb[0], np.column_stack(scale))).astype(np.uint8)


def _image(plane: Array, states: int, scale: int | None) -> "Image":
    from PIL import Image

    scale = scale or min(max(PIXELS // max(plane.shape), 1), 16)
    image = Image.fromarray(plane).resize((plane.shape[1] * scale, len(plane) * scale), Image.Resampling.NEAREST)
    image.putpalette(_colours(states).tobytes())
    return image
