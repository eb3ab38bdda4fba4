"""Random series that share chosen properties with a recording, to serve as a null hypothesis."""

from typing import Any

import numpy as np

from cxkit._core.limits import MAX_RESAMPLES, MAX_SURROGATE_BYTES
from cxkit._core.options import whole
from cxkit._core.parallel.jobs import run_jobs
from cxkit._core.parallel.seeding import spawn
from cxkit._core.surrogates.draws import Surrogates
from cxkit._core.types import NanPolicy, Seed, Series, Workers


def surrogates(
    x: Series,
    n: int,
    *,
    method: str,
    block: int | None = None,
    rng: Seed = None,
    nan_policy: NanPolicy = "raise",
    workers: Workers = None,
) -> Any:
    """`n` surrogates of `x`, as an array of shape ``(n, *x.shape)``, or for trials a list of `n` trials.

    Three methods move whole rows, of any dtype:

    - ``"shuffle"`` keeps the values only.
    - ``"shift"`` rotates the series, never by 0, and so keeps its own dynamics.
    - ``"block"`` permutes blocks of `block` samples, by default four correlation times long.

    Three need numbers, and keep the spectra and cross-spectra of the columns:

    - ``"fourier"`` keeps them exactly, with random phases.
    - ``"aaft"`` keeps each column's values exactly, and the spectra roughly.
    - ``"iaaft"`` keeps the values exactly, and iterates to bring the spectra closer.

    Each trial is treated on its own, and gaps stay where they are. The first three methods move samples across a
    trial's gaps; the last three work across gaps of up to 16 samples, and treat each stretch between longer ones
    on its own.

    >>> drawn = surrogates([3, 1, 4, 1, 5, 9, 2, 6], 20, method="iaaft", rng=0)
    >>> drawn.shape, sorted(drawn[0].tolist())
    ((20, 8), [1, 1, 2, 3, 4, 5, 6, 9])
    """
    n = whole(n, "n", 1, MAX_RESAMPLES)
    draw = Surrogates(x, method, block, nan_policy)
    if n * draw.values.nbytes > MAX_SURROGATE_BYTES:
        raise ValueError(
            f"n is {n:,}, and so many surrogates of x would take {n * draw.values.nbytes / 2**30:,.1f} GiB, past the "
            f"limit of {MAX_SURROGATE_BYTES >> 30} GiB; draw them in several calls that share one Generator as rng"
        )
    drawn = run_jobs(draw, spawn(rng, n), workers, job_size=draw.values.size, label="drawing surrogates")
    if draw.table.from_trials:
        return drawn
    return np.stack(drawn) if draw.table.masks[0] is None else np.ma.stack(drawn)
