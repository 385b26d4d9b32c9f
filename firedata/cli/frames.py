from pathlib import Path
from typing import Annotated

from typer import Argument

import firedata
from firedata.cli.options import (
    Json,
    Out,
    Overwrite,
    option,
)
from firedata.cli.terminal import print_json, say


def frames(
    videos: Annotated[list[Path], Argument(help="Videos, or folders of them.")],
    out: Out,
    fps: Annotated[float | None, option("Frames a second: 1, or all with --change.")] = None,
    change: Annotated[
        float | None, option("Keep a frame once this share of the picture has changed.")
    ] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Sample videos by rate or by change, for labelling."""
    from firedata.cli.summaries import show_findings

    paths = firedata.frames(videos, out, fps=fps, change=change, overwrite=overwrite)
    if json:
        print_json({"out": out, "frames": list(paths), "findings": paths.findings})
    else:
        say(f"Wrote {len(paths):,} frames to {out}", "bold green")
        show_findings(paths.findings)
