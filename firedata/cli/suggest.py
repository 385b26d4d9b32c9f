from typing import Annotated, Any

import firedata
from firedata.cli.options import Out, Reading, Running, Sources, Writing, option
from firedata.cli.step_commands import options_of
from firedata.steps.declaration import steps

_STEP = steps()["suggest"]


def suggest(
    sources: Sources,
    out: Out,
    options: Annotated[dict[str, Any], options_of(_STEP)],
    reading: Reading,
    writing: Writing,
    running: Running,
    ratios: Annotated[
        str | None, option("Split first, as in 8:1:1. The result cannot be split later.")
    ] = None,
) -> None:
    """Add a model's boxes for the classes that train images were never checked for."""
    if reading.unlabelled == "auto":
        reading = reading._replace(unlabelled="unchecked")
    data = reading.read(sources)
    writing.write(
        firedata.suggest(firedata.split(data, ratios) if ratios else data, **options), out, running
    )
