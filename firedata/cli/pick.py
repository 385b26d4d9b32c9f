from typing import Annotated

from typer import Argument

import firedata
from firedata.cli.options import (
    Backbone,
    Out,
    Overwrite,
    Predictions,
    Reading,
    Running,
    Seed,
    option,
)
from firedata.cli.terminal import print_json, say, table
from firedata.core.names import counted
from firedata.models.lessons import DEFAULT_BACKBONE

_LISTED = 10


def pick(
    pool: Annotated[list[str], Argument(metavar="POOL...", help="Folders of images or frames.")],
    given: Annotated[list[str], option("What is labelled so far, with its splits. Repeatable.")],
    n: Annotated[int, option("How many to pick.", "-n")],
    out: Out,
    reading: Reading,
    running: Running,
    predictions: Predictions = None,
    backbone: Backbone = DEFAULT_BACKBONE,
    overwrite: Overwrite = False,
    seed: Seed = 0,
) -> None:
    """Copy the unlabelled images that are most worth labelling."""
    from msgspec.structs import asdict

    from firedata.cli.summaries import show_findings

    offered = firedata.read(
        pool, unlabelled="unchecked", skip_bad=reading.skip_bad, store=reading.store
    )
    found = firedata.pick(
        offered,
        reading.read(given),
        n,
        out,
        predictions=predictions,
        backbone=backbone,
        overwrite=overwrite,
        seed=seed,
    )
    if running.json:
        print_json({"out": out} | asdict(found))
        return
    say(
        f"Wrote {counted(len(found.images), 'image{s}')} of {len(offered):,} to {out}", "bold green"
    )
    rows = [[image.uncertainty, image.novelty, image.file] for image in found.images[:_LISTED]]
    table(["uncertainty", "novelty", "the first picks"], rows)
    show_findings(found.findings)
    say("\nOnce they are labelled, `firedata split --add` joins them to the dataset.")
