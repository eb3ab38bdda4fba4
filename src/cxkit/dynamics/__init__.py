"""Nonlinear dynamics, reconstructed from measurements."""

from cxkit.dynamics._dimensions.correlation import correlation_sum
from cxkit.dynamics._dimensions.correlation_entropy import correlation_entropy
from cxkit.dynamics._dimensions.dimension import correlation_dimension, generalized_dimension
from cxkit.dynamics._embedding.analogues import forecast, forecast_error
from cxkit.dynamics._embedding.cross_mapping import CrossMap, cross_map
from cxkit.dynamics._embedding.embedding import Delay, Embedding, choose_delay, description_length, false_neighbors
from cxkit.dynamics._embedding.noise_reduction import reduce_noise
from cxkit.dynamics._embedding.nonlinearity import Nonlinearity, nonlinearity_test
from cxkit.dynamics._embedding.recurrence import Recurrence, recurrence
from cxkit.dynamics._entropies.lempel_ziv import lempel_ziv
from cxkit.dynamics._entropies.permutation_entropy import permutation_entropy
from cxkit.dynamics._entropies.sample_entropy import multiscale_entropy, sample_entropy
from cxkit.dynamics._lyapunov.finite_size import FiniteSize, finite_size_exponent
from cxkit.dynamics._lyapunov.largest import lyapunov
from cxkit.dynamics._lyapunov.spectrum import LyapunovSpectrum, flow_spectrum, lyapunov_spectrum, map_spectrum
from cxkit.dynamics._results import CorrelationEntropy, Curve, Dimension, Lyapunov
from cxkit.dynamics._signal import embed
from cxkit.dynamics._systems import henon, logistic, lorenz, rossler

__all__ = [
    "CorrelationEntropy",
    "CrossMap",
    "Curve",
    "Delay",
    "Dimension",
    "Embedding",
    "FiniteSize",
    "Lyapunov",
    "LyapunovSpectrum",
    "Nonlinearity",
    "Recurrence",
    "choose_delay",
    "correlation_dimension",
    "correlation_entropy",
    "correlation_sum",
    "cross_map",
    "description_length",
    "embed",
    "false_neighbors",
    "finite_size_exponent",
    "flow_spectrum",
    "forecast",
    "forecast_error",
    "generalized_dimension",
    "henon",
    "lempel_ziv",
    "logistic",
    "lorenz",
    "lyapunov",
    "lyapunov_spectrum",
    "map_spectrum",
    "multiscale_entropy",
    "nonlinearity_test",
    "permutation_entropy",
    "recurrence",
    "reduce_noise",
    "rossler",
    "sample_entropy",
]
