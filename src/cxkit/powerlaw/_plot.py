import math

import numpy as np

from cxkit._core.results import style
from cxkit._core.types import Array, Axes
from cxkit.powerlaw._distribution import PowerLaw, log_ratio, log_size_ratio

_POINTS = 2000


def plot_tail(
    values: Array, counts: Array, fit: PowerLaw, rivals: dict[str, tuple[Array, Array]], ax: Axes | None
) -> Axes:
    """Each rival has ln(x / xmin), and its survival function there."""
    ax = style.axes(ax)
    above = counts[::-1].cumsum()[::-1]
    n, top = above[0], min(values[-1], fit.xmax)
    in_tail, beyond = counts[fit._covers(values)].sum() / n, counts[values > fit.xmax].sum() / n
    # Of points that would be drawn on top of each other, one is enough.
    places = log_size_ratio(values[-1], values, fit.log_base), log_ratio(above, above[-1])
    shown = np.append(True, np.diff([np.floor(_POINTS * logs / logs[0]) for logs in places]).any(axis=0))
    ax.plot(values[shown], above[shown] / n, ".", color=style.GREY, markersize=4, label="data")
    x = (np.linspace if fit.log_base else np.geomspace)(fit.xmin, top, 200)
    x = np.unique(x.round() if fit.discrete else fit._on_grid(x))
    ax.plot(x, beyond + in_tail * fit.survival(x), color=style.BLUE, zorder=3, label=f"power law, α = {fit.alpha:.2f}")
    for (name, (logs, survival)), color in zip(rivals.items(), style.PALETTE[1:], strict=False):
        within = logs <= fit._logs(top)
        logs = logs[within]
        x = fit.xmin + logs / math.log(fit.log_base) if fit.log_base else np.exp(logs + math.log(fit.xmin))
        ax.plot(x, beyond + in_tail * survival[within], "--", color=color, label=name)
    label = f"xmin = {fit.xmin:,.6g}"
    ax.plot(fit.xmin, beyond + in_tail, "o", color=style.INK, fillstyle="none", zorder=4, label=label)
    ax.set(xscale="linear" if fit.log_base else "log", yscale="log")
    ax.set(xlabel="x", ylabel="fraction of values ≥ x", ylim=(0.3 / n, 1.5))
    ax.legend(frameon=False, loc="lower left")
    return ax
