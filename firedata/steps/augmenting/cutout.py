"""Cutout: square holes that never hide an object."""

from collections.abc import Sequence
from functools import partial
from random import Random
from typing import NamedTuple

import numpy as np

from firedata.core.boxes import Box, area, intersection
from firedata.core.dataset import Dataset
from firedata.core.samples import ImageFile, Origin, Sample
from firedata.imaging.generating import Generator, Made
from firedata.imaging.outlines import covered_share
from firedata.imaging.pixels import Array, decode, halvings_for
from firedata.imaging.shapes import Window, bitmap_in, window_of, with_bitmap
from firedata.runtime.parallel import parallel_map
from firedata.steps.augmenting.sampling import source_sets

MOST_COVER = 0.3  # Of an object, by the union of the holes.

_TRIES_FOR_EACH_HOLE = 40
_IMAGES_FOR_MEAN = 256


class CutoutStyle(NamedTuple):
    holes: int
    side: float  # As a share of the image's long side.
    fill: str  # zero or mean.


def cutouts(
    data: Dataset,
    sources: Sequence[Sample],
    weights: Sequence[float],
    count: int,
    style: CutoutStyle,
    seed: int,
) -> Sequence[Sample]:
    generator = Generator(data, "cutout", seed)
    colour = _mean_colour(sources) if style.fill == "mean" else [0, 0, 0]
    jobs = [sources[i] for (i,) in source_sets(weights, count, 1, generator.rng)]
    return generator.run(partial(_cutout, style, colour), jobs)


def _mean_colour(samples: Sequence[Sample]) -> list[int]:
    images = [sample.image for sample in samples[:: -(-len(samples) // _IMAGES_FOR_MEAN)]]
    return [round(v) for v in np.mean(parallel_map(_mean_of, images, "Averaging"), axis=0)]


def _mean_of(image: ImageFile) -> Array:
    mean: Array = decode(image, halvings_for(64 / max(image.width, image.height))).mean(axis=(0, 1))
    return mean


def _cutout(style: CutoutStyle, colour: list[int], source: Sample, rng: Random) -> Made:
    width, height = source.image.width, source.image.height
    side = min(max(round(style.side * max(width, height)), 1), width, height)
    holes: list[tuple[int, int, int, int]] = []
    for _ in range(style.holes * _TRIES_FOR_EACH_HOLE):
        x, y = rng.randint(0, width - side), rng.randint(0, height - side)
        hole = x, y, x + side, y + side
        touched = [box for box in source.boxes if area(intersection(box.xyxy, hole))]
        if all(covered_share(box, [*holes, hole]) <= MOST_COVER for box in touched):
            holes.append(hole)
            if len(holes) == style.holes:
                break
    pixels = decode(source.image)
    for x0, y0, x1, y1 in holes:
        pixels[y0:y1, x0:x1] = colour
    origin = Origin.made("cutout", [source.origin], holes=holes, fill=colour)
    return Made(pixels, [_less_holes(box, holes) for box in source.boxes], origin, source.checked)


def _less_holes(box: Box, holes: Sequence[Window]) -> Box:
    """A mask says which pixels show the object, so it loses those that are covered."""
    if not box.mask or not any(area(intersection(box.xyxy, hole)) for hole in holes):
        return box
    left, top, _, _ = window = window_of(box.xyxy)
    bitmap = bitmap_in(box, window)
    for x0, y0, x1, y1 in holes:
        bitmap[max(y0 - top, 0) : max(y1 - top, 0), max(x0 - left, 0) : max(x1 - left, 0)] = False
    return with_bitmap(box, bitmap, left, top) or box
