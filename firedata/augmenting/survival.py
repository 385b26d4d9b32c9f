"""The one rule for what a crop does to a box."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from firedata.core.boxes import (
    Box,
    Polygon,
    Rect,
    area,
    clip_polygon,
    envelope,
    intersection,
    polygon_area,
)

LEAST_SHARE = 0.4  # Of the object, for a cut one to keep its box.
LEAST_FILL = 0.25  # Of the crop, for an object that is too large to show that much.
LEAST_SIDE = 4  # Output pixels, for the box of a cut object.


class Cropped(NamedTuple):
    kept: list[Box]  # Cut to the window, in the source's coordinates.
    slivers: list[Rect]  # Visible, and too little to label: a crop with any must not be used as is.
    shown: float  # The least share that shows of a kept object.


def crop_boxes(boxes: Sequence[Box], window: Rect, scale: float = 1) -> Cropped:
    """Each object is wholly out, usefully visible, or a sliver. `scale` is the crop's zoom."""
    kept, slivers, shown = [], [], 1.0
    for box in boxes:
        part = intersection(box.xyxy, window)
        if part == box.xyxy:
            kept.append(box)
            continue
        if not (visible := area(part)):
            continue
        share = visible / area(box.xyxy)
        polygons: tuple[Polygon, ...] = ()
        if whole := sum(map(polygon_area, box.polygons)):
            polygons, points = _clip_outline(box.polygons, part)
            if not polygons:
                continue
            part, visible = envelope(points), sum(map(polygon_area, polygons))
            share = visible / whole
        thick = min(part[2] - part[0], part[3] - part[1]) * scale >= LEAST_SIDE
        if thick and (share >= LEAST_SHARE or visible >= LEAST_FILL * area(window)):
            kept.append(replace(box, xyxy=part, polygons=polygons))
            shown = min(shown, share)
        else:
            slivers.append(part)
    return Cropped(kept, slivers, shown)


def _clip_outline(
    polygons: Sequence[Polygon], window: Rect
) -> tuple[tuple[Polygon, ...], list[float]]:
    """The visible parts of an outline, and the points that bound them."""
    parts = []
    points: list[float] = []
    for polygon in polygons:
        part = clip_polygon(polygon, window)
        if polygon_area(part) > 1e-6:
            parts.append(part)
            for x, y in zip(part[::2], part[1::2], strict=True):
                # Clipping a shape that bends around a corner leaves a stray point there.
                at_corner = min(abs(x - window[0]), abs(x - window[2])) < 1e-6
                at_corner &= min(abs(y - window[1]), abs(y - window[3])) < 1e-6
                if not at_corner or _touches(polygon, x, y):
                    points += x, y
    return tuple(parts), points


def _touches(polygon: Polygon, x: float, y: float) -> bool:
    return polygon_area(clip_polygon(polygon, (x - 0.5, y - 0.5, x + 0.5, y + 0.5))) > 1e-6
