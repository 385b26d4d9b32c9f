"""Follow edits to the second copy of the labels that some outputs have.

The sidecar records what was written, so it tells which of the two copies a person changed.
"""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from firedata.core.boxes import Box
from firedata.core.errors import BadFile
from firedata.core.samples import Sample, Split
from firedata.formats.sidecar import Record, is_rounding


class Copy(NamedTuple):
    """What the second copy says of one image. It has no `split` if it omits the image."""

    file: str
    boxes: Sequence[Box]
    split: Split | None


def same_boxes(ours: Sequence[Box], theirs: Sequence[Box]) -> bool:
    """Whether the two have the same classes and places, up to rounding to whole pixels."""

    def covered(boxes: Sequence[Box], by: Sequence[Box]) -> bool:
        return all(any(a.label == b.label and is_rounding(a, b) for b in by) for a in boxes)

    return covered(ours, theirs) and covered(theirs, ours)


def reconciled(sample: Sample, copy: Copy, written: Record) -> Sample | None:
    """The sample with the copy's edits, or None if the copy has dropped it.

    Raises `BadFile` if both copies were changed, and in different ways.
    """
    if copy.split is None:
        return None
    if written.split != copy.split != sample.subset:
        if sample.subset != written.split:
            raise BadFile(
                f"it puts {sample.name} in {copy.split}, and the other labels in {sample.subset}"
            )
        sample = replace(sample, split=copy.split)
    before = [stored.box() for stored in written.boxes]
    if not same_boxes(copy.boxes, sample.boxes) and not same_boxes(copy.boxes, before):
        if not same_boxes(sample.boxes, before):
            raise BadFile(f"it and the other labels of {sample.name} were edited in different ways")
        sample = replace(sample, boxes=tuple(copy.boxes))
    return sample
