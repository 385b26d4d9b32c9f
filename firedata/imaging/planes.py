"""Pictures as JPEG stores them: a plane of luma and two of chroma.

With chroma at half size a picture has half the samples of RGB, and goes to the encoder as it is.
"""

from typing import NamedTuple

import cv2
import numpy as np

from firedata.imaging.pixels import PAD_GREY, Array

NO_CHROMA = 128


class Planes(NamedTuple):
    """Red and blue chroma at half the size of the luma, rounded up."""

    luma: Array
    red: Array
    blue: Array


def empty_planes(size: int, *, grey: bool) -> Planes:
    half = (size + 1) // 2
    planes = Planes(np.empty((size, size), np.uint8), *np.empty((2, half, half), np.uint8))
    for plane, level in zip(planes, (PAD_GREY, NO_CHROMA, NO_CHROMA), strict=True) if grey else ():
        plane.fill(level)
    return planes


def split_planes(pixels: Array) -> Array:
    """RGB pixels as a (3, height, width) stack of luma, red chroma and blue chroma."""
    stack = np.empty((3, *pixels.shape[:2]), np.uint8)
    cv2.split(cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb), list(stack))
    return stack
