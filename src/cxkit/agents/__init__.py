"""Agent-based models, and the aggregate models beside them."""

from cxkit.agents._agent import Agent
from cxkit.agents._columns import Columns
from cxkit.agents._group import Group
from cxkit.agents._model import Model
from cxkit.agents._models.aggregate import AggregateSIR, DeterministicSIR
from cxkit.agents._models.kuramoto import Kuramoto
from cxkit.agents._models.minority import MinorityGame
from cxkit.agents._models.sir import SIR
from cxkit.agents._spaces.continuous import Continuous
from cxkit.agents._spaces.grid import Grid
from cxkit.agents._spaces.mixed import WellMixed
from cxkit.agents._spaces.neighbors import Neighbors
from cxkit.agents._spaces.network import Network
from cxkit.agents._spaces.space import Space
from cxkit.agents._sweep import sweep

__all__ = [
    "SIR",
    "Agent",
    "AggregateSIR",
    "Columns",
    "Continuous",
    "DeterministicSIR",
    "Grid",
    "Group",
    "Kuramoto",
    "MinorityGame",
    "Model",
    "Neighbors",
    "Network",
    "Space",
    "WellMixed",
    "sweep",
]
