"""CVAT's own XML 1.1, for images and for the tracks of a video."""

import cmath
import math
from collections import defaultdict
from collections.abc import Iterable
from itertools import batched, count
from typing import TYPE_CHECKING

from msgspec.structs import replace

from firedata.core.boxes import (
    SOURCE,
    Box,
    Maker,
    corners,
    envelope,
    intersection,
    outline_envelope,
)
from firedata.core.errors import BadFile
from firedata.core.findings import Kind
from firedata.core.masks import Mask
from firedata.core.samples import Sample
from firedata.formats.annotation import Annotation, Note, declared_size, numbers, split_named
from firedata.formats.declaration import Export, Format, Layout, Parsed
from firedata.formats.label_file import LabelFile
from firedata.imaging.probe import MAX_PIXELS

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_SHAPES = "box", "polygon", "ellipse", "mask", "polyline", "points", "cuboid", "skeleton"
_MOST_FRAMES = 10_000_000


def _parse(file: LabelFile) -> Parsed | None:
    root = file.xml()
    if root.tag != "annotations" or next(root.iterchildren("meta", "image", "track"), None) is None:
        return None
    found = [
        _annotation(
            Annotation(
                file=file.name,
                image=image.get("name", "").replace("\\", "/"),
                size=declared_size(image.get("width"), image.get("height")),
                split=split_named(image.get("subset", "")),
            ),
            ((shape, shape) for shape in image.iterchildren(*_SHAPES)),
        )
        for image in root.iterchildren("image")
    ]
    names = (label.findtext("name") or "" for label in root.iterfind("meta/*/labels/label"))
    classes = tuple(filter(None, names))
    return Parsed(found if found else _frames(root, file.name), classes or None)


def _frames(root: Element, file: str) -> list[Annotation]:
    """Each frame of a video, under the name that CVAT exports it with. It fills in the tracks."""
    shown = defaultdict(list)
    for track in root.iterchildren("track"):
        for shape in track.iterchildren(*_SHAPES):
            if shape.get("outside") != "1":
                shown[int(numbers([shape.get("frame")], f"line {shape.sourceline}")[0])].append(
                    (shape, track)
                )
    if root.find("meta/project") is not None:
        raise BadFile("a project's videos share their frame numbers; export each task by itself")
    facts = [
        root.findtext(f"meta/*/{name}") or ""
        for name in ("start_frame", "stop_frame", "frame_filter")
    ]
    start, stop, step = map(
        int, numbers((facts[0] or 0, facts[1] or -1, facts[2][5:] or 1), "meta")
    )
    if stop - start > _MOST_FRAMES or step < 1:
        raise BadFile(f"it declares frames {start} to {stop}; the limit is {_MOST_FRAMES:,}")
    size = declared_size(
        *(root.findtext(f"meta//original_size/{side}") for side in ("width", "height"))
    )
    return [
        _annotation(
            Annotation(file=file, image=f"frame_{frame:06d}.png", size=size, scene=file),
            shown[frame],
        )
        for frame in sorted({*shown, *range(start, stop + 1, step)})
    ]


def _annotation(blank: Annotation, shapes: Iterable[tuple[Element, Element]]) -> Annotation:
    """`shapes` each come with the element that has their label: themselves, or their track."""
    objects: dict[object, Box] = {}
    notes: list[Note] = []
    for shape, owner in shapes:
        try:
            box = _box(shape, owner)
        except BadFile as error:
            return replace(blank, error=f"{error} (image {blank.image})")
        if box is None:
            notes.append((Kind.NO_AREA, f"a {shape.tag} of {owner.get('label')}"))
            continue
        group = owner.get("group_id", "0") if shape.tag == "polygon" else "0"
        key = len(objects) if group == "0" else (box.label, group)
        if part := objects.get(key):
            polygons = part.polygons + box.polygons
            box = replace(part, xyxy=outline_envelope(polygons), polygons=polygons)
        objects[key] = box
    return replace(blank, boxes=tuple(objects.values()), notes=tuple(notes))


