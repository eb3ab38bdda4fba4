"""What a report shows beside the measures: baselines and block entropies."""

import math
from typing import NamedTuple

import numpy as np

from cxkit._core.data.symbols import Symbols
from cxkit._core.results.style import counted
from cxkit._core.types import Array, Seed, Workers
from cxkit.info import block_entropies
from cxkit.symbolic import Machine, SequenceModel, causal_states, markov_chain, vlmm

#: Comparisons use no more symbols than this, spread over the recording.
MOST_COMPARED = 1 << 20


class Baseline(NamedTuple):
    name: str
    size: str
    loss: float  # bits a symbol


class BlockCurves(NamedTuple):
    """Block entropies from length 0 up, for the data and for a sample of the same shape from the model."""

    data: Array
    model: Array


def held_out_losses(symbols: Symbols, workers: Workers) -> list[Baseline]:
    """How well each model, fitted to the first 80% of the data, predicts the rest."""
    symbols = symbols.spread(MOST_COMPARED)
    cut = len(symbols) * 4 // 5
    past = symbols.between(0, cut)

    def loss(model: SequenceModel) -> float:
        return float(model.surprisal(symbols.between(0, len(symbols)))[cut:].mean())

    machine, tree, chain = causal_states(past, workers=workers), vlmm(past), markov_chain(past)
    return [
        Baseline("causal states", counted(machine.n_states, "state"), loss(machine)),
        Baseline("VLMM", counted(len(tree.contexts), "context"), loss(tree)),
        Baseline("Markov chain", f"order {chain.order}", loss(chain)),
        Baseline("independent symbols", "no memory", loss(markov_chain(past, 0))),
    ]


def block_curves(machine: Machine, symbols: Symbols, rng: Seed) -> BlockCurves:
    symbols = symbols.spread(MOST_COMPARED // 4)
    drawn = Symbols(machine._drawn(len(symbols), rng).codes, symbols.bounds, machine.alphabet)
    # Longer words are so many that their counts say little.
    supported = (math.log2(len(symbols)) - 2 - machine._long_run.excess_entropy) / max(
        machine._long_run.entropy_rate, 1e-3
    )
    length = int(min(max(supported, 3), 40, np.diff(symbols.bounds).max()))
    return BlockCurves(*(np.append(0, block_entropies(sample, length)) for sample in (symbols, drawn)))
