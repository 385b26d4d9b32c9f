from pathlib import Path
from typing import Annotated

from typer import Argument

import firedata
from firedata.cli.options import (
    Json,
)
from firedata.cli.terminal import print_json, say


def repoint(folder: Annotated[Path, Argument(help="An output.")], json: Json = False) -> None:
    """Rewrite the absolute paths in an output that has moved."""
    files = firedata.repoint(folder)
    if json:
        print_json({"files": files})
    else:
        say(f"Rewrote {', '.join(file.name for file in files) or 'nothing: it has no such path'}")
