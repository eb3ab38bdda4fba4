"""The figures of a series' explanation."""

from typing import Any

import numpy as np

from cxkit._core.results import style
from cxkit._core.results.intervals import critical_value
from cxkit._core.spectral.gaps import band_starts
from cxkit._core.types import Axes
from cxkit.report._measurements.clock import Clock, number
from cxkit.report._measurements.explanation import Explanation
from cxkit.report._measurements.oscillations import Spectrum
from cxkit.report._measurements.volatility import Volatility

#: The drawn spectrum is averaged over this fraction of the frequency, and over at least so many bands.
SMOOTHING, LEAST_BANDS = 0.04, 3


def plot_course(found: Explanation, clock: Clock, label: str, ax: Axes) -> None:
    """Trials are drawn end to end, against the position."""
    series, regular = found.series, found.regular
    dated = clock.times is not None and len(series.lengths) == 1
    times: Any = clock.times if dated else np.arange(len(series))
    restored: Any = np.exp if found.logarithmic else np.asarray

    def draw(values: Any, **options: Any) -> None:
        positions, outline = style.outline(restored(values))
        ax.plot(times[positions], outline, **options)

    style.axes(ax)
    draw(found.judged.values, color=style.GREY, linewidth=0.6, label="data")
    if regular.cycles:
        draw(regular.baseline + regular.waves, color=style.BLUE, linewidth=0.7, alpha=0.8, label="with cycles")
    draw(regular.baseline, color=style.RED, linewidth=1.5, label="trend" if regular.trends else "level")
    for k, change in enumerate(found.changes):
        ends = times[max(change.low - 1, 0)], times[min(change.high, len(times) - 1)]
        ax.axvspan(*ends, color=style.PALETTE[4], alpha=0.3, linewidth=0, label=None if k else "change")
        ax.axvline(times[change.position], color=style.PALETTE[4], linewidth=1)
    if found.logarithmic:
        ax.set_yscale("log")
    if len(found.outliers):
        # At the edge, or one wild value would flatten all the others.
        shown = series.values[found.outliers].clip(*ax.get_ylim())
        ax.plot(times[found.outliers], shown, "x", color=style.INK, clip_on=False, scaley=False, label="outlier")
    ax.set(xlabel="sample" if not dated else "" if times.dtype.kind == "M" else clock.unit, ylabel=label)
    ax.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=5)


def plot_spectrum(spectrum: Spectrum, clock: Clock, ax: Axes) -> None:
    bands, starts = spectrum.bands, band_starts(len(spectrum.power), SMOOTHING, LEAST_BANDS)
    counts = np.add.reduceat(bands.counts, starts)
    frequencies, power = (
        np.add.reduceat(one * bands.counts, starts) / counts for one in (bands.frequencies, spectrum.power)
    )
    style.axes(ax).plot(clock.step.size / frequencies, power, color=style.BLUE, linewidth=1)
    for period in spectrum.periods:
        value = float(period) * clock.step.size
        ax.axvline(value, color=style.RED, linestyle=":", label=f"period {number(value)}")
    ax.set(xscale="log", yscale="log", xlabel=f"period ({clock.unit}s)", ylabel="power of the irregular part")
    if spectrum.periods:
        ax.legend(frameon=False)


def plot_volatility(test: Volatility, ax: Axes) -> None:
    lags, bound = np.arange(1, len(test.correlations) + 1), critical_value(0.95) / np.sqrt(test.n)
    style.axes(ax).axhspan(-bound, bound, color=style.PALE, label="95% range without clustering")
    ax.vlines(lags, 0, test.correlations, color=style.BLUE, linewidth=2)
    ax.set(xlabel="lag (samples)", ylabel="correlation of sizes")
    ax.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1))
