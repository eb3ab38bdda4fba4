"""Bias, coverage and levels of the estimators of memory: python -m bench.persistence.memory [SAMPLES]"""

import sys

import numpy as np
from scipy.signal import lfilter

from cxkit.persistence import fgn, hurst, long_memory_test
from cxkit.series import decompose, stationarity

N, RNG = 4096, np.random.default_rng(0)
OTHERS = ("rs", "semivariogram", "spectral", "wavelet", "autocorrelation")


def arma(ar, ma=()):
    return lambda: lfilter([1, *ma], [1, *np.negative(ar)], RNG.normal(size=2 * N))[N:]


SOURCES = {
    "White noise": arma([0]),
    "AR(1), 0.5": arma([0.5]),
    "AR(1), 0.95": arma([0.95]),
    "ARMA(1, 1), 0.9 and -0.6": arma([0.9], [-0.6]),
    "Random walk": arma([1]),
    "Fractional noise, 0.7": lambda: fgn(N, 0.7, rng=RNG),
    "Fractional noise, 0.95": lambda: fgn(N, 0.95, rng=RNG),
}


def accuracy(method, truth, missing, samples):
    draws = (np.ma.array(fgn(N, truth, rng=RNG), mask=RNG.random(N) < missing) for _ in range(samples))
    fits = [fit for x in draws if (fit := hurst(x, method=method)).value is not None]
    if len(fits) < samples / 2:
        return "mostly None"
    covered = sum(fit.interval[0] <= truth <= fit.interval[1] for fit in fits) / samples
    return f"{np.mean([fit.value for fit in fits]) - truth:+.3f}, {covered:.0%}"


def verdicts(x):
    found = decompose(x)
    return long_memory_test(x).pvalue < 0.05, not stationarity(x).stationary, bool(found.trends), bool(found.cycles)


def main(samples):
    print("| Bias, coverage | H = 0.2 | 0.5 | 0.7 | 0.9 |\n|---|--:|--:|--:|--:|")
    for method, missing in [(m, gaps) for m in ("whittle", "dfa") for gaps in (0, 0.05)] + [(m, 0) for m in OTHERS]:
        cells = " | ".join(accuracy(method, truth, missing, samples) for truth in (0.2, 0.5, 0.7, 0.9))
        print(f"| {method}{', 5% missing' * bool(missing)} | {cells} |", flush=True)
    print("\n| Source | Long memory | Not stationary | Trend | Cycle |\n|---|--:|--:|--:|--:|")
    for name, draw in SOURCES.items():
        rates = np.mean([verdicts(draw()) for _ in range(samples)], axis=0)
        print(f"| {name} | {' | '.join(f'{rate:.1%}' for rate in rates)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
