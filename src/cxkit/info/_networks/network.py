"""The network of directed links among the columns of a recording."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np

from cxkit._core.data.clock import Clock
from cxkit._core.data.frames import names_of
from cxkit._core.entropies.choice import information, is_reading, settled
from cxkit._core.entropies.settings import Options, Settings, settings_of
from cxkit._core.entropies.variables import Kind, Signals, Variable, read, split_table, values_of
from cxkit._core.limits import MAX_DEPTH, MAX_RESAMPLES
from cxkit._core.options import choice, real, whole
from cxkit._core.parallel.jobs import run_jobs
from cxkit._core.parallel.seeding import spawn
from cxkit._core.results.style import counted
from cxkit._core.surrogates.pairings import TOGETHER, are_aligned, follow_a_stimulus
from cxkit._core.types import Array, Axes, DataFrame, Series
from cxkit.info._networks.baselines import less_response, less_trend, wanders
from cxkit.info._networks.parents import Search
from cxkit.info._plot import plot_network

#: Tests gain more from the lower scatter of many neighbours than they lose to the bias.
NEIGHBOURS = 16
#: Fewer trials have too few permutations for a test over many candidates.
TRIALS_TO_PERMUTE = 8
#: Samples that the regressions of a conditional null need, beside those for the neighbours.
LEAST_SAMPLES = 50

Edge = tuple[Any, Any]


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """`nodes` are the table's column labels, or their numbers. An edge is (source, target).

    Each edge has its `lags`, and its `transfer_entropy` given all else that the target depends on.
    """

    nodes: list[Any]
    lags: dict[Edge, tuple[int, ...]] = field(default_factory=dict)
    transfer_entropy: dict[Edge, float] = field(default_factory=dict)

    @property
    def edges(self) -> list[Edge]:
        return list(self.lags)

    @property
    def adjacency(self) -> Array:
        """True at [source, target] for each edge."""
        matrix = np.zeros((len(self.nodes), len(self.nodes)), bool)
        for edge in self.lags:
            matrix[self._numbers(edge)] = True
        return matrix

    def to_frame(self) -> DataFrame:
        """A row for each edge, which ``networkx.from_pandas_edgelist`` takes."""
        import pandas as pd

        rows = [(*edge, lags, self.transfer_entropy[edge]) for edge, lags in self.lags.items()]
        return pd.DataFrame(rows, columns=["source", "target", "lags", "transfer_entropy"])

    def plot(self, ax: Axes | None = None) -> Axes:
        links = {self._numbers(edge): (lags, self.transfer_entropy[edge]) for edge, lags in self.lags.items()}
        return plot_network(self.nodes, links, ax)

    def __repr__(self) -> str:
        lines = [f"Network of {counted(len(self.nodes), 'node')} and {counted(len(self.lags), 'edge')}"]
        for (source, target), lags in list(self.lags.items())[:30]:
            lines.append(f"  {source} -> {target} at lag {', '.join(map(str, lags))}")
        return "\n".join(lines + ["  ..."] * (len(self.lags) > 30))

    def _numbers(self, edge: Edge) -> tuple[int, int]:
        return self.nodes.index(edge[0]), self.nodes.index(edge[1])


def infer_network(
    table: Series,
    *,
    max_lag: int,
    alpha: float = 0.05,
    targets: Iterable[Any] | None = None,
    **options: Unpack[Options],
) -> Network:
    """The direct links among the columns of `table`, at lags from 1 to `max_lag`, by multivariate transfer entropy.

    `alpha` is the probability of any false link in the network. By default each column of measurements is first
    fitted linearly, and searched again with ``"ksg"`` if what is left still depends on the past. The options are those
    of `mutual_information`, except that `k` is 16. With `targets`, only the links into those nodes are sought.

    >>> x = np.random.default_rng(0).normal(size=(500, 3))
    >>> x[2:, 1] += x[:-2, 0]
    >>> infer_network(x, max_lag=3)
    Network of 3 nodes and 1 edge
      0 -> 1 at lag 2
    """
    settings = settings_of(**Options(k=NEIGHBOURS) | options)
    max_lag, alpha = whole(max_lag, "max_lag", 1, MAX_DEPTH), real(alpha, "alpha", 0, 1)
    signals, names = _read(table, settings)
    nodes = names_of(table) or list(range(len(names)))
    if len(set(nodes)) < len(nodes):
        raise ValueError("the columns of table need distinct labels")
    if targets is not None and not np.iterable(targets):
        raise TypeError(f"targets must be a list of nodes, not {targets!r}")
    wanted_nodes = nodes if targets is None else list(targets)
    for target in wanted_nodes:
        choice(target, "each of targets", nodes)
    if len(nodes) / alpha > MAX_RESAMPLES + 1:
        raise ValueError(f"alpha is {alpha:g}, which needs more than the limit of {MAX_RESAMPLES:,} resamples")
    resamples = math.ceil(len(nodes) / alpha) - 1
    slow = [node for node, name in enumerate(names) if wanders(*signals.align([(name, 0), (name, 1)])[0][0])]
    slow = slow if len(slow) > 1 else []
    keys = [(node, lag) for node in range(len(nodes)) for lag in range(1, max_lag + 1)]
    wanted = [(node, 0) for node in range(len(nodes))], keys, [(node, max_lag + 1) for node in slow]
    variables, clock = signals.align(*([(names[node], lag) for node, lag in each] for each in wanted))
    if len(clock) < (least := LEAST_SAMPLES + 2 * settings.k):
        raise ValueError(f"table has {len(clock):,} samples with {max_lag} before them, but a network needs {least}")
    null = _null_for(variables[0], clock, np.random.default_rng(settings.seed))
    if null != "shift":
        position = clock.places()[1]
        variables = [[less_response(column, position) for column in columns] for columns in variables]
    present, past, anchors = variables[0], zip(keys, variables[1], strict=True), zip(slow, variables[2], strict=True)
    varying = {key: column for key, column in past if np.ptp(column.values * 1.0)}
    search = Search(present, varying, dict(anchors), clock, settings._replace(workers=1), null, resamples)
    jobs = [job for job in enumerate(spawn(settings.seed, len(nodes))) if nodes[job[0]] in wanted_nodes]
    results = run_jobs(search, jobs, settings.workers, job_size=16 * len(clock), label="targets")
    found = {target: links for (target, _), links in zip(jobs, results, strict=True)}
    network = Network(nodes)
    for source, target in sorted((source, target) for target, links in found.items() for source in links):
        edge = nodes[source], nodes[target]
        network.lags[edge], network.transfer_entropy[edge] = found[target][source]
    return network


def _read(table: Series, settings: Settings) -> tuple[Signals, list[str]]:
    """The table with each column a signal, read as it must be when many are known at once, and without its trend."""
    signals = read({"table": table}, settings)
    names = split_table(signals, "table", table, settings)
    for name in names:
        (column,) = signals.columns[name]
        column = column.as_measured() if column.kind is Kind.LEVELS and is_reading(column) else column
        alone = signals._replace(columns={name: [column]})
        (column,) = settled(alone, information(alone, [(name, 1)], [(name, 0)]), settings).columns[name]
        clock, values = Clock.of(signals.lengths, signals.missing[name], False), column.values.copy()
        values[clock.kept] = less_trend(column.take(clock.kept), clock).values
        signals.columns[name] = [column._replace(values=values)]
    return signals, names


def _null_for(present: Variable, clock: Clock, rng: np.random.Generator) -> str:
    """Any null but "shift" takes the trials to share a stimulus."""
    trials = np.count_nonzero(clock.lengths)
    if trials >= TRIALS_TO_PERMUTE:
        return "trials" if are_aligned(clock) or follow_a_stimulus(values_of(present), clock, rng) else "shift"
    if follow_a_stimulus([c.values for c in present if c.kind is not Kind.MEASURED], clock, rng):
        raise ValueError(
            f"the symbols in the {trials} trials follow one stimulus, and it takes {TRIALS_TO_PERMUTE} trials to tell "
            "that from links"
        )
    return (
        TOGETHER if follow_a_stimulus([c.values for c in present if c.kind is Kind.MEASURED], clock, rng) else "shift"
    )
