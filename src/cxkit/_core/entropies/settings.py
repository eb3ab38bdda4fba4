"""The options that every measure takes."""

from typing import NamedTuple, TypedDict

from cxkit._core.options import choice, nats_per_unit, whole
from cxkit._core.parallel.jobs import thread_count
from cxkit._core.parallel.seeding import seed_word
from cxkit._core.types import NanPolicy, Seed, Workers

COUNTING = ("plugin", "miller-madow", "grassberger")
METHODS = (None, *COUNTING, "ksg", "ksg2", "gaussian")


class Options(TypedDict, total=False):
    """As `mutual_information` describes them."""

    method: str | None
    k: int
    theiler: int | None
    transform: str | None
    base: float
    nan_policy: NanPolicy
    rng: Seed
    workers: Workers


class Settings(NamedTuple):
    """`Options` once checked. `unit` is in nats. If `tallied`, the caller needs only counts of large data."""

    method: str | None
    k: int
    theiler: int | None
    transform: str | None
    unit: float
    nan_policy: NanPolicy
    seed: int
    workers: Workers
    tallied: bool = False


def settings_of(
    *,
    method: str | None = None,
    k: int = 4,
    theiler: int | None = None,
    transform: str | None = "normal",
    base: float = 2,
    nan_policy: NanPolicy = "raise",
    rng: Seed = 0,
    workers: Workers = None,
    **unknown: object,
) -> Settings:
    if unknown:
        raise TypeError(f"there is no option {', '.join(map(repr, unknown))} for this measure")
    choice(method, "method", METHODS)
    choice(transform, "transform", ("normal", "standardize", None))
    choice(nan_policy, "nan_policy", ("raise", "omit"))
    thread_count(workers, 0)
    k, theiler = whole(k, "k", 1), None if theiler is None else whole(theiler, "theiler", 0)
    return Settings(method, k, theiler, transform, nats_per_unit(base), nan_policy, seed_word(rng), workers)
