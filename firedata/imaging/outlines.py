"""Cut boxes and their outlines to a window, and measure how much of them something covers."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import batched
from typing import TYPE_CHECKING

from msgspec.structs import replace

from firedata.core.boxes import Box, Polygon, Rect, area, intersection, outline_envelope

if TYPE_CHECKING:  # shapely is slow to import, and plain boxes are cut without it.
    import shapely


@lru_cache(maxsize=4096)
def shape_of(polygons: tuple[Polygon, ...]) -> shapely.Geometry:
    """The area inside an outline. One that crosses itself counts every loop."""
    import shapely

    parts = [shapely.Polygon(batched(p, 2, strict=True)) for p in polygons if len(p) >= 6]
    return shapely.union_all(shapely.make_valid(parts, method="structure", keep_collapsed=False))


def object_area(box: Box) -> float:
    """The square pixels inside a box's outline, or inside the box if it has none."""
    return (box.polygons and shape_of(box.polygons).area) or area(box.xyxy)


def cut_to(box: Box, window: Rect) -> Box | None:
    """The part of an object inside a window, with its box refitted; None if nothing of it shows."""
    part = intersection(box.xyxy, window)
    if part == box.xyxy or not area(part):
        return box if area(part) else None
    if not box.polygons or not (shape := shape_of(box.polygons)).area:
        return replace(box.clipped(part), polygons=())
    import shapely

    pieces = shapely.get_parts(shapely.intersection(shape, shapely.box(*part)))
    polygons = tuple(
        tuple(shapely.get_coordinates(piece.exterior)[:-1].ravel().tolist())
        for piece in pieces
        if piece.area > 1e-6
    )
    return replace(box.clipped(outline_envelope(polygons)), polygons=polygons) if polygons else None


def covered_share(box: Box, rectangles: Sequence[Rect]) -> float:
    """The share of a box, or of its outline if that is more, under the union of the rectangles."""
    import shapely

    parts = [part for rect in rectangles if area(part := intersection(rect, box.xyxy))]
    cover = shapely.union_all([shapely.box(*part) for part in parts])
    share: float = cover.area / area(box.xyxy)
    if box.polygons and (shape := shape_of(box.polygons)).area:
        share = max(share, shapely.intersection(shape, cover).area / shape.area)
    return share
