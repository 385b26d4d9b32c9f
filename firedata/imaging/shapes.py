"""Turn an object's box, outline and mask into one another."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
import shapely
from msgspec.structs import replace

from firedata.core.boxes import Box, Polygon, Rect, area, corners, envelope
from firedata.core.masks import Mask
from firedata.imaging.pixels import Array

_GAP = 0.02  # Of the image's long side: parts that are nearer than this are one object.
_TOLERANCE = 0.72  # Pixels by which an outline may leave its mask, which smooths the stairs away.

Window = tuple[int, int, int, int]


def bitmap_in(box: Box, window: Window) -> Array:
    """(height, width) booleans for the pixels of a window: the mask, the outline or the box."""
    left, top, right, bottom = window
    xs, ys = np.arange(left, right) + 0.5, np.arange(top, bottom) + 0.5
    x0, y0, x1, y1 = box.xyxy
    inside: Array = ((ys >= y0) & (ys < y1))[:, None] & (xs >= x0) & (xs < x1)
    if box.mask:
        rows = ((ys - y0) / box.height * box.mask.height).clip(0, box.mask.height - 1).astype(int)
        columns = ((xs - x0) / box.width * box.mask.width).clip(0, box.mask.width - 1).astype(int)
        inside &= box.mask.bitmap()[np.ix_(rows, columns)]
    elif box.polygons:
        painted = np.zeros(inside.shape, np.uint8)
        for part in box.polygons:
            points = (np.reshape(part, (-1, 2)) - (left + 0.5, top + 0.5)).clip(-1e6, 1e6)
            cv2.fillPoly(painted, [(points * 16).round().astype(np.int32)], (1,), shift=4)
        inside &= painted > 0
    return inside


def window_of(xyxy: Rect) -> Window:
    """The whole pixels that a rectangle touches."""
    return math.floor(xyxy[0]), math.floor(xyxy[1]), math.ceil(xyxy[2]), math.ceil(xyxy[3])


def with_bitmap(box: Box, bitmap: Array, left: int = 0, top: int = 0) -> Box | None:
    """The box refitted to a new mask whose corner is at that pixel, or None if that is empty."""
    x, y, width, height = cv2.boundingRect(np.ascontiguousarray(bitmap, np.uint8))
    x0, y0 = float(left + x), float(top + y)
    mask = Mask.of(bitmap[y : y + height, x : x + width])
    return (
        replace(box, xyxy=(x0, y0, x0 + width, y0 + height), polygons=(), mask=mask)
        if width
        else None
    )


def objects_in(bitmap: Array, label: str) -> list[Box]:
    """The objects of one class in a whole frame's booleans, each with its mask."""
    reach = round(max(bitmap.shape) * _GAP / 2) * 2 + 1
    grown = cv2.dilate(bitmap.view(np.uint8), np.ones((reach, reach), np.uint8))
    _, parts, stats, _ = cv2.connectedComponentsWithStats(grown)
    found = []
    for number, (x, y, width, height, _) in enumerate(stats[1:].tolist(), 1):
        window = np.s_[y : y + height, x : x + width]
        found.append(
            with_bitmap(Box(label, (0, 0, 0, 0)), bitmap[window] & (parts[window] == number), x, y)
        )
    return [replace(box, id="") for box in found if box]


def one_outline(box: Box) -> Polygon:
    """A single polygon for an object. Its parts and holes are joined by cuts of no width."""
    rings = _rings(box, box.mask) if box.mask else [np.reshape(p, (-1, 2)) for p in box.polygons]
    joined, *others = rings or [np.reshape(corners(box.xyxy), (-1, 2))]
    for ring in others:
        gaps = np.linalg.norm(joined[:, None] - ring, axis=2)
        at, start = np.unravel_index(gaps.argmin(), gaps.shape)
        joined = np.vstack([joined[: at + 1], ring[start:], ring[: start + 1], joined[at:]])
    return tuple(joined.clip(box.xyxy[:2], box.xyxy[2:]).round(2).ravel().tolist())


def with_outline(box: Box, outline: Polygon) -> Box:
    """The box fitted to one polygon. Its mask stays if it still fits."""
    outline = outline if area(envelope(outline)) else corners(box.xyxy)
    mask = box.mask if envelope(outline) == box.xyxy else None
    return replace(box, xyxy=envelope(outline), polygons=(outline,), mask=mask)


def _rings(box: Box, mask: Mask) -> Sequence[Array]:
    edges = np.diff(mask.bitmap(), prepend=False, append=False)
    rows, columns = (axis.reshape(-1, 2) for axis in np.nonzero(edges))
    runs = shapely.box(columns[:, 0], rows[:, 0], columns[:, 1], rows[:, 0] + 1)
    shape = shapely.orient_polygons(shapely.simplify(shapely.union_all(runs), _TOLERANCE))
    scale = box.width / mask.width, box.height / mask.height
    rings = shapely.get_rings(shapely.get_parts(shape))
    return [shapely.get_coordinates(ring)[:-1] * scale + box.xyxy[:2] for ring in rings]


def oriented_box(box: Box, frame: tuple[int, int]) -> Polygon:
    """The corners of the least rectangle around an object, held inside a frame of that size."""
    points = np.reshape(one_outline(box), (-1, 2))
    if len(points) != 4:
        points = cv2.boxPoints(cv2.minAreaRect(points.astype(np.float32))).astype(float)
    return tuple(points.clip(0, frame).round(2).ravel().tolist())
