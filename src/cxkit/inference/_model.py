"""What every fitted model offers, so that resampling and selection are written once."""

from typing import Any, Protocol, runtime_checkable

from cxkit._core.types import Seed, Series


class Sampler(Protocol):
    def sample(self, n: int, *, rng: Seed = None) -> Any: ...


@runtime_checkable
class Model(Sampler, Protocol):
    """What a fitting function returns.

    A model of a series may add ``predict(data)`` and ``log_likelihoods(data)``, each with one row for each sample,
    given those before it. For a model of pairs, `data` is ``(X, y)``, and ``predict`` takes ``X``.

    It may also say in ``bridges_gaps`` whether it carries its state through a gap, so that `select` is fair to those
    that do not.

    A model of a tail alone adds ``scored_from``, the least value that its likelihood counts, and
    ``sample_like_data(n)``, which also draws the values below that.
    """

    @property
    def n_parameters(self) -> float:
        """How many were fitted. A penalised fit may give an effective number."""

    def log_likelihood(self, data: Series) -> float:
        """Natural logarithm of the probability, or density, of `data`."""
