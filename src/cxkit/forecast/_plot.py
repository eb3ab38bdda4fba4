"""Figures of forecasts."""

from typing import TYPE_CHECKING

import numpy as np

from cxkit._core.data.series import as_observations
from cxkit._core.results.style import BLUE, GREY, INK, PALETTE, RED, axes, counted
from cxkit._core.types import NanPolicy, Series

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from cxkit.forecast._compare import Comparison
    from cxkit.forecast._model import Forecaster


def plot_forecast(model: "Forecaster", history: Series, steps: int, ax: "Axes | None", nan_policy: NanPolicy) -> "Axes":
    future = model.forecast(history, steps, nan_policy=nan_policy).reshape(steps, -1)
    past = as_observations(history, "history", nan_policy).values
    fitted = model.predict(history, nan_policy=nan_policy).reshape(past.shape)
    ax, shown = axes(ax), np.arange(max(len(past) - max(4 * steps, 60), 0), len(past))
    for j, color in enumerate(PALETTE[: past.shape[1]]):
        seen, guessed, hide = (INK, BLUE, "") if past.shape[1] == 1 else (color, color, "_" * j)
        ax.plot(shown, past[shown, j], ".", color=seen, markersize=4, label=hide + "observed")
        ax.plot(shown, fitted[shown, j], color=guessed, linewidth=1, label=hide + "one step ahead")
        ax.plot(len(past) + np.arange(steps), future[:, j], "--", color=guessed, marker=".", label=hide + "forecast")
    ax.axvline(len(past) - 0.5, color=GREY, linewidth=0.6)
    ax.set(xlabel="sample", ylabel="value")
    ax.legend(frameon=False, ncols=3, loc="lower left", bbox_to_anchor=(0, 1))
    return ax


def plot_comparison(result: "Comparison", ax: "Axes | None") -> "Axes":
    errors = result.table["rmse"]
    ax, names = axes(ax, (6.4, 1.2 + 0.28 * len(errors))), list(errors.index)
    colors = [{"persistence": RED, "analogues": GREY}.get(name, BLUE) for name in names]
    ax.bar_label(ax.barh(names, errors, color=colors, height=0.65), fmt="%.3g", padding=3, fontsize=8, color=INK)
    ax.axvline(errors["persistence"], color=RED, linewidth=0.8, linestyle=":")
    ax.set(xlabel=f"root-mean-square error, {counted(result.horizon, 'step')} ahead", ylim=(len(names) - 0.4, -0.6))
    ax.margins(x=0.1)
    return ax
