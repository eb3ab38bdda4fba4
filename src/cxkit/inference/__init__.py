"""Judges any model that has ``log_likelihood``, ``n_parameters`` and ``sample``: selection, resampling and checks."""

from typing import TYPE_CHECKING

from cxkit._core.lazy import on_first_use
from cxkit._core.model import Model

if TYPE_CHECKING:
    from cxkit.inference._adapters.distributions import from_scipy
    from cxkit.inference._adapters.learners import from_sklearn
    from cxkit.inference._ecological import Ecological, ecological_inference
    from cxkit.inference._fisher import FisherInformation, fisher_information
    from cxkit.inference._resampling.bootstrap import bootstrap
    from cxkit.inference._resampling.goodness import goodness_of_fit
    from cxkit.inference._resampling.jackknife import Jackknife, jackknife
    from cxkit.inference._resampling.parametric import simulate
    from cxkit.inference._resampling.power import Power, power
    from cxkit.inference._resampling.results import Bootstrap, Significance
    from cxkit.inference._selection.averaging import Average
    from cxkit.inference._selection.criteria import aic, bic, description_length, vc_bound
    from cxkit.inference._selection.selection import Selection, select
    from cxkit.inference._selection.validation import CrossValidation, cross_validate
    from cxkit.inference._simulators.discrimination import Discrimination, discriminate
    from cxkit.inference._simulators.moments import MomentFit, simulated_moments
    from cxkit.inference._simulators.neutral import WrightFisher, neutral_drift, neutral_test
    from cxkit.inference._simulators.robustness import Robustness, robustness
    from cxkit.inference._simulators.sensitivity import Sensitivity, sensitivity
    from cxkit.inference._surrogates.surrogates import surrogates

__all__ = [
    "Average",
    "Bootstrap",
    "CrossValidation",
    "Discrimination",
    "Ecological",
    "FisherInformation",
    "Jackknife",
    "Model",
    "MomentFit",
    "Power",
    "Robustness",
    "Selection",
    "Sensitivity",
    "Significance",
    "WrightFisher",
    "aic",
    "bic",
    "bootstrap",
    "cross_validate",
    "description_length",
    "discriminate",
    "ecological_inference",
    "fisher_information",
    "from_scipy",
    "from_sklearn",
    "goodness_of_fit",
    "jackknife",
    "neutral_drift",
    "neutral_test",
    "power",
    "robustness",
    "select",
    "sensitivity",
    "simulate",
    "simulated_moments",
    "surrogates",
    "vc_bound",
]

_HOMES = {
    "Average": "_selection.averaging",
    "Bootstrap": "_resampling.results",
    "CrossValidation": "_selection.validation",
    "Discrimination": "_simulators.discrimination",
    "Ecological": "_ecological",
    "FisherInformation": "_fisher",
    "Jackknife": "_resampling.jackknife",
    "MomentFit": "_simulators.moments",
    "Power": "_resampling.power",
    "Robustness": "_simulators.robustness",
    "Selection": "_selection.selection",
    "Sensitivity": "_simulators.sensitivity",
    "Significance": "_resampling.results",
    "WrightFisher": "_simulators.neutral",
    "aic": "_selection.criteria",
    "bic": "_selection.criteria",
    "bootstrap": "_resampling.bootstrap",
    "cross_validate": "_selection.validation",
    "description_length": "_selection.criteria",
    "discriminate": "_simulators.discrimination",
    "ecological_inference": "_ecological",
    "fisher_information": "_fisher",
    "from_scipy": "_adapters.distributions",
    "from_sklearn": "_adapters.learners",
    "goodness_of_fit": "_resampling.goodness",
    "jackknife": "_resampling.jackknife",
    "neutral_drift": "_simulators.neutral",
    "neutral_test": "_simulators.neutral",
    "power": "_resampling.power",
    "robustness": "_simulators.robustness",
    "select": "_selection.selection",
    "sensitivity": "_simulators.sensitivity",
    "simulate": "_resampling.parametric",
    "simulated_moments": "_simulators.moments",
    "surrogates": "_surrogates.surrogates",
    "vc_bound": "_selection.criteria",
}
if not TYPE_CHECKING:
    __getattr__, __dir__ = on_first_use(__name__, _HOMES)
