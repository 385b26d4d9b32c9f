from typing import Annotated

import firedata
from firedata.cli.options import Out, Reading, Running, Size, Sources, Writing, flag, option


def resize(
    sources: Sources,
    out: Out,
    reading: Reading,
    writing: Writing,
    running: Running,
    size: Size = 640,
    rect: Annotated[bool, flag("--rect", "Pad only to the next multiple of --stride.")] = False,
    stride: Annotated[int, option("The network's largest stride.")] = 32,
) -> None:
    """Letterbox every image."""
    data = firedata.resize(reading.read(sources), size, rect=rect, stride=stride)
    writing.write(data, out, running)
