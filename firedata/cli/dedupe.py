from typing import Annotated

import firedata
from firedata.cli.options import Out, Reading, Running, Sources, Writing, option


def dedupe(
    sources: Sources,
    out: Out,
    reading: Reading,
    writing: Writing,
    running: Running,
    thin: Annotated[
        float | None, option("Also drop frames at least this like a kept one, as in 0.95.")
    ] = None,
) -> None:
    """Drop copies, or thin near-identical frames."""
    writing.write(firedata.dedupe(reading.read(sources), thin=thin), out, running)
