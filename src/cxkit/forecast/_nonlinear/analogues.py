"""The analogues of `cxkit.dynamics`, with a library that holds the training data alone."""

from typing import Any

import numpy as np

from cxkit import persistence
from cxkit._core.data.series import as_columns
from cxkit._core.data.trials import recordings_of
from cxkit._core.embedding.analogues import Library
from cxkit._core.embedding.search import neighbors_among
from cxkit._core.embedding.vectors import required_rows
from cxkit._core.types import Series


class Analogues:
    def __init__(self, x: Series) -> None:
        chosen = Library(as_columns(x, "x", "raise"), "simplex", None, None, None, 1)
        self.dimension, self.delay, self._k = chosen.dimension, chosen.delay, chosen.k(chosen.dimension)
        self._signal, self._mean, self._spread, self._weigh = chosen.signal, chosen.mean, chosen.spread, chosen.weigh

    def predict(self, data: Series, *, horizon: int = 1) -> Any:
        """Where the state has a gap, persistence stands in."""
        shape, k = (self.dimension, self.delay), self._k
        library, signal = required_rows(self._signal, *shape, horizon, k), as_columns(data, "x", "raise")
        forecasts = np.concatenate(recordings_of(persistence.forecast(data, horizon=horizon)))
        if len(rows := signal.rows(*shape, horizon)):
            points, now = self._signal.vectors(library, *shape), signal.vectors(rows, *shape)
            now = (now - self._mean) / self._spread
            partners = neighbors_among(points, now, k, 1)[1]
            futures = self._signal.values[library[partners] + horizon, 0]
            means = (self._weigh(points[partners] - now[:, None]) * futures).sum(axis=1)
            forecasts[rows + horizon] = means * self._spread + self._mean
        return signal.restore(forecasts)

    def __repr__(self) -> str:
        return f"<analogues of dimension {self.dimension} and delay {self.delay}>"
