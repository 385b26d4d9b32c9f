"""The ways in which an image is shown to the backbone: as it is, or with a trainer's jitter."""

from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from firedata.core.samples import ImageFile, Sample
from firedata.imaging.pixels import PAD_GREY, Array, decode_to


class View(NamedTuple):
    """A point at share (x, y) of the image is shown at (x * sx + dx, y * sy + dy) of the view."""

    sx: float = 1
    sy: float = 1
    dx: float = 0
    dy: float = 0
    gains: tuple[float, float, float] = 1, 1, 1  # Of hue, saturation and value.


def view_of(digest: str, number: int) -> View:
    """View 0 is the plain image. The others have YOLO's jitter, and the odd ones are mirrored."""
    if not number:
        return View()
    rng = Random(f"{digest} {number}")
    zoom, facing = rng.uniform(0.6, 1.5), -1 if number % 2 else 1
    dx, dy = (0.5 - scale / 2 + rng.uniform(-0.1, 0.1) for scale in (zoom * facing, zoom))
    hue, saturation, value = (1 + rng.uniform(-most, most) for most in (0.015, 0.7, 0.4))
    return View(zoom * facing, zoom, dx, dy, (hue, saturation, value))


def render(image: ImageFile, view: View, width: int, height: int) -> Array:
    """The view as (height, width, 3) RGB. The image is stretched to that shape."""
    pixels = decode_to(image, round(width * view.sy), round(height * view.sy))
    if view == View():
        return pixels
    hsv = cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV) * np.array(view.gains, np.float32)
    pixels = cv2.cvtColor(hsv.clip(0, (179, 255, 255)).astype(np.uint8), cv2.COLOR_HSV2RGB)
    move = np.array([[np.sign(view.sx), 0, view.dx * width], [0, 1, view.dy * height]]).round()
    return cv2.warpAffine(pixels, move, (width, height), borderValue=(PAD_GREY,) * 3)


def boxes_in(sample: Sample, view: View, classes: tuple[str, ...]) -> Array:
    """(boxes, 5) rows of class id, x0, y0, x1, y1 in shares of the view, for those it shows."""
    rows = [(classes.index(b.label), *b.xyxy) for b in sample.boxes if b.label in classes]
    table = np.array(rows, np.float32).reshape(-1, 5)
    corners = table[:, 1:].reshape(-1, 2, 2) / (sample.image.width, sample.image.height)
    corners = np.sort(corners * (view.sx, view.sy) + (view.dx, view.dy), axis=1)
    whole, shown = (np.diff(c, axis=1).prod(axis=2)[:, 0] for c in (corners, corners.clip(0, 1)))
    table[:, 1:] = corners.clip(0, 1).reshape(-1, 4)
    kept: Array = table[shown > 0.2 * whole]
    return kept
