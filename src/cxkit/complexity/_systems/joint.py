"""Reads samples, a covariance or a joint distribution as a finite system, and decides whether samples are enough."""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from cxkit._core.data.arrays import as_numbers, as_samples
from cxkit._core.data.distributions import as_distribution
from cxkit._core.data.frames import check_width
from cxkit._core.data.labels import label
from cxkit._core.entropies.choice import settled_question
from cxkit._core.entropies.coordinates import transformed
from cxkit._core.entropies.question import Question
from cxkit._core.entropies.settings import Settings
from cxkit._core.entropies.variables import Kind, read
from cxkit._core.options import choice
from cxkit._core.spectral.autocovariance import lagged_sums
from cxkit._core.types import Array
from cxkit.complexity._systems.joint_measurements import FLAT, JointNeighbors, JointNormal
from cxkit.complexity._systems.joint_symbols import JointSymbols

Joint: TypeAlias = JointSymbols | JointNormal | JointNeighbors

MAX_VARIABLES = 4096
#: A table this short may have been typed out, so it is never refused or corrected as a sample.
TYPED_ROWS = 32
#: No sample whose rows mostly occur once fills this fraction of the possible patterns, so such a table is a list.
FILLED = 0.6
#: A table with so few rows for each column may be a matrix of parameters. Whole numbers in this range are symbols.
FEW_ROWS_EACH, NARROW_RANGE = 4, 10
#: Neighbours can show nonlinear dependence in so many independent rows. They are given about so many numbers for that,
#: in rows between these bounds.
LEAST_NONLINEAR, SCOUTED_NUMBERS, FEWEST_SCOUTED, MOST_SCOUTED = 50, 80_000, 200, 4000
#: What they must find beyond the correlations, in nats and in standard errors: in the whole, or else in one pair.
WHOLE_NATS, WHOLE_ERRORS, PAIR_NATS, PAIR_ERRORS = 0.03, 2, 0.1, 3
#: Columns are correlated in time while the mean product of their autocorrelations is over this, and so much over n.
FAINT_PRODUCT, PRODUCT_NOISE = 0.005, 4
#: The Theiler window leaves out at most one of so many parts of the rows, or too few would be left as neighbours.
THEILER_PARTS = 10
PARTIAL = "gaussian, but some dependence is not linear"
IF_LISTED = 'Use fewer columns or more rows, or pass method="plugin" if the rows list a distribution'


def as_joint(table: Any, kind: str, settings: Settings) -> Joint:
    choice(kind, "kind", ("samples", "covariance", "distribution"))
    choice(settings.method, "method", (None, "plugin", "gaussian", "ksg"))
    if kind == "samples":
        return _from_samples(table, settings)
    if settings.method:
        raise ValueError(f"method applies to samples, not to a {kind}; omit it")
    return _from_covariance(table) if kind == "covariance" else _from_distribution(table)


def _check_size(width: int) -> None:
    check_width(width, "table")
    if width > MAX_VARIABLES:
        raise ValueError(f"table has {width:,} variables, past the limit of {MAX_VARIABLES:,}")


def _from_samples(table: Any, settings: Settings) -> Joint:
    if isinstance(table, Mapping):
        raise TypeError('table is a dict: pass kind="distribution" if it holds probabilities, or make it a DataFrame')
    signals = read({"table": table}, settings)
    _check_size(len(signals.columns["table"]))
    (columns,), clock = signals.align([("table", 0)])
    if settings.method != "plugin" and len(clock) <= FEW_ROWS_EACH * len(columns):
        _refuse_parameters(np.array([c.as_measured().values for c in columns if c.kind is not Kind.SYMBOLS]))
    if settings.method or any(c.kind is Kind.MEASURED or np.ptp(c.values * 1.0) > NARROW_RANGE for c in columns):
        terms = {tuple(range(len(columns))): 1}
        question = settled_question(Question([[column] for column in columns], clock, terms), settings)
        if any(column.kind is Kind.MEASURED for column in question.columns):
            return _from_measurements(question, settings)
    return _from_symbols([column.values for column in columns], settings)


