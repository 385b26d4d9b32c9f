"""Mosaics of 4, 6 or 9 pictures."""

from collections.abc import Sequence
from functools import partial
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from firedata.augmenting.colour import ColourRange
from firedata.augmenting.mosaic_plan import plan_mosaic
from firedata.augmenting.sources import hands
from firedata.core.boxes import area
from firedata.core.dataset import Dataset
from firedata.core.samples import Origin, Sample
from firedata.imaging.cache import PixelCache
from firedata.imaging.generating import Generator, Made
from firedata.imaging.pixels import PAD_GREY, halvings_for, scale_to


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
    return generator.run(partial(_mosaic, style, PixelCache()), jobs)


def _mosaic(style: MosaicStyle, cache: PixelCache, sources: Sequence[Sample], rng: Random) -> Made:
    canvas = np.empty((style.size, style.size, 3), np.uint8)
    tiles = plan_mosaic(sources, style.size, style.zoom, rng)
    if sum(area(tile.cell) for tile in tiles) < style.size**2:
        canvas.fill(PAD_GREY)
    boxes, drawn = [], []
    for source, cell, crop, halvings, kept in tiles:
        mirrored, colour = rng.random() < 0.5, style.colours.draw(rng)
        decoded_at = halvings_for(style.size / max(source.image.width, source.image.height))
        x0, y0, x1, y1 = (edge >> halvings for edge in crop)
        part = cache.pixels(source.image, halvings, decoded_at)[y0:y1, x0:x1]
        width, height = cell[2] - cell[0], cell[3] - cell[1]
        # The halvings leave less than a factor of two, which bilinear sampling takes unaliased.
        part = (
            cv2.resize(part, (width, height))
            if x1 - x0 < 2.1 * width
            else scale_to(part, width, height)
        )
        if mirrored:
            cv2.flip(part, 1, dst=part)
        cv2.transform(part, colour.matrix(), dst=canvas[cell[1] : cell[3], cell[0] : cell[2]])
        sx, sy = width / (crop[2] - crop[0]), height / (crop[3] - crop[1])
        sx, dx = (-sx, cell[2] + crop[0] * sx) if mirrored else (sx, cell[0] - crop[0] * sx)
        boxes += [box.moved(sx, sy, dx, cell[1] - crop[1] * sy) for box in kept]
        drawn.append(
            {"cell": list(cell), "crop": list(crop), "mirrored": mirrored, **colour._asdict()}
        )
    parents = tuple(tile.source.origin for tile in tiles)
    return Made(
        canvas, boxes, Origin(f"mosaic{len(tiles)}", parents=parents, drawn={"tiles": drawn})
    )
