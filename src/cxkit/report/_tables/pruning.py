"""Keeps the lagged links into a column that add to its own past and to each other, and so drops the indirect ones."""

import math

import numpy as np

from cxkit._core.types import Array
from cxkit.report._tables.screening import Candidate
from cxkit.report._tables.variables import Variable, lagged

#: The level at which a candidate, which has passed the screening, must also pass given the others.
ALPHA = 0.001
#: The strongest so many candidates for a column are judged, with at least so many samples for each of their features.
MOST_CANDIDATES, SAMPLES_PER_FEATURE = 32, 4


class Pruning:
    """Regressions of a `target`'s features, held as the products of all the regressors given its own past.

    A source that is `simultaneous` with it is given too, at lag 0: its past may only be a proxy for its present.
    """

    def __init__(self, variables: list[Variable], found: list[Candidate], simultaneous: set[int]) -> None:
        target = variables[found[0].target]
        rows = target.innovations.present
        self.n = int(rows.sum())
        widths = np.cumsum([variables[one.source].features.width for one in found[:MOST_CANDIDATES]])
        self.candidates = found[: max(int(np.searchsorted(widths, self.n / SAMPLES_PER_FEATURE)), 1)]
        blocks = [lagged(target.features, 0), *(lagged(variables[c.source].features, c.lag) for c in self.candidates)]
        sources = sorted({one.source for one in self.candidates} & simultaneous)
        given = [target.past, np.ones((len(rows), 1)), *(lagged(variables[j].features, 0) for j in sources)]
        table = np.hstack([*blocks, *given])[rows]
        ends = np.cumsum([block.shape[1] for block in blocks])
        self.target, *places = np.split(np.arange(ends[-1]), ends[:-1])
        self.places = dict(zip(self.candidates, places, strict=True))
        products = table.T @ table
        self.products = _partial(products, np.arange(ends[-1], len(products)))[: ends[-1], : ends[-1]]

    def direct(self) -> list[Candidate]:
        """By forward selection, and then backward elimination."""
        kept: list[Candidate] = []
        waiting = self.candidates
        while waiting:
            products = self._given(kept)
            gains = {one: self._gain(products, one) for one in waiting}
            waiting = sorted((one for one in waiting if gains[one] > 1), key=gains.__getitem__)
            kept += [waiting.pop()] if waiting else []
        for one in kept[:-1]:
            if self._gain(self._given([other for other in kept if other != one]), one) <= 1:
                kept.remove(one)
        return kept

    def bits(self, own: list[Candidate], kept: list[Candidate]) -> float:
        """The linear information that `own` add to the rest of those `kept`."""
        without, together = self._given([one for one in kept if one not in own])[0, 0], self._given(kept)[0, 0]
        return math.log2(without / together) / 2 if together > 0 else math.inf

    def _given(self, kept: list[Candidate]) -> Array:
        return _partial(self.products, np.concatenate([self.places[one] for one in kept])) if kept else self.products

    def _gain(self, products: Array, candidate: Candidate) -> float:
        """Its squared canonical correlations with the target, over what they must reach."""
        from scipy.special import chdtri

        size = None if candidate.correlation is None else 1
        a, b = self.target[:size], self.places[candidate][:size]
        cross, ridge = products[a][:, b], 1e-9 * self.n
        from_a = np.linalg.solve(products[a][:, a] + ridge * np.eye(len(a)), cross)
        from_b = np.linalg.solve(products[b][:, b] + ridge * np.eye(len(b)), cross.T)
        return float(self.n * np.sum(from_a * from_b.T) / chdtri(cross.size, ALPHA))


def _partial(products: Array, given: Array) -> Array:
    """The products of what is left after a regression on the columns `given`."""
    inverse = np.linalg.pinv(products[given][:, given], rcond=1e-12, hermitian=True)
    return np.asarray(products - products[:, given] @ inverse @ products[given])