def _box(shape: Element, owner: Element) -> Box | None:
    place = f"line {shape.sourceline}"
    if not (label := owner.get("label", "").strip()):
        raise BadFile(f"{place}: it has no label")

    def values(*names: str) -> list[float]:
        return numbers(map(shape.get, names), place)

    maker = Maker("model", "cvat") if owner.get("source") == "auto" else SOURCE
    score = shape.findtext("attribute[@name='score']") if maker != SOURCE else None
    box = Box(label, (0, 0, 0, 0), maker=maker, score=numbers([score], place)[0] if score else None)
    (degrees,) = numbers([shape.get("rotation") or 0], place)
    match shape.tag:
        case "box":
            x0, y0, x1, y1 = values("xtl", "ytl", "xbr", "ybr")
            if not degrees:
                return replace(box, xyxy=(x0, y0, x1, y1))
            outline = corners((x0, y0, x1, y1), degrees)
        case "polygon":
            outline = tuple(numbers(shape.get("points", "").replace(";", ",").split(","), place))
            if len(outline) < 6 or len(outline) % 2:
                raise BadFile(f"{place}: a polygon needs three or more x,y points")
        case "ellipse":
            x, y, across, down = values("cx", "cy", "rx", "ry")
            rim = (cmath.rect(1, number * math.tau / 32) for number in range(32))
            turn = cmath.rect(1, math.radians(degrees))
            points = (complex(p.real * across, p.imag * down) * turn + complex(x, y) for p in rim)
            outline = tuple(value for point in points for value in (point.real, point.imag))
        case "mask":
            x, y, width, height = map(int, values("left", "top", "width", "height"))
            runs = tuple(map(int, numbers(shape.get("rle", "").split(","), place)))
            if (
                min(runs) < 0
                or min(width, height) < 1
                or not sum(runs) == width * height <= MAX_PIXELS
            ):
                raise BadFile(f"{place}: its run lengths do not describe a mask of its size")
            return replace(box, xyxy=(x, y, x + width, y + height), mask=Mask(width, height, runs))
        case _:
            return None
    return replace(box, xyxy=envelope(outline), polygons=(outline,))


def _document(export: Export) -> dict[str, str]:
    from lxml.builder import E
    from lxml.etree import tostring

    score = "score", "False", "text", "", ""
    fields = "name", "mutable", "input_type", "default_value", "values"
    labels = (
        E.label(E.name(name), E.attributes(E.attribute(*map(E, fields, score, strict=True))))
        for name in export.data.classes
    )
    root, groups = E.annotations(E.version("1.1"), E.meta(E.task(E.labels(*labels)))), count(1)
    for number, (sample, file) in enumerate(map(export.place, export.data.samples)):
        size = {"width": str(sample.image.width), "height": str(sample.image.height)}
        root.append(image := E.image(id=str(number), name=file.removeprefix("images/"), **size))
        for box in sample.boxes:
            facts = {"label": box.label, "occluded": "0", "z_order": "0"}
            facts["source"] = "auto" if box.maker.kind == "model" else "manual"
            facts |= {"group_id": str(next(groups))} if len(box.polygons) > 1 else {}
            for tag, geometry in _shapes(box):
                image.append(shape := E(tag, **facts, **geometry))
                if box.score is not None:
                    shape.append(E.attribute(f"{box.score:g}", name="score"))
    text = tostring(root, encoding="unicode", pretty_print=True)
    return {"annotations.xml": f'<?xml version="1.0" encoding="utf-8"?>\n{text}'}


def _shapes(box: Box) -> list[tuple[str, dict[str, str]]]:
    if box.mask and box.mask.width == box.width and box.mask.height == box.height:
        sides = map(str, (*map(round, box.xyxy[:2]), box.mask.width, box.mask.height))
        place = dict(zip(("left", "top", "width", "height"), sides, strict=True))
        return [("mask", {"rle": ", ".join(map(str, box.mask.runs))} | place)]
    points = (
        ";".join(f"{x:.2f},{y:.2f}" for x, y in batched(p, 2, strict=True)) for p in box.polygons
    )
    edges = dict(zip(("xtl", "ytl", "xbr", "ybr"), (f"{v:.2f}" for v in box.xyxy), strict=True))
    return [("polygon", {"points": text}) for text in points] or [("box", edges)]


def _fit(sample: Sample, classes: object) -> tuple[list[Box], list[Note]]:
    """A mask on whole pixels, and a box that is that of its outline."""
    boxes, frame = [], (0, 0, sample.image.width, sample.image.height)
    for box in sample.boxes:
        if box.mask:
            from firedata.imaging.shapes import bitmap_in, window_of, with_bitmap

            window = window_of(box.xyxy)
            box = with_bitmap(box, bitmap_in(box, window), *window[:2]) or replace(box, mask=None)
        elif box.polygons:
            box = replace(box, xyxy=intersection(outline_envelope(box.polygons), frame))
        boxes.append(box)
    return boxes, []


_CVAT = Layout(lambda s: f"images/{s.subset}", index_files=_document, for_trainers=False, fit=_fit)
FORMAT = Format("cvat", ".xml", _parse, {"cvat": _CVAT}, file_per_image=False)
