"""Whether a field's complexity rises, and whether its input is the cause."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from cxkit._core.data.trials import Trials
from cxkit._core.limits import MAX_RESAMPLES
from cxkit._core.options import real, whole
from cxkit._core.parallel.jobs import run_jobs
from cxkit._core.parallel.seeding import spawn
from cxkit._core.results import style
from cxkit._core.results.intervals import as_confidence_level
from cxkit._core.types import Array, Axes, Seed, Series, Workers
from cxkit.complexity._fields.local_states import LocalCausalStates, local_causal_states
from cxkit.complexity._fields.rise import Rise, rise_across_runs, rise_of
from cxkit.complexity._plot import plot_curve
from cxkit.inference import surrogates

Draw = Callable[[Any, "np.random.Generator"], Any]


@dataclass(frozen=True, eq=False, repr=False)
class SelfOrganization(Rise):
    """What `self_organization` returns: the observed rise, and the rise `with_noise` as input if there is an input."""

    with_noise: Rise | None = None

    @property
    def self_organized(self) -> bool:
        """Whether complexity rises, and does so with noise as input too if that was tried."""
        return self.rises and (self.with_noise is None or self.with_noise.rises)

    def _details(self) -> list[str]:
        noise = [] if self.with_noise is None else [f"with noise as input {self.with_noise.summary()}"]
        return [*super()._details(), *noise, "self-organized" if self.self_organized else "no self-organization shown"]

    def plot(self, ax: Axes | None = None) -> Axes:
        """The complexity curves, with the early and late times shaded."""
        ax = plot_curve(self.times, self.curve, self.base, ax, label=f"observed (p = {self.pvalue:.2g})")
        if self.with_noise is not None:
            noise = self.with_noise
            plot_curve(noise.times, noise.curve, self.base, ax, label=f"noise as input (p = {noise.pvalue:.2g})")
        for window in (self.early, self.late):
            ax.axvspan(window[0] - 0.5, window[-1] + 0.5, color=style.PALE, zorder=0)
        return ax


def self_organization(
    system: Series | LocalCausalStates | Draw,
    input: Any = None,
    *,
    window: float = 0.01,
    noise: str | Draw = "shuffle",
    n_resamples: int = 10,
    level: float = 0.05,
    confidence_level: float = 0.95,
    rng: Seed = 0,
    workers: Workers = None,
    **options: Any,
) -> SelfOrganization:
    """Test whether complexity is higher in the last `window` of the times than in the first.

    `system` is a field, trials of fields, or the `local_causal_states` of either, to which `options` go. The error
    of the rise comes from the spread among trials. For one run it comes from the spread among stretches of late time
    or among slabs of space, whichever is larger. The one-sided test is at `level`. `window` is a fraction, and always
    holds at least one time.

    A rise is self-organization only if no input brings it about (Shalizi, Shalizi and Haslinger 2004). To check that,
    give a function ``system(input, rng)`` that returns a field, and the `input`. It also runs on `n_resamples` draws
    of matched `noise`: "shuffle", which moves all entries of the input, over time and space alike; another method of
    `cx.inference.surrogates`, for a series or a table; or a function ``noise(input, rng)``.

    Stripes that appear in noise are a rise. If they only copy the input, they are not self-organized:

    >>> stripes = np.random.default_rng(0).integers(2, size=(100, 200))
    >>> stripes[30:] = np.arange(200) % 2
    >>> self_organization(stripes).rises
    True
    >>> self_organization(lambda input, rng: input, stripes).self_organized
    False
    """
    confidence_level = as_confidence_level(confidence_level)
    window, level = real(window, "window", 0, 1), real(level, "level", 0, 1)
    if window > 0.5:
        raise ValueError(f"window is the fraction of the times at each end, so it must be at most 0.5, not {window}")
    measure = partial(rise_of, window=window, level=level, confidence_level=confidence_level)
    if not callable(system):
        if input is not None:
            raise TypeError("with an input, system must be a function system(input, rng) that returns a field")
        if not isinstance(system, LocalCausalStates):
            system = local_causal_states(system, workers=workers, **options)
        elif options:
            raise TypeError(f"system is already fitted, so {', '.join(options)} cannot apply; pass the field instead")
        return SelfOrganization(**vars(measure(system)))
    if input is None:
        raise TypeError("system is a function, so pass its input too; or pass the field that it returns")
    first, *seeds = spawn(rng, 1 + whole(n_resamples, "n_resamples", 2, MAX_RESAMPLES))
    draw = noise if callable(noise) else partial(_matched_noise, noise)
    job = partial(_run, system, input, measure, options)
    jobs = [(first, None), *((seed, draw) for seed in seeds)]
    # By default one thread, as the user's function may not bear more.
    observed, *noisy = run_jobs(job, jobs, workers, job_size=0, label="simulating")
    return replace(SelfOrganization(**vars(observed)), with_noise=rise_across_runs(noisy, confidence_level))


def _run(
    system: Draw,
    input: Any,
    measure: Callable[[LocalCausalStates], Rise],
    options: dict[str, Any],
    job: "tuple[np.random.SeedSequence, Draw | None]",
) -> Rise:
    rng, draw = np.random.default_rng(job[0]), job[1]
    field = system(input if draw is None else draw(input, rng), rng)
    return measure(local_causal_states(field, workers=1, **options))


def _matched_noise(method: str, input: Any, rng: "np.random.Generator") -> Any:
    if isinstance(input, Trials):
        return Trials(tuple(_matched_noise(method, one, rng) for one in input))
    values: Array = np.asanyarray(input)
    if values.size < 2:
        raise TypeError("input must be an array to be matched by noise; for anything else, give a function as noise")
    if method == "shuffle":
        # Moving whole frames would keep the patterns in them.
        return surrogates(values.ravel(), 1, method=method, rng=rng)[0].reshape(values.shape)
    if values.ndim > 2:
        raise ValueError(
            f'input has shape {values.shape}, but noise={method!r} needs a series or a table; use "shuffle" or a '
            "function noise(input, rng)"
        )
    return surrogates(values, 1, method=method, rng=rng)[0]
