"""Labelled boxes and their geometry. Coordinates are 0-based pixel edges of the upright image."""

import cmath
import math
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

Rect = tuple[float, float, float, float]  # x0, y0, x1, y1
Polygon = tuple[float, ...]  # x, y, x, y, ...

DECIMALS = 2  # Coordinates are held to 0.01 px, so that repeated conversions do not drift.


class Box(Struct, frozen=True, gc=False):
    """One object. `polygons` is its outline, in one or more parts, where that is known."""

    label: str
    xyxy: Rect
    polygons: tuple[Polygon, ...] = ()
    difficult: bool = False
    crowd: bool = False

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
        return replace(self, xyxy=envelope(move(self.xyxy)), polygons=polygons)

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


def clip_polygon(polygon: Polygon, window: Rect) -> Polygon:
    """The part of a polygon inside a window (Sutherland-Hodgman); empty if there is none."""
    points = list(zip(polygon[::2], polygon[1::2], strict=True))
    for side, limit in enumerate(window):
        axis, sign = side % 2, 1 if side < 2 else -1
        kept = []
        for before, point in zip(points[-1:] + points[:-1], points, strict=True):
            was, now = sign * (before[axis] - limit), sign * (point[axis] - limit)
            if was * now < 0:
                t = was / (was - now)
                x, y = (p + t * (q - p) for p, q in zip(before, point, strict=True))
                kept.append((x, y))
            if now >= 0:
                kept.append(point)
        points = kept
    return tuple(value for point in points for value in point)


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
