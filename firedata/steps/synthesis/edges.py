"""Find straight edges in a 0/1 mask. Walls, windows and trunks leave them, and flames have none."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from firedata.imaging.pixels import Array


def ruled_share(shown: Array) -> float:
    """The longest exactly upright or level edge, over the side of a square of the mask's area."""
    return max(_longest_upright(shown), _longest_upright(shown.T)) / math.sqrt(shown.sum())


def has_straight_edge(shown: Array, diagonal: float) -> bool:
    outlines, _ = cv2.findContours(shown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    tolerance = max(math.sqrt(shown.sum()) / 50, 0.8)
    return (
        _longest_stretch(outlines, tolerance) > max(0.27 * diagonal, 14)
        or _longest_rest(np.concatenate(outlines)[:, 0], tolerance) > max(0.55 * diagonal, 40)
        or sum(map(_is_pane, outlines)) >= 2
    )


def _longest_upright(shown: Array) -> int:
    """Less the few pixels that any curve has."""
    steps = shown[:, 2:].astype(np.int8) - shown[:, :-2]
    runs = np.pad(np.hstack([steps > 0, steps < 0]).T, ((0, 0), (1, 1)))
    ends = np.diff(runs.ravel()).nonzero()[0]
    return max(int((ends[1::2] - ends[::2]).max(initial=0)) - 7, 0)


def _longest_stretch(outlines: Sequence[Array], tolerance: float) -> float:
    """The longest unbroken stretch of outline that keeps to a line."""
    corners = [cv2.approxPolyDP(outline, tolerance, True)[:, 0] for outline in outlines]
    return max(float(np.hypot(*(p - np.roll(p, 1, axis=0)).T).max()) for p in corners)


def _longest_rest(points: Array, tolerance: float) -> int:
    """How much of the outline, gaps aside, rests on one side of its hull, as on a roof."""
    corners = cv2.approxPolyDP(cv2.convexHull(points), tolerance * 2, True)[:, 0]
    longest = 0
    for start, end in zip(corners, np.roll(corners, 1, axis=0), strict=True):
        dx, dy = (end - start) / max(math.dist(start, end), 1)
        near = points[np.abs((points - start) @ (dy, -dx)) <= tolerance * 2]
        longest = max(longest, len(np.unique((near @ (dx, dy) / 2).astype(int))) * 2)
    return longest


def _is_pane(outline: Array) -> bool:
    """Whether a part is a small upright rectangle, as a lit window is."""
    _, _, width, height = cv2.boundingRect(outline)
    return min(width, height) >= 7 and cv2.contourArea(outline) > 0.8 * (width - 1) * (height - 1)
