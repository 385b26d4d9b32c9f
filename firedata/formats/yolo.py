"""YOLO txt labels, and the layouts of YOLOv5, Ultralytics and Darknet."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import cycle
from pathlib import Path

from firedata.core.boxes import Box, envelope
from firedata.core.errors import BadFile
from firedata.core.findings import Kind
from firedata.core.paths import stem_of
from firedata.core.samples import SPLITS, Sample
from firedata.formats.annotation import Annotation, Note, class_id, numbers
from firedata.formats.declaration import (
    Export,
    Format,
    Layout,
    Parsed,
    Placed,
    class_list,
    lines,
    with_new_root,
)
from firedata.formats.label_file import LabelFile
from firedata.runtime.seals import sealed

_FAR_OUTSIDE = 2.0  # No overhang reaches this share of a side; such a value is in pixels.


def _parse(file: LabelFile) -> Parsed:
    boxes = []
    for number, line in enumerate(file.text().splitlines(), 1):
        if fields := split_row(line):
            posed = len(fields) > 7 and _has_keypoints(fields)
            boxes.append(
                box_of_row(fields[:5] if file.keypoints or posed else fields, f"line {number}")
            )
    name = file.name
    return Parsed([Annotation(file=name, stem=stem_of(name), boxes=tuple(boxes), normalised=True)])


def _has_keypoints(fields: list[str]) -> bool:
    """Whether x, y and a visibility follow a box. No outline has a coordinate of 2."""
    flags = {field.rstrip("0").rstrip(".") if "." in field else field for field in fields[7::3]}
    return len(fields) % 3 == 2 and "2" in flags and flags <= {"0", "1", "2"}


def split_row(line: str) -> list[str]:
    """The values of a row, whether spaces, commas or semicolons part them."""
    fields = line.partition("#")[0].replace(";", " ").split()
    if "," in line:
        if len(fields) >= 5 and not any("." in field for field in fields):  # Decimal commas.
            return [field.strip(",").replace(",", ".") for field in fields if field != ","]
        return " ".join(fields).replace(",", " ").split()
    return fields


def box_of_row(fields: list[str], place: str) -> Box:
    count = len(fields)
    if count < 5 or (count > 6 and count % 2 == 0):
        raise BadFile(
            f"{place}: {count} values; a row is `class x y width height`, or a class and x y pairs"
        )
    number, *values = numbers(fields, place)
    label = class_id(number, place)
    if count == 6:
        values.pop()  # A confidence.
    if max(values) > _FAR_OUTSIDE or min(values) < 1 - _FAR_OUTSIDE:
        raise BadFile(f"{place}: values must be shares of the image's size, from 0 to 1")
    if count > 6:
        return Box(label, envelope(values), (tuple(values),))
    x, y, width, height = values
    return Box(label, (x - width / 2, y - height / 2, x + width / 2, y + height / 2))


def _rows(sample: Sample, classes: Sequence[str]) -> bytes:
    width, height = sample.image.width, sample.image.height
    digits = 6 if max(width, height) <= 5000 else 8  # Enough to give 0.01 px back.
    rows = ""
    for box in sample.boxes:
        x0, y0, x1, y1 = box.xyxy
        x, y = (x0 + x1) / 2 / width, (y0 + y1) / 2 / height
        w, h = (x1 - x0) / width, (y1 - y0) / height
        rows += f"{classes.index(box.label)} {x:.{digits}f} {y:.{digits}f} "
        rows += f"{w:.{digits}f} {h:.{digits}f}\n"
    return rows.encode()


def _yolo_label(placed: Placed, classes: Sequence[str]) -> tuple[str, bytes]:
    sample = placed.sample
    return f"labels/{sample.subset}/{sample.name}.txt", _rows(sample, classes)


def _traced(turned: bool, sample: Sample, classes: Sequence[str]) -> tuple[list[Box], list[Note]]:
    """Each object with the one polygon of its row: its outline, or if `turned` its four corners."""
    from firedata.imaging.shapes import one_outline, oriented_box, with_outline

    frame = sample.image.width, sample.image.height
    boxes = [
        with_outline(b, oriented_box(b, frame) if turned else one_outline(b)) for b in sample.boxes
    ]
    bare = [box for box in sample.boxes if not (turned or box.mask or box.polygons)]
    return boxes, [(Kind.NO_SHAPE, box.label) for box in bare]


def _polygon_label(placed: Placed, classes: Sequence[str]) -> tuple[str, bytes]:
    sample, rows = placed.sample, []
    for box in sample.boxes:
        points = zip(box.polygons[0], cycle((sample.image.width, sample.image.height)))
        rows.append(
            f"{classes.index(box.label)} {' '.join(f'{v / side:.7f}' for v, side in points)}"
        )
    return f"labels/{sample.subset}/{sample.name}.txt", lines(rows).encode()


def quoted(text: str) -> str:
    """A YAML string in ASCII: YOLOv5 opens its files in the locale's encoding."""
    return '"{}"'.format(text.encode("unicode_escape").decode().replace('"', '\\"'))


