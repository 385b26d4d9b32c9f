from pathlib import Path
from typing import Annotated

import firedata
from firedata.cli.options import (
    Backbone,
    Overwrite,
    Predictions,
    Reading,
    Running,
    Seed,
    Sources,
    option,
)
from firedata.cli.terminal import print_json, say, table
from firedata.core.names import counted
from firedata.models.lessons import DEFAULT_BACKBONE

_LISTED = 20


def check_labels(
    sources: Sources,
    reading: Reading,
    running: Running,
    predictions: Predictions = None,
    backbone: Backbone = DEFAULT_BACKBONE,
    out: Annotated[Path | None, option("A folder for sheets of the worst.", "-o", "--out")] = None,
    overwrite: Overwrite = False,
    seed: Seed = 0,
) -> None:
    """Rank images by the doubt about their labels, and propose fixes."""
    from firedata.cli.summaries import show_findings

    found = firedata.check_labels(
        reading.read(sources),
        predictions,
        backbone=backbone,
        out=out,
        overwrite=overwrite,
        seed=seed,
    )
    if running.json:
        print_json(found)
        return
    doubted = [image for image in found.images if image.faults]
    say(f"{len(doubted):,} of {counted(len(found.images), 'image{s}')} in some doubt", "bold")
    rows = []
    for rank, image in enumerate(doubted[:_LISTED], 1):
        fault = image.faults[0]
        box, fix = (
            b and "{} {:.0f},{:.0f},{:.0f},{:.0f}".format(b.label, *b.xyxy)
            for b in (fault.box, fault.fix)
        )
        rows.append([rank, image.score, fault.kind, box, fix, image.file])
    table(["", "doubt", "fault", "remove", "add", "image"], rows)
    show_findings(found.findings)
    if out:
        say(f"\nWrote sheets to {out}. Labels are cyan, a doubted one magenta, and its fix green.")
    else:
        say("\nNo label was changed. -o FOLDER draws the worst, and --json lists all.")
