"""Read a background: where a flame can stand, and whether one is there already.

Land is what has fine texture in both directions and the colour of plants or soil. Sky, cloud, fog
and calm water are smooth; ripples and reflections are streaked sideways. The test errs towards
"not land", since a background needs only one good spot.
"""

from typing import NamedTuple

import cv2
import numpy as np

from firedata.core.samples import ImageFile
from firedata.imaging.pixels import Array, decode_to, fitted_size

_SIDE = 512
_CELL = 4
_LEAST_FLAME = 25  # Pixels.


class Terrain(NamedTuple):
    land: Array  # A coarse 0/1 map of the whole picture.
    burning: bool


def read_terrain(image: ImageFile) -> Terrain:
    width, height = fitted_size(
        image.width, image.height, min(_SIDE, max(image.width, image.height))
    )
    pixels = decode_to(image, max(width, 16), max(height, 16))
    return Terrain(_land(pixels), _burning(pixels))


def _coarse(plane: Array) -> Array:
    size = plane.shape[1] // _CELL, plane.shape[0] // _CELL
    return cv2.resize(plane, size, interpolation=cv2.INTER_AREA)


def _land(pixels: Array) -> Array:
    lab = cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab)
    grey = cv2.GaussianBlur(lab[..., 0].astype(np.float32), (3, 3), 0.6)
    light, red, yellow = np.moveaxis(cv2.blur(_coarse(lab).astype(np.float32), (3, 3)), -1, 0)
    red, yellow = red - 128, yellow - 128
    # The median ignores a single edge, such as a ridge against the sky.
    across, down = (
        cv2.medianBlur(_coarse(np.abs(cv2.Sobel(grey, cv2.CV_32F, dx, dy, ksize=1))), 5)
        for dx, dy in ((2, 0), (0, 2))
    )
    grain = np.minimum(across, down) / (0.35 + light / 150)
    green = (red < -5) & (yellow > 10) & (light < 205)
    earthy = (yellow > 3) & (light < 170)
    dark = (yellow > -7) & (light < 85)
    land = green & (grain > 0.9) | earthy & (grain > 2.2) | dark & (grain > 2.2)
    land &= across > down * 0.42
    land &= (red < 16) | (light < 130)  # A flame would not show on bright orange ground.
    opened = cv2.morphologyEx(land.astype(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    if opened.mean() < 0.04:  # In a soft picture, only a lush green can tell land from water.
        lush = ((red < -12) & (yellow > 12) & (light < 205)).astype(np.uint8)
        opened[cv2.morphologyEx(lush, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8)) > 0] = 1
    # Under a smooth, bright or blue expanse lies the ground; twigs against the sky lie above it.
    open_air = (grain < 1) & ((light > 150) | (yellow < -10)) & ~green
    below = (
        np.flip(np.cumsum(np.flip(open_air, 0), axis=0), 0) / np.arange(len(light), 0, -1)[:, None]
    )
    opened[below > 0.45] = 0
    return cv2.erode(opened, np.ones((3, 3), np.uint8))


def _burning(pixels: Array) -> bool:
    """Whether ragged, bright orange lies between deep red and something dark, as in a flame."""
    red, green, blue = (plane.astype(np.int16) for plane in cv2.split(pixels))
    hot = (red > 225) & (red - blue > 100) & (green > 130) & (red - green > 20)
    if hot.sum() < _LEAST_FLAME:
        return False
    deep = ((red > 170) & (green < red * 0.55) & (blue < green + 10)).astype(np.uint8)
    hot &= cv2.dilate(deep, np.ones((7, 7), np.uint8)) > 0
    hot &= np.abs(cv2.Laplacian(green, cv2.CV_16S)) > 10
    hot &= cv2.erode(red, np.ones((15, 15), np.uint8)) < 110
    return bool(hot.sum() >= _LEAST_FLAME)
