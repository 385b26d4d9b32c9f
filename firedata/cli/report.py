from pathlib import Path
from typing import Annotated

import firedata
from firedata.cli.options import (
    Doubts,
    GroupBy,
    Reading,
    Running,
    ScenesFile,
    Size,
    Sources,
    option,
)
from firedata.cli.terminal import print_json, say


def report(
    sources: Sources,
    out: Annotated[Path, option("The HTML file.", "-o", "--out")],
    reading: Reading,
    running: Running,
    size: Size = 640,
    group_by: GroupBy = None,
    scenes: ScenesFile = None,
    doubts: Doubts = None,
    scores: Annotated[Path | None, option("The --json of evaluate or trial.")] = None,
) -> None:
    """Write a dataset's datasheet as one HTML file."""
    from firedata.cli.audit import show_verdict
    from firedata.store.lineage import version_of

    data = reading.read_to_audit(sources)
    version = version_of(data, reading.store)
    found = firedata.report(
        data,
        out,
        size=size,
        group_by=group_by,
        scenes=scenes,
        doubts=doubts,
        scores=scores,
        version=version,
        source=reading.words(sources),
    )
    if running.json:
        print_json({"out": out, "verdict": found.verdict})
    else:
        say(f"Wrote {out}", "bold green")
        show_verdict(found, reading.words(sources))
