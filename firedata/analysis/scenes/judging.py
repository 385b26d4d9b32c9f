"""Judge a proposed pose: lay one picture on the other, and compare their fine detail.

Unrelated photos can share a horizon, a watermark, a caption or the black corners of a tilt. So
level lines, margins and flat corners do not count, and the evidence must survive the loss of any
one band of rows or of columns.
"""

import cv2
import numpy as np

from firedata.analysis.scenes.looks import SIDE, detail, squared
from firedata.analysis.scenes.poses import in_pixels
from firedata.imaging.pixels import Array

_FINEST = 64
_NEAR = np.ones((5, 5), np.uint8)


def agreement(first: Array, second: Array, pose: Array) -> float:
    """How well two `LOOK` records agree under `pose`: about 0 if unrelated, and 1 for copies."""
    zoom = np.sqrt(abs(pose[0, 0] * pose[1, 1] - pose[0, 1] * pose[1, 0]))
    if zoom < 1:  # The closer view is the frame, at no finer detail than the wider one has.
        first, second, pose, zoom = second, first, np.linalg.inv(pose), 1 / zoom
    side = max(round(min(_FINEST, SIDE / zoom)), 16)
    wide = round(side * zoom)
    matrix, size = in_pixels(pose, wide, side), (side, side)
    moved = cv2.warpAffine(
        squared(first["grey"], wide).astype(np.float32), matrix, size, None, 1, cv2.BORDER_REPLICATE
    )
    inner = np.s_[side // 8 : side - side // 6, side // 14 : side - side // 14]
    a, b = detail(moved, 2)[inner], detail(squared(second["grey"], side), 2)[inner]
    overlap = cv2.erode(cv2.warpAffine(np.ones((wide, wide), np.uint8), matrix, size), _NEAR)[inner]
    p, q = (_without_level_lines(picture, overlap.astype(np.float32)) for picture in (a, b))
    whole = float(np.vdot(p, q) / np.sqrt((np.vdot(p, p) + 20) * (np.vdot(q, q) + 20)))
    if whole < 0.15:
        return 0
    clear = cv2.warpAffine(_unfilled(first, wide), matrix, size) & _unfilled(second, side)
    clear = cv2.erode(clear, _NEAR)[inner].astype(np.float32)
    inside = clear[1:, 1:] * clear[:-1, :-1]
    p, q = (picture[1:] - picture[:-1] for picture in (a, b))
    corners = _without_best_band(
        *((d[:, 1:] - d[:, :-1]) * inside for d in (p, q)), mask=inside, noise=10
    )
    shapes = _without_best_band(
        *(_without_level_lines(d, clear) for d in (a, b)), mask=clear, noise=30
    )
    # One small thing on a plain ground fails those tests, and must match very closely instead.
    return max((corners + shapes) / 2, 4 * whole - 3)


def _unfilled(look: Array, side: int) -> Array:
    bits = np.unpackbits(~look["fill"]).reshape(SIDE, SIDE)
    return cv2.resize(bits, (side, side), interpolation=cv2.INTER_NEAREST_EXACT)


def _without_level_lines(picture: Array, mask: Array) -> Array:
    """The part under the mask, less each row's mean: all flat horizons look alike."""
    inside = picture * mask
    centred: Array = inside - mask * (inside.sum(axis=1) / (mask.sum(axis=1) + 1e-6))[:, None]
    return centred


def _without_best_band(a: Array, b: Array, *, mask: Array, noise: float) -> float:
    """The least correlation left when any quarter of the mask's rows or columns is left out.

    A sum of squares under `noise` is too little to go by, and lowers the result.
    """
    products, least = np.array([a * b, a * a, b * b, mask]), 1.0
    for lines in (np.einsum("nij->nj", products), np.einsum("nij->ni", products)):
        band, sums = np.count_nonzero(lines[3]) // 4 + 1, lines[:3].cumsum(axis=1)
        ab, aa, bb = sums[:, -1:] - (sums[:, band:] - sums[:, :-band])
        least = min(least, float((ab / np.sqrt((aa + noise) * (bb + noise))).min()))
    return least
