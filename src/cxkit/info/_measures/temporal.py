"""Information between a series' past and its own or another's present."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Literal, Unpack

import numpy as np

from cxkit._core.entropies.choice import answer, answer_to, in_chunks, information, settled
from cxkit._core.entropies.question import Question
from cxkit._core.entropies.settings import Options, Settings, settings_of
from cxkit._core.entropies.variables import Lagged, Signals, given_at, past, read
from cxkit._core.limits import MAX_DEPTH
from cxkit._core.options import whole, wholes
from cxkit._core.parallel.jobs import is_remote, run_jobs
from cxkit._core.types import Series
from cxkit.info._measures.history import best_history

HistoryOption = int | Literal["auto"]


def transfer_entropy(
    source: Series,
    target: Series,
    *,
    history: HistoryOption = 1,
    source_history: int = 1,
    lag: int = 1,
    delay: int = 1,
    given: Series | None = None,
    given_lags: Iterable[int] | None = None,
    local: bool = False,
    **options: Unpack[Options],
) -> Any:
    """What the past of `source` tells about the next value of `target`, beyond its own past (Schreiber 2000).

    The target's past is `history` values from one step back, and the source's is `source_history` values from `lag`
    steps back; in both they are `delay` apart. ``history="auto"`` takes that of `choose_history`. `given` is known one
    step back and at the source's times, or else at `given_lags`. The options are those of `mutual_information`.

    >>> x = np.random.default_rng(0).integers(2, size=10_000)
    >>> round(transfer_entropy(x, np.roll(x, 1)), 2), round(transfer_entropy(np.roll(x, 1), x), 2)
    (1.0, 0.0)
    """
    lags = None if given_lags is None else wholes(given_lags, "given_lags", 0)
    arguments = source, target, history, source_history, lag, delay, given, lags
    return answer_to(transfer_question, settings_of(**options), local, *arguments)


def active_storage(
    x: Series, *, history: HistoryOption, delay: int = 1, local: bool = False, **options: Unpack[Options]
) -> Any:
    """Information that the last `history` values, `delay` apart, hold about the next one (Lizier et al. 2012).

    >>> round(active_storage("aabb" * 500, history=2), 3)
    1.0
    """
    return answer_to(storage_question, settings_of(**options), local, x, history, delay)


def mi_function(
    x: Series, lags: Iterable[int], *, y: Series | None = None, local: bool = False, **options: Unpack[Options]
) -> Any:
    """For each of `lags`, the information between `x` and the value of `y`, or of `x` itself, that many steps later.

    A measurement holds unbounded information about itself: at lag 0 the estimate is the most that the sample can show.

    >>> mi_function("aabb" * 500, [0, 1, 2]).round(3).tolist()
    [1.0, 0.0, 1.0]
    """
    settings, steps = settings_of(**options), wholes(lags, "lags", -(1 << 62))
    return in_chunks(partial(_at_lags, x, y, steps, local), settings, local)


def _at_lags(x: Series, y: Series | None, steps: list[int], local: bool, settings: Settings) -> Any:
    signals, later = read({"x": x} if y is None else {"x": x, "y": y}, settings), "x" if y is None else "y"
    if steps:
        signals = settled(signals, _lagged(signals, later, max(steps, key=abs)), settings)
    # Threads share out each estimate, and a cluster the lags.
    apart = is_remote(settings.workers) and not signals.tally
    job = partial(_at_lag, signals, later, settings._replace(workers=1) if apart else settings, local)
    values = run_jobs(job, steps, settings.workers if apart else 1, job_size=0, label="lags")
    return values if local else np.array(values, float)


def _lagged(signals: Signals, later: str, lag: int) -> Question:
    return information(signals, [("x", 0)], [(later, -lag)])


def _at_lag(signals: Signals, later: str, settings: Settings, local: bool, lag: int) -> Any:
    return answer(_lagged(signals, later, lag), settings, local)


def transfer_question(
    settings: Settings,
    source: Series,
    target: Series,
    history: HistoryOption = 1,
    source_history: int = 1,
    lag: int = 1,
    delay: int = 1,
    given: Series | None = None,
    given_lags: Iterable[int] | None = None,
) -> Question:
    delay, signals = whole(delay, "delay", 1), read({"source": source, "target": target, "given": given}, settings)
    causes = past("source", whole(source_history, "source_history", 1, MAX_DEPTH), delay, whole(lag, "lag", 1))
    lags = [1, *(lag for _, lag in causes)] if given_lags is None else wholes(given_lags, "given_lags", 0)
    known = _own_past(signals, "target", history, delay, settings) + given_at(signals, *sorted(set(lags)))
    return information(signals, causes, [("target", 0)], known)


def storage_question(settings: Settings, x: Series, history: HistoryOption, delay: int = 1) -> Question:
    signals = read({"x": x}, settings)
    return information(signals, _own_past(signals, "x", history, whole(delay, "delay", 1), settings), [("x", 0)])


def _own_past(signals: Signals, name: str, history: HistoryOption, delay: int, settings: Settings) -> list[Lagged]:
    if isinstance(history, str) and history == "auto":
        history = best_history(signals, name, None, delay, settings).history
    return past(name, whole(history, "history", 1, MAX_DEPTH), delay)
