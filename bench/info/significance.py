"""How often tests reject a true null, intervals cover, and networks are right.

python -m bench.info.significance [SAMPLES]
"""

import math
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from cxkit import info

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from dependence import CASES, INTERVALS, coverage, rejections
from series import network, random_links

NETWORKS = {
    "Linear": ({}, {}),
    "Linear, weak coupling": ({"coupling": 0.08}, {}),
    'Linear, `method="ksg"`': ({}, {"method": "ksg"}),
    "Through a cosine": ({"through": lambda value: 2 * np.cos(1.5 * value)}, {}),
}


def one_network(name: str, seed: int) -> tuple[int, int]:
    """The edges found, and how many of them are true."""
    rng, (model, options) = np.random.default_rng(seed), NETWORKS[name]
    links = random_links(rng, 10, 15, 3)
    table = network(rng, 10, links, 5000, **model)
    edges = info.infer_network(table, max_lag=3, workers=1, **options).edges
    return len(edges), len(set(edges) & set(links))


def main(samples: int) -> None:
    with ProcessPoolExecutor() as pool:
        print("| True null | n = 400 | n = 2,000 |\n|---|--:|--:|")
        levels = [pool.map(partial(rejections, n=n, samples=samples, workers=1), CASES) for n in (400, 2000)]
        for case, short, long in zip(CASES, *levels, strict=True):
            print(f"| {case} | {short:.1%} | {long:.1%} |", flush=True)
        print("\n| Interval | Covers | Width over RMS error |\n|---|--:|--:|")
        for case, found in zip(INTERVALS, pool.map(partial(coverage, samples=samples), INTERVALS), strict=True):
            print(f"| {case} | {found[0]:.1%} | {found[1]:.1f} |", flush=True)
        print("\n| Network | Samples | Precision | Recall |\n|---|--:|--:|--:|")
        for name in NETWORKS:
            count = math.ceil(samples / (250 if "ksg" in name or "cosine" in name else 50))
            found, right = np.transpose(list(pool.map(partial(one_network, name), range(count))))
            scores = f"{right.sum() / found.sum():.3f} | {right.mean() / 15:.3f}"
            print(f"| {name} | {count} | {scores} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
