"""Models of sequences of symbols: causal states, context trees and Markov chains."""

from typing import TYPE_CHECKING

from cxkit._core.lazy import on_first_use

if TYPE_CHECKING:
    from cxkit.symbolic import processes
    from cxkit.symbolic._dynamics.detector import Alarms, AnomalyDetector
    from cxkit.symbolic._dynamics.forbidden import ForbiddenWords, forbidden_words
    from cxkit.symbolic._dynamics.partition import Partition, generating_partition
    from cxkit.symbolic._dynamics.symbolize import symbolize
    from cxkit.symbolic._dynamics.topological import TopologicalEntropy, topological_entropy
    from cxkit.symbolic._hidden.fit import hmm
    from cxkit.symbolic._hidden.model import HiddenMarkov
    from cxkit.symbolic._hidden.operators import ObservableOperators, PredictiveStates
    from cxkit.symbolic._hidden.spectral import oom, psr
    from cxkit.symbolic._machines.check import Check
    from cxkit.symbolic._machines.machine import Machine
    from cxkit.symbolic._model import SequenceModel
    from cxkit.symbolic._reconstruction.causal_states import causal_states
    from cxkit.symbolic._reconstruction.coherence import Coherence, coherence
    from cxkit.symbolic._reconstruction.cssr import cssr
    from cxkit.symbolic._reconstruction.transducer import Transducer, transducer
    from cxkit.symbolic._storage import load
    from cxkit.symbolic._trees.ctw import WeightedTrees, ctw
    from cxkit.symbolic._trees.tree import ContextTree
    from cxkit.symbolic._trees.vlmm import markov_chain, vlmm

__all__ = [
    "Alarms",
    "AnomalyDetector",
    "Check",
    "Coherence",
    "ContextTree",
    "ForbiddenWords",
    "HiddenMarkov",
    "Machine",
    "ObservableOperators",
    "Partition",
    "PredictiveStates",
    "SequenceModel",
    "TopologicalEntropy",
    "Transducer",
    "WeightedTrees",
    "causal_states",
    "coherence",
    "cssr",
    "ctw",
    "forbidden_words",
    "generating_partition",
    "hmm",
    "load",
    "markov_chain",
    "oom",
    "processes",
    "psr",
    "symbolize",
    "topological_entropy",
    "transducer",
    "vlmm",
]

_HOMES = {
    "Alarms": "_dynamics.detector",
    "AnomalyDetector": "_dynamics.detector",
    "Check": "_machines.check",
    "Coherence": "_reconstruction.coherence",
    "ContextTree": "_trees.tree",
    "ForbiddenWords": "_dynamics.forbidden",
    "HiddenMarkov": "_hidden.model",
    "Machine": "_machines.machine",
    "ObservableOperators": "_hidden.operators",
    "Partition": "_dynamics.partition",
    "PredictiveStates": "_hidden.operators",
    "SequenceModel": "_model",
    "TopologicalEntropy": "_dynamics.topological",
    "Transducer": "_reconstruction.transducer",
    "WeightedTrees": "_trees.ctw",
    "causal_states": "_reconstruction.causal_states",
    "coherence": "_reconstruction.coherence",
    "cssr": "_reconstruction.cssr",
    "ctw": "_trees.ctw",
    "forbidden_words": "_dynamics.forbidden",
    "generating_partition": "_dynamics.partition",
    "hmm": "_hidden.fit",
    "load": "_storage",
    "markov_chain": "_trees.vlmm",
    "oom": "_hidden.spectral",
    "psr": "_hidden.spectral",
    "symbolize": "_dynamics.symbolize",
    "topological_entropy": "_dynamics.topological",
    "transducer": "_reconstruction.transducer",
    "vlmm": "_trees.vlmm",
}
if not TYPE_CHECKING:
    __getattr__, __dir__ = on_first_use(__name__, _HOMES)
