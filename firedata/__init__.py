"""Clean, leak-free, augmented and versioned datasets for fire and smoke detectors.

Each name is imported when first used, so that `import firedata` costs nothing.
"""

import re
from importlib import import_module
from pathlib import Path
from typing import Any

# __init__.pyi lists the public names for type checkers, and is the one list of them.
_HOMES = {
    name: module
    for module, name in re.findall(
        r"from (\S+) import (\w+) as", Path(__file__).with_suffix(".pyi").read_text()
    )
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'firedata' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
