"""The releases of the libraries that decide an output's bytes."""

import sys
from functools import cache

_LIBRARIES = ("firedata", "numpy", "opencv-python-headless", "pillow", "simplejpeg")


@cache
def library_versions() -> dict[str, str]:
    from importlib.metadata import distributions

    found = {name: d.version for name in _LIBRARIES for d in distributions(name=name)}
    return {"python": sys.version.split()[0], **found}
