"""Cut boxes and their outlines to a window, and measure how much of them something covers."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import batched
from typing import TYPE_CHECKING

from msgspec.structs import replace

from firedata.core.boxes import Box, Polygon, Rect, area, intersection, outline_envelope
from firedata.core.masks import Mask

if TYPE_CHECKING:  # shapely is slow to import, and plain boxes are cut without it.
    import shapely


@lru_cache(maxsize=4096)
def shape_of(polygons: tuple[Polygon, ...]) -> shapely.Geometry:
    """The area inside an outline. One that crosses itself counts every loop."""
    import shapely

    parts = [shapely.Polygon(batched(p, 2, strict=True)) for p in polygons if len(p) >= 6]
    return shapely.union_all(shapely.make_valid(parts, method="structure", keep_collapsed=False))


def object_area(box: Box) -> float:
    """The square pixels of a box's mask or outline, or of the box if it has neither."""
    if mask := box.mask:
        return area(box.xyxy) * max(sum(mask.runs[1::2]), 1) / (mask.width * mask.height)
    return (box.polygons and shape_of(box.polygons).area) or area(box.xyxy)


def cut_to(box: Box, window: Rect) -> Box | None:
    """The part of an object inside a window, with its box refitted; None if nothing of it shows."""
    part = intersection(box.xyxy, window)
    if part == box.xyxy or not area(part):
        return box if area(part) else None
    if box.mask:
        return _refitted(replace(box.clipped(part), polygons=()))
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


def _refitted(box: Box) -> Box | None:
    """The box drawn in to the set pixels of its mask, or None if there are none."""
    bitmap = box.mask.bitmap() if box.mask else None
    if bitmap is None or not bitmap.any():
        return None
    rows, columns = (bitmap.any(axis=axis).nonzero()[0].tolist() for axis in (1, 0))
    x0, y0, x1, y1 = columns[0], rows[0], columns[-1] + 1, rows[-1] + 1
    scale = box.width / bitmap.shape[1], box.height / bitmap.shape[0]
    xyxy = Box("", (x0, y0, x1, y1)).moved(*scale, *box.xyxy[:2]).xyxy
    return replace(box, xyxy=xyxy, mask=Mask.of(bitmap[y0:y1, x0:x1])) if area(xyxy) else None


def covered_share(box: Box, rectangles: Sequence[Rect]) -> float:
    """The share of a box, or of its mask or outline if that is more, under the rectangles."""
    import shapely

    parts = [part for rect in rectangles if area(part := intersection(rect, box.xyxy))]
    cover = shapely.union_all([shapely.box(*part) for part in parts])
    share: float = cover.area / area(box.xyxy)
    if box.mask:
        hidden = sum(object_area(cut) for part in parts if (cut := cut_to(box, part)))
        share = max(share, hidden / object_area(box))
    elif box.polygons and (shape := shape_of(box.polygons)).area:
        share = max(share, shapely.intersection(shape, cover).area / shape.area)
    return share
