"""A column as the search for links sees it: a few functions of its values, less all that its own past explains."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cxkit._core.data.ranks import mid_ranks
from cxkit._core.data.series import Measured
from cxkit._core.data.trials import recordings_of
from cxkit._core.types import Array, Series
from cxkit.report._measurements.explanation import Explanation
from cxkit.report._measurements.noise import STATIONARY
from cxkit.report._measurements.scores import tied_fraction
from cxkit.series import decompose

#: Measurements are seen through their normal scores and so many half waves of their ranks: a U and an N.
HALF_WAVES = (2, 3)
#: Symbols are seen through the indicators of this many of the commonest.
MOST_SYMBOLS = 12
#: Each cycle is taken out with so many harmonics. Slow drifts go with a cosine for each SAMPLES_PER_COSINE, within
#: COSINES. A trial needs SAMPLES_PER_WAVE for each of all these.
HARMONICS, SAMPLES_PER_COSINE, COSINES, SAMPLES_PER_WAVE = 3, 200, (2, 12), 4
#: So many trials of one length may share a response, which is taken out.
FEWEST_TRIALS = 3
#: A column's own past reaches this far, with so many samples for each coefficient.
OWN_LAGS, SAMPLES_PER_COEFFICIENT = 12, 25
#: A function with less than this fraction of its variance left is determined by the past, or by the others.
DETERMINED = 1e-8
#: Innovations are clipped at so many standard deviations, unless they are those of symbols.
CLIPPED = 4


class Variable(NamedTuple):
    """`features` are the functions of its `values`. The first is monotone, unless the values are `symbolic` codes.

    `innovations` are what their own `past` leaves of them, made uncorrelated and of variance 1. The first is that of
    the first feature. `inflation` is the factor by which the fitted terms raise the variance of a correlation.
    """

    name: str
    values: Measured
    symbolic: bool
    features: Measured
    past: Array
    innovations: Measured
    inflation: float


def of_measurements(name: str, found: Explanation, periods: Sequence[float], most: int) -> Variable | None:
    """From the first `most` samples. It is None if nothing is left to link. `periods` are the calendar's."""
    from scipy.special import ndtri

    if found.spectrum is None:
        return None
    series = found.irregular
    if found.stationarity != STATIONARY:
        series = series.steps()
    elif found.regular.cycles and tied_fraction(found.judged):
        # Ties stay ties only in the values themselves, whose functions then lose the cycles.
        series, periods = found.judged, [*periods, *(cycle.period for cycle in found.regular.cycles[:2])]
    series = series.between(0, most)
    _, codes, counts = np.unique(series.known, return_inverse=True, return_counts=True)
    ranks = np.full(len(series), np.nan)
    ranks[series.present] = ((mid_ranks(counts) - 0.5) / series.count)[codes]
    features = np.column_stack([ndtri(ranks), np.cos(np.pi * np.outer(ranks, HALF_WAVES))])
    return _variable(name, series, False, features, periods)


def of_symbols(name: str, data: Series, periods: Sequence[float], most: int) -> Variable | None:
    import pandas as pd

    trials = [pd.Series(trial) for trial in recordings_of(data)]
    codes = pd.factorize(pd.concat(trials).iloc[:most], sort=True)[0]
    lengths = Measured(np.empty(sum(map(len, trials))), [len(trial) for trial in trials]).between(0, most).lengths
    series = Measured(np.where(codes < 0, np.nan, codes), lengths, True)
    if not series.count:
        return None
    commonest = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[:MOST_SYMBOLS]
    # The codes themselves follow the order of counts, which would be lost among their indicators.
    features = np.column_stack([series.values, (codes[:, None] == commonest[1:-1]) + 0 * series.values[:, None]])
    cycles = decompose(series.restore(series.values), trend=False, nan_policy="omit").cycles
    return _variable(name, series, True, features, [*periods, *(cycle.period for cycle in cycles[:2])])


def lagged(features: Measured, lag: int) -> Array:
    """The centred features so many samples earlier, or 0 where there are none."""
    return features.delayed(np.nan_to_num(features.values), lag, 0)


def _variable(name: str, series: Measured, symbolic: bool, raw: Array, periods: Sequence[float]) -> Variable | None:
    if not series.count:
        return None
    variances = raw[series.present].var(axis=0)
    features, inflation = _without_the_clock(series.having(raw), periods)
    lags = int(np.clip(series.count // (SAMPLES_PER_COEFFICIENT * features.width), 1, OWN_LAGS))
    held = _held(features)
    past = np.hstack([lagged(held, lag) for lag in range(1, min(lags, max(series.longest - 1, 1)) + 1)])
    # Without its last two values, a smooth series has a huge innovation.
    rows = ~np.isnan(series.values + series.delayed(series.values, 1) + series.delayed(series.values, 2))
    rows = rows if 2 * rows.sum() > series.count else series.present
    design, left = np.column_stack([past[rows], np.ones(rows.sum())]), features.values[rows]
    left = left - design @ np.linalg.lstsq(design.T @ design, design.T @ left, rcond=1e-12)[0]
    basis: list[Array] = []
    for column, variance in zip(left.T, variances, strict=True):
        rest = column - sum(one * (one @ column) / len(one) for one in basis)
        if variance and rest.var() > DETERMINED * variance:
            rest = rest if symbolic else rest.clip(-CLIPPED * rest.std(), CLIPPED * rest.std())
            basis.append((rest - rest.mean()) / rest.std())
    if not basis:
        return None
    innovations = np.full((len(series), len(basis)), np.nan)
    innovations[rows] = np.column_stack(basis)
    return Variable(name, series, symbolic, features, past, series.having(innovations), inflation)


def _without_the_clock(features: Measured, periods: Sequence[float]) -> tuple[Measured, float]:
    """Less each trial's mean, drift and cycles, and the response that trials share; and the inflation from that.

    These go untested: one that is too weak to prove could still link two columns.
    """
    values, fitted = features.values.copy(), 0
    frequencies = [k / period for period in periods for k in range(1, HARMONICS + 1) if k / period <= 0.5]
    for trial in features.split(values):
        rows = np.flatnonzero(~np.isnan(trial[:, 0]))
        cosines = np.arange(1 + np.clip(len(trial) // SAMPLES_PER_COSINE, *COSINES))
        if len(rows) > SAMPLES_PER_WAVE * (len(cosines) + 2 * len(frequencies)):
            angles = 2 * np.pi * np.outer(rows, frequencies)
            waves = np.hstack(
                [np.cos(np.pi * np.outer(rows + 0.5, cosines) / len(trial)), np.cos(angles), np.sin(angles)]
            )
            coefficients, _, rank, _ = np.linalg.lstsq(waves.T @ waves, waves.T @ trial[rows], rcond=1e-10)
            trial[rows] -= waves @ coefficients
            fitted += int(rank)
        elif len(rows):
            trial[rows] -= trial[rows].mean(axis=0)
            fitted += 1
    trials = len(features.lengths)
    if trials >= FEWEST_TRIALS and not np.ptp(features.lengths):
        stack = values.reshape(trials, features.longest, -1)
        stack -= np.nansum(stack, axis=0) / np.maximum((~np.isnan(stack)).sum(axis=0), 1)
        fitted += features.longest
    return features.having(values), features.count / max(features.count - fitted, 1)


def _held(features: Measured) -> Measured:
    """Each gap takes the last value before it in its trial."""
    places: Any = np.arange(len(features))
    return features.having(
        features.values[np.maximum.accumulate(places * (features.present | (features.positions == 0)))]
    )
