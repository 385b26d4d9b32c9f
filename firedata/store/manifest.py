"""A version on disk: a header line, one line for each image by name, and a checksum line.

These records are the stored format. They stand apart from the core types so that those can change.
"""

import hashlib
from collections.abc import Callable, Iterator
from itertools import batched, chain
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import Struct

from firedata.core.boxes import Box, Polygon, Rect
from firedata.core.dataset import Anchors, Counts, Dataset, Sizes
from firedata.core.records import BATCH, json_lines
from firedata.core.samples import ImageFile, Origin, Sample, Split
from firedata.store.checksums import Damaged, checked, with_checksum

FORMAT = 1
ID_LENGTH = 16


class Version(Struct, kw_only=True):
    """What a version is, and how it was first made."""

    format: int = FORMAT
    id: str
    created: str  # UTC, in ISO 8601.
    message: str = ""
    images: int
    classes: tuple[str, ...]
    splits: dict[Split, Counts]
    anchors: tuple[int, Sizes, Sizes] | None = None  # Size, long side, stretch.
    recipe: str | None = None  # Its text.
    settings: dict[str, Any] = {}
    seed: int | None = None
    inputs: tuple[str, ...] = ()
    libraries: dict[str, str] = {}


class _Box(Struct, omit_defaults=True, gc=False):
    label: str
    xyxy: Rect
    polygons: tuple[Polygon, ...] = ()
    difficult: bool = False
    crowd: bool = False


class _Entry(Struct, omit_defaults=True, gc=False):
    name: str
    sha256: str
    format: str
    bytes: int
    width: int
    height: int
    boxes: tuple[_Box, ...]
    origin: Origin
    split: Split | None = None
    scene: str | None = None
    orientation: int = 1
    jpeg_end: int | None = None
    deep: bool = False


def _entries(data: Dataset) -> Iterator[_Entry]:
    return (
        _Entry(
            s.name,
            s.image.digest,
            s.image.format,
            s.image.nbytes,
            s.image.width,
            s.image.height,
            tuple(map(_stored_box, s.boxes)),
            s.origin,
            s.split,
            s.scene,
            s.image.orientation,
            s.image.jpeg_end,
            s.image.deep,
        )
        for s in sorted(data.samples, key=attrgetter("name"))
    )


def _stored_box(box: Box) -> _Box:
    x0, y0, x1, y1 = (edge + 0.0 for edge in box.xyxy)  # 3, 3.0 and -0.0 must not differ in an id.
    polygons = tuple(tuple(value + 0.0 for value in polygon) for polygon in box.polygons)
    return _Box(box.label, (x0, y0, x1, y1), polygons, box.difficult, box.crowd)


def stored_anchors(data: Dataset) -> tuple[int, Sizes, Sizes] | None:
    fitted = data.anchors
    return (fitted.size, fitted.long_side, fitted.stretch) if fitted else None


def content_id(data: Dataset) -> str:
    """A digest of what a trainer would see. Paths, scenes and lineage are not part of it."""
    images = (
        (s.name, s.image.digest, s.split, s.origin.kind, list(map(_stored_box, s.boxes)))
        for s in sorted(data.samples, key=attrgetter("name"))
    )
    # The JSON of [classes, anchors, images], a batch of images at a time.
    digest = hashlib.sha256(msgspec.json.encode((data.classes, stored_anchors(data), []))[:-2])
    for number, batch in enumerate(batched(images, BATCH, strict=False)):
        digest.update(b"," * bool(number) + msgspec.json.encode(batch)[1:-1])
    digest.update(b"]]")
    return digest.hexdigest()[:ID_LENGTH]


def encode(version: Version, data: Dataset) -> Iterator[bytes]:
    return with_checksum(json_lines(chain([version], _entries(data))))


def decode_header(line: bytes) -> Version:
    try:
        return msgspec.json.decode(line, type=Version)
    except msgspec.DecodeError as error:
        raise Damaged(f"its header cannot be read ({error})") from None


def decode(content: bytes, object_path: Callable[[str], str]) -> tuple[Version, Dataset]:
    body, start = checked(content), content.find(b"\n")
    version = decode_header(content[:start])
    samples = [
        Sample(
            e.name,
            ImageFile(
                object_path(e.sha256),
                e.width,
                e.height,
                e.format,
                e.bytes,
                e.orientation,
                e.jpeg_end,
                e.sha256,
                alias=e.name,
                deep=e.deep,
            ),
            tuple(Box(b.label, b.xyxy, b.polygons, b.difficult, b.crowd) for b in e.boxes),
            e.origin,
            e.split,
            e.scene,
        )
        for e in msgspec.json.Decoder(_Entry).decode_lines(body[start:])
    ]
    anchors = Anchors(*version.anchors) if version.anchors else None
    return version, Dataset(tuple(samples), version.classes, anchors=anchors)
