"""Series whose structure is known, with parameters drawn afresh for each sample."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import cxkit as cx

Found = dict[str, Any]


class Sample(NamedTuple):
    """`says` tells whether a report has what it must. The claims in `true` are not counted as false."""

    data: Any
    says: Callable[[Found], bool]
    true: tuple[str, ...] = ()


def arma(n: int, rng: np.random.Generator, ar: Any = (), ma: Any = ()) -> Any:
    """With a standard deviation of 1."""
    numerator, denominator = np.append(1, ma), np.append(1, -np.asarray(ar))
    response = lfilter(numerator, denominator, np.arange(2000) == 0)
    return lfilter(numerator, denominator, rng.normal(size=n + 2000))[2000:] / np.linalg.norm(response)


def is_short(found: Found) -> bool:
    return found["stationarity"] == "stationary" and not found["memory"]["long"]


def white(n: int, rng: np.random.Generator) -> Sample:
    return Sample(rng.normal(rng.choice([0, 10]), size=n), is_short, ("stationary",))


def heavy_tailed(n: int, rng: np.random.Generator) -> Sample:
    return Sample(rng.standard_t(rng.uniform(2, 5), n), is_short, ("stationary", "outliers"))


def ar1(n: int, rng: np.random.Generator) -> Sample:
    return Sample(arma(n, rng, [rng.uniform(0.5, 0.9)]), is_short, ("stationary",))


def slow_ar1(n: int, rng: np.random.Generator) -> Sample:
    return Sample(arma(n, rng, [0.95]), is_short, ("stationary",))


def mixed(n: int, rng: np.random.Generator) -> Sample:
    poles = [rng.uniform(0.3, 0.9), rng.uniform(-0.5, 0.5)][: rng.integers(1, 3)]
    return Sample(arma(n, rng, -np.poly(poles)[1:], [rng.uniform(-0.5, 0.8)]), is_short, ("stationary",))


def fractional(n: int, rng: np.random.Generator) -> Sample:
    hurst = rng.uniform(0.6, 0.9)

    def covers(found: Found) -> bool:
        estimate = found["memory"]["hurst"]
        return estimate is not None and estimate["low"] <= hurst <= estimate["high"]

    return Sample(cx.persistence.fgn(n, hurst, rng=rng), covers, ("stationary", "long"))


def with_outlier(n: int, rng: np.random.Generator) -> Sample:
    x, says, true = fractional(n, rng)
    x[rng.integers(n)] += rng.choice([-100, 100])
    return Sample(x, says, (*true, "outliers"))


def with_gaps(n: int, rng: np.random.Generator) -> Sample:
    x, says, true = fractional(n, rng)
    gaps, start = rng.random(n) < rng.uniform(0.02, 0.2), rng.integers(n)
    gaps[start : start + n // 10] = True
    return Sample(np.where(gaps, np.nan, x), says, true)


def has_unit_root(found: Found) -> bool:
    return bool(found["stationarity"] == "unit root")


def walk(n: int, rng: np.random.Generator) -> Sample:
    return Sample(rng.choice([0, 300]) + rng.normal(size=n).cumsum(), has_unit_root, ("unit root",))


def drifting(n: int, rng: np.random.Generator) -> Sample:
    return Sample(rng.normal(rng.uniform(0.03, 0.5), size=n).cumsum(), has_unit_root, ("unit root", "trend"))


def geometric(n: int, rng: np.random.Generator) -> Sample:
    prices = 100 * np.exp(rng.normal(0, rng.uniform(0.005, 0.03), n).cumsum())
    return Sample(prices, has_unit_root, ("unit root",))


def trading_days(n: int, rng: np.random.Generator) -> Sample:
    prices, says, true = geometric(n, rng)
    days = pd.bdate_range("1980-01-01", periods=n + n // 30)
    return Sample(pd.DataFrame({"date": days[np.sort(rng.permutation(len(days))[:n])], "close": prices}), says, true)


def resonance(n: int, rng: np.random.Generator) -> Sample:
    period = np.exp(rng.uniform(np.log(4), np.log(40)))

    def names_it(found: Found) -> bool:
        return any(abs(one["period"]["value"] / period - 1) < 0.12 for one in found["oscillations"][:1])

    x = arma(n, rng, [2 * 0.95 * np.cos(2 * np.pi / period), -(0.95**2)])
    return Sample(x, names_it, ("stationary", "oscillation"))


def one_change(position: int) -> Callable[[Found], bool]:
    return lambda found: [one["low"] <= position <= one["high"] for one in found["changes"]] == [True]


def step(n: int, rng: np.random.Generator) -> Sample:
    position = int(n * rng.uniform(0.2, 0.8))
    x = arma(n, rng, [rng.uniform(0.2, 0.7)]) + rng.choice([-1.5, 1.5]) * (np.arange(n) >= position)
    return Sample(x, one_change(position), ("stationary", "change"))


def doubling(n: int, rng: np.random.Generator) -> Sample:
    position = int(n * rng.uniform(0.3, 0.7))
    x = arma(n, rng, [rng.uniform(0, 0.7)]) * np.where(np.arange(n) >= position, np.sqrt(2), 1)
    return Sample(x, one_change(position), ("stationary", "change"))


def garch(n: int, rng: np.random.Generator) -> Sample:
    alpha, persistence = rng.uniform(0.1, 0.2), rng.uniform(0.9, 0.98)
    x, variance = rng.normal(size=n + 500), 1.0
    for t in range(len(x)):
        x[t] *= variance**0.5
        variance = 1 - persistence + alpha * x[t] ** 2 + (persistence - alpha) * variance
    return Sample(x[500:], lambda found: found["volatility"]["clustered"], ("stationary", "clustered", "outliers"))


def seasonal(n: int, rng: np.random.Generator, form: Callable[[Any, Any, Any], Any]) -> Sample:
    """`form` puts together a ramp from 0 to 1, a season of amplitude 1 and a noise of standard deviation 1."""
    period = rng.choice([7, 12, 24, rng.uniform(5, 40)])
    phase = 2 * np.pi * np.arange(n) / period + rng.uniform(0, 7)
    season = np.sin(phase) + rng.choice([0, 0.4]) * np.cos(2 * phase)

    def has_both(found: Found) -> bool:
        return bool(found["trend"]) and any(abs(one["period"] / period - 1) < 0.02 for one in found["cycles"][:1])

    x = form(np.arange(n) / n, season, arma(n, rng, [rng.uniform(0, 0.6)]))
    return Sample(x, has_both, ("stationary", "trend", "cycle"))


def added(n: int, rng: np.random.Generator) -> Sample:
    rise, amplitude = rng.uniform(3, 30), rng.uniform(1, 5)
    return seasonal(n, rng, lambda ramp, season, noise: 50 + rise * ramp + amplitude * season + noise)


def multiplied(n: int, rng: np.random.Generator) -> Sample:
    rise, amplitude, size = rng.uniform(2, 6), rng.uniform(0.1, 0.3), rng.uniform(0.01, 0.06)
    forms = [
        lambda ramp, season, noise: rise**ramp * np.exp(amplitude * season + size * noise),
        lambda ramp, season, noise: (1 + rise * ramp) * (1 + amplitude * season) * (1 + size * noise),
        lambda ramp, season, noise: (1 + rise * ramp) * (1 + amplitude * season) + 2 * size * noise,
    ]
    return seasonal(n, rng, forms[rng.integers(len(forms))])


def noisy_orbit(x: Any, rng: np.random.Generator, *true: str) -> Sample:
    noisy = x + 0.02 * x.std() * rng.normal(size=len(x))
    return Sample(noisy, lambda found: bool(found["dynamics"]["nonlinear"]), ("stationary", "nonlinear", *true))


def lorenz(n: int, rng: np.random.Generator) -> Sample:
    orbit = cx.dynamics.lorenz(n, dt=rng.choice([0.01, 0.02, 0.05, 0.1]), rng=rng)
    return noisy_orbit(orbit[:, 0], rng, "oscillation")


def henon(n: int, rng: np.random.Generator) -> Sample:
    return noisy_orbit(cx.dynamics.henon(n, rng=rng)[:, 0], rng)


SOURCES = {
    "White noise": white,
    "Student's t, 2 to 5 degrees": heavy_tailed,
    "AR(1), 0.5 to 0.9": ar1,
    "AR(1), 0.95": slow_ar1,
    "ARMA(1 or 2, 1)": mixed,
    "Fractional noise": fractional,
    "The same, with an outlier": with_outlier,
    "The same, with gaps": with_gaps,
    "Random walk": walk,
    "The same, with drift": drifting,
    "The same, geometric": geometric,
    "The same, on trading days": trading_days,
    "AR(2), periods 4 to 40": resonance,
    "A step in AR(1)": step,
    "A doubling of variance": doubling,
    "GARCH(1, 1)": garch,
    "Trend plus season": added,
    "Trend times season": multiplied,
    "Lorenz": lorenz,
    "Hénon": henon,
}
