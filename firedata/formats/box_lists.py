"""Lists with a row for each image: `image x0,y0,x1,y1,id ...`, in pixels.

Roboflow calls one `_annotations.txt`, and many Keras and PyTorch trainers `2007_train.txt`.
"""

import re

from firedata.core.boxes import Box
from firedata.core.errors import BadFile
from firedata.core.paths import stem_of
from firedata.core.samples import Split
from firedata.formats.annotation import Annotation, class_id, numbers, split_named
from firedata.formats.declaration import Export, Format, Parsed, lines, whole_pixels
from firedata.formats.label_file import LabelFile
from firedata.imaging.probe import SUFFIXES

_SUFFIX = f"(?:{'|'.join(map(re.escape, SUFFIXES))})"
_ROW = re.compile(rf'(?i)"?(.*{_SUFFIX})"?(?:\s+(.*))?')
_HAS_BOX = re.compile(rf'(?i){_SUFFIX}"?[ \t]+(?:-?[\d.]+ *, *){{4}}\d')
_ALWAYS_A_LIST = re.compile(r"(.*/)?_annotations\.txt")


def _parse(file: LabelFile) -> Parsed | None:
    if not (_ALWAYS_A_LIST.fullmatch(file.name) or _has_box(file.content)):
        return None
    split, annotations = split_named(stem_of(file.name), among_any_words=True), []
    for number, line in enumerate(file.text().splitlines(), 1):
        if not line.strip():
            continue
        annotation = Annotation(file=file.name, split=split)
        annotations.append(annotation)
        try:
            if not (row := _ROW.fullmatch(line.strip())):
                raise BadFile(f"line {number}: the row does not start with an image's name")
            annotation.image = row[1].replace("\\", "/")
            fields = re.sub(r"\s*,\s*", ",", row[2] or "").split()
            annotation.boxes = tuple(_box(field, f"line {number}") for field in fields)
        except BadFile as error:
            annotation.error = str(error)
    return Parsed(annotations)


def _has_box(content: bytes) -> bool:
    """What is sought is ASCII, so this holds in any encoding."""
    return b"," in content and bool(_HAS_BOX.search(content.replace(b"\0", b"").decode("latin-1")))


def _box(field: str, place: str) -> Box:
    if len(values := field.split(",")) != 5:
        raise BadFile(f"{place}: {field[:40]!r} is not x0,y0,x1,y1,id")
    x0, y0, x1, y1, number = numbers(values, place)
    return Box(class_id(number, place), (x0, y0, x1, y1))


def list_text(export: Export, split: Split) -> str:
    """The list of one split, with absolute paths and whole pixels."""
    rows = []
    for sample, file in export.part(split):
        boxes = [(*whole_pixels(b.xyxy), export.data.classes.index(b.label)) for b in sample.boxes]
        fields = (",".join(map(str, box)) for box in boxes)
        rows.append(" ".join([f"{export.root.as_posix()}/{file}", *fields]))
    return lines(rows)


FORMAT = Format("list", ".txt", _parse, {}, file_per_image=False, numbered=True, derived=True)