def _from_symbols(columns: list[Array], settings: Settings) -> JointSymbols:
    joint = JointSymbols(columns)
    if settings.method == "plugin" or joint.is_designed():
        return joint
    n = joint.n_samples = len(columns[0])
    visits = np.bincount(joint.rows[np.flatnonzero(np.diff(joint.rows, prepend=-1))])
    repeated = 2 * len(visits) <= n and (visits.max() == 1 or not np.ptp(joint.weights))
    joint.listed = n <= TYPED_ROWS or repeated or _is_sorted(columns)
    if joint.listed:
        return joint
    if (lone := int(joint.weights[visits == 1].sum())) > n / 2 and len(visits) > TYPED_ROWS / 2:
        joint.listed = len(visits) / math.prod(joint.levels) >= FILLED
        if not joint.listed:
            raise ValueError(
                f"{lone:,} of the {n:,} rows have patterns that occur only once, so counting would find dependence "
                f'where there is none. {IF_LISTED}, or method="gaussian" to measure correlations alone'
            )
    # Patterns that last this many times longer than in independent rows have 2 dwell - 1 times the variance.
    dwell = (n - joint.weights @ joint.weights / n) / (visits.sum() - 1)
    joint.slowness = max(2 * dwell - 1, 1)
    return joint


def _is_sorted(columns: list[Array]) -> bool:
    """Either way, from the first column or from the last, as a list of patterns is and a recording is not."""
    for order in (columns, columns[::-1]):
        tied, signs = np.arange(len(columns[0]) - 1), set()
        for column in order:
            before, after = column[tied], column[tied + 1]
            signs |= {sign for sign, steps in enumerate((before < after, before > after)) if steps.any()}
            if len(signs) > 1:
                break
            tied = tied[before == after]
        else:
            return True
    return False


def _refuse_parameters(numbers: Array) -> None:
    if not (numbers % 1).any():
        return
    if len(numbers) == numbers.shape[1] and np.allclose(numbers, numbers.T):
        raise ValueError('table is a symmetric matrix, not samples; pass kind="covariance" or kind="distribution"')
    if numbers.min() >= 0 and math.isclose(numbers.sum(), 1):
        raise ValueError('table sums to 1, as probabilities do; pass kind="distribution"')


