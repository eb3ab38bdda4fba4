"""Separate recordings of one source."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cxkit._core.types import Array, Series


@dataclass(frozen=True, eq=False)
class Trials:
    """What `trials` returns. It can be indexed and iterated."""

    recordings: tuple[Any, ...]

    def __len__(self) -> int:
        return len(self.recordings)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.recordings)

    def __getitem__(self, index: int | slice) -> Any:
        return Trials(self.recordings[index]) if isinstance(index, slice) else self.recordings[index]

    def __repr__(self) -> str:
        return f"<{len(self)} trials>"


def trials(*recordings: Series) -> Trials:
    """Hold separate recordings of one source. No word, lag or delay vector spans two of them.

    A (trials, time) array is ``trials(*array)``.
    """
    flat = tuple(one for recording in recordings for one in recordings_of(recording))
    if not flat:
        raise ValueError("trials needs at least one recording")
    return Trials(flat)


def split_into_trials(values: Array, lengths: Array | list[int]) -> Trials:
    """Rows that are end to end, as the trials that they came from."""
    return Trials(tuple(np.split(values, np.cumsum(lengths)[:-1])))


def recordings_of(data: Series) -> tuple[Any, ...]:
    return data.recordings if isinstance(data, Trials) else (data,)
