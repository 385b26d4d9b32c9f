"""The picture around one box, at the size the keyer works at, and what it measures there."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from firedata.core.boxes import Rect
from firedata.imaging.pixels import Array, halve, scale_to
from firedata.steps.synthesis.ranks import quantile

Window = tuple[int, int, int, int]

_MARGIN = 0.15
_LEAST_SIDE, _MOST_SIDE = 56, 128  # Of a square with the patch's area.
# From 8-bit L, a, b and red to the networks' units.
_SCALED = ((np.arange(256)[None, :, None] - 128) / (64, 24, 24, 64)).astype(np.float32)


class Patch(NamedTuple):
    pixels: Array  # RGB at working size.
    window: Window  # Where it lies in the image.
    box: Window  # The box, in the patch's own pixels.


def window_around(box: Rect, width: int, height: int) -> Window:
    dx, dy = (max((box[2 + i] - box[i]) * _MARGIN, 3) for i in (0, 1))
    x0, y0 = max(math.floor(box[0] - dx), 0), max(math.floor(box[1] - dy), 0)
    return x0, y0, min(math.ceil(box[2] + dx), width), min(math.ceil(box[3] + dy), height)


def cut_patch(pixels: Array, box: Rect) -> Patch:
    x0, y0, x1, y1 = window = window_around(box, pixels.shape[1], pixels.shape[0])
    side = math.sqrt((x1 - x0) * (y1 - y0))
    scale = min(max(side, _LEAST_SIDE), _MOST_SIDE) / side
    width, height = max(round((x1 - x0) * scale), 4), max(round((y1 - y0) * scale), 4)
    sx, sy = width / (x1 - x0), height / (y1 - y0)
    left, top = (
        min(round((box[0] - x0) * sx), width - 1),
        min(round((box[1] - y0) * sy), height - 1),
    )
    right, bottom = (
        max(round((box[2] - x0) * sx), left + 1),
        max(round((box[3] - y0) * sy), top + 1),
    )
    right, bottom = min(right, width), min(bottom, height)
    crop = pixels[y0:y1, x0:x1]
    while crop.shape[1] >= 2 * width and crop.shape[0] >= 2 * height:
        crop = halve(crop)
    return Patch(scale_to(crop, width, height), window, (left, top, right, bottom))


def _spread(planes: Array, reach: int) -> Array:
    """A fast, nearly Gaussian blur."""
    return cv2.blur(cv2.blur(planes, (reach, reach)), (reach, reach))


def _four(plane: Array) -> Array:
    """NumPy is slow to broadcast along a short last axis."""
    return cv2.merge([plane] * 4)


class Measures:
    """The inputs of the keyer's two networks, for each pixel inside the box."""

    def __init__(self, patch: Patch) -> None:
        left, top, right, bottom = patch.box
        self._inside = np.s_[top:bottom, left:right]
        self.shape = bottom - top, right - left
        lab = cv2.cvtColor(patch.pixels, cv2.COLOR_RGB2Lab)
        planes: Sequence[Array] = cv2.split(lab)
        light, a, b = planes
        self._bins = ((light >> 4) * np.uint16(1024) + (a >> 3) * np.uint16(32) + (b >> 3)).astype(
            np.intp
        )
        self._colour = colour = cv2.LUT(cv2.merge([light, a, b, patch.pixels[..., 0]]), _SCALED)

        ys, xs = (np.arange(n, dtype=np.float32) + 0.5 for n in lab.shape[:2])
        u, v = (xs - left) / (right - left) * 2 - 1, (ys - top) / (bottom - top) * 2 - 1
        outward = np.maximum(np.abs(u), np.abs(v)[:, None])
        rim = (outward > 0.92).astype(np.float32) + 1e-4
        centre = (1 - outward).clip(0, 0.5) + 1e-4
        heat = colour[..., 3] + 0.4 * (colour[..., 1] + colour[..., 2])
        inner = heat[self._inside]
        hottest = cv2.mean(colour[self._inside], (inner >= quantile(inner, 0.9)).view(np.uint8))
        levels = ((heat + 5) * 20).clip(0, 255).astype(np.uint8)
        rank = np.cumsum(np.bincount(levels[self._inside].ravel(), minlength=256)) / inner.size
        near = _spread(colour, 3)
        busy = np.sqrt(_spread((colour[..., 0] - near[..., 0]) ** 2 + 1e-4, 5))
        self.first = self._stack(
            colour,
            near,
            _spread(colour, 9),
            _spread(colour, 23),
            self._less(self._mean(rim)),
            self._less(hottest),
            cv2.dilate(heat, np.ones((7, 7), np.uint8)) - heat,
            heat - cv2.erode(heat, np.ones((7, 7), np.uint8)),
            np.log(busy) / 2 + 1,
            rank.astype(np.float32)[levels] * 2 - 1,
            self._odds(centre, rim),
            np.abs(u) + np.zeros_like(heat),
            v[:, None] + np.zeros_like(heat),
            outward,
        )

    def context(self, guess: Array) -> Array:
        """How each pixel compares with what the first network took for flame."""
        flame = np.zeros(self._bins.shape, np.float32)
        flame[self._inside] = guess.reshape(self.shape)
        rest, colour = 1.001 - flame, self._colour
        flame += 1e-3
        local = [
            _spread(colour * _four(weight), 15) / _four(_spread(weight, 15))
            for weight in (flame, rest)
        ]
        gap = local[0] - local[1]
        ones = np.ones(4, np.float32)
        along, length = ((part * gap).reshape(-1, 4) @ ones for part in (colour - local[1], gap))
        between = (along / (length + 0.1)).reshape(flame.shape)
        return self._stack(
            *(plane * 2 - 1 for plane in (flame, *(_spread(flame, n) for n in (3, 7, 19)))),
            between.clip(-1, 2),
            gap,
            self._less(self._mean(flame)),
            self._odds(flame, rest),
            np.full_like(flame, guess.mean() * 4 - 1),
        )

    def _mean(self, weight: Array) -> list[float]:
        return list(map(float, weight.ravel() @ self._colour.reshape(-1, 4) / weight.sum()))

    def _less(self, colour: Sequence[float]) -> Array:
        return cv2.subtract(self._colour, np.array([colour], float))

    def _odds(self, ours: Array, theirs: Array) -> Array:
        """From -1 to 1, how much more common each pixel's colour is under one weight."""
        a, b = (
            np.bincount(self._bins.ravel(), weight.ravel()).astype(np.float32) / weight.sum()
            for weight in (ours, theirs)
        )
        return _spread(((a - b) / (a + b + 1e-4)).take(self._bins), 2)

    def _stack(self, *planes: Array) -> Array:
        inner = cv2.merge([plane[self._inside].astype(np.float32, copy=False) for plane in planes])
        return inner.reshape(-1, inner.shape[2])
