"""The releases of the libraries that decide an output's bytes."""

import re
import sys
from functools import cache


@cache
def library_versions() -> dict[str, str]:
    """The release of Python, of firedata, and of each library that firedata requires."""
    from importlib.metadata import distributions, requires

    needed = [line for line in requires("firedata") or () if "extra ==" not in line]
    names = ["firedata", *(re.split(r"[^\w.-]", line)[0] for line in needed)]
    found = {name: d.version for name in names for d in distributions(name=name)}
    return {"python": sys.version.split()[0], **found}
