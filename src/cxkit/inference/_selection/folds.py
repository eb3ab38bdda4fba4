"""Which samples train a model, and which test it."""

from typing import Any

import numpy as np

from cxkit._core.options import choice, whole
from cxkit._core.types import Array, Seed
from cxkit.inference._dataset import Dataset
from cxkit.inference._resampling.blocks import memory

METHODS = ("rolling", "blocked", "kfold", "loo", "gcv")
OPTIONS = {"rolling": ("folds", "gap", "window"), "blocked": ("folds", "gap"), "kfold": ("folds", "shuffle")}
MAX_FOLDS = 100_000
#: Folds times samples from a scikit-learn splitter, whose folds are all held at once.
MAX_INDICES = 1 << 27


class Folds:
    """A sequence of (training samples, test samples), each made when it is asked for."""

    def __init__(
        self,
        rows: Dataset,
        method: Any,
        folds: int | None,
        gap: int | None,
        window: int | None,
        shuffle: bool,
        rng: Seed,
    ) -> None:
        splitter = hasattr(method, "get_n_splits")
        if not splitter:
            choice(method, "method", METHODS)
        self.method, n = type(method).__name__ if splitter else str(method), rows.n
        for name, value in {"folds": folds, "gap": gap, "window": window, "shuffle": shuffle or None}.items():
            if value is not None and name not in OPTIONS.get(self.method, ()):
                raise ValueError(f"{name} does not apply to method={self.method!r}; leave it out")
        rolling = method == "rolling"
        self.count: int = method.get_n_splits(np.arange(n)) if splitter else {"loo": n, "gcv": 1}.get(method, 5)
        if folds is not None:
            self.count = whole(folds, "folds", 1 if rolling else 2)
        if self.count > MAX_FOLDS or (splitter and self.count * n > MAX_INDICES):
            raise ValueError(f"{self.count:,} folds of {n:,} samples are past the limit; use fewer folds")
        if n < max(self.count + rolling, 2) and not splitter:
            raise ValueError(f"data has {n} samples, too few for {self.count} folds; use fewer folds or more data")
        self.listed = _listed(rows, method) if splitter else None
        self.order = np.random.default_rng(rng).permutation(n) if shuffle else np.arange(n)
        if rolling:
            self.edges = n - n // (self.count + 1) * np.arange(self.count, -1, -1)
        else:
            self.edges = np.arange(self.count + 1) * n // self.count
        default = min(memory(rows), n // (4 * self.count)) if method == "blocked" and gap is None else 0
        self.gap = default if gap is None else min(whole(gap, "gap", 0), n)
        self.window = n if window is None else min(whole(window, "window", 1), n)
        if self.gap and not all(len(self[i][0]) for i in (0, self.count // 2, self.count - 1)):
            raise ValueError(f"gap is {gap}, which leaves a fold nothing to train on; use a smaller one")

    def __getitem__(self, i: int) -> tuple[Array, Array]:
        if self.listed is not None:
            return self.listed[i]
        start, stop = self.edges[i : i + 2]
        before = self.order[: max(start - self.gap, 0)]
        train = before[-self.window :] if self.method == "rolling" else np.append(before, self.order[stop + self.gap :])
        return np.sort(train), np.sort(self.order[start:stop])


def _listed(rows: Dataset, splitter: Any) -> list[tuple[Array, Array]]:
    y = rows.columns[0] if rows.paired else None
    return [(np.sort(train), np.sort(test)) for train, test in splitter.split(np.arange(rows.n), y)]
