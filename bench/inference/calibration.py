"""How often selection is right, intervals cover and tests reject.

python -m bench.inference.calibration [SAMPLES] [PART ...]
"""

import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[2] / "tests" / "inference"))
import scenarios

METHODS = ("parametric", "block", "stationary", "jackknife")


def share(case, samples: int, *args) -> str:
    return f"{np.mean([case(seed, *args) for seed in range(samples)]):.1%}"


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def selection(samples: int) -> None:
    criteria = ("bic", "mdl", "aic", "cv")
    header("True order found, n = 5,000", *criteria)
    for name, case in (("AR(3)", scenarios.finds_ar_order), ("Markov chain of order 2", scenarios.finds_markov_order)):
        row(name, *(share(case, samples, criterion) for criterion in criteria))


def coverage(samples: int) -> None:
    header("AR(1) coefficient", "n", "Statistic", *METHODS)
    for phi, n in ((0.5, 200), (0.7, 1000), (0.9, 500)):
        for name, statistic in (("mean", np.mean), ("lag-1 correlation", scenarios.lag_one), ("variance", np.var)):
            row(phi, n, name, *(share(scenarios.covers, samples, method, statistic, phi, n) for method in METHODS))


def levels(samples: int) -> None:
    header("Model", "Rejected at 5%")
    row("normal, by the KS table without refitting", share(scenarios.naive_ks_rejects, samples))
    for case in scenarios.NULLS | scenarios.ALTERNATIVES:
        row(case, share(scenarios.rejects, samples, case))


def moments(samples: int) -> None:
    header("Infected at first", "Fits", "Median estimate of 0.3", "Median error", "Covered", "Rejected at 5%")
    for infected in (10, 1):
        fits = [scenarios.fitted_epidemic(seed, infected) for seed in range(max(samples // 10, 1))]
        values = np.array([fit.parameters["infection"] for fit in fits])
        low, high = np.transpose([fit.intervals["infection"] for fit in fits])
        rates = np.mean((low <= 0.3) & (high >= 0.3)), np.mean([fit.pvalue <= 0.05 for fit in fits])
        errors = np.median(values), np.median(np.abs(values - 0.3))
        row(infected, len(fits), *(f"{value:.3f}" for value in errors), *(f"{rate:.0%}" for rate in rates))


if __name__ == "__main__":
    for part in (selection, coverage, levels, moments):
        if part.__name__ in sys.argv[2:] or len(sys.argv) < 3:
            part(int(sys.argv[1]) if len(sys.argv) > 1 else 400)
