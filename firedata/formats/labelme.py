"""LabelMe JSON, of every version: one file for each image."""

import base64
import io
import math
import re
from collections.abc import Sequence
from typing import Any

import msgspec

from firedata.core.boxes import (
    Box,
    Rect,
    corners,
    edge_gap,
    envelope,
    intersection,
    outline_envelope,
)
from firedata.core.errors import BadFile
from firedata.core.findings import Kind
from firedata.core.masks import Mask
from firedata.core.paths import name_of, stem_of
from firedata.formats.annotation import RESERVED_LABELS, Annotation, Note, declared_size, numbers
from firedata.formats.declaration import Format, Layout, Parsed, Placed
from firedata.formats.label_file import LabelFile

_NO_AREA = frozenset({"point", "points", "line", "linestrip"})
_OUTLINES = frozenset({"polygon", "oriented_rectangle", "rotation", "quadrilateral", "circle"})
_UPRIGHT = frozenset({"rectangle", "mask", "cuboid"})  # Their points give a box, and no outline.
_CIRCLE_CORNERS = 32


def _parse(file: LabelFile) -> Parsed | None:
    document = file.json()
    if not isinstance(document, dict) or not ("shapes" in document or "imagePath" in document):
        return None
    return Parsed([_annotation(document, file.name)])


def _annotation(document: dict[str, Any], file: str) -> Annotation:
    shapes = document.get("shapes")
    if not isinstance(shapes, list):
        raise BadFile('there is no "shapes" list')
    objects: dict[object, list[Box]] = {}
    notes: list[Note] = []
    for number, shape in enumerate(shapes, 1):
        place = f"shape {number}"
        label = shape.get("label") if isinstance(shape, dict) else None
        if not isinstance(label, str | int) or not str(label).strip():
            raise BadFile(f"{place} has no label")
        kind = str(shape.get("shape_type") or "polygon").strip().lower()
        if label in RESERVED_LABELS:
            notes.append((Kind.RESERVED_LABEL, f"{place}: {label}"))
        elif kind in _NO_AREA:
            notes.append((Kind.NO_AREA, f"{place}: a {kind} labelled {label}"))
        else:
            group = shape.get("group_id")
            key = number if group in (None, "") else (str(label).strip().casefold(), str(group))
            objects.setdefault(key, []).append(_shape(shape, str(label), kind, place))
    return Annotation(
        file=file,
        stem=stem_of(file),
        image=str(document.get("imagePath") or "").replace("\\", "/"),
        size=declared_size(document.get("imageWidth"), document.get("imageHeight")),
        boxes=tuple(map(_joined, objects.values())),
        stored_frame=_predates_exif(document),
        embedded=bool(document.get("imageData")),
        notes=tuple(notes),
    )


def _predates_exif(document: dict[str, Any]) -> bool:
    """LabelMe has turned photos upright since 3.7."""
    if version := re.match(r"(\d+)\.(\d+)", str(document.get("version"))):
        return "lineColor" in document and (int(version[1]), int(version[2])) < (3, 7)
    return "lineColor" in document


def _shape(shape: dict[str, Any], label: str, kind: str, place: str) -> Box:
    try:
        points = numbers([value for x, y in shape["points"] for value in (x, y)], place)
    except KeyError, TypeError, ValueError:
        raise BadFile(f"{place}: its points are not a list of [x, y] pairs") from None
    if kind not in _OUTLINES and kind not in _UPRIGHT:
        raise BadFile(f"{place}: unknown shape_type {kind!r}")
    if (len(points) < 4 and kind != "polygon") or not points:
        raise BadFile(f"{place}: a {kind} has too few points")
    if kind == "circle":
        points = _circle(*points[:4])
    xyxy, mask = _painted(shape, points, place) if kind == "mask" else (envelope(points), None)
    outlined = kind in _OUTLINES and len(points) >= 6
    flags = shape["flags"] if isinstance(shape.get("flags"), dict) else {}
    return Box(
        label,
        xyxy,
        (tuple(points),) if outlined else (),
        difficult=True in (flags.get("difficult"), shape.get("difficult")),
        crowd=flags.get("iscrowd") is True,
        mask=mask,
    )


