"""Make one fused image: choose flames, sizes and places, and paste them."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import partial
from random import Random
from typing import Any, NamedTuple

import cv2
import numpy as np

from firedata.core.boxes import Box, area, intersection
from firedata.core.errors import FiredataError
from firedata.core.kinds import is_smoke
from firedata.core.masks import Mask
from firedata.core.samples import Origin, Sample
from firedata.imaging.cache import PixelCache
from firedata.imaging.generating import Made
from firedata.imaging.pixels import (
    Array,
    decode_to,
    fitted_size,
    halve,
    halvings_for,
    open_with_pillow,
)
from firedata.steps.synthesis.blending import Blend, paste, premultiplied
from firedata.steps.synthesis.cutouts import VISIBLE, Cutout, visible_window

_MOST_ENLARGED = 1.25
_LEAST_SIDE, _LEAST_THICKNESS = 14, 10
_SMALL_SIDES = 16, 48
_LARGEST = 0.4  # Of the image's long side, for the square root of a flame's area.
_TRIES = 10


class Backdrop(NamedTuple):
    sample: Sample
    land: Array


class Fuser(NamedTuple):
    cutouts: Sequence[Cutout]  # By rising `bulk`.
    sides: Sequence[float]  # Of real boxes: the square root of the area, over the long side.
    counts: Sequence[int]  # Of fire boxes in real images.
    size: int
    small: float
    foliage: float
    masked: bool  # Whether each flame gets its matte as its mask.
    cache: PixelCache

    def fuse(self, backdrops: Sequence[Backdrop], rng: Random) -> Made:
        """Flames on the first of the backgrounds that has room for one."""
        for backdrop in backdrops:
            if made := self._fuse(backdrop, rng):
                return made
        raise FiredataError(
            f"No cut-out fits on the land in {backdrops[0].sample.image.shown} or in other "
            "backgrounds. Use photos with more ground, or raise --size."
        )

    def _fuse(self, backdrop: Backdrop, rng: Random) -> Made | None:
        pixels, boxes = scaled(backdrop.sample, self.size, self.cache)
        canvas, blend = pixels.copy(), Blend.draw(rng, self.foliage)
        land = cv2.integral(backdrop.land)
        parents = [backdrop.sample.origin]
        drawn: list[dict[str, Any]] = []
        wanted, shrink = rng.choice(self.counts), 1.0
        for attempt in range(6 * _TRIES):
            if len(drawn) >= wanted or (drawn and attempt >= _TRIES):
                break
            # Where there is little land, the flames get smaller until one fits.
            cutout, scale = self._choose(max(canvas.shape[:2]), shrink, rng)
            scale = max(scale, min(_LEAST_THICKNESS / min(cutout.size), 1))
            width, height = (round(side * scale) for side in cutout.size)
            if not (place := _place(land, canvas.shape[:2], width, height, boxes, rng)):
                shrink *= 0.8
                continue
            sprite, mirrored = self._sprite(cutout, width, height), rng.random() < 0.5
            sprite = cv2.flip(sprite, 1) if mirrored else sprite
            glowing = not is_smoke(cutout.label)
            left, top, insist = place[0] - 2, place[1] - 2, attempt >= 3 * _TRIES
            if pasted := paste(canvas, sprite, left, top, blend, glowing, insist, rng):
                x0, y0, x1, y1 = map(float, xyxy := pasted[0])
                mask = Mask.of(pasted[1] >= VISIBLE) if self.masked else None
                boxes.append(Box(cutout.label, (x0, y0, x1, y1), mask=mask))
                parents.append(cutout.origin)
                drawn.append({"box": list(xyxy), "scale": round(scale, 3), "mirrored": mirrored})
        if not drawn:
            return None
        origin, checked = (
            Origin.made("fused", parents, flames=drawn, **blend._asdict()),
            backdrop.sample.checked,
        )
        if checked is not None:  # The search for unlabelled flames stands in for a person's look.
            checked = tuple(sorted({*checked, *(box.label for box in boxes)}))
        return Made(canvas, boxes, origin, checked)

    def _choose(self, long_side: int, shrink: float, rng: Random) -> tuple[Cutout, float]:
        """A size like that of a real box, and a cut-out that has the pixels for it."""
        if rng.random() < self.small:
            cutout = rng.choice(self.cutouts)
            scale = max(rng.uniform(*_SMALL_SIDES) * shrink, _SMALL_SIDES[0]) / max(cutout.size)
            return cutout, min(scale, _MOST_ENLARGED)
        side = max(min(rng.choice(self.sides), _LARGEST) * long_side * shrink, _LEAST_SIDE)
        first = bisect_left(self.cutouts, side / _MOST_ENLARGED, key=bulk)
        # The few largest cut-outs must not make all the large flames.
        cutout = self.cutouts[
            rng.randrange(min(first, len(self.cutouts) * 3 // 4), len(self.cutouts))
        ]
        return cutout, min(side / bulk(cutout), _MOST_ENLARGED)

    def _sprite(self, cutout: Cutout, width: int, height: int) -> Array:
        """The cut-out at a size, with two clear pixels all round."""

        def level(halvings: int) -> Array:
            return self.cache.get(cutout.path, halvings, lambda: load(halvings))

        def load(halvings: int) -> Array:
            if halvings:
                return halve(level(halvings - 1))
            sprite = premultiplied(
                open_with_pillow(cutout.path, "RGBA"), not is_smoke(cutout.label)
            )
            x0, y0, x1, y1 = visible_window(sprite[..., 3]) or (0, 0, 1, 1)
            return sprite[y0:y1, x0:x1].copy()

        # The halvings leave less than a factor of two, which bilinear sampling takes unaliased.
        sprite = cv2.resize(level(halvings_for(width / cutout.size[0])), (width, height))
        return cv2.copyMakeBorder(sprite, 2, 2, 2, 2, cv2.BORDER_CONSTANT)


def scaled(sample: Sample, size: int, cache: PixelCache | None = None) -> tuple[Array, list[Box]]:
    """A background's pixels and boxes, with its long side at `size` at most."""
    image = sample.image
    long_side = min(size, max(image.width, image.height))
    width, height = fitted_size(image.width, image.height, long_side)
    decoded = partial(decode_to, image, width, height)
    pixels = cache.get(image.path, long_side, decoded) if cache else decoded()
    return pixels, [b.moved(width / image.width, height / image.height, 0, 0) for b in sample.boxes]


