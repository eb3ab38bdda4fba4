"""Monte Carlo: spin systems, the Metropolis sampler and Markov chains."""

from cxkit.montecarlo._chains.markov import Absorption
from cxkit.montecarlo._chains.master_equation import MasterEquation
from cxkit.montecarlo._chains.transition_matrix import TransitionMatrix
from cxkit.montecarlo._estimate import Estimate
from cxkit.montecarlo._sampling.chains import Chains
from cxkit.montecarlo._sampling.diagnostics import ess, mcse, rhat
from cxkit.montecarlo._sampling.expectation import WeightedEstimate, expectation, importance_sampling
from cxkit.montecarlo._sampling.metropolis import metropolis
from cxkit.montecarlo._spins.enumeration import Enumeration, exact
from cxkit.montecarlo._spins.ising import Ising
from cxkit.montecarlo._spins.potts import Potts
from cxkit.montecarlo._spins.runs import Annealing, Trace
from cxkit.montecarlo._spins.scan import Scan, scan
from cxkit.montecarlo._spins.sweeper import sweeper
from cxkit.montecarlo._spins.tempering import ParallelTempering
from cxkit.montecarlo._spins.variational import Approximation, belief_propagation, mean_field

__all__ = [
    "Absorption",
    "Annealing",
    "Approximation",
    "Chains",
    "Enumeration",
    "Estimate",
    "Ising",
    "MasterEquation",
    "ParallelTempering",
    "Potts",
    "Scan",
    "Trace",
    "TransitionMatrix",
    "WeightedEstimate",
    "belief_propagation",
    "ess",
    "exact",
    "expectation",
    "importance_sampling",
    "mcse",
    "mean_field",
    "metropolis",
    "rhat",
    "scan",
    "sweeper",
]
