from typing import Annotated

import firedata
from firedata.cli.options import (
    GroupBy,
    Out,
    Reading,
    Running,
    Seed,
    Sources,
    Writing,
    flag,
    option,
)
from firedata.cli.terminal import print_json, say


def split(
    sources: Sources,
    out: Out,
    reading: Reading,
    writing: Writing,
    running: Running,
    ratios: Annotated[str, option("train:val:test, or train:val.")] = "8:1:1",
    group_by: GroupBy = None,
    keep_test: Annotated[bool, flag("--keep-test", "Leave the test set as it is.")] = False,
    add: Annotated[
        list[str] | None, option("New images to join SRC, whose own stay where they are.")
    ] = None,
    folds: Annotated[
        int | None, option("Write this many folds, which share the test set of --ratios.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Split by whole scenes, balancing classes, box sizes and sources."""
    from firedata.cli.summaries import show_written, written

    if folds is not None and add:
        raise firedata.BadOption("--folds cannot go with --add: folds move every image.")
    data = reading.read(sources)
    if folds is None:
        new = reading.read(add) if add else None
        data = firedata.split(
            data, ratios, group_by=group_by, keep_test=keep_test, add=new, seed=seed
        )
        writing.write(data, out, running)
        return
    parts = firedata.folds(data, folds, ratios, group_by=group_by, keep_test=keep_test, seed=seed)
    parts = firedata.write_folds(parts, out, **writing._asdict())
    places = [(part, out / f"fold{n}", writing.to) for n, part in enumerate(parts, 1)]
    if running.json:
        print_json([written(*place) for place in places])
    for place in () if running.json else places:
        show_written(*place, as_json=False)
        say()
