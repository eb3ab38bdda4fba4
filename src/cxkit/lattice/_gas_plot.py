from typing import TYPE_CHECKING

import numpy as np

from cxkit._core.results import style
from cxkit._core.types import Array
from cxkit.lattice._gas_models import Model

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_flow(
    velocity: Array, centers: Array, block: tuple[int, int], obstacles: Array, model: Model, ax: "Axes | None"
) -> "Axes":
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
