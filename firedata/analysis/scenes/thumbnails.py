"""The small grey picture that stands for an image in every comparison."""

from typing import NamedTuple

import cv2
import numpy as np

from firedata.core.boxes import Rect
from firedata.core.samples import ImageFile
from firedata.imaging.pixels import Array, decode, halvings_for

SIDE = 64

_FLAT = 10  # Grey levels by which a border may vary, through compression.
_BLACK = 14


# Chroma on a square-root scale, since most of any photo is close to grey.
_CHROMA = np.arange(256) - 128
_CHROMA = (128 + np.sign(_CHROMA) * np.sqrt(np.abs(_CHROMA)) * 14).clip(0, 255)
_PALETTE_SCALE = np.stack([np.arange(256), _CHROMA, _CHROMA], 1).astype(np.uint8)[None]


class Thumbnail(NamedTuple):
    grey: Array  # (SIDE, SIDE) uint8, with letterbox bars and frames trimmed off.
    window: Rect  # The part of the image that it shows, in the image's pixels.
    palette: Array  # The square roots of its colours' shares: a unit vector.


def thumbnail(image: ImageFile) -> Thumbnail:
    halvings = halvings_for(SIDE * 1.5 / min(image.width, image.height))
    pixels = decode(image, halvings)
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    x0, y0, x1, y1 = content_window(grey)
    small = cv2.resize(grey[y0:y1, x0:x1], (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    colours = cv2.cvtColor(cv2.resize(pixels[y0:y1, x0:x1], (48, 48)), cv2.COLOR_RGB2YCrCb)
    counts = cv2.calcHist(
        [cv2.LUT(colours, _PALETTE_SCALE)], [0, 1, 2], None, [5, 9, 9], [0, 256] * 3
    )
    window = x0 << halvings, y0 << halvings, x1 << halvings, y1 << halvings
    return Thumbnail(small, window, (np.sqrt(counts.ravel()) / 48).astype(np.float16))


def close_up(image: ImageFile, window: Rect, side: int) -> Array:
    """A thumbnail's grey picture again, at a larger `side`."""
    halvings = halvings_for(side * 1.5 / min(image.width, image.height))
    x0, y0, x1, y1 = (int(edge) >> halvings for edge in window)
    grey = decode(image, halvings, grey=True)[y0:y1, x0:x1]
    return cv2.resize(grey, (side, side), interpolation=cv2.INTER_AREA)


def blank(image: ImageFile) -> Thumbnail:
    """A thumbnail that matches nothing."""
    window = 0, 0, image.width, image.height
    return Thumbnail(np.zeros((SIDE, SIDE), np.uint8), window, np.zeros(5 * 9 * 9, np.float16))


def content_window(grey: Array) -> tuple[int, int, int, int]:
    """The picture inside any bars."""
    start = [0, 0]
    for _ in range(2):  # A letterboxed copy may have the original's own bars inside its own.
        shape = grey.shape
        for axis in (1, 0):
            (top, top_black), (bottom, bottom_black) = _border(grey), _border(grey[::-1])
            # Black bars merge with a night sky, so black is cut evenly from both ends.
            black = min(top_black, bottom_black)
            top, bottom = max(top, black), max(bottom, black)
            if top + bottom <= len(grey) * 0.85:
                grey = grey[top : len(grey) - bottom]
                start[axis] += top
            grey = grey.T
        if grey.shape == shape:
            break
    return start[0], start[1], start[0] + grey.shape[1], start[1] + grey.shape[0]


def _border(grey: Array) -> tuple[int, int]:
    """How many of the first rows are a bar of one grey with a sharp end, and how many are black."""
    low, high = int(grey[0].min()), int(grey[0].max())
    if high - low > 2 * _FLAT:
        return 0, 0
    level = (low + high) // 2
    apart = np.abs(grey.astype(np.int16) - level)
    flat = (apart > _FLAT).mean(axis=1) < 0.1
    rows = int(flat.argmin())
    if not rows:
        return 0, 0
    # A sky drifts away from its first row. A bar keeps its level and ends at once, bar the few
    # rows into which compression has smeared the picture.
    ringing = 1 + len(grey) // 25
    steps = np.median(apart[max(rows - ringing, 0) : rows + ringing + 1], axis=1)
    rise = np.diff(steps, prepend=0)
    jump = int(np.argmax(rise + np.append(rise[1:], 0) > 8))
    sharp = steps[0] < 2.5 and rise[jump : jump + 2].sum() > 8
    return max(rows - ringing, 0) + jump + 2 if sharp else 0, rows if level <= _BLACK else 0
