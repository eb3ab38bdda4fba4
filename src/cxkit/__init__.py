"""cxkit: causal states, information and complexity of recordings. Subpackages load on first use."""

from typing import TYPE_CHECKING

import cx_ext.dispatch  # noqa: F401  (chooses the instruction set)
from cxkit._core.lazy import on_first_use

if TYPE_CHECKING:
    from cxkit import (
        agents,
        complexity,
        dynamics,
        forecast,
        inference,
        info,
        io,
        lattice,
        montecarlo,
        neighbors,
        persistence,
        powerlaw,
        report,
        series,
        symbolic,
    )
    from cxkit._core.config import get_include, show_config
    from cxkit._core.data.events import bin_events
    from cxkit._core.data.trials import Trials, trials
    from cxkit._core.results.estimate import Estimate
    from cxkit.io import read
    from cxkit.report import analyze

__version__ = "0.1.0"
__all__ = [
    "Estimate",
    "Trials",
    "agents",
    "analyze",
    "bin_events",
    "complexity",
    "dynamics",
    "forecast",
    "get_include",
    "inference",
    "info",
    "io",
    "lattice",
    "montecarlo",
    "neighbors",
    "persistence",
    "powerlaw",
    "read",
    "report",
    "series",
    "show_config",
    "symbolic",
    "trials",
]

_HOMES = {
    "Estimate": "_core.results.estimate",
    "Trials": "_core.data.trials",
    "analyze": "report",
    "bin_events": "_core.data.events",
    "get_include": "_core.config",
    "read": "io",
    "show_config": "_core.config",
    "trials": "_core.data.trials",
}
if not TYPE_CHECKING:
    __getattr__, __dir__ = on_first_use(__name__, _HOMES)
