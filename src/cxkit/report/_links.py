"""Which columns depend on each other: within a step, and across steps."""

import math
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from cxkit._core.data.trials import Trials, recordings_of
from cxkit._core.results.style import shorten
from cxkit._core.types import Series, Workers
from cxkit.info import infer_network, mutual_information, significance
from cxkit.report._series import attempt

#: About the chance of any false link in each of the four searches: linear or not, within a step or across steps.
ALPHA = 0.01
MOST_COLUMNS, LONGEST_LAG = 24, 10
#: The samples that the linear searches take, and those that the searches by neighbours do.
MOST_LINEAR, MOST_NEAR = 50_000, 2000
#: Beyond this many columns or steps, a network by neighbours would take minutes.
FEW_COLUMNS, FEW_LAGS = 6, 3


class Link(NamedTuple):
    """`lags` of (0,) mean that the two move together, with no direction. `bits` is the information between them,
    or None where one is an exact function of the other.
    """

    source: str
    target: str
    lags: tuple[int, ...]
    bits: float | None

    def __str__(self) -> str:
        source, target = shorten(self.source, 30), shorten(self.target, 30)
        amount = "exactly" if self.bits is None else f"{self.bits:.2g} bits"
        if self.lags == (0,):
            return f"{source} and {target} vary together ({amount})."
        return f"{source} helps to predict {target} at lag {', '.join(map(str, self.lags))} ({amount})."


def find_links(series: dict[str, Series], notes: list[str], rng: np.random.Generator, workers: Workers) -> list[Link]:
    """All the series have the same trials."""
    import pandas as pd

    columns = {name: [pd.Series(trial) for trial in recordings_of(data)] for name, data in series.items()}
    names = [name for name, trials in columns.items() if pd.concat(trials).nunique() > 1]
    if len(names) > MOST_COLUMNS:
        notes.append(f"Links were sought among the first {MOST_COLUMNS} columns only.")
    if len(names := names[:MOST_COLUMNS]) < 2:
        return []
    frames = [pd.concat(trial, axis=1, keys=names) for trial in zip(*(columns[name] for name in names), strict=True)]
    numeric, n = all(dtype.kind in "iuf" for dtype in frames[0].dtypes), sum(map(len, frames))
    if n > MOST_NEAR and numeric:
        linear = f", and linear ones in {MOST_LINEAR:,}" * (n > MOST_LINEAR)
        notes.append(f"Nonlinear links were sought in the first {MOST_NEAR:,} samples{linear}.")
    elif n > MOST_LINEAR:
        notes.append(f"Links were sought in the first {MOST_LINEAR:,} samples.")
    searches: list[tuple[list[Any], dict[str, Any]]] = [(_first(frames, MOST_LINEAR), {})]
    if numeric:
        searches = [(searches[0][0], {"method": "gaussian"}), (_first(frames, MOST_NEAR), {"k": 16})]
    shared = {"rng": rng, "workers": workers}
    return _within_a_step(searches, names, notes, shared) + _across_steps(searches, names, notes, shared)


def _finite(bits: float) -> float | None:
    return bits if bits < 20 else None  # beyond that, only rounding parts the two


def _first(frames: list[Any], most: int) -> list[Any]:
    starts = np.cumsum([0, *map(len, frames)]).tolist()
    kept = [frame.iloc[: most - start] for frame, start in zip(frames, starts, strict=False) if start < most]
    # A last trial that was cut short would make trials of one length unequal.
    return kept[:-1] if len(kept) > 2 and len(kept[-1]) < len(frames[len(kept) - 1]) else kept


def _within_a_step(searches: list[Any], names: list[str], notes: list[str], shared: dict[str, Any]) -> list[Link]:
    pairs, links = list(combinations(names, 2)), []
    for pair in pairs:
        for frames, options in searches:
            x, y = (Trials(tuple(frame[name] for frame in frames)) for name in pair)
            # Most pairs are settled by a few resamples.
            for count in (19, min(math.ceil(len(pairs) / ALPHA), 2000)):
                what = f"The link of {pair[0]!r} and {pair[1]!r}"
                test = attempt(
                    what, notes, significance, mutual_information, x, y, n_resamples=count, **options, **shared
                )
                passed = test is not None and test.pvalue < 1 / count
                if not passed or test is None or test.statistic > test.null.max() + 15 * test.null.std():
                    break
            if test is None or passed:
                links += [Link(*pair, (0,), _finite(test.statistic))] if test else []
                break
    return links


def _across_steps(searches: list[Any], names: list[str], notes: list[str], shared: dict[str, Any]) -> list[Link]:
    found: dict[tuple[str, str], Link] = {}
    for frames, options in searches[: 1 + (len(names) <= FEW_COLUMNS)]:
        # A sample needs every column at every lag, so gaps and short trials allow only short lags.
        whole = np.concatenate([np.append(frame.notna().all(axis=1), False) for frame in frames])
        runs = np.diff(np.flatnonzero(~whole), prepend=-1) - 1
        lags = range(LONGEST_LAG if "method" in options else FEW_LAGS, 1, -1)
        lag = next((lag for lag in lags if np.maximum(runs - lag, 0).sum() > max(runs.sum() / 2, 20 * lag)), 1)
        # With its shorter lags, the second search would add false links to the columns that the first has explained.
        options = options | {"max_lag": lag, "alpha": ALPHA, "targets": set(names) - {target for _, target in found}}
        network = attempt("Lagged links", notes, infer_network, Trials(tuple(frames)), **options, **shared)
        if network is None:
            break
        for edge, edge_lags in network.lags.items():
            found[edge] = Link(edge[0], edge[1], edge_lags, _finite(network.transfer_entropy[edge]))
    if len(names) > FEW_COLUMNS and len(searches) > 1:
        notes.append(f"With over {FEW_COLUMNS} columns, only linear links were sought across steps.")
    return list(found.values())
