"""Runs jobs on a Dask cluster, sending large input once. Nothing here imports Dask.

Input goes in pieces, each a task that returns its bytes. Unlike scattered data, the scheduler can make these again when
a worker dies. Each batch of jobs unpickles its own copy, so a batch that runs twice starts from the same state.
"""

import os
import pickle
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

#: Bytes that are worth a task of their own, and the most in one: Dask warns of larger tasks.
SHARED, PIECE = 1 << 14, 1 << 23
#: Enough to even out jobs of unequal length.
BATCHES_PER_THREAD = 8
#: Input is kept up to this many times the size of the largest round's, since rounds may take turns at several folds.
KEPT = 8

#: A pickle and then its large buffers, each as a list of pieces: bytes, or futures of them.
Packed = list[list[Any]]


class Cluster:
    """A Dask client, with the pieces of recent jobs' input, which later jobs need not send again."""

    def __init__(self, client: Any) -> None:
        self.client = client
        #: Each piece's future and size, the most recently used first.
        self._sent: dict[bytes, tuple[Any, int]] = {}
        self._room = 0

    def submit(self, function: Callable[[Any], Any], jobs: Sequence[Any], label: str) -> list[Any]:
        """A future for each batch of the jobs, in order, whose result is a pickled list."""
        count = max(min(len(jobs), BATCHES_PER_THREAD * max(sum(self.client.nthreads().values()), 2)), 1)
        batches = [slice(len(jobs) * i // count, len(jobs) * (i + 1) // count) for i in range(count)]
        earlier, self._sent = self._sent, {}
        shared, first = self._packed(_pickled(function), earlier), _size(_pickled(jobs[batches[-1]]))
        # Jobs that hold the same large object go in one pickle, which holds it once.
        if first > 4 * SHARED and _size(whole := _pickled(jobs)) < first * count / 2:
            packed = self._packed(whole, earlier)
            tasks = [(packed, batch) for batch in batches]
        else:
            tasks = [(self._packed(_pickled(jobs[batch]), earlier), slice(None)) for batch in batches]
        self._keep(earlier)
        name = "cxkit-" + label.replace(" ", "-")
        return [self.client.submit(_run, shared, *task, key=_key(name)) for task in tasks]

    def _keep(self, earlier: dict[bytes, Any]) -> None:
        held = sum(size for _, size in self._sent.values())
        self._room = max(self._room, KEPT * held)
        for digest, piece in earlier.items():
            if digest not in self._sent and (held := held + piece[1]) <= self._room:
                self._sent[digest] = piece

    def _packed(self, views: list[memoryview], earlier: dict[bytes, Any]) -> Packed:
        return [[self._piece(view[i : i + PIECE], earlier) for i in range(0, len(view), PIECE)] for view in views]

    def _piece(self, view: memoryview, earlier: dict[bytes, Any]) -> Any:
        if len(view) < SHARED:
            return bytes(view)
        from hashlib import sha256  # it loads OpenSSL, which start-up can do without

        digest = sha256(view).digest()
        if digest not in self._sent:
            key = _key("cxkit-input")
            self._sent[digest] = earlier.get(digest) or (self.client.submit(bytes, bytes(view), key=key), len(view))
        return self._sent[digest][0]


def _key(name: str) -> str:
    return f"{name}-{os.urandom(16).hex()}"


def _pickled(value: Any) -> list[memoryview]:
    buffers: list[memoryview] = []

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        if large := buffer.raw().nbytes >= SHARED:
            buffers.append(buffer.raw())
        return not large

    try:
        return [memoryview(_dumps(value, buffer_callback=stays_inside)), *buffers]
    except (TypeError, ValueError, pickle.PicklingError) as error:
        raise TypeError(
            f"the work cannot be sent to the cluster ({error}); pass functions and data that pickle, or a number of "
            "threads as workers"
        ) from error


def _size(views: list[memoryview]) -> int:
    return sum(map(len, views))


def _dumps(value: Any, **options: Any) -> bytes:
    # It comes with Dask, and takes lambdas.
    return bytes(import_module("cloudpickle").dumps(value, 5, **options))


def _unpacked(packed: Packed) -> Any:
    stream, *buffers = (bytearray().join(pieces) for pieces in packed)
    return pickle.loads(stream, buffers=buffers)


def _run(shared: Packed, jobs: Packed, batch: slice) -> bytes:
    function = _unpacked(shared)
    return _dumps([function(job) for job in _unpacked(jobs)[batch]])
