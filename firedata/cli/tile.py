from typing import Annotated

import firedata
from firedata.cli.options import Out, Reading, Running, Seed, Size, Sources, Writing, option


def tile(
    sources: Sources,
    out: Out,
    reading: Reading,
    writing: Writing,
    running: Running,
    size: Size = 640,
    overlap: Annotated[float, option("The share that neighbouring tiles have in common.")] = 0.2,
    empty: Annotated[float, option("The share of tiles with no object; 1 keeps them all.")] = 0.1,
    seed: Seed = 0,
) -> None:
    """Cut large images into overlapping tiles."""
    data = firedata.tile(reading.read(sources), size, overlap=overlap, empty=empty, seed=seed)
    writing.write(data, out, running)
