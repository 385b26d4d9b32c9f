"""Pascal VOC XML, and the layouts of its devkit."""

import re
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from firedata.core.boxes import Box, Polygon, corners, edge_gap, envelope
from firedata.core.errors import BadFile
from firedata.core.paths import name_of, stem_of
from firedata.core.samples import SPLITS
from firedata.formats.annotation import Annotation, declared_size, numbers
from firedata.formats.box_lists import list_text
from firedata.formats.declaration import (
    NEVER_IN_NAMES,
    Export,
    Format,
    Layout,
    Parsed,
    Placed,
    lines,
    whole_pixels,
    with_new_root,
)
from firedata.formats.label_file import LabelFile

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_EDGES = ("xmin", "ymin", "xmax", "ymax")
_DEVKIT = "VOCdevkit/VOC2007/"


def _parse(file: LabelFile) -> Parsed | None:
    root = file.xml()
    if _plain(root.tag) != "annotation":
        return None
    fields = _children(root)
    size = _children(fields["size"]) if "size" in fields else {}
    name = _text(fields, "filename") or ""
    path = (_text(fields, "path") or "").replace("\\", "/")
    if not path or (name and name_of(path) != name):
        path = (
            f"{_text(fields, 'folder') or ''}/{name}".replace("\\", "/").strip("/") if name else ""
        )
    objects = [element for element in root.iter("{*}*") if _plain(element.tag) == "object"]
    annotation = Annotation(
        file=file.name,
        stem=stem_of(file.name),
        image=path,
        size=declared_size(_text(size, "width"), _text(size, "height")),
        boxes=tuple(box for element in objects for box in _boxes(element, file.one_based)),
    )
    return Parsed([annotation])


@lru_cache
def _plain(tag: str) -> str:
    """A tag in lower case, with no namespace."""
    return tag.rpartition("}")[2].lower()


def _children(element: Element) -> dict[str, Element]:
    return {_plain(child.tag): child for child in element.iterchildren("{*}*", reversed=True)}


def _text(fields: dict[str, Element], tag: str) -> str | None:
    return (fields[tag].text or "").strip() if tag in fields else None


def _coordinates(element: Element, tags: Sequence[str]) -> list[float]:
    fields = _children(element)
    place = f"line {element.sourceline}"
    if missing := [tag for tag in tags if tag not in fields]:
        raise BadFile(f"{place}: <{_plain(element.tag)}> has no <{missing[0]}>")
    return numbers([_text(fields, tag) for tag in tags], place)


def _boxes(element: Element, one_based: bool) -> list[Box]:
    """The boxes of one <object>. Those of its <part>s are not objects."""
    fields = _children(element)
    if not _text(fields, "name"):
        raise BadFile(f"line {element.sourceline}: an <object> has no <name>")
    label = fields["name"].text or ""
    difficult = (_text(fields, "difficult") or "").lower() in ("1", "true", "yes")
    outline = _outline(fields["polygon"]) if "polygon" in fields else ()
    if "bndbox" not in fields:
        if not outline:
            raise BadFile(f"line {element.sourceline}: an <object> has no <bndbox>")
        return [Box(label, envelope(outline), (outline,) * (len(outline) >= 6), difficult)]
    boxes = []
    for child in element.iterchildren("{*}*"):
        if _plain(child.tag) == "bndbox":
            x0, y0, x1, y1 = _coordinates(child, _EDGES)
            xyxy = x0 - one_based, y0 - one_based, x1, y1
            if degrees := _rotation(fields):  # CVAT writes a turned box unturned.
                outline = corners(xyxy, degrees)
                xyxy = envelope(outline)
            fits = len(outline) >= 6 and edge_gap(envelope(outline), xyxy) <= 2
            boxes.append(Box(label, xyxy, (outline,) * fits, difficult))
    return boxes


