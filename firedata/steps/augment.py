"""Add flips, mosaics and cutouts to a train set."""

from collections.abc import Sequence
from itertools import chain
from typing import Annotated, Literal

from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError
from firedata.core.names import listed
from firedata.core.randomness import resolve_count
from firedata.steps.declaration import HowMany, Option, Options, Seed, Size, step, with_stand_ins

KINDS = ("flip", "mosaic4", "mosaic6", "mosaic9", "cutout")

Names = str | Sequence[str]
Factor = Annotated[float, Option("The largest factor for a tile, up or down.", 1, 4)]


def _forecast(data: Dataset, options: Options) -> Dataset:
    real = len(data.real("train"))
    return with_stand_ins(data, {kind: resolve_count(options[kind], real, kind) for kind in KINDS})


@step("Add flips, mosaics and cutouts to train.", forecast=_forecast, counts=KINDS)
def augment(
    data: Dataset,
    *,
    flip: HowMany = 0,
    mosaic4: HowMany = 0,
    mosaic6: HowMany = 0,
    mosaic9: HowMany = 0,
    cutout: HowMany = 0,
    size: Size = 640,
    use: Annotated[
        Names,
        Option("The origins to draw on.", choices=("real", "fused", "plume", "background", *KINDS)),
    ] = "real,fused,plume,background",
    favour_rare: Annotated[bool, Option("Draw more on rare classes and small objects.")] = False,
    flip_ways: Annotated[
        Names,
        Option("Any of horizontal,vertical,turn.", choices=("horizontal", "vertical", "turn")),
    ] = "horizontal",
    zoom: Annotated[float, Option("The largest zoom into a mosaic's tile.", 1, 4)] = 1.5,
    exposure: Factor = 1.3,
    saturation: Factor = 1.3,
    hue: Annotated[
        float, Option("The largest turn, as a share of the colour circle.", 0, 0.1)
    ] = 0.02,
    holes: Annotated[int, Option("Squares in a cutout.", 1, 64)] = 4,
    hole_size: Annotated[int, Option("Their side in pixels, at --size.", 1, 4096)] = 64,
    fill: Annotated[Literal["zero", "mean"], Option("Their colour: zero or mean.")] = "zero",
    seed: Seed = 0,
) -> Dataset:
    """The dataset, plus new train images of each kind named, made from train images alone.

    A count is a number, or a multiple of the real train images such as `"0.5x"`. Mosaics are
    `size` pixels square; flips and cutouts keep their source's size, and `hole_size` is in pixels
    once that is scaled to `size`. `use` names the origins to draw on. `zoom`, `exposure`,
    `saturation` and `hue` are the largest changes to a mosaic's tile.
    """
    from firedata.steps.augmenting.colour import ColourRange
    from firedata.steps.augmenting.cutout import CutoutStyle, cutouts
    from firedata.steps.augmenting.flip import flips
    from firedata.steps.augmenting.mosaic import MosaicStyle, mosaics
    from firedata.steps.augmenting.sampling import source_weights

    origins = listed(use)
    real = len(data.real("train"))
    asked = dict(zip(KINDS, (flip, mosaic4, mosaic6, mosaic9, cutout), strict=True))
    counts = {kind: resolve_count(count, real, f"--{kind}") for kind, count in asked.items()}
    if not any(counts.values()):
        return data
    sources = [sample for sample in data.subset("train") if sample.origin.kind in origins]
    if not sources:
        raise FiredataError(f"There is no train image to draw on among: {', '.join(origins)}.")
    weights = source_weights(sources, favour_rare)
    runs = [data.samples]
    if count := counts["flip"]:
        runs.append(flips(data, sources, count, listed(flip_ways), seed))
    style = MosaicStyle(size, zoom, ColourRange(exposure, saturation, hue))
    for tiles in (4, 6, 9):
        if count := counts[f"mosaic{tiles}"]:
            runs.append(mosaics(data, sources, weights, count, tiles, style, seed))
    if count := counts["cutout"]:
        shape = CutoutStyle(holes, hole_size / size, fill)
        runs.append(cutouts(data, sources, weights, count, shape, seed))
    return data.with_samples(chain.from_iterable(runs))
