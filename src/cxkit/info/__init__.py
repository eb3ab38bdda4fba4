"""Entropy and information of samples of symbols and measurements, in bits unless ``base`` says otherwise."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
