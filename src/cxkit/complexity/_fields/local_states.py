"""Local causal states of a field, and its statistical complexity in space and time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from cx_ext.complexity.cone_clusters import cluster
from cx_ext.complexity.light_cones import entropies, look_up, misfits
from cxkit._core.data.graphs import as_graph
from cxkit._core.data.trials import Trials, recordings_of
from cxkit._core.options import nats_per_unit, real, whole
from cxkit._core.results.style import counted
from cxkit._core.types import Array, Axes, NanPolicy, Series, Workers
from cxkit.complexity._fields.clustering import DISPERSION, Adjust, Futures, Partition, partition, repetition
from cxkit.complexity._fields.cones import Cones, Layout, as_field
from cxkit.complexity._fields.network_cones import NetworkCones, adjust, by_node
from cxkit.complexity._plot import plot_curve, plot_field

#: About so many cells of a frame are enough to see that the states do not fit it.
SAMPLE = 4096


@dataclass(frozen=True, eq=False, repr=False)
class LocalCausalStates:
    """What `local_causal_states` returns. For trials, `labels` and `local_complexity` are trials too."""

    #: The state of each cell of ``field[region]``, with 0 the commonest; -1 where a cone touches a gap.
    labels: Any
    #: Each state's fraction of all labelled cells.
    probabilities: Array
    #: The entropy of the states at each of `times`, over the trials that last so long.
    complexity_curve: Array
    times: Array
    region: tuple[slice, ...]
    #: The fraction of cells whose past cones were too rare to be tested whole.
    rare_share: float
    resolution: float
    base: float
    #: The labels behind the curve, for each trial.
    _momentary: list[Array]
    #: On a network, the node of each column.
    nodes: list[Any] | None = None

    @property
    def n_states(self) -> int:
        return len(self.probabilities)

    @cached_property
    def local_complexity(self) -> Any:
        """-log Pr(state) in the shape of `labels`, with NaN for -1."""
        values = np.append(np.log(1 / self.probabilities) / nats_per_unit(self.base), np.nan)
        fields = [np.empty(labels.shape) for labels in recordings_of(self.labels)]
        for labels, out in zip(recordings_of(self.labels), fields, strict=True):
            look_up(values, labels.ravel(), out.ravel())
        return Trials(tuple(fields)) if isinstance(self.labels, Trials) else fields[0]

    def __repr__(self) -> str:
        runs = recordings_of(self.labels)
        shape = " x ".join(map(str, (len(self.times), *runs[0].shape[1:])))
        cells = f"{counted(len(runs), 'trial')} of {shape}" if isinstance(self.labels, Trials) else shape
        rare = f"; {self.rare_share:.1%} of cells have rare cones" if self.rare_share >= 0.0005 else ""
        return (
            f"<{counted(self.n_states, 'local causal state')} in {cells} cells; complexity "
            f"{self.complexity_curve[0]:.2f} at first, {self.complexity_curve[-1]:.2f} at last{rare}>"
        )

    def plot(
        self, ax: Axes | None = None, *, time: int | None = None, trial: int = 0, plane: int | None = None
    ) -> Axes:
        """The complexity field: against time for a line of cells, else at one of `times`, by default the last.

        Of three dimensions it shows one `plane` across the first, by default the middle one.
        """
        runs = recordings_of(self.local_complexity)
        field, sites = runs[whole(trial, "trial", 0, len(runs) - 1)], "node" if self.nodes else "cell"
        return plot_field(field, self.region, sites, self.base, ax, time, plane)

    def plot_curve(self, ax: Axes | None = None, **line: Any) -> Axes:
        """Complexity against time. Options such as `label` and `color` go to the line."""
        return plot_curve(self.times, self.complexity_curve, self.base, ax, **line)


def local_causal_states(
    field: Series,
    *,
    graph: Any = None,
    past: int = 1,
    future: int = 1,
    speed: int = 1,
    boundary: str | Sequence[str] = "periodic",
    alpha: float = 0.001,
    max_cones: int | None = None,
    resolution: float = 0.001,
    base: float = 2,
    nan_policy: NanPolicy = "raise",
    workers: Workers = None,
) -> LocalCausalStates:
    """Label each cell by what its past light cone predicts of its future one.

    The method is that of Shalizi, Shalizi and Haslinger (2004) and Shalizi et al. (2006). `field` holds symbols, in
    the shape ``(time, *space)`` with 1 to 3 axes of space, or is `trials` of such fields.

    The past cone of cell (t, x) is the cells (t - s, y) for s = 1..`past`, with y within `speed` * s of x on every
    axis. The future cone is the cells (t + s, y) for s = 1..`future`. Neither has a cell of time t, so depth 1 is the
    3^d neighbourhood one step before or after. The first `past` and the last `future` times get no labels. Nor do the
    `speed` * max(`past`, `future`) cells at each end of an axis whose `boundary` is "fixed" or "open".

    With a `graph`, as a networkx graph or a matrix, the field is (time, node) and distance is the number of links
    (Shalizi 2003). A link from i to j, or entry [i, j], lets i act on j. Weights are ignored.

    A binary line has only eight cones of depth 1. To filter an elementary automaton, use a depth of about 4.

    Independent noise gives more than one state with a probability under `alpha`. A past cone that is seen under 10
    times, or is not among the `max_cones` commonest, gives way to a shallower one, and at last to the cell itself one
    step before. By default `max_cones` is 4,096, or more if the states are few.

    In the curve, the states that hold less than the fraction `resolution` of the cells at a time count as one. At a
    time when the states predict worse than none, as in a spell of noise, those with like futures then count as one too.

    Here a random line moves one cell a step, so one cell of the past cone reaches the future cone:

    >>> line = np.random.default_rng(0).integers(2, size=2000)
    >>> states = local_causal_states([np.roll(line, t) for t in range(3)])
    >>> states.n_states, states.labels.shape, states.complexity_curve.round(1).tolist()
    (2, (1, 2000), [1.0])
    """
    alpha, unit = real(alpha, "alpha", 0, 1), nats_per_unit(base)
    if not 0 <= (resolution := real(resolution, "resolution")) < 1:
        raise ValueError(f"resolution is a fraction of the cells, and must be at least 0 and below 1, not {resolution}")
    max_cones = None if max_cones is None else whole(max_cones, "max_cones", 1)
    cones: Layout
    rule: Adjust
    if graph is None:
        cones = lattice = Cones(as_field(field, nan_policy), past, future, speed, boundary, workers)
        futures, rule, nodes = Futures(cones), lambda groups, _: (groups, repetition(lattice, groups)), None
    else:
        if not (isinstance(boundary, str) and boundary == "periodic"):
            raise ValueError("a graph has no boundary; leave that out")
        links, nodes = as_graph(graph, "graph", symmetric=False)
        cones = NetworkCones(as_field(by_node(field, nodes), nan_policy), links, past, future, speed, workers)
        futures, nodes = Futures(cones), nodes or list(range(cones.width))
        rule = partial(adjust, cones, futures, alpha)
    found = partition(futures, alpha, max_cones, rule)
    momentary = momentary_labels(futures, found, alpha)
    curve = entropy_curve(momentary, cones.lengths, len(found.sizes), resolution) / unit
    runs = cones.by_trial(found.labels)
    total = int(found.sizes.sum())
    return LocalCausalStates(
        labels=Trials(tuple(runs)) if isinstance(field, Trials) else runs[0],
        probabilities=found.sizes / total,
        complexity_curve=curve,
        times=np.arange(len(curve)) + cones.region[0].start,
        region=cones.region,
        rare_share=found.rare / total,
        resolution=resolution,
        base=base,
        _momentary=runs if momentary is found.labels else cones.by_trial(momentary),
        nodes=nodes,
    )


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
