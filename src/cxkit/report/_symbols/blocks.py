"""Block entropies of the data, beside those of a model."""

import math
from typing import NamedTuple

import numpy as np

from cxkit._core.data.symbols import Symbols, as_symbols
from cxkit._core.types import Array
from cxkit.info import block_entropies
from cxkit.symbolic import SequenceModel

#: The curves are counted on no more symbols than this.
MOST_COUNTED = 1 << 18
SHORTEST_CURVE, LONGEST_CURVE = 3, 40


class BlockCurves(NamedTuple):
    """Block entropies from length 0 up, for the data and for a sample of the same shape from the model."""

    data: Array
    model: Array


def block_curves(model: SequenceModel, symbols: Symbols, entropy_rate: float, excess_entropy: float) -> BlockCurves:
    """The two measures need only be rough. They say how long words can be before they are too many to count."""
    rng = np.random.default_rng(0)
    trial_bounds = np.union1d([0, len(symbols)], symbols.bounds[:-1][~symbols.resumed])
    drawn = np.concatenate([model.sample(int(length), rng=rng) for length in np.diff(trial_bounds)])
    sample = Symbols(as_symbols(drawn, alphabet=model.alphabet).codes, symbols.bounds, model.alphabet)
    supported = (math.log2(len(symbols)) - 2 - excess_entropy) / max(entropy_rate, 1e-3)
    length = int(min(max(supported, SHORTEST_CURVE), LONGEST_CURVE, np.diff(symbols.bounds).max()))
    return BlockCurves(*(np.append(0, block_entropies(each, length)) for each in (symbols, sample)))
