"""Correlations, spectra, trends and cycles, filters, and the straight parts of curves."""

from cxkit.series._cycles.decompose import Cycle, Decomposition, Trend, decompose
from cxkit.series._cycles.detrend import deseasonalize, detrend
from cxkit.series._cycles.stationarity import Stationarity, stationarity
from cxkit.series._filters.estimates import States
from cxkit.series._filters.kalman import Kalman, kalman
from cxkit.series._filters.linearized import extended_kalman, unscented_kalman
from cxkit.series._filters.observability import Observability, observability
from cxkit.series._filters.particles import Particles, particle_filter
from cxkit.series._filters.state_space import StateSpace
from cxkit.series._filters.wiener import Wiener, wiener
from cxkit.series._scaling import Scaling, ScalingRange, scaling_ranges
from cxkit.series._spectral.correlation import (
    autocorrelation,
    correlation_time,
    cross_correlation,
    e_folding_time,
    partial_autocorrelation,
)
from cxkit.series._spectral.spectrum import Spectrum, spectrum
from cxkit.series._spectral.wavelets import WaveletVariance, wavelet_variance

__all__ = [
    "Cycle",
    "Decomposition",
    "Kalman",
    "Observability",
    "Particles",
    "Scaling",
    "ScalingRange",
    "Spectrum",
    "StateSpace",
    "States",
    "Stationarity",
    "Trend",
    "WaveletVariance",
    "Wiener",
    "autocorrelation",
    "correlation_time",
    "cross_correlation",
    "decompose",
    "deseasonalize",
    "detrend",
    "e_folding_time",
    "extended_kalman",
    "kalman",
    "observability",
    "partial_autocorrelation",
    "particle_filter",
    "scaling_ranges",
    "spectrum",
    "stationarity",
    "unscented_kalman",
    "wavelet_variance",
    "wiener",
]
