import math
from typing import TYPE_CHECKING

import numpy as np

from cxkit._core.results import style
from cxkit.powerlaw._input import log_ratio
from cxkit.powerlaw._rivals import Comparison
from cxkit.powerlaw._verdict import NAMES

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from cxkit.powerlaw._fit import Fit

_POINTS = 2000


def plot_tail(fit: "Fit", comparisons: list[Comparison], ax: "Axes | None") -> "Axes":
    ax = style.axes(ax)
    above = fit.counts[::-1].cumsum()[::-1]
    n, share, top = above[0], fit.n_tail / above[0], fit.values[-1]
    # Of points that would be drawn on top of each other, one is enough.
    cells = [np.floor(_POINTS * logs / logs[0]) for logs in (log_ratio(top, fit.values), log_ratio(above, above[-1]))]
    shown = np.append(True, np.diff(cells).any(axis=0))
    ax.loglog(fit.values[shown], above[shown] / n, ".", color=style.GREY, markersize=4, label="data")
    x = np.geomspace(fit.xmin, top, 200)
    x = np.unique(x.round()) if fit.discrete else x
    ax.plot(x, share * fit.law.survival(x), color=style.BLUE, zorder=3, label=f"power law, α = {fit.alpha:.2f}")
    for one, color in zip(comparisons, style.PALETTE[1:], strict=False):
        logs, survival = one.curve[0] + math.log(fit.xmin), one.curve[1]
        within = logs <= math.log(top)
        ax.plot(np.exp(logs[within]), share * survival[within], "--", color=color, label=NAMES[one.rival])
    ax.plot(fit.xmin, share, "o", color=style.INK, fillstyle="none", zorder=4, label=f"xmin = {fit.xmin:,.6g}")
    ax.set(xlabel="x", ylabel="share of values ≥ x", ylim=(0.3 / n, 1.5))
    ax.legend(frameon=False, loc="lower left")
    return ax
