"""Pascal VOC XML, the devkit's split lists, and the `2007_train.txt` lists made from them."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from firedata.core.boxes import Box, Polygon, edge_gap, envelope
from firedata.core.errors import BadFile
from firedata.core.names import fold
from firedata.core.samples import SPLITS, Sample, Split
from firedata.formats.annotation import Annotation, declared_size, decode_text, numbers, split_named
from firedata.formats.layout import (
    NEVER_IN_NAMES,
    Export,
    Layout,
    Placed,
    lines,
    whole_pixels,
    with_new_root,
)
from firedata.formats.tree import Tree, name_of, stem_of, tails

if TYPE_CHECKING:
    from lxml.etree import XMLParser
    from lxml.etree import _Element as Element

_EDGES = ("xmin", "ymin", "xmax", "ymax")
_LIST_FILE = re.compile(r"(?i)(.*/|)ImageSets/(?:Main/)?([a-z]+)\.txt")
_SUFFIX = re.compile(r"\.(jpe?g|png|bmp|xml)$")
_DEVKIT = "VOCdevkit/VOC2007/"


def parse(data: bytes, file: str, encoding: str | None, one_based: bool) -> Annotation | None:
    """The annotation in an XML file, or None if the XML is of another kind."""
    root = _parse_xml(data, encoding)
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
    return Annotation(
        file=file,
        stem=stem_of(file),
        image=path,
        size=declared_size(_text(size, "width"), _text(size, "height")),
        boxes=tuple(box for element in objects for box in _boxes(element, one_based)),
    )


@cache
def _parser(encoding: str | None) -> XMLParser:
    from lxml.etree import XMLParser

    return XMLParser(
        encoding=encoding, resolve_entities=False, no_network=True, remove_comments=True
    )


def _parse_xml(data: bytes, encoding: str | None) -> Element:
    from lxml import etree

    try:
        try:
            root = etree.fromstring(data, _parser(None))
        except etree.XMLSyntaxError:  # Saved again in an encoding that it does not declare?
            text = decode_text(data, encoding).lstrip()
            root = etree.fromstring(text.encode(errors="replace"), _parser("utf-8"))
    except etree.XMLSyntaxError as error:
        cause = re.sub(r", line \d+, column \d+$", "", error.msg or "")
        raise BadFile(f"line {error.lineno}: malformed XML: {cause}") from None
    if b"&" in data and next(root.iter(etree.Entity), None) is not None:
        raise BadFile("the XML uses entities, which are never expanded; write their text in place")
    return root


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
            fits = len(outline) >= 6 and edge_gap(envelope(outline), xyxy) <= 2
            boxes.append(Box(label, xyxy, (outline,) * fits, difficult))
    return boxes


def _outline(polygon: Element) -> Polygon:
    """A polygon written as <pt><x/><y/></pt>... or as <x1/><y1/><x2/>..."""
    if points := list(polygon.iterchildren("pt", "point")):
        return tuple(value for point in points for value in _coordinates(point, "xy"))
    count = sum(bool(re.fullmatch(r"x\d+", tag)) for tag in _children(polygon))
    return tuple(_coordinates(polygon, [f"{a}{n + 1}" for n in range(count) for a in "xy"]))


def split_lists(tree: Tree) -> dict[str, dict[str, set[Split]]]:
    """For each devkit folder, the splits that its lists give to each folded path's tails."""
    devkits: dict[str, dict[str, set[Split]]] = {}
    matches = [m for f in tree.files if f[-4:].lower() == ".txt" and (m := _LIST_FILE.fullmatch(f))]
    for match in sorted(matches, key=lambda m: m[2].lower() == "trainval"):
        split = split_named(match[2])
        if split is None and match[2].lower() != "trainval":
            continue
        listed = devkits.setdefault(match[1].rstrip("/"), {})
        for line in filter(str.strip, tree.read_text(match[0]).splitlines()):
            path = _SUFFIX.sub("", fold(line.replace("\\", "/")))
            for tail in tails(path):
                if split:
                    listed.setdefault(tail, set()).add(split)
                elif "val" not in listed.setdefault(tail, set()):
                    listed[tail].add("train")
    return devkits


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


def _row(sample: Sample, classes: Sequence[str]) -> list[str]:
    boxes = [(*whole_pixels(box.xyxy), classes.index(box.label)) for box in sample.boxes]
    return [",".join(map(str, box)) for box in boxes]


def _box_lists(export: Export) -> dict[str, str]:
    def row(placed: Placed) -> str:
        return " ".join(
            [f"{export.root.as_posix()}/{placed.file}", *_row(placed.sample, export.data.classes)]
        )

    return {
        **_image_sets(_DEVKIT, export),
        **{f"2007_{split}.txt": lines(map(row, export.part(split))) for split in SPLITS},
        "classes.txt": lines(export.data.classes),
    }


def stale_rows(
    tree: Tree, samples: Sequence[Sample], classes: Sequence[str]
) -> list[tuple[str, str]]:
    """The (list, image) pairs in an output's `2007_*.txt` that its XML and ImageSets contradict."""
    known = {sample.name: sample for sample in samples}
    if "classes.txt" in tree.files:
        classes = tree.read_text("classes.txt").splitlines()
    stale = []
    for split in (split for split in SPLITS if f"2007_{split}.txt" in tree.files):
        rows = map(str.split, tree.read_text(f"2007_{split}.txt").splitlines())
        for path, *boxes in filter(None, rows):
            sample = known.get(stem_of(path))
            named = sample and all(box.label in classes for box in sample.boxes)
            if not (sample and named and (sample.subset, _row(sample, classes)) == (split, boxes)):
                stale.append((f"2007_{split}.txt", name_of(path)))
    return stale


def _repoint(root: Path) -> dict[str, str]:
    names = [f"2007_{split}.txt" for split in SPLITS]
    return {name: with_new_root(root / name, rf"^\S*(?=/{_DEVKIT})", root) for name in names}


# VOC's readers look for JPEGImages/<id>.jpg and nothing else.
VOC = Layout(
    "voc",
    lambda sample: "JPEGImages",
    partial(_label_file, ""),
    partial(_image_sets, ""),
    image_formats=frozenset({"jpeg"}),
)
VOC_LIST = Layout(
    "voc",
    lambda sample: f"{_DEVKIT}JPEGImages",
    partial(_label_file, _DEVKIT),
    _box_lists,
    image_formats=frozenset({"jpeg"}),
    not_in_names=re.compile(rf"\s|{NEVER_IN_NAMES.pattern}"),
    spaces_in_root=False,
    repoint=_repoint,
)
