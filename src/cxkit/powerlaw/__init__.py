"""Power laws: fits, tests, rivals and mechanisms, after Clauset, Shalizi and Newman (2009)."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
