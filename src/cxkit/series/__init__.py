"""Correlations, spectra, trends and cycles, filters, and the straight parts of curves."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