def _circle(x: float, y: float, rim_x: float, rim_y: float) -> list[float]:
    radius = math.hypot(rim_x - x, rim_y - y)
    angles = [math.tau * corner / _CIRCLE_CORNERS for corner in range(_CIRCLE_CORNERS)]
    return [v for a in angles for v in (x + radius * math.cos(a), y + radius * math.sin(a))]


def _painted(shape: dict[str, Any], points: list[float], place: str) -> tuple[Rect, Mask | None]:
    """The box and the mask of the set pixels in a patch, whose corners are both inclusive."""
    x0, y0, x1, y1 = map(int, envelope(points))
    if not shape.get("mask"):
        return (x0, y0, x1 + 1, y1 + 1), None
    import numpy as np
    from PIL import Image

    try:
        with Image.open(io.BytesIO(base64.b64decode(shape["mask"])), formats=["PNG"]) as patch:
            left, top, right, bottom = patch.convert("L").getbbox() or (0, 0, 0, 0)
            bitmap = np.asarray(patch.convert("L"))[top:bottom, left:right]
    except OSError, TypeError, ValueError, Image.DecompressionBombError:
        raise BadFile(f"{place}: its mask is not a base64 PNG") from None
    return (x0 + left, y0 + top, x0 + right, y0 + bottom), Mask.of(bitmap) if bitmap.size else None


def _joined(parts: list[Box]) -> Box:
    """One object from the shapes of a group."""
    if len(parts) == 1:
        return parts[0]
    polygons = tuple(part.polygons[0] if part.polygons else corners(part.xyxy) for part in parts)
    difficult, crowd = any(part.difficult for part in parts), any(part.crowd for part in parts)
    return Box(
        parts[0].label, outline_envelope(polygons), polygons, difficult=difficult, crowd=crowd
    )


def _embedded_image(file: LabelFile) -> bytes:
    try:
        return base64.b64decode(file.json()["imageData"].rpartition("base64,")[2])
    except AttributeError, ValueError:
        raise BadFile("imageData is not base64") from None


def _label_file(placed: Placed, classes: Sequence[str]) -> tuple[str, bytes]:
    image = placed.sample.image
    frame = (0, 0, image.width, image.height)
    shapes = []
    for group, box in enumerate(placed.sample.boxes):
        # LabelMe has no box apart from the outline, so an outline must give the same box back.
        outlined = box.polygons and not edge_gap(
            intersection(outline_envelope(box.polygons), frame), box.xyxy
        )
        parts = box.polygons if outlined else (box.xyxy,)
        flags = {"difficult": box.difficult, "iscrowd": box.crowd}
        shapes += [
            {
                "label": box.label,
                "points": list(zip(part[::2], part[1::2], strict=True)),
                "group_id": group if len(parts) > 1 else None,
                "description": "",
                "shape_type": "polygon" if outlined else "rectangle",
                "flags": {name: True for name, value in flags.items() if value},
                "mask": None,
            }
            for part in parts
        ]
    document: dict[str, Any] = {
        "version": "5.5.0",
        "flags": {},
        "shapes": shapes,
        "imagePath": name_of(placed.file),
        "imageData": None,
        "imageHeight": image.height,
        "imageWidth": image.width,
    }
    text = msgspec.json.format(msgspec.json.encode(document), indent=2)
    return placed.file.rpartition(".")[0] + ".json", text


FORMAT = Format(
    "labelme",
    ".json",
    _parse,
    {"labelme": Layout(lambda sample: sample.subset, _label_file, for_trainers=False)},
    embedded_image=_embedded_image,
)
