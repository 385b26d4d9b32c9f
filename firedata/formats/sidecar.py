"""The sidecar: a file in each output with the origins, scenes and box fields that labels omit."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from firedata.core.boxes import PERSON, Box, edge_gap, iou
from firedata.core.errors import FiredataError
from firedata.core.samples import Sample, Split
from firedata.formats.records import FORMAT, StoredBox, StoredOrigin, check_format
from firedata.runtime.inventory import file_checksum
from firedata.runtime.parallel import parallel_map


class Header(Struct, kw_only=True):
    firedata: int = FORMAT
    layout: str = ""
    classes: tuple[str, ...] = ()
    version: str | None = None


class Record(Struct, omit_defaults=True, gc=False):
    """One image as it was written. Format 1 has the fields up to `boxes`."""

    name: str
    size: tuple[int, int]
    origin: StoredOrigin
    scene: str | None = None
    unsplit: bool = False
    boxes: tuple[StoredBox, ...] = ()  # In format 1, only those with an outline or a flag.
    split: Split | None = None
    checked: tuple[str, ...] | None = None
    content: tuple[int, str] | None = None  # The length and the XXH3 checksum of its file.


def encode_header(header: Header) -> bytes:
    """The first line of a sidecar."""
    return msgspec.json.encode(header) + b"\n"


def encode_record(sample: Sample, content: tuple[int, str] | None) -> bytes:
    """A sample's line. `content` is the length and checksum of its image file, if it has one."""
    record = Record(
        name=sample.name,
        size=(sample.image.width, sample.image.height),
        origin=StoredOrigin.of(sample.origin),
        scene=sample.scene,
        unsplit=sample.split is None,
        boxes=tuple(map(StoredBox.of, sample.boxes)),
        split=sample.subset,
        checked=sample.checked,
        content=content,
    )
    return msgspec.json.encode(record) + b"\n"


def load(path: Path) -> tuple[Header, dict[str, Record]]:
    with path.open("rb") as file:
        first, rest = file.readline(), file.read()
    try:
        header = msgspec.json.decode(first, type=Header)
        check_format(header.firedata, path)
        return header, {r.name: r for r in msgspec.json.Decoder(Record).decode_lines(rest)}
    except (msgspec.DecodeError, RecursionError) as error:
        raise FiredataError(
            f"{path} is damaged ({error}). Restore it, or delete it to read the labels alone; "
            "generated images then count as real ones."
        ) from None


def records_for(samples: Sequence[Sample], records: Mapping[str, Record]) -> list[Record | None]:
    """The record of each sample: by its file's content if it was renamed, and else by its name.

    A file is read only if its name and its length do not settle the matter.
    """
    by_content = {record.content: record for record in records.values() if record.content}
    lengths = Counter(length for length, _ in by_content)

    def in_doubt(sample: Sample) -> bool:
        record, length = records.get(sample.name), sample.image.nbytes
        if record and record.content and record.content[0] == length:
            return lengths[length] > 1 and sample.image.format not in ("jpeg", "png", "webp")
        return length in lengths

    found = [records.get(sample.name) for sample in samples]
    doubtful = [number for number, sample in enumerate(samples) if in_doubt(sample)]
    paths = [samples[number].image.path for number in doubtful]
    checksums = parallel_map(file_checksum, paths, "Checking files", bound="python")
    for number, checksum in zip(doubtful, checksums, strict=True):
        content, named = (samples[number].image.nbytes, checksum), found[number]
        if not named or named.content != content:
            found[number] = by_content.get(content, named)
    return found


def restore(sample: Sample, record: Record) -> Sample:
    """Add what the record knows. The label files win, and a box that differs is a person's."""
    boxes, checked = sample.boxes, record.checked
    if record.size == (sample.image.width, sample.image.height):
        boxes = _restored(boxes, [stored.box() for stored in record.boxes], bool(record.split))
    if checked is not None:
        checked = tuple(sorted({*checked, *(b.label for b in boxes if b.maker == PERSON)}))
    split = None if record.unsplit and sample.split == "train" else sample.split
    origin = record.origin.origin()
    return replace(
        sample, boxes=boxes, origin=origin, split=split, scene=record.scene, checked=checked
    )


def is_rounding(a: Box, b: Box) -> bool:
    """Whether two boxes differ only as VOC makes them: by whole pixels, and at least one wide."""
    thinnest = min(a.width, a.height, b.width, b.height)
    return edge_gap(a.xyxy, b.xyxy) <= (1.51 if thinnest <= 1 else 0.51)


def _restored(boxes: tuple[Box, ...], written: list[Box], complete: bool) -> tuple[Box, ...]:
    """Pair the boxes read with those written, the closest first. `complete` says that all were."""
    if [(b.label, b.xyxy) for b in boxes] == [(b.label, b.xyxy) for b in written]:
        twins = dict(enumerate(written))
    else:
        fits = sorted(
            (-overlap - (box.label == old.label) / 4, new_place, old_place)
            for new_place, box in enumerate(boxes)
            for old_place, old in enumerate(written)
            if (overlap := iou(box.xyxy, old.xyxy) + is_rounding(box, old)) > 0.1
        )
        twins, unpaired = {}, dict(enumerate(written))
        for _, new_place, old_place in fits:
            if new_place not in twins and old_place in unpaired:
                twins[new_place] = unpaired.pop(old_place)
    restored = []
    for place, box in enumerate(boxes):
        twin = twins.get(place)
        if twin and (twin.xyxy == box.xyxy or is_rounding(twin, box)):
            edited = complete and twin.label != box.label
            box = replace(
                twin,
                label=box.label,
                xyxy=box.xyxy,
                polygons=box.polygons or twin.polygons,
                difficult=box.difficult or twin.difficult,
                crowd=box.crowd or twin.crowd,
                maker=PERSON if edited else twin.maker,
            )
        elif complete:
            box = replace(box, id=twin.id if twin else box.id, maker=PERSON)
        restored.append(box)
    return tuple(restored)
