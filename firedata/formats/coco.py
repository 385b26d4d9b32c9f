"""COCO JSON: one file for each split."""

import json
from collections.abc import Iterable
from functools import partial
from itertools import batched
from typing import Any

from firedata.core.boxes import (
    DECIMALS,
    Box,
    Polygon,
    Rect,
    corners,
    edge_gap,
    intersection,
    outline_envelope,
    polygon_area,
)
from firedata.core.errors import BadFile
from firedata.core.masks import Mask
from firedata.core.paths import name_of, stem_of
from firedata.core.records import BATCH
from firedata.core.samples import ImageFile, Split
from firedata.formats.annotation import Annotation, declared_size, numbers, split_named
from firedata.formats.declaration import Export, Format, Layout, Parsed
from firedata.formats.label_file import LabelFile
from firedata.imaging.probe import MAX_PIXELS


def recognises(document: Any) -> bool:
    """Whether this is a detection file; a caption file has images and annotations too."""
    if not isinstance(document, dict):
        return False
    entries = document.get("annotations")
    first = entries[0] if isinstance(entries, list) and entries else None
    boxed = isinstance(first, dict) and ("bbox" in first or "category_id" in first)
    return "images" in document and ("categories" in document or boxed)


def _parse(label_file: LabelFile) -> Parsed | None:
    if not recognises(document := label_file.json()):
        return None
    file = label_file.name
    categories = _by_id(document, "categories", "name")
    images = _by_id(document, "images", "file_name")
    names = {key: str(category["name"]) for key, category in categories.items()}
    boxes: dict[str, list[Box]] = {key: [] for key in images}
    faults: dict[str, str] = {}
    errors = []
    for number, entry in enumerate(_objects(document, "annotations"), 1):
        place = f"annotation {entry.get('id', number)}"
        image = id_key(entry.get("image_id"))
        if image not in images:
            errors.append(f"{place}: image_id {image} is not in the list of images")
            continue
        try:
            boxes[image].append(_box(entry, names, place))
        except BadFile as error:
            faults.setdefault(image, f"{error} (image {images[image]['file_name']})")
    split = split_named(stem_of(file), among_any_words=True)
    info = document.get("info")
    # It declares a phone photo's stored size, and draws on the upright picture.
    label_studio = isinstance(info, dict) and info.get("contributor") == "Label Studio"
    annotations = [
        Annotation(
            file=file,
            image=str(image["file_name"]).replace("\\", "/"),
            size=declared_size(image.get("width"), image.get("height")),
            boxes=tuple(boxes[key]),
            split=split,
            upright_frame=label_studio,
            # A file of images alone, such as test-dev's, says nothing of what they show.
            error=faults.get(key, "" if "annotations" in document else 'no "annotations" list'),
        )
        for key, image in images.items()
    ]
    used = {box.label for found in boxes.values() for box in found}
    # Roboflow lists the project itself as the parent of every class.
    parents = [
        c.get("supercategory") for c in categories.values() if c["name"] != c.get("supercategory")
    ]
    order = sorted(names, key=lambda key: (len(key), key))
    classes = tuple(names[key] for key in order if names[key] in used or names[key] not in parents)
    return Parsed(annotations + [Annotation(file=file, error=error) for error in errors], classes)


def id_tables(document: dict[str, Any]) -> tuple[dict[str, str], dict[str, str]]:
    """The file of each image id, and the name of each category id."""
    images, categories = (
        _by_id(document, "images", "file_name"),
        _by_id(document, "categories", "name"),
    )
    files = {key: str(image["file_name"]).replace("\\", "/") for key, image in images.items()}
    return files, {key: str(category["name"]) for key, category in categories.items()}


def id_key(value: object) -> str:
    """An id in a form in which 1, 1.0 and "1" are equal."""
    return str(value).removesuffix(".0")


def _objects(document: dict[str, Any], table: str) -> list[dict[str, Any]]:
    entries = document.get(table) or []
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise BadFile(f'"{table}" is not a list of objects')
    return entries


def _by_id(document: dict[str, Any], table: str, field: str) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for number, entry in enumerate(_objects(document, table), 1):
        value = entry.get(field)
        if "id" not in entry or not isinstance(value, str | int) or not str(value).strip():
            raise BadFile(f'entry {number} of "{table}" lacks "id" or "{field}"')
        if found.setdefault(id_key(entry["id"]), entry)[field] != value:
            raise BadFile(f'"{table}" gives id {entry["id"]} to two different entries')
    return found


