"""Selection, resampling and checks, for any model that has ``log_likelihood``, ``n_parameters`` and ``sample``."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
