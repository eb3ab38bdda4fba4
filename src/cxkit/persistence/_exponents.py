"""The many names for the strength of long memory."""

from typing import Any

import numpy as np

from cxkit._core.options import choice

#: Each exponent is slope * H + offset, where H is below 1 for a noise and from 1 to 2 for a motion.
FROM_HURST = {
    "hurst": (1, 0),
    "dfa": (1, 0),
    "spectral": (2, -1),
    "wavelet": (2, -1),
    "autocorrelation": (-2, 2),
    "differencing": (1, -0.5),
    "hausdorff": (1, -1),
    "dimension": (-1, 3),
}
#: The H for which an exponent means anything.
VALID = {"autocorrelation": (0, 1), "hausdorff": (1, 2), "dimension": (1, 2)}


def convert_exponent(value: Any, source: str, target: str) -> Any:
    """One exponent, or an array of them, under another name.

    "hurst" and "dfa" are H. The spectrum falls as f**-"spectral", and the mean square of a wavelet coefficient rises
    as scale**"wavelet". A noise's correlation falls as lag**-"autocorrelation", and "differencing" is ARFIMA's d. A
    motion's semivariogram rises as lag**(2 "hausdorff"), and its graph has the fractal "dimension".

    >>> convert_exponent(0.75, "hurst", "spectral"), convert_exponent(2, "spectral", "hausdorff")
    (0.5, 0.5)
    """
    choice(source, "source", FROM_HURST)
    choice(target, "target", FROM_HURST)
    if np.asarray(value).dtype.kind not in "iuf":
        raise TypeError(f"value must be a number or an array of numbers, not {value!r}")
    if (np.abs(np.asarray(value, float)) > 1e300).any():
        raise ValueError("value must be under 1e300 in size")
    hurst = (np.asarray(value, float) - FROM_HURST[source][1]) / FROM_HURST[source][0]
    for name in (source, target):
        low, high = VALID.get(name, (-np.inf, np.inf))
        if ((hurst < low) | (hurst > high)).any():
            raise ValueError(f"the {name} exponent needs H from {low} to {high}, but this is H = {hurst.round(3)}")
    result = FROM_HURST[target][0] * hurst + FROM_HURST[target][1]
    return result if result.ndim else float(result)
