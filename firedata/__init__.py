"""Clean, leak-free, augmented and versioned datasets for fire and smoke detectors.

`__init__.pyi` lists the public names. Each is imported when first used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
