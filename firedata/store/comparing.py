"""How two datasets differ, in terms of images, boxes and splits."""

from collections import Counter, defaultdict
from typing import Literal

from msgspec import Struct

from firedata.core.boxes import Box, edge_gap, iou
from firedata.core.dataset import Dataset
from firedata.core.samples import Origin, Sample
from firedata.store.objects import with_digests


class BoxChange(Struct, frozen=True):
    image: str
    change: Literal[
        "added", "removed", "moved", "relabelled", "outline or flags changed", "maker changed"
    ]
    before: Box | None
    after: Box | None


class Diff(Struct, frozen=True):
    """Images go by their names. Each pair is (before, after)."""

    added: list[str]
    removed: list[str]
    renamed: list[tuple[str, str]]
    pixels_changed: list[str]
    split_changed: dict[str, tuple[str, str]]
    boxes: list[BoxChange]
    checked_changed: list[str]  # The images that were checked for other classes.
    class_counts: dict[str, tuple[int, int]]
    class_order_changed: bool
    anchors_changed: bool
    by_a_person: list[str]  # The images that a person corrected or accepted since, in a review.


def diff(before: Dataset, after: Dataset) -> Diff:
    """Compare two datasets. Images are paired by content, and those left over by name."""
    old, new = (list(with_digests(data).samples) for data in (before, after))
    pairs: list[tuple[Sample, Sample]] = []
    for key in (
        lambda s: (s.name, s.image.digest),
        lambda s: s.image.digest,
        lambda s: (
            id(s) if s.generated or s.origin.step == "tile" else s.root.digest or id(s)
        ),  # Recoded.
        lambda s: s.name if not s.generated else id(s),  # A new draw is a new image.
    ):
        waiting = defaultdict(list)
        for sample in old:
            waiting[key(sample)].append(sample)
        pairs += [(waiting[key(s)].pop(0), s) for s in new if waiting[key(s)]]
        old_names, new_names = ({pair[side].name for pair in pairs} for side in (0, 1))
        old, new = (
            [s for s in old if s.name not in old_names],
            [s for s in new if s.name not in new_names],
        )
    pairs.sort(key=lambda pair: pair[1].name)
    was, now = (
        Counter(box.label for s in data.samples for box in s.boxes) for data in (before, after)
    )
    return Diff(
        added=sorted(sample.name for sample in new),
        removed=sorted(sample.name for sample in old),
        renamed=[(a.name, b.name) for a, b in pairs if a.name != b.name],
        pixels_changed=[b.name for a, b in pairs if a.image.digest != b.image.digest],
        split_changed={b.name: (a.subset, b.subset) for a, b in pairs if a.subset != b.subset},
        boxes=[
            change for a, b in pairs if _labels(a) != _labels(b) for change in _box_changes(a, b)
        ],
        checked_changed=[b.name for a, b in pairs if a.checked != b.checked],
        class_counts={label: (was[label], now[label]) for label in before.classes + after.classes},
        class_order_changed=before.classes != after.classes,
        anchors_changed=before.anchors != after.anchors,
        by_a_person=[b.name for a, b in pairs if _reviews(b) and _reviews(a) != _reviews(b)],
    )


def _reviews(sample: Sample) -> list[Origin]:
    steps, origin = [], sample.origin
    while origin.kind != origin.step:
        steps += [origin] if origin.step in ("correct", "accept") else []
        origin = origin.parents[0]
    return steps


def _labels(sample: Sample) -> list[object]:
    return [(box, box.maker, box.score) for box in sample.boxes]


def _box_changes(before: Sample, after: Sample) -> list[BoxChange]:
    old, new = dict(enumerate(before.boxes)), dict(enumerate(after.boxes))
    fits = [
        (iou(a.xyxy, b.xyxy) + (a.id == b.id), a.label == b.label, i, j)
        for i, a in old.items()
        for j, b in new.items()
    ]
    changes = []
    for overlap, same_label, i, j in sorted(fits, reverse=True):
        if i in old and j in new and overlap > (0.1 if same_label else 0.5):
            a, b = old.pop(i), new.pop(j)
            moved = edge_gap(a.xyxy, b.xyxy) > 0.02
            if moved:
                changes.append(BoxChange(after.name, "moved", a, b))
            if not same_label:
                changes.append(BoxChange(after.name, "relabelled", a, b))
            elif not moved and a != b:
                changes.append(BoxChange(after.name, "outline or flags changed", a, b))
            elif not moved and (a.maker, a.score) != (b.maker, b.score):
                changes.append(BoxChange(after.name, "maker changed", a, b))
    changes += [BoxChange(after.name, "removed", box, None) for box in old.values()]
    return changes + [BoxChange(after.name, "added", None, box) for box in new.values()]
