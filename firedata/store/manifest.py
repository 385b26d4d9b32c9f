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

from firedata.core.dataset import Anchors, Counts, Dataset, Sizes
from firedata.core.records import BATCH, json_lines
from firedata.core.samples import ImageFile, Sample, Split
from firedata.formats.records import FORMAT, StoredBox, StoredOrigin, check_format
from firedata.store.checksums import Damaged, checked, with_checksum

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


class _Entry(Struct, omit_defaults=True, gc=False):
    """Format 1 has the fields up to `jpeg_end`."""

    name: str
    sha256: str
    format: str
    bytes: int
    width: int
    height: int
    boxes: tuple[StoredBox, ...]
    origin: StoredOrigin
    split: Split | None = None
    scene: str | None = None
    orientation: int = 1
    jpeg_end: int | None = None
    deep: bool = False
    checked: tuple[str, ...] | None = None

    @classmethod
    def of(cls, sample: Sample) -> _Entry:
        image = sample.image
        return cls(
            name=sample.name,
            sha256=image.digest,
            format=image.format,
            bytes=image.nbytes,
            width=image.width,
            height=image.height,
            boxes=tuple(map(StoredBox.of, sample.boxes)),
            origin=StoredOrigin.of(sample.origin),
            split=sample.split,
            scene=sample.scene,
            orientation=image.orientation,
            jpeg_end=image.jpeg_end,
            deep=image.deep,
            checked=sample.checked,
        )

    def sample(self, path: str) -> Sample:
        image = ImageFile(
            path=path,
            width=self.width,
            height=self.height,
            format=self.format,
            nbytes=self.bytes,
            orientation=self.orientation,
            jpeg_end=self.jpeg_end,
            digest=self.sha256,
            alias=self.name,
            deep=self.deep,
        )
        return Sample(
            name=self.name,
            image=image,
            boxes=tuple(stored.box() for stored in self.boxes),
            origin=self.origin.origin(),
            split=self.split,
            scene=self.scene,
            checked=self.checked,
        )


def stored_anchors(data: Dataset) -> tuple[int, Sizes, Sizes] | None:
    fitted = data.anchors
    return (fitted.size, fitted.long_side, fitted.stretch) if fitted else None


def content_id(data: Dataset, stored_format: int = FORMAT) -> str:
    """A digest of all that a version holds but for paths, times and the steps' drawn parameters.

    Format 1 leaves out checked classes, scenes and ancestry. Where a dataset has none of those,
    nor any of format 2's fields in its boxes, the two formats give one id.
    """
    samples = sorted(data.samples, key=attrgetter("name"))
    first_of_scene: dict[str | None, str] = {}

    def row(s: Sample) -> tuple[object, ...]:
        basics = s.name, s.image.digest, s.split, s.origin.kind, list(map(StoredBox.of, s.boxes))
        if stored_format == 1:
            return basics
        scene = first_of_scene.setdefault(s.scene, s.name) if s.scene else s.name
        parents = [leaf.digest for leaf in s.origin.leaves() if leaf.digest and s.origin.parents]
        more = s.checked, None if scene == s.name else scene, parents or None
        return basics if more == (None, None, None) else (*basics, *more)

    images = map(row, samples)
    # The JSON of [classes, anchors, images], a batch of images at a time.
    digest = hashlib.sha256(msgspec.json.encode((data.classes, stored_anchors(data), []))[:-2])
    for number, batch in enumerate(batched(images, BATCH, strict=False)):
        digest.update(b"," * bool(number) + msgspec.json.encode(batch)[1:-1])
    digest.update(b"]]")
    return digest.hexdigest()[:ID_LENGTH]


def encode(version: Version, data: Dataset) -> Iterator[bytes]:
    entries = map(_Entry.of, sorted(data.samples, key=attrgetter("name")))
    return with_checksum(json_lines(chain([version], entries)))


class _Formatted(Struct):
    format: int
    id: str = ""


def decode_header(line: bytes) -> Version:
    try:
        found = msgspec.json.decode(line, type=_Formatted)
        check_format(found.format, f"Version {found.id}")
        return msgspec.json.decode(line, type=Version)
    except msgspec.DecodeError as error:
        raise Damaged(f"its header cannot be read ({error})") from None


def decode(content: bytes, object_path: Callable[[str], str]) -> Dataset:
    start = content.find(b"\n")
    version = decode_header(content[:start])
    entries = msgspec.json.Decoder(_Entry).decode_lines(checked(content)[start:])
    samples = tuple(entry.sample(object_path(entry.sha256)) for entry in entries)
    return Dataset(
        samples, version.classes, anchors=Anchors(*version.anchors) if version.anchors else None
    )
