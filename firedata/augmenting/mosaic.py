"""Mosaics of 4, 6 or 9 pictures."""

from collections.abc import Callable, Sequence
from functools import partial
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from firedata.augmenting.colour import ColourRange, ColourShift
from firedata.augmenting.mosaic_plan import Pixels, Tile, plan_mosaic
from firedata.augmenting.sources import hands
from firedata.core.boxes import area
from firedata.core.dataset import Dataset
from firedata.core.samples import ImageFile, Origin, Sample
from firedata.imaging.cache import PixelCache
from firedata.imaging.generating import Generator, Made
from firedata.imaging.pixels import Array, decode, halve, halvings_for, scale_to
from firedata.imaging.planes import Planes, empty_planes, split_planes

_CACHE_MEGABYTES = 600


class MosaicStyle(NamedTuple):
    size: int
    zoom: float
    colours: ColourRange


def mosaics(
    data: Dataset,
    sources: Sequence[Sample],
    weights: Sequence[float],
    count: int,
    tiles: int,
    style: MosaicStyle,
    seed: int,
) -> list[Sample]:
    generator = Generator(data, f"mosaic{tiles}", seed)
    jobs = [[sources[i] for i in hand] for hand in hands(weights, count, tiles, generator.rng)]
    cache = PixelCache(_CACHE_MEGABYTES, (source.image.path for job in jobs for source in job))
    return generator.run(partial(_mosaic, style, cache), jobs)


def _mosaic(style: MosaicStyle, cache: PixelCache, sources: Sequence[Sample], rng: Random) -> Made:
    tiles = plan_mosaic(sources, style.size, style.zoom, rng)
    canvas = empty_planes(style.size, grey=sum(area(t.cell) for t in tiles) < style.size**2)
    boxes, drawn = [], []
    for tile in tiles:
        cell, crop = tile.cell, tile.crop
        mirrored, colour = rng.random() < 0.5, style.colours.draw(rng)
        _paint(
            canvas, tile, partial(_level, cache, tile.source.image, style.size), mirrored, colour
        )
        sx, sy = ((cell[i + 2] - cell[i]) / (crop[i + 2] - crop[i]) for i in (0, 1))
        sx, dx = (-sx, cell[2] + crop[0] * sx) if mirrored else (sx, cell[0] - crop[0] * sx)
        boxes += [box.moved(sx, sy, dx, cell[1] - crop[1] * sy) for box in tile.boxes]
        drawn.append({"cell": cell, "crop": crop, "mirrored": mirrored, **colour._asdict()})
    for source in sources:
        cache.used(source.image.path)
    parents = [tile.source.origin for tile in tiles]
    return Made(canvas, boxes, Origin.made(f"mosaic{len(tiles)}", parents, tiles=drawn))


def _paint(
    canvas: Planes, tile: Tile, level: Callable[[int], Array], mirrored: bool, colour: ColourShift
) -> None:
    luma, chroma = tile.halvings
    luma_cell, chroma_cell = _window(tile.cell, 0), _window(tile.cell, 1)
    target = Planes(canvas.luma[luma_cell], canvas.red[chroma_cell], canvas.blue[chroma_cell])
    stack, window = level(chroma), _window(tile.crop, chroma)
    crops = level(luma)[0][_window(tile.crop, luma)], stack[1][window], stack[2][window]
    parts = []
    for crop, cell in zip(crops, target, strict=True):
        height, width = cell.shape
        # The halvings leave less than a factor of two, which bilinear sampling takes unaliased.
        close = crop.shape[1] < 2.1 * width
        part = cv2.resize(crop, (width, height)) if close else scale_to(crop, width, height)
        parts.append(cv2.flip(part, 1, part) if mirrored else part)
    colour.apply(Planes(*parts), target)


def _window(rect: Pixels, halvings: int) -> tuple[slice, slice]:
    x0, y0, x1, y1 = rect
    return slice(y0 >> halvings, -(-y1 >> halvings)), slice(x0 >> halvings, -(-x1 >> halvings))


def _level(cache: PixelCache, image: ImageFile, size: int, halvings: int) -> Array:
    """The image's planes, halved so often. One decode serves all levels but the finest."""

    def make() -> Array:
        if halvings <= halvings_for(size / max(image.width, image.height)):
            return split_planes(decode(image, halvings))
        return np.stack([halve(plane) for plane in _level(cache, image, size, halvings - 1)])

    return cache.get(image.path, halvings, make)
