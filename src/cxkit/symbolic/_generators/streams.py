"""Trials and gaps as one stream of codes, with a marker before each segment.

Over k symbols, code k marks where a recording resumes after a gap, k + 1 where a trial begins, and k + 2 stands for a
symbol outside the alphabet. So no kernel needs to know about segments.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cxkit._core.data.labels import code_dtype
from cxkit._core.data.symbols import Symbols, bounds_of
from cxkit._core.types import Array

RESUME, BEGIN, UNKNOWN = range(3)


@dataclass(frozen=True, eq=False)
class Stream:
    codes: Array
    k: int

    @classmethod
    def of(cls, symbols: Symbols) -> "Stream":
        k, codes = symbols.k, symbols.codes.astype(np.int32)
        codes[codes == k] += UNKNOWN
        return cls(np.insert(codes, symbols.bounds[:-1], k + np.where(symbols.resumed, RESUME, BEGIN)), k)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def is_marker(self) -> Array:
        return np.asarray((self.codes == self.k + RESUME) | (self.codes == self.k + BEGIN))

    @property
    def n_symbols(self) -> int:
        return int(np.count_nonzero(~self.is_marker))

    @property
    def n_trials(self) -> int:
        return int(np.count_nonzero(self.codes == self.k + BEGIN))

    def symbols(self) -> Symbols:
        """The way back, over the alphabet 0, ..., k - 1."""
        markers, codes = np.flatnonzero(self.is_marker), self.codes[~self.is_marker].astype(code_dtype(self.k))
        lengths = np.diff(markers, append=len(self)) - 1
        resumed = self.codes[markers[lengths > 0]] == self.k + RESUME
        return Symbols(codes, bounds_of(lengths), np.arange(self.k), cut_resumed=resumed)

    def cuts(self, n_blocks: int) -> Array:
        """The bounds of about `n_blocks` blocks of like size, which hold whole trials where those are short enough."""
        even = np.linspace(0, len(self), n_blocks + 1).astype(np.int64)
        begins = np.append(np.flatnonzero(self.codes == self.k + BEGIN), len(self))
        following = begins[np.searchsorted(begins, even)]
        cuts = np.where(following - even <= len(self) / n_blocks, following, even)
        cuts -= self.is_marker[cuts - 1]  # a marker stays with its segment, so that every block has a symbol
        return np.unique(np.append(0, cuts))

    def blocks(self, cuts: Array, chosen: Array) -> "Stream":
        """The `chosen` of the blocks between `cuts`. One that does not follow on from the last resumes after a gap."""
        parts = []
        for i, (first, last) in enumerate(pairwise(cuts.tolist())):
            if chosen[i]:
                follows_on = self.codes[first] >= self.k or (i > 0 and chosen[i - 1])
                parts += [np.full(int(not follows_on), self.k + RESUME, np.int32), self.codes[first:last]]
        return Stream(np.concatenate(parts), self.k)
