"""Makes threads take turns with an object that changes. Kernels drop the GIL, so the GIL is no guard."""

import os
import weakref
from collections.abc import Callable
from functools import wraps
from threading import RLock
from types import FunctionType
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

#: By the id of the object. A lock kept in the object would be shared by its copies, and would not pickle.
_locks: dict[int, RLock] = {}
if hasattr(os, "register_at_fork"):  # the threads that hold locks do not exist in a forked child
    os.register_at_fork(after_in_child=_locks.clear)


def _new_lock(instance: object) -> RLock:
    weakref.finalize(instance, _locks.pop, id(instance), None)
    return _locks.setdefault(id(instance), RLock())


def locked(method: Method) -> Method:
    """The method waits until no other thread is in a locked method of the same object."""

    @wraps(method)
    def in_turn(self: object, /, *arguments: Any, **options: Any) -> Any:
        with _locks.get(id(self)) or _new_lock(self):
            return method(self, *arguments, **options)

    return cast(Method, in_turn)


def all_locked(cls: Class) -> Class:
    """Locks the public methods and properties that the class itself defines, and those that copy or print it."""
    for name, member in list(vars(cls).items()):
        if name.startswith("_") and name not in ("__copy__", "__getstate__", "__repr__"):
            continue
        if isinstance(member, FunctionType):
            setattr(cls, name, locked(member))
        elif isinstance(member, property):
            setattr(cls, name, property(member.fget and locked(member.fget), member.fset and locked(member.fset)))
    return cls
