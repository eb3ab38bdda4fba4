"""Entropy and information of samples of symbols and measurements, in bits unless ``base`` says otherwise."""

from typing import TYPE_CHECKING

from cxkit._core.lazy import on_first_use

if TYPE_CHECKING:
    from cxkit.info import distributions
    from cxkit.info._measures.decomposition import Decomposition, partial_information
    from cxkit.info._measures.divergence import kl_divergence, renyi_entropy
    from cxkit.info._measures.entropy import entropy, mutual_information
    from cxkit.info._measures.history import History, choose_history
    from cxkit.info._measures.multivariate import (
        dual_total_correlation,
        interaction_information,
        multi_information,
        o_information,
    )
    from cxkit.info._measures.pairwise import pairwise
    from cxkit.info._measures.temporal import active_storage, mi_function, transfer_entropy
    from cxkit.info._networks.network import Network, infer_network
    from cxkit.info._rates.blocks import block_entropies
    from cxkit.info._rates.rate import entropy_rate
    from cxkit.info._significance.intervals import confidence_interval
    from cxkit.info._significance.significance import significance

__all__ = [
    "Decomposition",
    "History",
    "Network",
    "active_storage",
    "block_entropies",
    "choose_history",
    "confidence_interval",
    "distributions",
    "dual_total_correlation",
    "entropy",
    "entropy_rate",
    "infer_network",
    "interaction_information",
    "kl_divergence",
    "mi_function",
    "multi_information",
    "mutual_information",
    "o_information",
    "pairwise",
    "partial_information",
    "renyi_entropy",
    "significance",
    "transfer_entropy",
]

_HOMES = {
    "Decomposition": "_measures.decomposition",
    "History": "_measures.history",
    "Network": "_networks.network",
    "active_storage": "_measures.temporal",
    "block_entropies": "_rates.blocks",
    "choose_history": "_measures.history",
    "confidence_interval": "_significance.intervals",
    "dual_total_correlation": "_measures.multivariate",
    "entropy": "_measures.entropy",
    "entropy_rate": "_rates.rate",
    "infer_network": "_networks.network",
    "interaction_information": "_measures.multivariate",
    "kl_divergence": "_measures.divergence",
    "mi_function": "_measures.temporal",
    "multi_information": "_measures.multivariate",
    "mutual_information": "_measures.entropy",
    "o_information": "_measures.multivariate",
    "pairwise": "_measures.pairwise",
    "partial_information": "_measures.decomposition",
    "renyi_entropy": "_measures.divergence",
    "significance": "_significance.significance",
    "transfer_entropy": "_measures.temporal",
}
if not TYPE_CHECKING:
    __getattr__, __dir__ = on_first_use(__name__, _HOMES)