def _rotation(fields: dict[str, Element]) -> float:
    """The degrees in an <object>'s <attributes>, or 0."""
    for attribute in fields["attributes"].iterchildren("{*}*") if "attributes" in fields else ():
        if _text(pair := _children(attribute), "name") == "rotation":
            return numbers([_text(pair, "value") or 0], f"line {attribute.sourceline}")[0]
    return 0


def _outline(polygon: Element) -> Polygon:
    """A polygon written as <pt><x/><y/></pt>... or as <x1/><y1/><x2/>..."""
    if points := list(polygon.iterchildren("pt", "point")):
        return tuple(value for point in points for value in _coordinates(point, "xy"))
    count = sum(bool(re.fullmatch(r"x\d+", tag)) for tag in _children(polygon))
    return tuple(_coordinates(polygon, [f"{a}{n + 1}" for n in range(count) for a in "xy"]))


_DOCUMENT = """\
<annotation>
\t<folder>VOC2007</folder>
\t<filename>{name}</filename>
\t<size>
\t\t<width>{width}</width>
\t\t<height>{height}</height>
\t\t<depth>3</depth>
\t</size>
\t<segmented>0</segmented>
{objects}</annotation>
"""
_OBJECT = """\
\t<object>
\t\t<name>{}</name>
\t\t<pose>Unspecified</pose>
\t\t<truncated>0</truncated>
\t\t<difficult>{:d}</difficult>
\t\t<bndbox>
\t\t\t<xmin>{}</xmin>
\t\t\t<ymin>{}</ymin>
\t\t\t<xmax>{}</xmax>
\t\t\t<ymax>{}</ymax>
\t\t</bndbox>
\t</object>
"""


def _label_file(base: str, placed: Placed, classes: Sequence[str]) -> tuple[str, bytes]:
    from html import escape

    sample = placed.sample
    text = _DOCUMENT.format(
        name=escape(name_of(placed.file), quote=False),
        width=sample.image.width,
        height=sample.image.height,
        objects="".join(
            _OBJECT.format(escape(box.label, quote=False), box.difficult, *whole_pixels(box.xyxy))
            for box in sample.boxes
        ),
    )
    # Character references keep the file readable to scripts that open it in the locale's encoding.
    return f"{base}Annotations/{sample.name}.xml", text.encode("ascii", "xmlcharrefreplace")


def _image_sets(base: str, export: Export) -> dict[str, str]:
    lists: dict[str, str] = {s: lines(x.name for x in export.data.subset(s)) for s in SPLITS}
    lists["trainval"] = lists["train"] + lists["val"]
    return {f"{base}ImageSets/Main/{name}.txt": text for name, text in lists.items()}


def _box_lists(export: Export) -> dict[str, str]:
    return {
        **_image_sets(_DEVKIT, export),
        **{f"2007_{split}.txt": list_text(export, split) for split in SPLITS},
        "classes.txt": lines(export.data.classes),
    }


def _repoint(root: Path) -> dict[str, str]:
    names = [f"2007_{split}.txt" for split in SPLITS]
    return {name: with_new_root(root / name, rf"^\S*(?=/{_DEVKIT})", root) for name in names}


# VOC's readers look for JPEGImages/<id>.jpg and nothing else.
_VOC = Layout(
    lambda sample: "JPEGImages",
    partial(_label_file, ""),
    partial(_image_sets, ""),
    image_formats=frozenset({"jpeg"}),
    beside="VOC2007",
)
_VOC_LIST = Layout(
    lambda sample: f"{_DEVKIT}JPEGImages",
    partial(_label_file, _DEVKIT),
    _box_lists,
    image_formats=frozenset({"jpeg"}),
    not_in_names=re.compile(rf"\s|{NEVER_IN_NAMES.pattern}"),
    spaces_in_root=False,
    repoint=_repoint,
    also_in="list",
)
FORMAT = Format(
    "voc", ".xml", _parse, {"voc": _VOC, "voc-list": _VOC_LIST}, class_list="label_list.txt"
)
