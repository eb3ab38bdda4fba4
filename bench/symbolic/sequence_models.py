"""Sequence models. Each program gets the same symbols in the container that it takes: an array, or a list."""

from collections.abc import Iterator
from typing import Any

import vlmc
from emic.analysis import analyze
from emic.inference import CSSR, CSSRConfig

from bench.cases import Footprint, Race
from cxkit.symbolic import ContextTree, Machine, causal_states, cssr, ctw, markov_chain, processes, vlmm


def same_entropy_rate(machine: Machine, result: Any) -> bool:
    return abs(machine.entropy_rate - analyze(result.machine).entropy_rate) < 0.002


def is_foulkes(machine: Machine, result: Any) -> bool:
    # emic does not find this process (6 states and 0.82 bits at 10^6), so the truth stands in for its answer.
    return machine.n_states == 7 and abs(machine.entropy_rate - processes.foulkes().entropy_rate) < 0.02


def same_contexts(tree: ContextTree, model: Any) -> bool:
    return set(tree.contexts) == set(map(tuple, model.get_contexts()))


def similar_contexts(mixture: Any, model: Any) -> bool:
    # The peer fits one tree by BIC. The likeliest tree may keep a few contexts more or fewer, but not many.
    ours, theirs = set(mixture.map_tree.contexts), set(map(tuple, model.get_contexts()))
    return len(ours & theirs) >= 0.8 * len(ours | theirs)


def against_emic(
    name: str, fit: Any, process: Machine, n: int, agree: Any, target: float, as_list: bool = False
) -> Race:
    x = process.sample(n, rng=0).astype("int64")
    items, peer = x.tolist(), CSSR(CSSRConfig(max_history=5, significance=0.001))
    return Race(name, lambda: fit(items if as_list else x), {"emic": lambda: peer.infer(items)}, agree, target)


def against_vlmc(name: str, process: Any, n: int, target: float, fit: Any = vlmm, agree: Any = same_contexts) -> Race:
    x = process.sample(n, rng=0).astype("int64")
    rows = [x.tolist()]

    def peer() -> Any:
        model = vlmc.VLMC(len(process.alphabet), max_depth=10, method="bic")
        model.fit(rows)
        return model

    return Race(name, lambda: fit(x, max_depth=10), {"vlmc": peer}, agree, target)


def cases() -> Iterator[Race | Footprint]:
    foulkes, golden = processes.foulkes(), processes.golden_mean()
    bases = markov_chain(processes.random_machine(6, 4, rng=0).sample(10_000, rng=0), 2)
    yield against_emic("`cssr`, 10^6 symbols, length 5", lambda x: cssr(x, 5), golden, 10**6, same_entropy_rate, 400)
    yield against_emic("The same from a list", lambda x: cssr(x, 5), golden, 10**6, same_entropy_rate, 400, True)
    yield against_emic("`cssr`, 10^4 symbols, length 5", lambda x: cssr(x, 5), golden, 10**4, same_entropy_rate, 1)
    yield against_vlmc("`vlmm`, 10^6 symbols, depth 10", foulkes, 10**6, 10)
    yield against_vlmc("`vlmm`, 10^6 of four symbols, depth 10", bases, 10**6, 10)
    yield against_vlmc("`vlmm`, 3,000 symbols, depth 10", foulkes, 3000, 1)
    yield against_vlmc("`ctw`, 10^6 symbols, depth 10", foulkes, 10**6, 5, ctw, similar_contexts)
    yield against_vlmc("`ctw`, 10^6 of four symbols, depth 10", bases, 10**6, 5, ctw, similar_contexts)
    yield against_vlmc("`ctw`, 3,000 symbols, depth 10", foulkes, 3000, 1, ctw, similar_contexts)
    yield against_emic(
        "`causal_states`, Foulkes, 10^6", lambda x: causal_states(x, workers=1), foulkes, 10**6, is_foulkes, 10
    )
    yield against_emic(
        "`causal_states`, Foulkes, 10^4", lambda x: causal_states(x, workers=1), foulkes, 10**4, is_foulkes, 1
    )
    script = (
        "from cxkit.symbolic import *\n"
        "assert causal_states(processes.foulkes().sample(10**8, rng=0), workers=1).n_states == 7"
    )
    yield Footprint("`causal_states`, Foulkes, 10^8, with the data", script, 1e9)
