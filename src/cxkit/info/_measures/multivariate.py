"""Dependence among three or more variables: the columns of a table. The options are those of `mutual_information`."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from itertools import combinations
from typing import Any, Unpack

from cxkit._core.entropies.choice import answer_to
from cxkit._core.entropies.question import Question
from cxkit._core.entropies.settings import Options, Settings, settings_of
from cxkit._core.entropies.variables import given_at, read, split_table
from cxkit._core.types import Series

#: From the number of variables, the sizes of subsets and the weight of each one's entropy.
Weights = Callable[[int], Iterable[tuple[int, int]]]


def multi_information(
    table: Series, *, given: Series | None = None, local: bool = False, **options: Unpack[Options]
) -> Any:
    """The sum of the columns' entropies less their joint entropy; also called total correlation or integration.

    >>> multi_information([[0, 0, 0], [1, 1, 1]])
    2.0
    """
    return _measure(multi_information, table, given, local, options)


def dual_total_correlation(
    table: Series, *, given: Series | None = None, local: bool = False, **options: Unpack[Options]
) -> Any:
    """The joint entropy less the part that each column shares with no other (Han 1978).

    >>> dual_total_correlation([[0, 0, 0], [1, 1, 1]])
    1.0
    """
    return _measure(dual_total_correlation, table, given, local, options)


def o_information(
    table: Series, *, given: Series | None = None, local: bool = False, **options: Unpack[Options]
) -> Any:
    """Multi-information less dual total correlation: above 0 where redundancy prevails (Rosas et al. 2019).

    >>> o_information([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]])
    -1.0
    """
    return _measure(o_information, table, given, local, options)


def interaction_information(
    table: Series, *, given: Series | None = None, local: bool = False, **options: Unpack[Options]
) -> Any:
    """McGill's measure. For three columns it is I(x; y | z) - I(x; y), which is above 0 where synergy prevails.

    >>> interaction_information([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]])
    1.0
    """
    return _measure(interaction_information, table, given, local, options)


WEIGHTS: dict[Callable[..., Any], Weights] = {
    multi_information: lambda m: [(1, 1), (m, -1)],
    dual_total_correlation: lambda m: [(m - 1, 1), (m, 1 - m)],
    o_information: lambda m: [(1, 1), (m - 1, -1), (m, m - 2)],
    interaction_information: lambda m: [(size, -((-1) ** (m - size))) for size in range(1, m + 1)],
}


#: Columns, where there is a term for every subset, or for every subset that lacks one.
MOST_COLUMNS: dict[Callable[..., Any], int] = {
    interaction_information: 12,
    dual_total_correlation: 1024,
    o_information: 1024,
}


def table_question(
    measure: Callable[..., Any], settings: Settings, table: Series, given: Series | None = None
) -> Question:
    signals = read({"table": table, "given": given}, settings)
    names = split_table(signals, "table", table, settings)
    m = len(names)
    if m > (most := MOST_COLUMNS.get(measure, m)):
        raise ValueError(f"table has {m:,} columns, past the limit of {most:,} for {measure.__name__}")
    terms: Counter[tuple[int, ...]] = Counter()
    for size, weight in WEIGHTS[measure](m):
        for members in combinations(range(m), size):
            terms[(*members, m)] += weight
            terms[m,] -= weight
    variables, clock = signals.align(*([(name, 0)] for name in names), given_at(signals, 0))
    return Question(variables, clock, dict(terms), signed=measure in (o_information, interaction_information))


def _measure(measure: Callable[..., Any], table: Series, given: Series | None, local: bool, options: Options) -> Any:
    return answer_to(partial(table_question, measure), settings_of(**options), local, table, given)
