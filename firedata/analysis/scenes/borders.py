"""Find what surrounds a picture without being part of it: bars, and the fill left by a warp."""

import cv2
import numpy as np

from firedata.imaging.pixels import Array

_FLAT = 10  # Grey levels by which a border may vary, through compression.
_BLACK = 14


def corner_fill(grey: Array) -> Array:
    """A boolean mask, of the shape of `grey`, of the flat areas that reach its corners."""
    height, width = grey.shape
    mask = np.zeros((height + 2, width + 2), np.uint8)
    flags = 4 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY
    for corner in ((0, 0), (width - 1, 0), (0, height - 1), (width - 1, height - 1)):
        cv2.floodFill(grey, mask, corner, (0,), (2,), (2,), flags)
    return mask[1:-1, 1:-1] > 0


def content_window(grey: Array) -> tuple[int, int, int, int]:
    """The left, top, right and bottom of the picture inside any bars, in pixels."""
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
