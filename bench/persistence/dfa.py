"""DFA and multifractal DFA against the MFDFA package. Our times include the scaling range and the interval."""

from functools import partial

import numpy as np
from MFDFA import MFDFA

from bench.cases import Race
from cxkit.persistence import dfa, fgn, mfdfa


def agree(ours, theirs):
    return np.allclose(ours.fluctuations.reshape(theirs[1].shape), theirs[1], rtol=1e-6)


def cases():
    q = np.array([-5, -3, -1, 1, 2, 3, 5])
    for n, target in ((10**6, 20), (4096, 3)):
        x, scales = fgn(n, 0.7, rng=0), np.unique(np.geomspace(10, n // 10, 30).astype(int))
        peer = partial(MFDFA, x, scales)
        yield Race(f"DFA, n = {n:,}", partial(dfa, x, scales=scales), {"MFDFA": peer}, agree, target)
        ours = partial(mfdfa, x, q, scales=scales)
        yield Race(f"Multifractal DFA, n = {n:,}", ours, {"MFDFA": partial(peer, q=q)}, agree, target)
