"""Exposure, saturation and hue shifts as one 3x3 matrix."""

import math
from random import Random
from typing import NamedTuple

import numpy as np

from firedata.imaging.pixels import Array

# Rows: luma, chroma along flame orange, and chroma across it.
_LUMA = np.array([0.299, 0.587, 0.114])
_ALONG = np.array([1.0, 0.0, -1.0]) / math.sqrt(2)
_ACROSS = np.array([-1.0, 2.0, -1.0]) / math.sqrt(6)
_TO = np.stack([_LUMA, _ALONG, _ACROSS])
_FROM = np.linalg.inv(_TO)
# The parts of a shift: keep the luma, scale the chroma, and turn the second chroma into the first.
_PARTS = np.dstack([_FROM[:, :1] @ _TO[:1], _FROM[:, 1:] @ _TO[1:], _FROM[:, 1:2] @ _TO[2:]])


class ColourRange(NamedTuple):
    exposure: float  # The largest factor, up or down.
    saturation: float
    hue: float  # The largest turn, as a share of the colour circle.

    def draw(self, rng: Random) -> "ColourShift":
        exposure, saturation = (round(most ** rng.uniform(-1, 1), 3) for most in self[:2])
        return ColourShift(exposure, saturation, round(rng.uniform(-self.hue, self.hue), 4))


class ColourShift(NamedTuple):
    exposure: float
    saturation: float
    hue: float

    def matrix(self) -> Array:
        """Hue turns greens and purples in full and leaves orange alone, so flames stay flames."""
        shear = math.tan(self.hue * math.tau) * self.saturation
        matrix: Array = _PARTS @ (self.exposure * np.array((1, self.saturation, shear)))
        return matrix
