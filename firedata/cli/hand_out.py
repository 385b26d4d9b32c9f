import shlex
from pathlib import Path
from typing import Annotated

import firedata
from firedata.cli.options import (
    DEFAULT_DECISIONS,
    Decisions,
    Out,
    Overwrite,
    Reading,
    Running,
    Sources,
    option,
)
from firedata.cli.terminal import print_json, say
from firedata.core.names import counted


def hand_out(
    sources: Sources,
    doubts: Annotated[Path, option("The output of check-labels.")],
    out: Out,
    reading: Reading,
    running: Running,
    to: Annotated[str, option("labelme, cvat, label-studio, or voc for labelImg.")] = "labelme",
    n: Annotated[int, option("How many at most.", "-n")] = 100,
    rejects: Decisions = DEFAULT_DECISIONS,
    overwrite: Overwrite = False,
) -> None:
    """Write the most doubted images, to correct in a labelling tool."""
    from firedata.cli.summaries import written

    data = firedata.hand_out(
        reading.read(sources), doubts, out, to, n=n, rejects=rejects, overwrite=overwrite
    )
    if running.json:
        print_json(written(data, out, to))
    else:
        say(f"Wrote {counted(len(data), 'image{s}')} to {out} ({to})", "bold green")
        say(f"Once they are corrected: firedata take-back {shlex.quote(str(out))}")
