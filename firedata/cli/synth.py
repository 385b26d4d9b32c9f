from functools import partial
from pathlib import Path
from typing import Annotated

import firedata
from firedata.cli.options import (
    Fire,
    Keyer,
    OptionalOut,
    Preview,
    Reading,
    Running,
    Seed,
    Size,
    Sources,
    Writing,
    option,
)
from firedata.cli.previews import require_output, show_preview


def synth(
    sources: Sources,
    reading: Reading,
    writing: Writing,
    running: Running,
    out: OptionalOut = None,
    backgrounds: Annotated[
        list[str] | None, option("Fire-free photos. Defaults to those in train.")
    ] = None,
    count: Annotated[str, option("How many to add: 200, or 0.5x the train set.")] = "0.5x",
    cutouts: Annotated[Path | None, option("RGBA PNGs to use instead of keying SRC.")] = None,
    size: Size = 640,
    flames: Annotated[int, option("The most flames in an image.")] = 3,
    small: Annotated[float, option("The share of flames that are 16 to 48 px long.")] = 0.15,
    foliage: Annotated[float, option("The share of images with leaves before the flames.")] = 0.6,
    negatives: Annotated[bool, option("Also add each outside background unburnt.")] = True,
    keyer: Keyer = "learned",
    fire: Fire = None,
    seed: Seed = 0,
    preview: Preview = None,
) -> None:
    """Add flames fused onto backgrounds to train."""
    require_output(out, preview)
    data, outside = reading.read(sources), None
    if backgrounds:
        outside = firedata.read_backgrounds(
            backgrounds, skip_bad=reading.skip_bad, store=reading.store
        )
    step = partial(
        firedata.synth,
        backgrounds=outside,
        cutouts=cutouts,
        size=size,
        flames=flames,
        small=small,
        foliage=foliage,
        negatives=negatives,
        keyer=keyer,
        fire=fire,
        seed=seed,
    )
    if preview:
        show_preview(firedata.preview(data, partial(step, count=12), preview), out, running)
    if out:
        writing.write(step(data, count=count), out, running)
