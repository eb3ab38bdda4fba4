"""A measure for every pair of a table's columns."""

from collections.abc import Callable
from functools import partial
from typing import Any, SupportsFloat

import numpy as np

from cxkit._core.data.frames import columns_of, names_of
from cxkit._core.data.trials import recordings_of
from cxkit._core.entropies.settings import COUNTING, Options, settings_of
from cxkit._core.entropies.variables import Kind, read, refuse_row_labels
from cxkit._core.parallel.jobs import run_jobs
from cxkit._core.results.returned import number_or_none
from cxkit._core.types import Array, Series, Workers
from cxkit.info._measures.entropy import mutual_information
from cxkit.info._measures.registry import is_known, unwrap, with_one_thread

#: The matrix then takes 8 GiB.
MAX_COLUMNS = 1 << 15
#: A wide table is shared out in about this many jobs, or else a row to a job.
JOBS = 2048


def pairwise(table: Series, measure: Callable[..., SupportsFloat], *, workers: Workers = None, **options: Any) -> Any:
    """The matrix of ``measure(column i, column j, **options)``: a labelled DataFrame for a DataFrame, else an array.

    For transfer entropy, rows are sources. The diagonal is NaN, except that a column of symbols has mutual information
    with itself. An `Estimate` stands for its value, and is NaN if it has none. Gaps are left out pair by pair.

    >>> pairwise([[0, 0, 0], [0, 1, 0], [1, 0, 1], [1, 1, 1]], mutual_information).tolist()
    [[1.0, 0.0, 1.0], [0.0, 1.0, 0.0], [1.0, 0.0, 1.0]]
    """
    measure, options = unwrap(measure, options)
    if options.get("local"):
        raise ValueError("a matrix holds one number for each pair, so it has no local values")
    nan_policy = options.get("nan_policy", "raise")
    columns, names = columns_of(table, "table", nan_policy), names_of(table)
    m, symmetric, titles = len(columns), measure is mutual_information, names or list(range(len(columns)))
    if m > MAX_COLUMNS:
        raise ValueError(f"table has {m:,} columns, past the limit of {MAX_COLUMNS:,} for a matrix of pairs")
    diagonal = [False] * m
    if is_known(measure):
        settings = settings_of(**{key: options[key] for key in options.keys() & Options.__annotations__})
        for i, column in enumerate(columns):
            signals = read({"table": column}, settings)
            (own,), missing = signals.columns["table"], signals.missing["table"]
            refuse_row_labels(own, missing, f"column {titles[i]!r} of table", settings)
            diagonal[i] = symmetric and own.kind is not Kind.MEASURED and settings.method in (None, *COUNTING)
    step = m * m // JOBS + 1
    jobs = [(i, range(j, min(j + step, m))) for i in range(m) for j in range(i * symmetric, m, step)]
    job = partial(_along_row, with_one_thread(measure, options), columns, titles, diagonal)
    found = run_jobs(job, jobs, workers, job_size=8 * sum(map(len, recordings_of(columns[0]))), label="pairs")
    matrix = np.empty((m, m))
    for (i, others), values in zip(jobs, found, strict=True):
        matrix[i, others.start : others.stop] = values
        if symmetric:
            matrix[others.start : others.stop, i] = values
    if names is None:
        return matrix
    import pandas as pd

    return pd.DataFrame(matrix, index=names, columns=names)


def _along_row(
    measure: Callable[..., SupportsFloat],
    columns: list[Series],
    titles: list[Any],
    diagonal: list[bool],
    job: tuple[int, range],
) -> Array:
    i, others = job
    values = np.full(len(others), np.nan)
    for j in others:
        if i != j or diagonal[i]:
            try:
                values[j - others.start] = number_or_none(measure(columns[i], columns[j]), "measure")
            except ValueError as error:
                raise ValueError(f"for columns {titles[i]!r} and {titles[j]!r}: {error}") from error
    return values