def _from_measurements(question: Question, settings: Settings) -> Joint:
    n, width = len(question.clock), len(question.variables)
    scores = np.zeros((width, n))
    for row, variable in zip(scores, question.variables, strict=True):
        if variable and variable[0].kind is Kind.MEASURED:
            values = transformed(variable[0].values, "normal", None).values
            row[:] = (values - values.mean()) / values.std()
    reach, worth = _memory(scores[scores.any(axis=1)])
    settings = settings._replace(theiler=min(reach, n // THEILER_PARTS))
    if settings.method == "ksg" or any(column.kind is Kind.SYMBOLS for column in question.columns):
        return JointNeighbors(question, settings)
    if worth <= (2 * width if reach else width + 1):
        what = f"{n:,} samples" + f", so slow that they are worth {worth:.0f} independent ones," * bool(reach)
        raise ValueError(f"{what} are too few for the covariances of {width:,} columns; use fewer columns")
    correlation = scores @ scores.T / n
    np.fill_diagonal(correlation, 1)
    normal = JointNormal(correlation, scores.T, worth)
    if settings.method == "gaussian" or worth < LEAST_NONLINEAR:
        return normal
    # Given the correlations, the normal distribution is the least integrated, so any more is nonlinear dependence.
    rows = np.arange(0, n, n // max(FEWEST_SCOUTED, min(MOST_SCOUTED, SCOUTED_NUMBERS // width)) + 1)
    sample = JointNeighbors(question.among(rows), settings)
    excess = sample.whole - normal.along(np.arange(width)).sum()
    noise = 1 / math.sqrt(min(len(rows), worth))
    if excess > WHOLE_NATS + WHOLE_ERRORS * math.sqrt(width) * noise:
        return JointNeighbors(question, settings)
    # Among many columns, neighbours miss what they would find in a pair alone.
    i, j = _least_linear(scores[:, rows], correlation)
    if sample.integration((i, j)) + math.log1p(-(correlation[i, j] ** 2)) / 2 > PAIR_NATS + PAIR_ERRORS * noise:
        normal.method = PARTIAL
    return normal


def _least_linear(scores: Array, correlation: Array) -> tuple[int, int]:
    """The pair whose squares depend on each other, or on the scores, most unlike those of normal variables."""
    squares, n = (scores**2 - scores.any(axis=1, keepdims=True)) / math.sqrt(2), scores.shape[1]
    oddness = np.abs(squares @ scores.T / n) + np.abs(squares @ squares.T / n - correlation**2)
    np.fill_diagonal(oddness, -1)
    return divmod(int(oddness.argmax()), len(scores))


def _memory(scores: Array) -> tuple[int, float]:
    """The lags over which columns stay correlated, and the number of independent rows by Bartlett's formula."""
    width, n = scores.shape
    steps = np.diff(scores)
    if width < 2 or ((steps >= 0).all(axis=1) | (steps <= 0).all(axis=1)).any():
        return 0, n  # rows sorted by a column are not in the order of time
    total, squares = np.zeros(n - 1), np.zeros(n - 1)
    for row in scores:
        correlations = lagged_sums(row, n)[1:] / n
        total, squares = total + correlations, squares + correlations**2
    products = (total**2 - squares) / (width * (width - 1))
    # An oscillation passes through 0, so the end is the first lag from which the products stay small as long again.
    large = np.append(0, np.cumsum(products > FAINT_PRODUCT + PRODUCT_NOISE / n))
    lags = np.arange(n)
    reach = int(np.argmax(large[np.minimum(2 * lags + 2, n - 1)] == large))
    return reach, n / max(1 + 2 * float(products[:reach].sum()), 1)


def _from_covariance(table: Any) -> JointNormal:
    columns, _, missing = as_samples(table, "table")
    _check_size(len(columns))
    matrix = np.array([as_numbers(column, "table") for column in columns])
    if missing is not None or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"a covariance must be a square matrix without gaps, but table has shape {matrix.T.shape}")
    deviations = np.sqrt(np.abs(matrix.diagonal()))
    constant = deviations == 0
    matrix = matrix / (deviations + constant) / (deviations + constant)[:, None] + np.diag(constant)
    if not np.allclose(matrix, matrix.T, atol=1e-6) or np.linalg.eigvalsh(matrix)[0] < -FLAT * len(matrix):
        raise ValueError("table is no covariance matrix: it must be symmetric, with no negative eigenvalue")
    return JointNormal((matrix + matrix.T) / 2)


def _from_distribution(table: Any) -> JointSymbols:
    weights = as_distribution(table, "table")
    if isinstance(table, Mapping) or (hasattr(table, "iloc") and weights.ndim == 1):
        outcomes = list(table.keys())
        if not all(isinstance(one, tuple | str) and len(one) == len(outcomes[0]) for one in outcomes):
            raise ValueError("the outcomes of table must be tuples or strings of one length, a place for each variable")
        places = (np.fromiter(values, object) for values in zip(*outcomes, strict=True))
        columns = [label(values, "table")[0][weights > 0] for values in places]
    else:
        columns = list(np.nonzero(weights))
    if len(columns) < 2:
        raise ValueError("a joint distribution needs an axis for each of two or more variables; reshape table")
    _check_size(len(columns))
    return JointSymbols(columns, weights[weights > 0])
