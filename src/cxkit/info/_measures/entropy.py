"""Entropy and mutual information."""

from typing import Any, Literal, TypeGuard, Unpack, overload

import numpy as np

from cxkit._core.data.stored import LARGE
from cxkit._core.entropies.choice import answer_to, information, too_sparse
from cxkit._core.entropies.plugin import joint_entropies
from cxkit._core.entropies.question import ENTROPY, Question
from cxkit._core.entropies.settings import Options, Settings, settings_of
from cxkit._core.entropies.variables import given_at, read
from cxkit._core.types import Array, NanPolicy, Seed, Series, Workers


@overload
def entropy(
    x: Series, *, given: Series | None = ..., local: Literal[False] = ..., **options: Unpack[Options]
) -> float: ...
@overload
def entropy(x: Series, *, given: Series | None = ..., local: bool, **options: Unpack[Options]) -> Any: ...
def entropy(x: Series, *, given: Series | None = None, local: bool = False, **options: Unpack[Options]) -> Any:
    """The entropy of the samples `x`, or their conditional entropy if `given` is known.

    For measurements it is the differential entropy, in the units of `x`; rounded values are first spread over their
    rounding step. The options are those of `mutual_information`.

    >>> entropy("aabb")
    1.0
    """
    settings = settings_of(**options)
    return answer_to(entropy_question, settings, local, x, given)


@overload
def mutual_information(
    x: Series, y: Series, *, given: Series | None = ..., local: Literal[False] = ..., **options: Unpack[Options]
) -> float: ...
@overload
def mutual_information(
    x: Series, y: Series, *, given: Series | None = ..., local: bool, **options: Unpack[Options]
) -> Any: ...
def mutual_information(
    x: Series,
    y: Series,
    *,
    given: Series | None = None,
    method: str | None = None,
    k: int = 4,
    theiler: int | None = None,
    transform: str | None = "normal",
    local: bool = False,
    base: float = 2,
    nan_policy: NanPolicy = "raise",
    rng: Seed = 0,
    workers: Workers = None,
) -> Any:
    """The information that `x` and `y` share, or that they share once `given` is known.

    Each may hold symbols, measurements or both; a 2-D argument is one joint variable. Estimates other than the plug-in
    and the Gaussian scatter around 0 for independent variables, and are not clipped.

    Parameters
    ----------
    method
        For symbols ``"plugin"`` (the default), ``"miller-madow"`` or ``"grassberger"``. With any measurements
        ``"ksg"`` (the default), ``"ksg2"`` or ``"gaussian"``. Naming one also says how numbers are to be read.
    k
        Neighbours for ``"ksg"`` and ``"ksg2"``. More give less scatter and more bias.
    theiler
        Samples of one trial up to this many steps apart are not each other's neighbours. By default it is the
        time for which all the measurements stay close to their values, which is 0 unless they are smooth.
    transform
        Each measured column becomes its normal scores (``"normal"``), is divided by its standard deviation
        (``"standardize"``), or is left as it is (None).
    local
        Return each sample's part, whose mean is the estimate, in the shape of the data and with NaN where it has none.
    rng
        Seeds the noise that parts tied values.

    >>> mutual_information("aabb", "xxyy")
    1.0
    """
    settings = settings_of(
        method=method,
        k=k,
        theiler=theiler,
        transform=transform,
        base=base,
        nan_policy=nan_policy,
        rng=rng,
        workers=workers,
    )
    if given is None and method is None and not local and _plain(x) and _plain(y) and len(x) == len(y):
        # For a thousand integers, the general route would cost several times the counting.
        h_xy, h_x, h_y, _, cells = joint_entropies([x], [y], [], 0)
        if not too_sparse(cells, len(x)):
            return max(h_x - (h_xy - h_y), 0.0) / settings.unit
    return answer_to(information_question, settings, local, x, y, given)


def entropy_question(settings: Settings, x: Series, given: Series | None = None) -> Question:
    signals = read({"x": x, "given": given}, settings)
    return Question(*signals.align([("x", 0)], [], given_at(signals, 0)), ENTROPY)


def information_question(settings: Settings, x: Series, y: Series, given: Series | None = None) -> Question:
    signals = read({"x": x, "y": y, "given": given}, settings)
    return information(signals, [("x", 0)], [("y", 0)], given_at(signals, 0))


def _plain(x: Any) -> TypeGuard[Array]:
    integers = type(x) is np.ndarray and x.dtype.kind in "iub"
    return integers and x.ndim == 1 and 0 < x.size <= LARGE and x.flags.c_contiguous