def _data_yaml(export: Export) -> dict[str, str]:
    # Trainers demand a val entry. With no val set it names an empty folder, and never train.
    splits = [split for split in SPLITS if split != "test" or export.data.subset(split)]
    text = lines(
        [
            f"path: {quoted(export.root.as_posix())}",
            *(f"{split}: images/{split}" for split in splits),
            f"nc: {len(export.data.classes)}",
            f"names: [{', '.join(map(quoted, export.data.classes))}]",
        ]
    )
    return {
        "data.yaml": sealed(text.encode(), "yaml").decode(),
        **{f"images/{split}/": "" for split in splits},
    }


def _repoint_yaml(root: Path) -> dict[str, str]:
    kept = (root / "data.yaml").read_text("utf-8").splitlines()
    rest = [line for line in kept if not line.startswith(("path:", "# firedata-seal"))]
    return {"data.yaml": lines([f"path: {quoted(root.as_posix())}", *rest])}


def _darknet_label(placed: Placed, classes: Sequence[str]) -> tuple[str, bytes]:
    return placed.file.rpartition(".")[0] + ".txt", _rows(placed.sample, classes)


_DARKNET_LISTS = {"train": "train.txt", "val": "valid.txt", "test": "test.txt"}


def _darknet_files(export: Export) -> dict[str, str]:
    root = export.root.as_posix()
    files = {
        _DARKNET_LISTS[split]: lines(f"{root}/{placed.file}" for placed in export.part(split))
        for split in SPLITS
    }
    settings = {
        "train": "train.txt",
        "valid": "valid.txt",
        "names": "obj.names",
        "backup": "backup",
    }
    files["obj.data"] = lines(
        [
            f"classes = {len(export.data.classes)}",
            *(f"{k} = {root}/{v}" for k, v in settings.items()),
        ]
    )
    return {**files, "obj.names": lines(export.data.classes), "backup/": ""}


def _repoint_darknet(root: Path) -> dict[str, str]:
    image_root = r"^.*(?=/(train|val|test)/[^/\n]+$)"
    files = {name: with_new_root(root / name, image_root, root) for name in _DARKNET_LISTS.values()}
    return {**files, "obj.data": with_new_root(root / "obj.data", r"(?<== ).*(?=/[^/\n]+$)", root)}


_YOLO = Layout(
    lambda sample: f"images/{sample.subset}", _yolo_label, _data_yaml, repoint=_repoint_yaml
)
# Darknet passes label paths to a shell unquoted, and drops every space in its .data file.
_DARKNET = Layout(
    lambda sample: sample.subset,
    _darknet_label,
    _darknet_files,
    image_formats=frozenset({"jpeg", "png", "bmp"}),
    not_in_names=re.compile(r"[^A-Za-z0-9._-]|^[.-]|(?<=^.{100}).+"),
    spaces_in_root=False,
    repoint=_repoint_darknet,
)
FORMAT = Format(
    "yolo",
    ".txt",
    _parse,
    {
        "yolo": _YOLO,
        "yolo-seg": _YOLO._replace(label_file=_polygon_label, fit=partial(_traced, False)),
        "yolo-obb": _YOLO._replace(label_file=_polygon_label, fit=partial(_traced, True)),
        "yolo-txt": Layout(_YOLO.image_folder, _yolo_label, class_list, for_trainers=False),
        "darknet": _DARKNET,
    },
    numbered=True,
    absent_is_negative=True,
)
