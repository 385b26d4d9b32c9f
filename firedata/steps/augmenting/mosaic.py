"""Mosaics of 4, 6 or 9 pictures."""

from collections.abc import Callable, Sequence
from functools import partial
from random import Random
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct, convert
from msgspec.structs import replace

from firedata.core.boxes import Box, area
from firedata.core.dataset import Dataset
from firedata.core.samples import ImageFile, Origin, Sample, checked_in_all
from firedata.imaging.cache import PixelCache
from firedata.imaging.generating import Generator, Made
from firedata.imaging.pixels import Array, decode, halve, halvings_for, scale_to
from firedata.imaging.planes import Planes, empty_planes, split_planes
from firedata.steps.augmenting.colour import ColourRange, ColourShift
from firedata.steps.augmenting.mosaic_plan import Pixels, plan_mosaic
from firedata.steps.augmenting.sampling import source_sets

_CACHE_MEGABYTES = 600


class MosaicStyle(NamedTuple):
    size: int
    zoom: float
    colours: ColourRange


class _Placement(Struct, gc=False):
    """One tile, as a mosaic's lineage records it."""

    cell: Pixels
    crop: Pixels
    halvings: tuple[int, int]
    mirrored: bool
    exposure: float
    saturation: float
    hue: float


class _Plan(NamedTuple):
    members: Sequence[int]
    sources: list[int]  # Of each tile. Another member may stand in for a crowded picture.
    boxes: tuple[Box, ...]
    origin: Origin  # As yet without its parents.


def mosaics(
    data: Dataset,
    sources: Sequence[Sample],
    weights: Sequence[float],
    count: int,
    tiles: int,
    style: MosaicStyle,
    seed: int,
) -> Sequence[Sample]:
    generator = Generator(data, f"mosaic{tiles}", seed)
    jobs = source_sets(weights, count, tiles, generator.rng)
    cache = PixelCache(
        _CACHE_MEGABYTES, (sources[i].image.path for members in jobs for i in members)
    )
    paint = partial(_mosaic, style.size, sources, cache)
    return generator.run_planned(partial(_plan, style, sources), paint, jobs)


def _plan(
    style: MosaicStyle, sources: Sequence[Sample], members: Sequence[int], rng: Random
) -> _Plan:
    position = {id(sources[i]): i for i in members}
    tiles = plan_mosaic([sources[i] for i in members], style.size, style.zoom, rng)
    boxes, placements = [], []
    for _, cell, crop, halvings, kept in tiles:
        mirrored = rng.random() < 0.5
        placements.append(_Placement(cell, crop, halvings, mirrored, *style.colours.draw(rng)))
        sx, sy = (
            (cell[2] - cell[0]) / (crop[2] - crop[0]),
            (cell[3] - cell[1]) / (crop[3] - crop[1]),
        )
        sx, dx = (-sx, cell[2] + crop[0] * sx) if mirrored else (sx, cell[0] - crop[0] * sx)
        boxes += [box.moved(sx, sy, dx, cell[1] - crop[1] * sy) for box in kept]
    origin = Origin.made(f"mosaic{len(tiles)}", (), tiles=placements)
    return _Plan(members, [position[id(tile.source)] for tile in tiles], tuple(boxes), origin)


def _mosaic(size: int, sources: Sequence[Sample], cache: PixelCache, plan: _Plan) -> Made:
    tiles = convert(plan.origin.drawn["tiles"], list[_Placement])
    canvas = empty_planes(size, grey=sum(area(tile.cell) for tile in tiles) < size * size)
    parents = [sources[i] for i in plan.sources]
    for tile, parent in zip(tiles, parents, strict=True):
        _paint(canvas, tile, partial(_level, cache, parent.image, size))
    for source in plan.members:
        cache.used(sources[source].image.path)
    origin = replace(plan.origin, parents=tuple(parent.origin for parent in parents))
    return Made(canvas, plan.boxes, origin, checked_in_all(parents))


def _paint(canvas: Planes, tile: _Placement, level: Callable[[int], Array]) -> None:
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
        parts.append(cv2.flip(part, 1, part) if tile.mirrored else part)
    ColourShift(tile.exposure, tile.saturation, tile.hue).apply(Planes(*parts), target)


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
