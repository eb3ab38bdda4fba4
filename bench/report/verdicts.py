"""The matrix of sources by claims: how often `analyze` says what it must, and how often it says something false.

Run it as ``python -m bench.report.verdicts [--samples 100] [--sizes 200 1000 10000] [SOURCE ...]``.
"""

import argparse
from collections import Counter
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

import cxkit as cx
from bench.report.sources import SOURCES, Found, Sample

#: How often a report makes each claim. A true one may be made once.
CLAIMS = {
    "trend": lambda found: found["trend"] is not None,
    "cycle": lambda found: len(found["cycles"]),
    "oscillation": lambda found: len(found["oscillations"]),
    "change": lambda found: len(found["changes"]),
    "outliers": lambda found: bool(found["outliers"]),
    "stationary": lambda found: found["stationarity"] == "stationary",
    "unit root": lambda found: found["stationarity"] == "unit root",
    "long": lambda found: found["memory"]["long"],
    "clustered": lambda found: found["volatility"]["clustered"],
    "nonlinear": lambda found: bool(found["dynamics"]["nonlinear"]),
}


def analyzed(data: Any) -> Found:
    return cx.analyze(data, kind="measurements", nan_policy="omit", workers=1).to_dict()


def false_claims(sample: Sample, found: Found) -> list[str]:
    return [name for name, count in CLAIMS.items() if count(found) > (name in sample.true)]


def draws(number: int, n: int, samples: int, seed: int) -> list[np.random.Generator]:
    return np.random.default_rng([seed, number, n]).spawn(samples)


def row(title: str, n: int, samples: int, seed: int) -> str:
    said, wrong, kinds = 0, 0, Counter[str]()
    for rng in draws(list(SOURCES).index(title), n, samples, seed):
        sample = SOURCES[title](n, rng)
        found = analyzed(sample.data)
        kinds.update(claims := false_claims(sample, found))
        said, wrong = said + sample.says(found), wrong + bool(claims)
    each = ", ".join(f"{name} {count / samples:.0%}" for name, count in kinds.most_common())
    return f"| {title} | {n:,} | {said / samples:.0%} | {wrong / samples:.0%} | {each} |"


def pairs_row(n: int, samples: int, seed: int) -> str:
    """Half of the pairs are of one kind, since like series are the likeliest to seem linked."""
    sources, linked = [source for source in SOURCES.values() if source.__name__ != "trading_days"], 0
    for rng in draws(len(SOURCES), n, samples, seed):
        a, b = rng.integers(len(sources), size=2)
        table = pd.DataFrame({"a": sources[a](n, rng).data, "b": sources[rng.choice([a, b])](n, rng).data})
        linked += bool(analyzed(table)["dependence"])
    return f"| Independent pairs | {n:,} | | {linked / samples:.0%} | |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", help="names of functions in sources.py, or 'pairs'")
    parser.add_argument("--samples", type=int, default=100)
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 1000, 10_000])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| Source | n | Says what it must | Any false claim | By kind |\n|---|--:|--:|--:|---|")
    # The causal states bear on no claim, and would take half of the time.
    with mock.patch("cxkit.report._measurements.report.causal_states", return_value=cx.symbolic.processes.coin()):
        for title, source in SOURCES.items():
            for n in options.sizes if source.__name__ in (options.sources or [source.__name__]) else ():
                print(row(title, n, options.samples, options.seed), flush=True)
        for n in options.sizes if "pairs" in (options.sources or ["pairs"]) else ():
            print(pairs_row(n, options.samples, options.seed), flush=True)


if __name__ == "__main__":
    main()
