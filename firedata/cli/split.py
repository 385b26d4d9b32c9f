from typing import Annotated, Any

import firedata
from firedata.cli.options import Out, Reading, Running, Sources, Writing, option
from firedata.cli.step_commands import options_of, with_datasets
from firedata.cli.terminal import print_json, say
from firedata.steps.declaration import steps

_STEP = steps()["split"]


def split(
    sources: Sources,
    out: Out,
    options: Annotated[dict[str, Any], options_of(_STEP)],
    reading: Reading,
    writing: Writing,
    running: Running,
    folds: Annotated[
        int | None, option("Write this many folds, which share the test set of --ratios.")
    ] = None,
) -> None:
    """Split by whole scenes, balancing classes, box sizes and sources."""
    from firedata.cli.summaries import show_written, written

    if folds is not None and options.pop("add"):
        raise firedata.BadOption("--folds cannot go with --add: folds move every image.")
    _STEP.complete(options)
    data = reading.read(sources)
    if folds is None:
        writing.write(firedata.split(data, **with_datasets(_STEP, options, reading)), out, running)
        return
    parts = firedata.folds(data, folds, **options)
    parts = firedata.write_folds(parts, out, **writing._asdict())
    places = [(part, out / f"fold{n}", writing.to) for n, part in enumerate(parts, 1)]
    if running.json:
        print_json([written(*place) for place in places])
    for place in () if running.json else places:
        show_written(*place, as_json=False)
        say()
