"""A small map of an image's colours, which is finer than a detector's evidence."""

import cv2
import numpy as np

from firedata.core.samples import ImageFile
from firedata.imaging.pixels import Array, decode_to

FLAME = 0

_ROWS, _COLUMNS, _DETAIL = 36, 48, 3


def colour_map(image: ImageFile) -> Array:
    """(4, rows, columns) uint8: how flame-like, warm, bright and textured each cell is."""
    pixels = decode_to(image, _COLUMNS * _DETAIL, _ROWS * _DETAIL).astype(np.float32) / 255
    red, green, blue = pixels.transpose(2, 0, 1)
    heat = (red + green) / 2 * (red >= green)
    flame = (heat / (heat.max() + 1e-6)) ** 3 * cv2.dilate((red - blue) * 3, np.ones((5, 5))).clip(
        0, 1
    )
    grey = (red + green + blue) / 3
    texture = np.abs(cv2.Laplacian(grey, -1)) ** 0.5
    maps = np.dstack([flame, (red - blue + 0.25) / 1.25, grey, texture]).clip(0, 1)
    small = cv2.resize(maps.astype(np.float32), (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA)
    return (small * 255).round().astype(np.uint8).transpose(2, 0, 1).copy()
