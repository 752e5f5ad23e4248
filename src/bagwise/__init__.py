"""Learn which parts a tag applies to from tags on wholes.

Public names are imported on first use, so that the command and small jobs start quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
