"""The delay and the dimension of an embedding."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from cxkit._core.options import choice, real, whole
from cxkit._core.results.style import readable
from cxkit._core.types import Array, NanPolicy, Series, Workers
from cxkit.dynamics import _plot
from cxkit.dynamics._embedding.search import available, neighbors_within
from cxkit.dynamics._reconstruction import MAX_DIMENSION, automatic_theiler, dithered, falling_lag
from cxkit.dynamics._results import Curve
from cxkit.dynamics._signal import Signal, as_signal, optional, spread_out
from cxkit.series import autocorrelation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The most pairs behind one value of the mutual information, and the most lags at which it is found.
PAIRS, LAGS = 100_000, 120
#: The most vectors that are searched in each dimension.
VECTORS = 10_000
#: Under this share of false neighbours, a dimension is enough.
FEW = 0.01


@readable
@dataclass(frozen=True, eq=False)
class Delay:
    """The `delay` in samples, and the `rule` that gave it. `curve` is the `measure` against the lag."""

    delay: int
    rule: str
    measure: str = field(repr=False)
    curve: Curve = field(repr=False)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        return _plot.choice(self.curve, self.delay, "lag", self.measure, ax)


@readable
@dataclass(frozen=True, eq=False)
class Embedding:
    """The `dimension`, or None if none is enough. `curve` is the `measure` against the dimension."""

    dimension: int | None
    delay: int
    n_used: int
    measure: str = field(repr=False)
    curve: Curve = field(repr=False)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        return _plot.choice(self.curve, self.dimension, "embedding dimension", self.measure, ax)


def choose_delay(
    x: Series, *, method: str = "information", max_lag: int | None = None, nan_policy: NanPolicy = "raise"
) -> Delay:
    """The first minimum of the mutual information (Fraser and Swinney 1986), or the lag at which the
    ``"autocorrelation"`` first falls to 1/e.

    The second also stands in where the information has no minimum before the correlation is long gone, as for maps
    and for noise.

    >>> choose_delay(np.sin(np.arange(5000) / 10), method="autocorrelation").delay
    12
    """
    choice(method, "method", ("information", "autocorrelation"))
    signal = as_signal(x, nan_policy, single=True)
    max_lag = optional(max_lag, "max_lag", 1, max(signal.lengths) - 1)
    signal.required_rows(2, 1, least=3)
    if signal.known.min() == signal.known.max():
        return Delay(1, "the series is constant", "autocorrelation", Curve(np.zeros(0), np.zeros(0)))
    fall = falling_lag(signal, 1 / math.e)
    reach = max_lag or min(max(4 * fall, 10), max(signal.lengths) // 2) or 1
    fallback = min(fall, reach), "the autocorrelation falls to 1/e" if fall <= reach else "max_lag is reached"
    if method == "autocorrelation":
        values = autocorrelation(signal.column(0), reach, nan_policy="omit")
        return Delay(*fallback, "autocorrelation", Curve(np.arange(reach + 1), values))
    lags = np.arange(1, reach + 1, -(-reach // LAGS))
    bits, noise = _information(signal, lags)
    curve = Curve(lags, bits)
    for i, lag in enumerate(lags[:-1]):
        # A minimum counts if nothing lower follows soon, and the curve then climbs by more than it would by chance.
        soon, later = bits[i + 1 : i + 2 + (i + 1) // 2], bits[i + 1 : 3 * i + 3]
        if lag <= 3 * fall and bits[i] <= min(bits[: i + 1].min(), soon.min()) and later.max() > bits[i] + noise[i]:
            return Delay(int(lag), "the mutual information has its first minimum", "mutual information (bits)", curve)
    return Delay(*fallback, "mutual information (bits)", curve)


def _information(signal: Signal, lags: Array) -> tuple[Array, Array]:
    """From bins of equal width, with a rise that chance could give. Lags without pairs repeat the one before."""
    from cxkit.info import mutual_information

    bins, signal = int(np.clip(math.sqrt(signal.count / 8), 2, 32)), signal.standardized()[0]
    low, high = np.quantile(signal.known[spread_out(np.arange(signal.count), PAIRS)], [0.005, 0.995])
    # Unblurred, a smooth orbit's way of meeting the bins' edges would give minima of its own.
    blur = np.random.default_rng(0).normal(0, 0.5, len(signal))
    codes = np.clip(np.nan_to_num(signal.values[:, 0] - low) / (high - low or 1) * bins + blur, 0, bins - 1).astype(
        "i1"
    )
    starts = spread_out(np.flatnonzero(signal.present), PAIRS)
    bits = np.zeros(len(lags))
    for i, lag in enumerate(lags):
        rows = starts[: np.searchsorted(starts, len(signal) - lag)]
        if signal.count < len(signal) or len(signal.lengths) > 1:
            rows = rows[signal.present[rows + lag] & (signal.trial[rows] == signal.trial[rows + lag])]
        bits[i] = mutual_information(codes[rows], codes[rows + lag], method="plugin") if len(rows) else bits[i - 1]
    return bits, np.sqrt(bits / len(starts) + (5 * bins / len(starts)) ** 2)


def false_neighbors(
    x: Series,
    *,
    delay: int | None = None,
    max_dimension: int = 10,
    ratio: float = 15.0,
    size: float = 2.0,
    theiler: int | None = None,
    nan_policy: NanPolicy = "raise",
    workers: Workers = None,
) -> Embedding:
    """The least dimension in which nearest neighbours stay near when a sample is added (Kennel et al. 1992).

    A neighbour is false if the new sample differs by over `ratio` times their distance, or takes them over `size`
    standard deviations apart. Without the second test, noise would seem to have a dimension.

    >>> from cxkit.dynamics import henon
    >>> false_neighbors(henon(3000, rng=0)[:, 0]).dimension
    2
    """
    ratio, size = real(ratio, "ratio", above=0), real(size, "size", above=0)
    top, theiler = whole(max_dimension, "max_dimension", 1, MAX_DIMENSION), optional(theiler, "theiler", 0)
    signal, scale, delay = _prepared(x, delay, nan_policy)
    shares: list[float] = []
    dimension, used = None, 0
    for m in range(1, top + 1):
        rows = spread_out(signal.rows(m, delay, delay), VECTORS)
        window = signal.window(rows, automatic_theiler(signal, scale, m, delay) if theiler is None else theiler)
        if available(len(rows), window) < 10:
            break
        distances, partners = neighbors_within(signal.vectors(rows, m, delay), 1, window, workers)
        near = np.maximum(distances[:, 0], 1e-10)
        gaps = np.abs(signal.values[rows + delay, 0] - signal.values[rows[partners[:, 0]] + delay, 0])
        shares.append(float(np.mean((gaps > ratio * near) | (np.hypot(gaps, near) > size))))
        used = max(used, len(rows))
        if dimension is not None:
            break
        if shares[-1] < FEW:
            dimension = m
    return Embedding(dimension, delay, used, "share of false neighbours", _by_dimension(shares, 1))


def description_length(
    x: Series,
    *,
    delay: int | None = None,
    max_dimension: int = 10,
    theiler: int | None = None,
    nan_policy: NanPolicy = "raise",
    workers: Workers = None,
) -> Embedding:
    """The dimension in which neighbours' successors give the shortest code for the series (Small and Tse 2004).

    The code holds the first vector, and the errors of the forecasts. The result is None if the mean alone does better.
    """
    top, theiler = whole(max_dimension, "max_dimension", 1, MAX_DIMENSION), optional(theiler, "theiler", 0)
    signal, scale, delay = _prepared(x, delay, nan_policy)
    while top > 1 and len(signal.rows(top, delay, delay)) < signal.count / 2:
        top -= 1
    rows = spread_out(signal.required_rows(top, delay, delay), VECTORS)
    window = signal.window(rows, automatic_theiler(signal, scale, top, delay) if theiler is None else theiler)
    targets, n = signal.values[rows + delay, 0], len(rows)
    errors = [targets.var()]
    for m in range(1, top + 1):
        partners = neighbors_within(signal.vectors(rows, m, delay), 1, window, workers)[1][:, 0]
        errors.append(np.mean((targets - targets[partners]) ** 2))
    sizes = np.arange(top + 1)
    bits = ((n - sizes) / 2 * np.log2(np.maximum(errors, 1e-20)) + sizes / 2 * math.log2(n)) / n
    return Embedding(int(bits.argmin()) or None, delay, n, "bits per sample", _by_dimension(bits - bits[0], 0))


def _prepared(x: Series, delay: int | None, nan_policy: NanPolicy) -> tuple[Signal, int, int]:
    delay = optional(delay, "delay", 1)
    signal = as_signal(x, nan_policy, single=True).standardized()[0]
    if not signal.known.any():
        raise ValueError("x is constant, so it has no embedding")
    scale = falling_lag(signal)
    return dithered(signal)[0], scale, delay or scale


def _by_dimension(values: "list[float] | Array", first: int) -> Curve:
    return Curve(np.arange(len(values)) + first, np.array(values))
