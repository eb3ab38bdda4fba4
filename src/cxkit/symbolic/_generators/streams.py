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
        k, firsts = symbols.k, symbols.bounds[:-1]
        places = firsts if symbols.missing is None else np.flatnonzero(~symbols.missing)[firsts]
        if symbols.trial_lengths is None and symbols.missing is None:
            begins = np.ones(len(firsts), bool)
        else:
            begins = np.isin(places, np.cumsum([0, *(symbols.trial_lengths or [])]))
        codes = symbols.codes.astype(np.int32)
        codes[codes == k] += UNKNOWN
        return cls(np.insert(codes, firsts, k + np.where(begins, BEGIN, RESUME)), k)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def is_marker(self) -> Array:
        return np.asarray((self.codes == self.k + RESUME) | (self.codes == self.k + BEGIN))

    @property
    def n_symbols(self) -> int:
        return int(np.count_nonzero(~self.is_marker))

    def symbols(self) -> Symbols:
        """The way back, over the alphabet 0, ..., k - 1 and with one missing sample for each gap."""
        markers, begins = np.flatnonzero(self.is_marker), self.codes == self.k + BEGIN
        trial_bounds = np.flatnonzero(begins) - np.arange(begins.sum())
        missing = self.codes[~begins] == self.k + RESUME
        return Symbols(
            self.codes[~self.is_marker].astype(code_dtype(self.k)),
            bounds_of(np.diff(markers, append=len(self)) - 1),
            np.arange(self.k),
            missing if missing.any() else None,
            np.diff(np.union1d([0, len(missing)], trial_bounds)).tolist(),
        )

    def cuts(self, n_blocks: int) -> Array:
        """The bounds of about `n_blocks` blocks of like size, which hold whole trials where those are short enough."""
        even = np.linspace(0, len(self), n_blocks + 1).astype(np.int64)
        begins = np.append(np.flatnonzero(self.codes == self.k + BEGIN), len(self))
        following = begins[np.searchsorted(begins, even)]
        return np.unique(np.append(0, np.where(following - even <= len(self) / n_blocks, following, even)))

    def blocks(self, cuts: Array, chosen: Array) -> "Stream":
        """The `chosen` of the blocks between `cuts`. One that does not follow on from the last resumes after a gap."""
        parts = []
        for i, (first, last) in enumerate(pairwise(cuts.tolist())):
            if chosen[i]:
                follows_on = self.codes[first] >= self.k or (i > 0 and chosen[i - 1])
                parts += [np.full(int(not follows_on), self.k + RESUME, np.int32), self.codes[first:last]]
        return Stream(np.concatenate(parts), self.k)

    def sampled(self, size: int, n_blocks: int) -> "Stream":
        """`size` of the codes, in evenly spaced blocks."""
        firsts = np.linspace(0, len(self) - size // n_blocks, n_blocks).astype(np.int64)
        cuts = np.column_stack((firsts, firsts + size // n_blocks)).ravel()
        return self.blocks(cuts, np.arange(len(cuts)) % 2 == 0)

    @property
    def n_trials(self) -> int:
        return int(np.count_nonzero(self.codes == self.k + BEGIN))

    def final_symbols(self) -> Array:
        """Those that end most of the trials and occur nowhere else."""
        before_begin = np.append(self.codes[1:] == self.k + BEGIN, True)
        endings = np.bincount(self.codes[before_begin], minlength=self.k)[: self.k]
        totals = np.bincount(self.codes, minlength=self.k)[: self.k]
        final = np.flatnonzero((endings == totals) & (endings > 0))
        return final if endings[final].sum() > max(1, before_begin.sum() / 2) else final[:0]
