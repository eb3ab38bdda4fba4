"""Keeps BLAS to one thread while ours run. With both, threads outnumber the cores and wait for each other."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

# The setting belongs to the process, so the last of any overlapping calls restores it.
_lock, _restore, _users = threading.Lock(), ExitStack(), 0


@contextmanager
def single_threaded() -> Iterator[None]:
    global _users
    try:
        with _lock:
            _users += 1
            if _users == 1:
                _restore.enter_context(_libraries("scipy.linalg" in sys.modules).limit(limits=1))
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _restore.close()


@cache
def _libraries(with_scipy: bool) -> Any:
    """Finding them takes milliseconds. SciPy brings one of its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
