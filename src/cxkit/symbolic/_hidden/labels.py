"""The states that the user knows at some times."""

from dataclasses import replace

import numpy as np

from cxkit._core.data.arrays import as_samples
from cxkit._core.data.labels import label
from cxkit._core.types import Array, Series
from cxkit.symbolic._hidden.observations import Observations


def read_labels(labels: Series) -> tuple[Array, Array, list[int]]:
    """Each sample's place among the sorted labels, or -1 if it has none; those labels; and the trials' lengths."""
    columns, lengths, missing = as_samples(labels, "labels", "omit")
    if len(columns) > 1:
        raise ValueError(f"labels must be one column of states, not {len(columns)}")
    known = np.ones(len(columns[0]), bool) if missing is None else ~missing
    if not known.any():
        raise ValueError("labels gives no state; leave it out")
    ranks = np.full(len(known), -1)
    ranks[known], names = label(columns[0][known], "labels")
    if names.dtype.kind in "if" and names[0] < 0:
        raise ValueError(f"labels has the state {names[0]:g}; mask the samples of unknown state, or make them None")
    return ranks, names, lengths


def state_numbers(names: Array, n_states: int) -> Array:
    """Whole numbers below `n_states` are states as they stand. Other labels are numbered in their sorted order."""
    if len(names) > n_states:
        raise ValueError(f"labels has {len(names):,} different states, but the model is to have {n_states}")
    if names.dtype.kind in "biuf" and names[-1] < n_states and not (names % 1).any():
        return names.astype(np.int64)
    return np.arange(len(names))


def labelled(data: Observations, states: Array, lengths: list[int]) -> Observations:
    """`lengths` are those of the labels' trials. One sequence of labels may serve all the trials, end to end."""
    expected = data.trial_lengths or [len(data)]
    if lengths not in (expected, [len(data)]):
        shown = [each[0] if len(each) == 1 else each for each in (expected, lengths)]
        raise ValueError(f"data and labels must have the same length, not {shown[0]} and {shown[1]}")
    return replace(data, labels=states)