def _box(entry: dict[str, Any], names: dict[str, str], place: str) -> Box:
    category = id_key(entry.get("category_id"))
    if category not in names:
        raise BadFile(f'{place}: category_id {category} has no name in "categories"')
    segmentation, bbox = entry.get("segmentation"), entry.get("bbox")
    polygons, attributes = _polygons(segmentation, place), entry.get("attributes")
    attributes = attributes if isinstance(attributes, dict) else {}
    painted = isinstance(segmentation, dict)
    if bbox and not (isinstance(bbox, list) and len(bbox) == 4):
        raise BadFile(f"{place}: bbox is not [x, y, width, height]")
    x, y, width, height = numbers(bbox or (0, 0, 0, 0), place)
    xyxy = x, y, x + width, y + height
    if width and height:
        if not polygons and (degrees := numbers([attributes.get("rotation") or 0], place)[0]):
            polygons = (corners(xyxy, degrees),)  # CVAT writes a turned box unturned.
            xyxy = outline_envelope(polygons)
    elif polygons:
        xyxy = outline_envelope(polygons)
    elif not bbox and not painted:
        raise BadFile(f"{place}: it has no bbox and no segmentation")
    if polygons and edge_gap(intersection(outline_envelope(polygons), xyxy), xyxy) > 2:
        polygons = ()  # An outline may overhang a clipped box, but one that falls short is stale.
    mask = None
    if isinstance(segmentation, dict):
        extent, mask = _run_lengths(segmentation, place)
        if not (width and height) or edge_gap(extent, xyxy) <= 1:
            xyxy = extent
        else:
            mask = None
    # CVAT, known by its `occluded`, sets iscrowd to say that a mask is in run lengths.
    crowd = entry.get("iscrowd") in (1, "1") and not (painted and "occluded" in attributes)
    return Box(names[category], xyxy, polygons, crowd=crowd, mask=mask)


def _run_lengths(segmentation: dict[str, Any], place: str) -> tuple[Rect, Mask | None]:
    """The box around a mask's set pixels, and the mask inside it."""
    from pycocotools import mask

    try:
        height, width = map(int, segmentation["size"])
        if isinstance(counts := segmentation["counts"], list):
            if sum(counts) != height * width or min(counts) < 0:
                raise ValueError
            segmentation = mask.frPyObjects(segmentation, height, width)
        if not 0 < height * width <= MAX_PIXELS:
            raise ValueError
        x, y, across, down = map(int, mask.toBbox(segmentation))
        bitmap = mask.decode(segmentation)[y : y + down, x : x + across]
    except KeyError, TypeError, ValueError, OverflowError:
        raise BadFile(f"{place}: its run lengths do not describe a mask of its size") from None
    return (x, y, x + across, y + down), Mask.of(bitmap) if bitmap.size else None


def _polygons(segmentation: object, place: str) -> tuple[Polygon, ...]:
    """The outlines of a segmentation. Run-length masks give none."""
    if not isinstance(segmentation, list):
        return ()
    parts = [p for p in segmentation if isinstance(p, list) and len(p) >= 6 and len(p) % 2 == 0]
    return tuple(tuple(numbers(part, place)) for part in parts)


def _document(export: Export, split: Split) -> str:
    ids = {label: number for number, label in enumerate(export.data.classes, export.first_id)}
    parent = "object"
    while parent in ids:
        parent += "s"
    categories = ({"id": i, "name": name, "supercategory": parent} for name, i in ids.items())
    images = (
        {"id": i, "file_name": name_of(file), "width": s.image.width, "height": s.image.height}
        for i, (s, file) in enumerate(export.part(split), 1)
    )
    boxes = (
        (i, box, s.image) for i, s in enumerate(export.data.subset(split), 1) for box in s.boxes
    )
    annotations = (
        {"id": number, "image_id": image_id, "category_id": ids[box.label], **_geometry(box, image)}
        for number, (image_id, box, image) in enumerate(boxes, 1)
    )
    return (
        '{"info":{"description":"Written by firedata"},"licenses":[],'
        f'"categories":[{_items(categories)}],"images":[{_items(images)}],'
        f'"annotations":[{_items(annotations)}]}}'
    )


def _geometry(box: Box, image: ImageFile) -> dict[str, Any]:
    covered = sum(map(polygon_area, box.polygons)) or box.width * box.height
    segmentation: object = box.polygons
    if box.mask:  # Run lengths keep its holes.
        from pycocotools import mask

        from firedata.imaging.shapes import bitmap_in

        bitmap = bitmap_in(box, (0, 0, image.width, image.height))
        runs, covered = mask.encode(bitmap.astype("u1", order="F")), int(bitmap.sum())
        segmentation = {"size": runs["size"], "counts": runs["counts"].decode()}
    return {
        "bbox": [round(v, DECIMALS) for v in (*box.xyxy[:2], box.width, box.height)],
        "area": max(round(covered, DECIMALS), 0.01),
        "iscrowd": int(box.crowd),
        "segmentation": segmentation,
    }


def _items(values: Iterable[object]) -> str:
    """The inside of a JSON list. ASCII, as pycocotools opens the file in the locale's encoding."""
    return ",".join(
        json.dumps(batch, separators=(",", ":"))[1:-1]
        for batch in batched(values, BATCH, strict=False)
    )


def _index_files(pattern: str, folders: dict[Split, str], export: Export) -> dict[str, str]:
    return {pattern.format(folders[split]): _document(export, split) for split in export.splits()}


_YEARS: dict[Split, str] = {"train": "train2017", "val": "val2017", "test": "test2017"}
_ROBOFLOW: dict[Split, str] = {"train": "train", "val": "valid", "test": "test"}

_COCO = Layout(
    lambda sample: _YEARS[sample.subset],
    index_files=partial(_index_files, "annotations/instances_{}.json", _YEARS),
    beside="coco",
)
_RFDETR = Layout(
    lambda sample: _ROBOFLOW[sample.subset],
    index_files=partial(_index_files, "{}/_annotations.coco.json", _ROBOFLOW),
)
FORMAT = Format("coco", ".json", _parse, {"coco": _COCO, "rfdetr": _RFDETR}, file_per_image=False)
