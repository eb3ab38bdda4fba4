"""Calls a user's function with the arguments that it takes."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np

from cxkit._core.options import real
from cxkit._core.types import Array, Seed


class Call:
    """A user's function. It is `seeded` if it has an argument ``rng``; `needs` names the others that it requires."""

    def __init__(self, function: Any, name: str) -> None:
        if not callable(function):
            raise TypeError(f"{name} must be a function, not {type(function).__name__}")
        try:
            arguments = inspect.signature(function).parameters
        except (TypeError, ValueError):  # some built-in functions show none
            arguments = MappingProxyType({})
        self.function, self.name, self.seeded = function, name, "rng" in arguments
        self.starred = any(each.kind is each.VAR_POSITIONAL for each in arguments.values())
        self.required = [key for key, each in arguments.items() if each.default is each.empty]
        self.places = [key for key, each in arguments.items() if each.kind <= each.POSITIONAL_OR_KEYWORD]
        self.needs = [key for key in self.places if key in self.required and key != "rng"]

    def __call__(self, seed: Seed, /, *args: Any, **keywords: Any) -> Any:
        if "rng" in self.places[: len(args)]:
            place = self.places.index("rng")
            args = (*args[:place], np.random.default_rng(seed), *args[place:])
        elif self.seeded:
            keywords["rng"] = np.random.default_rng(seed)
        return self.function(*args, **keywords)


class Parameters:
    """A mapping's entries go to a function by name, a sequence's by position or as one array, and a scalar alone."""

    def __init__(self, given: Any, name: str, *, single: bool) -> None:
        self.named, self.single = isinstance(given, Mapping), single
        if not single and (isinstance(given, str) or not np.iterable(given)):
            raise TypeError(f"{name} must be a dict with an entry for each parameter, not {given!r}")
        self.entries = list(given.values()) if self.named else [given] if single else list(given)
        self.names: list[Any] = list(given) if self.named else list(range(len(self.entries)))
        if not self.entries:
            raise ValueError(f"{name} is empty; give at least one parameter")

    def apply(self, call: Call, values: Array, seed: Seed = None) -> Any:
        if self.named:
            return call(seed, **dict(zip(self.names, values.tolist(), strict=True)))
        one_by_one = self.single or call.starred or len(call.needs) > 1
        return call(seed, *values.tolist()) if one_by_one else call(seed, values)


def is_range(given: Any) -> bool:
    return isinstance(given, tuple | list | np.ndarray) and len(given) == 2 and np.isscalar(given[0])


def as_range(given: Any, name: Any) -> tuple[float, float]:
    if not is_range(given):
        raise TypeError(f"the range of {name!r} must be (low, high), not {given!r}")
    low = real(given[0], f"the low end of {name!r}")
    high = real(given[1], f"the high end of {name!r}", above=low)
    real(high - low, f"the width of the range of {name!r}")
    return low, high


def named(items: Any, name: str) -> dict[Any, Any]:
    """A mapping as it is, or a sequence under names made from its items."""
    if not isinstance(items, Mapping):
        if isinstance(items, str) or not np.iterable(items):
            raise TypeError(f"{name} must be a dict or a list, not {type(items).__name__}")
        items = list(items)
        ways: list[Any] = [list(map(_label, items)), list(map(repr, items)), range(len(items))]
        labels = next(way for way in ways if len(set(way)) == len(items) and " at 0x" not in str(way))
        items = dict(zip(labels, items, strict=True))
    if not items:
        raise ValueError(f"{name} is empty")
    return dict(items)


def _label(item: Any) -> str:
    if isinstance(item, partial):
        return f"{_label(item.func)}({', '.join(f'{key}={value!r}' for key, value in item.keywords.items())})"
    if hasattr(item, "dist"):  # a frozen distribution
        values = [*map(str, item.args), *(f"{key}={value}" for key, value in item.kwds.items())]
        return f"{item.dist.name}({', '.join(values)})"
    return str(getattr(item, "__name__", None) or getattr(item, "name", None) or type(item).__name__)


def method_of(model: Any, name: str, purpose: str) -> Callable[..., Any]:
    method: Callable[..., Any] | None = getattr(model, name, None)
    if not callable(method):
        raise TypeError(f"{purpose} needs a model with a method {name}, which {type(model).__name__} lacks")
    return method


@contextmanager
def noting(note: str) -> Iterator[None]:
    """Says where an error in a user's function arose."""
    try:
        yield
    except Exception as error:
        error.add_note(note)
        raise
