"""Measures of structure."""

from typing import TYPE_CHECKING

from cxkit._core.lazy import on_first_use

if TYPE_CHECKING:
    from cxkit.complexity._fields.local_states import LocalCausalStates, local_causal_states
    from cxkit.complexity._fields.rise import Rise
    from cxkit.complexity._fields.self_organization import SelfOrganization, self_organization
    from cxkit.complexity._sequences.depth import ThermodynamicDepth, thermodynamic_depth
    from cxkit.complexity._sequences.dissimilarity import SelfDissimilarity, self_dissimilarity
    from cxkit.complexity._sequences.emergence import Emergence, emergence
    from cxkit.complexity._sequences.excess_entropy import ExcessEntropy, excess_entropy
    from cxkit.complexity._sequences.fluctuation import FluctuationComplexity, fluctuation_complexity
    from cxkit.complexity._sequences.hierarchy import HierarchicalComplexity, hierarchical_complexity
    from cxkit.complexity._sequences.stochastic import StochasticComplexity, stochastic_complexity
    from cxkit.complexity._systems.flow_field import FlowField, maximize_flow
    from cxkit.complexity._systems.graph_ensembles import graph_complexity
    from cxkit.complexity._systems.tse import TSE, InformationFlow, information_flow, tse

__all__ = [
    "TSE",
    "Emergence",
    "ExcessEntropy",
    "FlowField",
    "FluctuationComplexity",
    "HierarchicalComplexity",
    "InformationFlow",
    "LocalCausalStates",
    "Rise",
    "SelfDissimilarity",
    "SelfOrganization",
    "StochasticComplexity",
    "ThermodynamicDepth",
    "emergence",
    "excess_entropy",
    "fluctuation_complexity",
    "graph_complexity",
    "hierarchical_complexity",
    "information_flow",
    "local_causal_states",
    "maximize_flow",
    "self_dissimilarity",
    "self_organization",
    "stochastic_complexity",
    "thermodynamic_depth",
    "tse",
]

_HOMES = {
    "Emergence": "_sequences.emergence",
    "ExcessEntropy": "_sequences.excess_entropy",
    "FlowField": "_systems.flow_field",
    "FluctuationComplexity": "_sequences.fluctuation",
    "HierarchicalComplexity": "_sequences.hierarchy",
    "InformationFlow": "_systems.tse",
    "LocalCausalStates": "_fields.local_states",
    "Rise": "_fields.rise",
    "SelfDissimilarity": "_sequences.dissimilarity",
    "SelfOrganization": "_fields.self_organization",
    "StochasticComplexity": "_sequences.stochastic",
    "TSE": "_systems.tse",
    "ThermodynamicDepth": "_sequences.depth",
    "emergence": "_sequences.emergence",
    "excess_entropy": "_sequences.excess_entropy",
    "fluctuation_complexity": "_sequences.fluctuation",
    "graph_complexity": "_systems.graph_ensembles",
    "hierarchical_complexity": "_sequences.hierarchy",
    "information_flow": "_systems.tse",
    "local_causal_states": "_fields.local_states",
    "maximize_flow": "_systems.flow_field",
    "self_dissimilarity": "_sequences.dissimilarity",
    "self_organization": "_fields.self_organization",
    "stochastic_complexity": "_sequences.stochastic",
    "thermodynamic_depth": "_sequences.depth",
    "tse": "_systems.tse",
}
if not TYPE_CHECKING:
    __getattr__, __dir__ = on_first_use(__name__, _HOMES)
