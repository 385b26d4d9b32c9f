"""Labelled boxes and their geometry. Coordinates are 0-based pixel edges of the upright image."""

import cmath
import math
import struct
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr, replace
from xxhash import xxh32_hexdigest

from firedata.core.masks import Mask
from firedata.core.names import unique_names

Rect = tuple[float, float, float, float]  # x0, y0, x1, y1
Polygon = tuple[float, ...]  # x, y, x, y, ...

_pack = struct.Struct("<4d").pack

DECIMALS = 2  # Coordinates are held to 0.01 px, so that repeated conversions do not drift.


class Maker(Struct, frozen=True, gc=False, omit_defaults=True):
    """Who made a box: the source that its image came from, a person since, or a named model."""

    kind: Literal["source", "person", "model"]
    name: str = ""


SOURCE, PERSON = Maker("source"), Maker("person")


class Box(Struct, frozen=True, gc=False, eq=False):
    """One object, as a label or as a prediction.

    `polygons` is its outline in one or more parts, and `mask` its pixels, where those are known.
    `score` is a model's confidence. `id` tells it from the other boxes of its image, and lasts
    through edits, renames, resizing and tiling; if none is given, it is made from `xyxy`.

    Boxes are equal if they mark an object in the same way, whatever their ids, makers and scores.
    """

    label: str
    xyxy: Rect
    polygons: tuple[Polygon, ...] = ()
    difficult: bool = False
    crowd: bool = False
    id: str = ""
    maker: Maker = SOURCE
    score: float | None = None
    mask: Mask | None = None

    def __post_init__(self) -> None:
        if not self.id:
            force_setattr(self, "id", id_for(self.xyxy))

    def _marking(self) -> tuple[object, ...]:
        return self.label, self.xyxy, self.polygons, self.difficult, self.crowd, self.mask

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Box) and self._marking() == other._marking()

    def __ne__(self, other: object) -> bool:  # A Struct's own would compare identities.
        return not self == other

    def __hash__(self) -> int:
        return hash(self._marking())

    @property
    def width(self) -> float:
        return self.xyxy[2] - self.xyxy[0]

    @property
    def height(self) -> float:
        return self.xyxy[3] - self.xyxy[1]

    def moved(self, sx: float, sy: float, dx: float, dy: float, transpose: bool = False) -> Box:
        """Swap x and y if `transpose`, then map (x, y) to (x * sx + dx, y * sy + dy)."""

        def move(points: Sequence[float]) -> Polygon:
            xs, ys = (points[1::2], points[::2]) if transpose else (points[::2], points[1::2])
            moved = list(points)
            moved[::2] = [round(x * sx + dx, DECIMALS) for x in xs]
            moved[1::2] = [round(y * sy + dy, DECIMALS) for y in ys]
            return tuple(moved)

        polygons = tuple(map(move, self.polygons))
        mask = self.mask and self.mask.oriented(transpose, sx < 0, sy < 0)
        return replace(self, xyxy=envelope(move(self.xyxy)), polygons=polygons, mask=mask)

    def clipped(self, xyxy: Rect) -> Box:
        """The box cut down to a rectangle inside it, with its mask. The outline stays as it is."""
        mask, (x0, y0, _, _) = self.mask, self.xyxy
        if mask and xyxy != self.xyxy:
            across = [(x - x0) / self.width for x in xyxy[::2]]
            down = [(y - y0) / self.height for y in xyxy[1::2]]
            mask = mask.cropped(max(across[0], 0), max(down[0], 0), across[1], down[1])
        return replace(self, xyxy=xyxy, mask=mask)

    def oriented(self, orientation: int, width: int, height: int) -> Box:
        """Apply an EXIF orientation (1-8). `width` and `height` are those of the result."""
        transpose, mirror_x, mirror_y = ORIENTATIONS[orientation]
        sx, dx = (-1, width) if mirror_x else (1, 0)
        sy, dy = (-1, height) if mirror_y else (1, 0)
        return self.moved(sx, sy, dx, dy, transpose)


# EXIF orientation: (transpose, then mirror left-right, then mirror top-bottom).
ORIENTATIONS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}


def id_for(xyxy: Rect) -> str:
    """The id of a box that was first seen at that place: eight hex digits."""
    return xxh32_hexdigest(_pack(*xyxy))


def with_distinct_ids(boxes: Iterable[Box]) -> tuple[Box, ...]:
    """The boxes of one image, with a number added to each id that repeats an earlier one."""
    boxes = tuple(boxes)
    if len({box.id for box in boxes}) == len(boxes):
        return boxes
    ids = unique_names([box.id for box in boxes])
    return tuple(replace(box, id=new) for box, new in zip(boxes, ids, strict=True))


def envelope(points: Sequence[float]) -> Rect:
    """The least rectangle around flat x, y pairs."""
    xs, ys = points[::2], points[1::2]
    return min(xs), min(ys), max(xs), max(ys)


def outline_envelope(polygons: Sequence[Polygon]) -> Rect:
    return envelope([value for polygon in polygons for value in polygon])


def area(rect: Rect) -> float:
    return max(rect[2] - rect[0], 0) * max(rect[3] - rect[1], 0)


def intersection(a: Rect, b: Rect) -> Rect:
    """The shared part of two rectangles; its area is 0 if they are apart."""
    return max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])


def iou(a: Rect, b: Rect) -> float:
    shared = area(intersection(a, b))
    return shared / (area(a) + area(b) - shared) if shared else 0.0


def edge_gap(a: Rect, b: Rect) -> float:
    """The greatest distance between matching edges."""
    return max(abs(p - q) for p, q in zip(a, b, strict=True))


def polygon_area(polygon: Polygon) -> float:
    xs, ys = polygon[::2], polygon[1::2]
    return abs(sum(xs[i - 1] * ys[i] - xs[i] * ys[i - 1] for i in range(len(xs)))) / 2


def corners(rect: Rect, degrees: float = 0) -> Polygon:
    """The four corners of a rectangle, turned clockwise on the screen about its centre."""
    x0, y0, x1, y1 = rect
    if not degrees:
        return x0, y0, x1, y0, x1, y1, x0, y1
    centre, turn = complex(x0 + x1, y0 + y1) / 2, cmath.rect(1, math.radians(degrees))
    turned = [
        (complex(*p) - centre) * turn + centre for p in ((x0, y0), (x1, y0), (x1, y1), (x0, y1))
    ]
    return tuple(value for point in turned for value in (point.real, point.imag))
