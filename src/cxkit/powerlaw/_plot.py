import math

import numpy as np

from cxkit._core.results import style
from cxkit._core.types import Array, Axes
from cxkit.powerlaw._distribution import PowerLaw, log_ratio

_POINTS = 2000


def plot_tail(
    values: Array, counts: Array, fit: PowerLaw, rivals: dict[str, tuple[Array, Array]], ax: Axes | None
) -> Axes:
    """Each rival has ln(x / xmin), and its survival function there."""
    ax = style.axes(ax)
    above = counts[::-1].cumsum()[::-1]
    n, in_tail, top = above[0], counts[values >= fit.xmin].sum() / above[0], values[-1]
    # Of points that would be drawn on top of each other, one is enough.
    cells = [np.floor(_POINTS * logs / logs[0]) for logs in (log_ratio(top, values), log_ratio(above, above[-1]))]
    shown = np.append(True, np.diff(cells).any(axis=0))
    ax.loglog(values[shown], above[shown] / n, ".", color=style.GREY, markersize=4, label="data")
    x = np.geomspace(fit.xmin, top, 200)
    x = np.unique(x.round()) if fit.discrete else x
    ax.plot(x, in_tail * fit.survival(x), color=style.BLUE, zorder=3, label=f"power law, α = {fit.alpha:.2f}")
    for (name, curve), color in zip(rivals.items(), style.PALETTE[1:], strict=False):
        logs, survival = curve[0] + math.log(fit.xmin), curve[1]
        within = logs <= math.log(top)
        ax.plot(np.exp(logs[within]), in_tail * survival[within], "--", color=color, label=name)
    ax.plot(fit.xmin, in_tail, "o", color=style.INK, fillstyle="none", zorder=4, label=f"xmin = {fit.xmin:,.6g}")
    ax.set(xlabel="x", ylabel="fraction of values ≥ x", ylim=(0.3 / n, 1.5))
    ax.legend(frameon=False, loc="lower left")
    return ax
