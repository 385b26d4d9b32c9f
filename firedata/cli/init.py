from pathlib import Path
from typing import Annotated

import firedata
from firedata.cli.options import (
    Overwrite,
    Reading,
    Running,
    Sources,
    option,
)
from firedata.cli.terminal import print_json, say


def init(
    sources: Sources,
    reading: Reading,
    running: Running,
    out: Annotated[Path, option("The recipe file.", "-o", "--out")] = Path("recipe.yaml"),
    overwrite: Overwrite = False,
) -> None:
    """Look at a dataset, and write a commented recipe to start from."""
    import shlex

    path = firedata.init(sources, out, overwrite=overwrite, **reading.options())
    if running.json:
        print_json({"recipe": path})
    else:
        say(f"Wrote {path}. Read it, then:", "bold green")
        say(f"  firedata run {shlex.quote(str(path))} -o dataset")
