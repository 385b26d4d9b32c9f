from pathlib import Path
from typing import Annotated

from typer import Argument

import firedata
from firedata.cli.options import (
    DEFAULT_STORE,
    Json,
    Store,
    option,
)
from firedata.cli.terminal import print_json, say


def lineage(
    image: Annotated[Path, Argument(help="A file in an output, or an image's name.")],
    version: Annotated[str | None, option("Defaults to the newest that has the image.")] = None,
    store: Store = DEFAULT_STORE,
    json: Json = False,
) -> None:
    """Trace an image back to its source files."""
    found = firedata.lineage(image, store, version=version)
    if json:
        print_json(found._asdict())
    else:
        say(found.image + (f" in version {found.version}" if found.version else ""), "bold")
        _show(found.origin, "  ")


def _show(origin: firedata.Origin, indent: str) -> None:
    if not origin.parents:
        say(f"{indent}{origin.source}/{origin.file}")
        return
    say(f"{indent}{origin.step}", "bold")
    for name, value in origin.drawn.items():
        several = isinstance(value, list) and all(isinstance(item, dict) for item in value)
        for item in value if several else [value]:
            text = ", ".join(f"{k}={v}" for k, v in item.items()) if several else item
            say(f"{indent}| {name}: {text}", "dim")
    for parent in origin.parents:
        _show(parent, indent + "    ")