def bulk(cutout: Cutout) -> float:
    return math.sqrt(cutout.size[0] * cutout.size[1])


def _place(
    land: Array, shape: Sequence[int], width: int, height: int, boxes: Sequence[Box], rng: Random
) -> tuple[int, int] | None:
    """A top left corner that puts the flame's lower part on land, clear of every box.

    `land` is the integral image of the land map.
    """
    rows, columns = land.shape[0] - 1, land.shape[1] - 1
    cell_x, cell_y = shape[1] / columns, shape[0] / rows
    across, down = math.ceil(width / cell_x), math.ceil(height * 0.6 / cell_y)
    if across > columns or down > rows:
        return None
    under = (
        land[down:, across:]
        - land[:-down, across:]
        - land[down:, :-across]
        + land[:-down, :-across]
    )
    spots = np.flatnonzero(under >= 0.93 * across * down)
    for _ in range(_TRIES if len(spots) else 0):
        row, column = divmod(int(spots[rng.randrange(len(spots))]), under.shape[1])
        x = min(max(round((column + rng.random() - 0.5) * cell_x), 2), shape[1] - width - 2)
        y = min(round((row + down + rng.random() - 0.5) * cell_y), shape[0] - 2) - height
        room = x - 6, y - 6, x + width + 6, y + height + 6
        if min(x, y) >= 2 and not any(area(intersection(room, box.xyxy)) for box in boxes):
            return x, y
    return None
