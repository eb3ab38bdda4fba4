"""Lets spectra and fluctuation curves work across short gaps.

Zeros or straight lines in the gaps would add or remove power. Each gap instead takes a draw from its Gaussian
distribution given all the other samples, which leaves the spectrum as it was.
"""

from collections.abc import Callable

import numpy as np

from cxkit._core.data.series import Measured
from cxkit._core.types import Array, Seed

#: A longer gap is not filled: it ends one trial, and another begins.
LONGEST_FILLED = 64
#: Times that the spectrum is estimated and the gaps drawn afresh, if no spectrum is given.
ROUNDS = 4
#: With a larger fraction of gaps, the spectrum would be mostly that of the draws.
MOST_FILLED = 0.6
#: The spectrum is estimated in bands this fraction of their frequency wide, and of at least this many ordinates.
BAND_WIDTH, BAND_ORDINATES = 0.05, 16


def filled(measured: Measured, rng: Seed, density: Callable[[Array], Array] | None = None) -> Measured:
    """Trials without gaps. `density` is the spectrum's shape at cycles per sample, if it is known."""
    if not measured.has_gaps:
        return measured
    pieces = [piece for trial in measured.trials for piece in _split(trial)]
    whole = Measured(np.concatenate(pieces), [len(piece) for piece in pieces])
    gaps = np.isnan(whole.values)
    if gaps.mean() > MOST_FILLED:
        raise ValueError(f"{gaps.mean():.0%} of x is short gaps, too many to work across; resample it more coarsely")
    if not gaps.any():
        return whole
    rows = np.flatnonzero(~gaps)
    whole.values[gaps] = np.interp(np.flatnonzero(gaps), rows, whole.values[rows])
    generator, lengths, starts = np.random.default_rng(rng), whole.lengths, whole.starts
    for length in np.unique(lengths):
        places = starts[lengths == length, None] + np.arange(length)
        if gaps[places].any():
            whole.values[places] = _drawn(whole.values[places], gaps[places], generator, density)
    return whole


def with_gaps_filled(line: Array, present: Array) -> Array:
    """A scaled and centred copy, `bridged` by its own correlation."""
    x = np.where(present, line, 0.0)
    x /= np.abs(x).max() or 1
    x[present] -= x[present].mean()
    return bridged(x, present, lag_one_correlation(x, present))


def lag_one_correlation(x: Array, present: Array) -> float:
    """Burg's estimate, for a centred series that is 0 at its gaps."""
    pairs = present[1:] & present[:-1]
    return float(np.clip(2 * x[1:] @ x[:-1] / ((x[1:] ** 2 + x[:-1] ** 2) @ pairs or 1), -0.999, 0.999))


def bridged(x: Array, present: Array, correlation: float) -> Array:
    """Each gap takes what an AR(1) model expects: 0 for white noise, and a straight line for a smooth series.

    `x` is centred, may have columns, and is filled in place. Its first and last samples are present.
    """
    rows, gaps = np.flatnonzero(present), np.flatnonzero(~present)
    after = np.searchsorted(rows, gaps)
    a, b = correlation ** (gaps - rows[after - 1]), correlation ** (rows[after] - gaps)
    x[gaps] = ((a * (1 - b**2) * x[rows[after - 1]].T + b * (1 - a**2) * x[rows[after]].T) / (1 - (a * b) ** 2)).T
    return x


def band_starts(count: int, growth: float, least: int = 1) -> Array:
    """Where bands of `count` ordinates begin. Each is wider than `least`, and about `growth` of its frequency."""
    starts = [0]
    while (start := starts[-1] + max(least, int(starts[-1] * growth))) <= count - least:
        starts.append(start)
    return np.array(starts)


def _split(trial: Array) -> list[Array]:
    rows = np.flatnonzero(~np.isnan(trial))
    runs = np.split(rows, np.flatnonzero(np.diff(rows) > LONGEST_FILLED + 1) + 1)
    return [trial[run[0] : run[-1] + 1] for run in runs if len(run)]


def _drawn(rows: Array, gaps: Array, rng: np.random.Generator, density: Callable[[Array], Array] | None) -> Array:
    """Cosines diagonalise the precision matrix, also of a random walk. A mirror image pads to a quick length."""
    from scipy import fft

    length = rows.shape[1]
    size = fft.next_fast_len(length, real=True)
    rows, gaps = (np.pad(one, ((0, 0), (0, size - length)), "symmetric") for one in (rows, gaps))
    frequencies = np.arange(1, size) / (2 * size)
    for _ in range(ROUNDS if density is None else 1):
        power = np.mean(fft.dct(rows, norm="ortho")[:, 1:] ** 2, axis=0)
        if not power.any():
            break
        if density is None:
            starts = band_starts(size - 1, BAND_WIDTH, BAND_ORDINATES)
            widths = np.diff(starts, append=size - 1)
            spectrum = np.repeat(np.add.reduceat(power, starts) / widths, widths) + 1e-10 * power.mean()
        else:
            knots = np.geomspace(frequencies[0], 0.5, 400)
            spectrum = np.exp(np.interp(np.log(frequencies), np.log(knots), np.log(density(knots))))
            spectrum *= _variance(rows, gaps, spectrum, power)
        rows[gaps] += _correction(rows, gaps, np.append(0, 1 / spectrum), rng)
    return rows[:, :length]


def _variance(rows: Array, gaps: Array, shape: Array, power: Array) -> float:
    """The factor that gives `shape` the mean square step of the samples that are present."""
    steps = np.diff(rows)[~(gaps[:, 1:] | gaps[:, :-1])]
    if not steps.any():
        return float(np.mean(power / shape))
    gain = 4 * np.sin(np.pi * np.arange(1, len(shape) + 1) / (2 * len(shape) + 2)) ** 2
    return float(np.mean(steps**2) / np.mean(gain * shape))


def _correction(rows: Array, gaps: Array, precision: Array, rng: np.random.Generator) -> Array:
    from scipy import fft
    from scipy.sparse.linalg import LinearOperator, cg

    places = np.flatnonzero(gaps)

    def apply(values: Array) -> Array:
        spread = np.zeros(rows.shape)
        spread.ravel()[places] = values
        return np.asarray(fft.idct(precision * fft.dct(spread, norm="ortho"), norm="ortho")).ravel()[places]

    force = np.sqrt(precision) * rng.standard_normal(rows.shape) - precision * fft.dct(rows, norm="ortho")
    operator = LinearOperator((len(places), len(places)), apply, dtype=float)
    return np.asarray(cg(operator, fft.idct(force, norm="ortho")[gaps], rtol=3e-3, maxiter=LONGEST_FILLED)[0])
