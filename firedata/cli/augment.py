from collections.abc import Callable
from functools import partial
from typing import Annotated

import firedata
from firedata.cli.options import (
    OptionalOut,
    Preview,
    Reading,
    Running,
    Seed,
    Size,
    Sources,
    Writing,
    flag,
    option,
)
from firedata.cli.previews import require_output, show_preview

Count = Annotated[str, option("How many to add: 200, or 0.5x the train set.", metavar="N")]


def augment(
    sources: Sources,
    reading: Reading,
    writing: Writing,
    running: Running,
    out: OptionalOut = None,
    flip: Count = "0",
    mosaic4: Count = "0",
    mosaic6: Count = "0",
    mosaic9: Count = "0",
    cutout: Count = "0",
    size: Size = 640,
    use: Annotated[str, option("The origins to draw on.")] = "real,fused,background",
    favour_rare: Annotated[
        bool, flag("--favour-rare", "Draw more on rare classes and small objects.")
    ] = False,
    flip_ways: Annotated[str, option("Any of horizontal,vertical,turn.")] = "horizontal",
    zoom: Annotated[float, option("The largest zoom into a mosaic's tile.")] = 1.5,
    exposure: Annotated[float, option("The largest factor for a tile, up or down.")] = 1.3,
    saturation: Annotated[float, option("The largest factor for a tile, up or down.")] = 1.3,
    hue: Annotated[float, option("The largest turn, as a share of the colour circle.")] = 0.02,
    holes: Annotated[int, option("Squares in a cutout.")] = 4,
    hole_size: Annotated[int, option("Their side in pixels, at --size.")] = 64,
    fill: Annotated[str, option("Their colour: zero or mean.")] = "zero",
    seed: Seed = 0,
    preview: Preview = None,
) -> None:
    """Add flips, mosaics and cutouts to train."""
    counts = dict(flip=flip, mosaic4=mosaic4, mosaic6=mosaic6, mosaic9=mosaic9, cutout=cutout)  # noqa: C408
    asked = [kind for kind, count in counts.items() if count != "0"]
    require_output(out, preview)
    if not asked:
        raise firedata.BadOption("Say what to add, as in --flip 200 or --mosaic4 0.5x.")
    step: Callable[..., firedata.Dataset] = partial(
        firedata.augment,
        size=size,
        use=use,
        favour_rare=favour_rare,
        flip_ways=flip_ways,
        zoom=zoom,
        exposure=exposure,
        saturation=saturation,
        hue=hue,
        holes=holes,
        hole_size=hole_size,
        fill=fill,  # type: ignore[arg-type]
        seed=seed,
    )
    data = reading.read(sources)
    if preview:
        few = dict.fromkeys(asked, min(12 // len(asked), len(data.subset("train"))))
        show_preview(firedata.preview(data, partial(step, **few), preview), out, running)
    if out:
        writing.write(step(data, **counts), out, running)
