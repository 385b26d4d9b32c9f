"""Add flips, mosaics and cutouts to a train set."""

from collections.abc import Sequence
from itertools import chain
from typing import get_args

from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError, check_choices, check_range
from firedata.core.names import listed
from firedata.core.randomness import Count, resolve_count
from firedata.steps.augmenting.colour import ColourRange
from firedata.steps.augmenting.cutout import CutoutStyle, Fill, cutouts
from firedata.steps.augmenting.flip import WAYS, flips
from firedata.steps.augmenting.mosaic import MosaicStyle, mosaics
from firedata.steps.augmenting.sampling import source_weights

KINDS = ("flip", "mosaic4", "mosaic6", "mosaic9", "cutout")

_ORIGINS = ("real", "fused", "background", *KINDS)


def augment(
    data: Dataset,
    *,
    flip: Count = 0,
    mosaic4: Count = 0,
    mosaic6: Count = 0,
    mosaic9: Count = 0,
    cutout: Count = 0,
    size: int = 640,
    use: str | Sequence[str] = "real,fused,background",
    favour_rare: bool = False,
    flip_ways: str | Sequence[str] = "horizontal",
    zoom: float = 1.5,
    exposure: float = 1.3,
    saturation: float = 1.3,
    hue: float = 0.02,
    holes: int = 4,
    hole_size: int = 64,
    fill: Fill = "zero",
    seed: int = 0,
) -> Dataset:
    """The dataset, plus new train images of each kind named, made from train images alone.

    A count is a number, or a multiple of the real train images such as `"0.5x"`. Mosaics are
    `size` pixels square; flips and cutouts keep their source's size, and `hole_size` is in pixels
    once that is scaled to `size`. `use` names the origins to draw on. `zoom`, `exposure`,
    `saturation` and `hue` are the largest changes to a mosaic's tile.
    """
    check_range("--size", size, 32, 8192)
    for option, factor in (
        ("--zoom", zoom),
        ("--exposure", exposure),
        ("--saturation", saturation),
    ):
        check_range(option, factor, 1, 4)
    check_range("--hue", hue, 0, 0.1)
    check_range("--holes", holes, 1, 64)
    check_range("--hole-size", hole_size, 1, 4096)
    check_choices("--fill", [fill], get_args(Fill))
    check_choices("--use", origins := listed(use), _ORIGINS)
    check_choices("--flip-ways", listed(flip_ways), WAYS)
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
