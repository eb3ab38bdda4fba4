"""Intervals by subsampling. Drawing with replacement would make twins, which look like structure to neighbours."""

import math
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from cxkit._core.data.trials import Trials, recordings_of
from cxkit._core.entropies.choice import answer, settled_question
from cxkit._core.entropies.question import Question
from cxkit._core.entropies.settings import Settings
from cxkit._core.entropies.theiler import theiler_window
from cxkit._core.entropies.variables import Kind
from cxkit._core.options import whole
from cxkit._core.parallel.jobs import connected, run_jobs
from cxkit._core.results.intervals import as_confidence_level, error_of_mean, symmetric_interval
from cxkit._core.results.returned import number_or_none
from cxkit._core.types import Array, Series, Workers
from cxkit.inference import Bootstrap
from cxkit.info._measures.registry import Measure, is_known, question_of, unwrap, with_one_thread

LEAST_IN_BLOCK = 10


def confidence_interval(
    measure: Measure,
    *data: Any,
    blocks: int = 10,
    confidence_level: float = 0.95,
    workers: Workers = None,
    **options: Any,
) -> Bootstrap:
    """``measure(*data, **options)`` with an interval from its values on `blocks` consecutive parts of the data.

    Their scatter gives the error, with any autocorrelation shorter than a block. The interval also reaches out by the
    bias that they show. The result's ``replicates`` are these values. If the measure returns an `Estimate` that has
    no value on some part, there is no interval.

    >>> from cxkit.info import entropy
    >>> low, high = confidence_interval(entropy, np.random.default_rng(0).integers(3, size=3000), base=3).interval
    >>> low < 1 < high
    True
    """
    measure, options = unwrap(measure, options)
    level = as_confidence_level(confidence_level)
    blocks, workers = whole(blocks, "blocks", 2, 10_000), connected(workers)
    if not is_known(measure):
        given = options.pop("given", None)
        calls = [(*data, given), *zip(*(_parts(argument, blocks) for argument in (*data, given)), strict=True)]
        job = partial(_call, with_one_thread(measure, options))
        return _from_parts(run_jobs(job, calls, workers, job_size=0, label="subsampling"), level)
    question, settings = question_of(measure, data, {"workers": 1} | options)
    question, n = settled_question(question, settings), len(question.clock)
    block = _block_of_each(question, blocks, settings.seed)
    jobs = [question] + [question.among(np.flatnonzero(block == i)) for i in range(blocks)]

    def estimate(settings: Settings) -> Bootstrap:
        return _from_parts(run_jobs(partial(_answer, settings), jobs, workers, job_size=n, label="subsampling"), level)

    found = estimate(settings)
    if settings.theiler is not None or settings.method == "gaussian" or not theiler_window(question, settings.k):
        return found
    # A window can take off too much, and by as much in a block as in the whole.
    ends = [end for each in (found, estimate(settings._replace(theiler=0))) for end in each.interval or ()]
    return replace(found, interval=(min(ends), max(ends)))


def _from_parts(results: list[Any], level: float) -> Bootstrap:
    """`results` are the measure on the whole, and then on each part."""
    value, *values = (number_or_none(result, "measure") for result in results)
    parts = np.array(values, float)
    if value is None:
        return Bootstrap(None, None, parts, confidence_level=level, reason=results[0].reason)
    if lost := values.count(None):
        reason = f"{lost} of the {len(parts)} blocks have no value"
        return Bootstrap(value, None, parts, confidence_level=level, reason=reason)
    if not np.isfinite([value, *parts]).all():
        raise ValueError("the measure is not finite on the data or on a part of them, so there is no interval")
    error = float(error_of_mean(parts))
    low, high = symmetric_interval(value, error, level, len(parts) - 1)
    # The bias of neighbour estimators may fall as slowly as the root of the number of samples.
    bias = float(parts.mean() - value) / (math.sqrt(len(parts)) - 1)
    return Bootstrap(value, (low - max(bias, 0), high - min(bias, 0)), parts, error, confidence_level=level)


def _block_of_each(question: Question, blocks: int, seed: int) -> Array:
    """Blocks are consecutive. If the rows are sorted or grouped by a column, each takes a stretch of every group."""
    n, starts = _ends(len(question.clock), blocks)[-1][1], np.zeros(1, np.int64)
    for values, kind, *_ in question.columns:
        changes = np.flatnonzero(values[1:] != values[:-1]) + 1
        ordered = (values[1:] >= values[:-1]).all() or (values[1:] <= values[:-1]).all()
        if ordered or (kind is not Kind.MEASURED and len(changes) < min(2 * len(np.unique(values)), n / 2)):
            starts = np.union1d(starts, changes)
    sizes = np.diff(starts, append=n)
    # A group smaller than the number of blocks would otherwise always go to the first ones.
    offsets = np.random.default_rng(seed).random(len(starts)) - starts
    return ((np.arange(n) + offsets.repeat(sizes)) * blocks // sizes.repeat(sizes)).astype(np.int64)


def _ends(n: int, blocks: int) -> list[tuple[int, int]]:
    if n < LEAST_IN_BLOCK * blocks:
        raise ValueError(f"{n:,} samples are too few for {blocks} blocks of {LEAST_IN_BLOCK} or more; lower blocks")
    return list(pairwise(n * i // blocks for i in range(blocks + 1)))


def _parts(argument: Series, blocks: int) -> list[Series]:
    """A series in consecutive parts. Other arguments, such as an order, go to every part."""
    if not hasattr(argument, "__len__"):
        return [argument] * blocks
    recordings = recordings_of(argument)
    bounds = list(pairwise(np.cumsum([0, *map(len, recordings)]).tolist()))
    parts = []
    for start, stop in _ends(bounds[-1][1], blocks):
        pieces = [
            getattr(recording, "iloc", recording)[max(start - first, 0) : stop - first]
            for recording, (first, last) in zip(recordings, bounds, strict=True)
            if first < stop and start < last
        ]
        parts.append(Trials(tuple(pieces)) if isinstance(argument, Trials) else pieces[0])
    return parts


def _answer(settings: Settings, question: Question) -> float:
    return float(answer(question, settings, False))


def _call(measure: Measure, arguments: tuple[Any, ...]) -> Any:
    *data, given = arguments
    return measure(*data) if given is None else measure(*data, given=given)
