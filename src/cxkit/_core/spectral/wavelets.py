"""The discrete wavelet transform, without the coefficients that reach past the end of a trial."""

from importlib import import_module

import numpy as np

from cxkit._core.data.series import Measured
from cxkit._core.extras import needs
from cxkit._core.types import Array


def wavelet_details(measured: Measured, wavelet: str) -> list[Array]:
    """The coefficients of each level, finest first. Within a level, trials of one length keep their order."""
    with needs("PyWavelets", "a wavelet transform"):
        pywt = import_module("pywt")
    if wavelet not in pywt.wavelist(kind="discrete") or not pywt.Wavelet(wavelet).orthogonal:
        raise ValueError(f"wavelet must name an orthogonal wavelet, such as 'haar', 'db2' or 'sym4', not {wavelet!r}")
    taps = pywt.Wavelet(wavelet).dec_len
    levels: dict[int, list[Array]] = {}
    for smooth in measured.stacks():
        level = 0
        while smooth.shape[1] >= taps:
            inside = slice(taps // 2 - 1, smooth.shape[1] // 2)
            smooth, detail = (part[:, inside] for part in pywt.dwt(smooth, wavelet, "zero"))
            levels.setdefault(level := level + 1, []).append(detail[~np.isnan(detail)])
    return [joined for parts in levels.values() if len(joined := np.concatenate(parts))]
