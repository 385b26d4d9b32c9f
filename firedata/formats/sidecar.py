"""The file beside an output that carries what label formats cannot: origins, scenes, outlines."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from firedata.core.boxes import Box, edge_gap
from firedata.core.errors import FiredataError
from firedata.core.records import json_lines
from firedata.core.samples import Origin, Sample, Split

FORMAT = 2


class Header(Struct, kw_only=True):
    firedata: int = FORMAT
    layout: str = ""
    classes: tuple[str, ...] = ()
    version: str | None = None


class Record(Struct, omit_defaults=True, gc=False):
    name: str
    size: tuple[int, int]
    origin: Origin
    scene: str | None = None
    unsplit: bool = False
    boxes: tuple[Box, ...] = ()  # In format 1, only those with an outline or a flag.
    split: Split | None = None  # Where it was written. Absent in format 1.


def encode(header: Header, samples: Iterable[Sample] = ()) -> Iterator[bytes]:
    records = (
        Record(
            sample.name,
            (sample.image.width, sample.image.height),
            sample.origin,
            sample.scene,
            sample.split is None,
            sample.boxes,
            sample.subset,
        )
        for sample in samples
    )
    return json_lines(chain([header], records))


def load(path: Path) -> tuple[Header, dict[str, Record]]:
    with path.open("rb") as file:
        first, rest = file.readline(), file.read()
    try:
        header = msgspec.json.decode(first, type=Header)
        if header.firedata > FORMAT:
            raise FiredataError(
                f"{path} has format {header.firedata}. Upgrade firedata to read it."
            )
        return header, {r.name: r for r in msgspec.json.Decoder(Record).decode_lines(rest)}
    except (msgspec.DecodeError, RecursionError) as error:
        raise FiredataError(
            f"{path} is damaged ({error}). Restore it, or delete it to read the labels alone; "
            "generated images then count as real ones."
        ) from None


def restore(sample: Sample, record: Record) -> Sample:
    """Add what the record knows. The label files win: an edited box gets nothing back."""
    boxes = sample.boxes
    if record.boxes and record.size == (sample.image.width, sample.image.height):
        boxes = tuple(_with_extras(box, record.boxes) for box in boxes)
    split = None if record.unsplit and sample.split == "train" else sample.split
    return Sample(sample.name, sample.image, boxes, record.origin, split, record.scene)


def is_rounding(a: Box, b: Box) -> bool:
    """Whether two boxes differ only as VOC makes them: by whole pixels, and at least one wide."""
    return edge_gap(a.xyxy, b.xyxy) <= (
        1.51 if min(a.width, a.height, b.width, b.height) <= 1 else 0.51
    )


def _with_extras(box: Box, recorded: tuple[Box, ...]) -> Box:
    same_class = [other for other in recorded if other.label == box.label]
    twin = min(same_class, key=lambda other: edge_gap(other.xyxy, box.xyxy), default=None)
    if twin is None or not is_rounding(twin, box):
        return box
    return replace(
        box,
        polygons=box.polygons or twin.polygons,
        difficult=box.difficult or twin.difficult,
        crowd=box.crowd or twin.crowd,
    )
