"""Runs independent jobs through `workers`, and shows progress on a terminal."""

import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from cxkit._core.options import whole
from cxkit._core.parallel import blas
from cxkit._core.parallel.dask import Cluster
from cxkit._core.types import Workers

Job = TypeVar("Job")
Result = TypeVar("Result")

#: Threads gain nothing on jobs that touch fewer samples than this.
WORTH_THREADS = 30_000


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def progress(items: Iterable[Job], label: str, total: int | None = None) -> Iterable[Job]:
    """Pass `items` through, with a bar on standard error if that is a terminal and they take over a second."""
    if sys.stderr is None or not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return tqdm(items, desc=label, total=total, delay=1, leave=False)


def is_remote(workers: Workers) -> bool:
    """Whether jobs are handed to a map, an executor or a cluster, and so may run in other processes."""
    return callable(workers) or hasattr(workers, "submit")


def is_cluster(workers: Workers) -> bool:
    return isinstance(connected(workers), Cluster)


def connected(workers: Any) -> Any:
    """`workers` for several calls of `run_jobs`, which then send a cluster their common input only once."""
    # A Dask client's own map would return futures, and its executor would send the input with each job.
    for client in (workers, getattr(workers, "__self__", None), getattr(workers, "_client", None)):
        if hasattr(client, "scatter") and hasattr(client, "nthreads"):
            return Cluster(client)
    if hasattr(workers, "scheduler_address"):
        raise TypeError("workers must be a Dask client and not its cluster; pass cluster.get_client()")
    return workers


def thread_count(workers: Workers, size: int) -> int:
    """The threads for work on shared arrays of `size` samples. Such work cannot go to a map or an executor."""
    if workers is None:
        return usable_cores() if size >= WORTH_THREADS else 1
    if is_remote(workers):
        return 1
    return usable_cores() if workers == -1 else whole(workers, "workers", 1)


def run_jobs(
    function: Callable[[Job], Result], jobs: Sequence[Job], workers: Workers, *, job_size: int, label: str
) -> list[Result]:
    """`function` of each job, in order. `workers` is a thread count (-1 for all), a map, an executor or a Dask client.

    None takes all cores if each job touches enough samples (`job_size`) to gain. Input that the jobs share belongs in
    `function`. A job may run on a copy of that, and twice, so it must return all that it finds.
    """
    if workers is not None and type(workers) is not int:
        remote = connected(workers)
        if isinstance(remote, Cluster):
            batches = _gather(remote.submit(function, jobs, label), label)
            return [result for batch in batches for result in pickle.loads(batch)]
        if hasattr(remote, "submit"):
            return _gather([remote.submit(function, job) for job in jobs], label)
    if callable(workers):
        return list(progress(workers(function, jobs), label, len(jobs)))
    threads = min(thread_count(workers, job_size), len(jobs))
    if threads <= 1:
        return [function(job) for job in progress(jobs, label)]
    with blas.single_threaded():
        return _on_threads(function, jobs, threads, label)


def _on_threads(function: Callable[[Job], Result], jobs: Sequence[Job], threads: int, label: str) -> list[Result]:
    """The caller works too, since short jobs would otherwise spend their time being handed over.

    The threads end with the call: a pool that outlived it would hang in a forked child.
    """
    results: list[Any] = [None] * len(jobs)
    errors: dict[int, BaseException] = {}
    numbers, lock = iter(progress(range(len(jobs)), label)), threading.Lock()

    def work() -> None:
        while not errors:
            with lock:
                number = next(numbers, None)
            if number is None:
                return
            try:
                results[number] = function(jobs[number])
            except Exception as error:
                errors[number] = error

    helpers = [threading.Thread(target=work, daemon=True) for _ in range(threads - 1)]
    try:
        for helper in helpers:
            helper.start()
        work()
        for helper in helpers:
            helper.join()
    except BaseException as error:
        errors[-1] = error  # Ctrl-C does not wait for the helpers, but they take no more jobs
        raise
    if errors:
        raise errors[min(errors)]
    return results


def _gather(futures: list[Any], label: str) -> list[Any]:
    try:
        return [future.result() for future in progress(futures, label)]
    except BaseException:
        for future in futures:
            future.cancel()
        raise
