"""Read a view: where its skyline runs, and how hazy, and so how far off, each part of it is."""

from typing import NamedTuple

import cv2
import numpy as np

from firedata.imaging.pixels import Array

_COLUMNS, _ROWS = 64, 96


class Landscape(NamedTuple):
    skyline: Array  # For each column of pixels, the row at which land starts; 0 with no sky.
    haze: Array  # (height, width) grey levels. Haze lifts a pixel's darkest colour.
    light: Array  # The RGB colour of the low sky, or else of the brightest parts.


def read_landscape(pixels: Array) -> Landscape:
    height, width = pixels.shape[:2]
    small = cv2.resize(pixels, (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA).astype(np.float32)
    blue = small[..., 2]  # Clouds hardly differ from the sky in it, and land does.
    sums, rows = np.cumsum(blue, axis=0), np.arange(1, _ROWS + 1)[:, None]
    step = (
        (sums / rows - (sums[-1] - sums) / (_ROWS + 1 - rows))
        * np.sqrt(rows * (_ROWS - rows))
        / _ROWS
    )
    edge = -cv2.Sobel(blue, cv2.CV_32F, 0, 1) / 8
    # Of two ridges, the upper is the skyline. So an edge counts less once the blue has fallen.
    fallen = (blue / (np.maximum.accumulate(cv2.blur(blue, (1, 5)), axis=0) + 1)).clip(0, 1)
    path = _best_path(edge.clip(0, 14) * fallen**2 + step * 0.25)
    columns = np.arange(_COLUMNS)
    sky = np.median(step[path, columns]) > 12
    light = (
        np.median(small[(path - 3).clip(0), columns], axis=0)
        if sky
        else np.quantile(small, 0.98, axis=(0, 1))
    )
    skyline = np.interp(
        np.linspace(0, _COLUMNS - 1, width), columns, (path + 0.5) * height / _ROWS * sky
    )
    return Landscape(skyline, cv2.medianBlur(pixels[..., 2].copy(), 3), light)


def _best_path(scores: Array) -> Array:
    """For each column, the row of the left-to-right path that scores most and climbs least."""
    rows = np.arange(len(scores))
    costs, total, back = np.abs(rows[:, None] - rows) * 3.0, scores[:, 0], []
    for column in scores.T[1:]:
        options = total - costs
        back.append(options.argmax(axis=1))
        total = options.max(axis=1) + column
    path = [int(total.argmax())]
    for choices in reversed(back):
        path.append(int(choices[path[-1]]))
    return np.array(path[::-1])
