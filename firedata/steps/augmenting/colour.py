"""Exposure, saturation and hue shifts: a gain on the luma, and a 2x2 matrix on the chroma."""

import math
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from firedata.imaging.pixels import Array
from firedata.imaging.planes import NO_CHROMA, Planes

# The RGB of a unit of red and of blue chroma, measured along flame orange and across it.
_RGB = np.array([(1.402, 0), (-0.714, -0.344), (0, 1.772)])
_AXES = np.array([(1, 0, -1), (-1, 2, -1)]) / np.sqrt([[2], [6]]) @ _RGB
# What turns the chroma across flame orange into chroma along it.
_SHEAR = np.outer(np.linalg.inv(_AXES)[:, 0], _AXES[1]).tolist()
_CHROMA_FOR_LUMA = 0.6  # A level of luma moves red or blue as far as this much chroma does.


class ColourRange(NamedTuple):
    exposure: float  # The largest factor, up or down.
    saturation: float
    hue: float  # The largest turn, as a share of the colour circle.

    def draw(self, rng: Random) -> ColourShift:
        exposure, saturation = (round(most ** rng.uniform(-1, 1), 3) for most in self[:2])
        return ColourShift(exposure, saturation, round(rng.uniform(-self.hue, self.hue), 4))


class ColourShift(NamedTuple):
    exposure: float
    saturation: float
    hue: float

    def apply(self, source: Planes, target: Planes) -> None:
        """Hue turns greens and purples in full and leaves orange alone, so flames stay flames."""
        cv2.convertScaleAbs(source.luma, target.luma, self.exposure)
        gain = self.exposure * self.saturation
        turn = gain * math.tan(self.hue * math.tau)
        (rr, rb), (br, bb) = _SHEAR
        for plane, red, blue in (
            (target.red, gain + turn * rr, turn * rb),
            (target.blue, turn * br, gain + turn * bb),
        ):
            cv2.addWeighted(source.red, red, source.blue, blue, NO_CHROMA * (1 - red - blue), plane)
        if self.exposure > 1:
            _wash_out(source.luma, self.exposure, target)


def _wash_out(luma: Array, exposure: float, target: Planes) -> None:
    """Take from the chroma what the luma lost at 255, so that highlights turn white."""
    small = cv2.resize(luma, target.red.shape[::-1])
    lost = cv2.addWeighted(small, exposure * _CHROMA_FOR_LUMA, small, 0, -255 * _CHROMA_FOR_LUMA)
    x, y, width, height = cv2.boundingRect(lost)
    lost, *planes = (p[y : y + height, x : x + width] for p in (lost, target.red, target.blue))
    grey = np.full_like(lost, NO_CHROMA)
    for plane in planes if width else ():
        cv2.min(cv2.max(cv2.subtract(plane, lost), grey), cv2.add(plane, lost), plane)
