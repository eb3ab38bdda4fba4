"""Jobs whose kernels can be told to stop."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from cxkit._core.parallel.jobs import run_jobs
from cxkit._core.types import Array, Workers

Job = TypeVar("Job")
Result = TypeVar("Result")


def run_stoppable(
    function: Callable[[Job, Array], Result], jobs: Sequence[Job], workers: Workers, size: int, label: str
) -> list[Result]:
    """`function` also gets a flag, which is raised by Ctrl-C or an error, so that no thread goes on with a long job."""
    stop = np.zeros(1, np.uint8)
    try:
        return run_jobs(partial(_guarded, function, stop), jobs, workers, job_size=size, label=label)
    finally:
        stop[0] = 1


def _guarded(function: Callable[[Job, Array], Result], stop: Array, job: Job) -> Result:
    try:
        return function(job, stop)
    except BaseException:
        stop[0] = 1
        raise
