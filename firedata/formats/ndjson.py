"""Ultralytics' NDJSON: a line for the dataset, then one for each image. It is read, not written."""

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from firedata.core.errors import BadFile
from firedata.formats.annotation import Annotation, split_named
from firedata.formats.declaration import Format, Parsed
from firedata.formats.label_file import LabelFile
from firedata.formats.yolo import box_of_row

_KINDS = {
    "boxes": 5,
    "bboxes": 5,
    "pose": 5,
    "segments": None,
    "obb": None,
}  # The values that count.


class _Header(Struct, tag_field="type", tag="dataset"):
    class_names: dict[int, str]


class _Image(Struct, tag_field="type", tag="image"):
    file: str
    split: str = ""
    annotations: dict[str, list[list[float]]] | None = None


def _parse(file: LabelFile) -> Parsed | None:
    rows = [
        (number, line) for number, line in enumerate(file.text().split("\n"), 1) if line.strip()
    ]
    if not rows or "class_names" not in rows[0][1]:
        return None
    try:
        names = dict(sorted(msgspec.json.decode(rows[0][1], type=_Header).class_names.items()))
    except msgspec.DecodeError as error:
        raise BadFile(f"line {rows[0][0]}: {error}") from None
    return Parsed([_annotation(file.name, *row, names) for row in rows[1:]], tuple(names.values()))


def _annotation(file: str, number: int, line: str, names: dict[int, str]) -> Annotation:
    try:
        image = msgspec.json.decode(line, type=_Image)
    except msgspec.DecodeError as error:
        return Annotation(file=file, error=f"line {number}: {error}")
    place = f"line {number}"
    found = Annotation(file=file, image=image.file, split=split_named(image.split), normalised=True)
    try:
        for kind, rows in (image.annotations or {}).items():
            if kind not in _KINDS:
                raise BadFile(f"{place}: {kind} are neither boxes nor outlines")
            for box in (box_of_row(list(map(str, row[: _KINDS[kind]])), place) for row in rows):
                if not names.get(int(box.label), "").strip():
                    raise BadFile(f"{place}: class id {box.label} has no name in class_names")
                found.boxes += (replace(box, label=names[int(box.label)]),)
    except BadFile as error:
        found.error = str(error)
    return found


FORMAT = Format("ndjson", ".ndjson", _parse, {}, file_per_image=False)
