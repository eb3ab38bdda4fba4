"""Complexity against time."""

import math

import numpy as np

from cx_ext.complexity.cone_clusters import cluster
from cx_ext.complexity.light_cones import entropies, misfits
from cxkit._core.types import Array
from cxkit.complexity._fields.clustering import Partition
from cxkit.complexity._fields.futures import DISPERSION, Futures

#: About so many cells of a frame are enough to see that the states do not fit it.
SAMPLE = 4096


def entropy_curve(labels: Array, lengths: list[int], n_states: int, resolution: float) -> Array:
    """The entropy in nats of the labels at each time, for trials of `lengths` end to end."""
    frames = np.ascontiguousarray(labels).reshape(sum(lengths), -1)
    return entropies(frames, *_frames_by_time(lengths), n_states, resolution)


def momentary_labels(futures: Futures, found: Partition, alpha: float) -> Array:
    """The labels, sorted afresh at each time at which one state predicts better than all of them.

    The states are those of the whole run. A spell of noise holds their cones too, but there they foretell nothing.
    """
    cones, n_states = futures.cones, len(found.sizes)
    if n_states == 1:
        return found.labels
    labels = found.labels.reshape(-1, cones.width)
    order, bounds = _frames_by_time(cones.lengths)
    rows = order[:, None] * (len(labels) // len(order)) + np.arange(len(labels) // len(order))
    sample = rows[:, :: max(1, cones.size // len(order) // SAMPLE)]
    with np.errstate(divide="ignore"):  # a frequency of 0 is that of an event that never occurs
        logs = np.log(found.frequencies[:, : len(cones.future) * futures.k])
    where = sample.ravel(), bounds * sample.shape[1]
    excess = misfits(futures.cells, cones.starts, cones.future, labels, *where, logs)
    times = np.flatnonzero(excess > DISPERSION * (logs.shape[1] / 2 + math.log(len(excess)) - math.log(alpha)))
    if not len(times):
        return found.labels
    merged = labels.copy()
    for time in times:
        now = rows[bounds[time] : bounds[time + 1]].ravel()
        present, groups, sizes = np.unique(labels[now].ravel(), return_inverse=True, return_counts=True)
        table = futures.tally_rows(cones.starts[now], groups.astype(np.int32), len(present))
        ranking = np.argsort(-sizes, kind="stable")
        ranking = ranking[present[ranking] >= 0]
        present[ranking] = cluster(table[ranking], sizes[ranking], futures.limits(alpha, len(present)), 1)[0]
        merged[now] = present[groups].reshape(len(now), -1)
    return merged


def _frames_by_time(lengths: list[int]) -> tuple[Array, Array]:
    """The frames of time t are order[bounds[t]:bounds[t + 1]]."""
    times = np.concatenate([np.arange(length) for length in lengths])
    return np.argsort(times, kind="stable"), np.append(0, np.cumsum(np.bincount(times)))
