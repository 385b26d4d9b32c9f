"""Drop copies, and thin frames that are nearly identical."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from firedata.analysis.audit import copy_findings
from firedata.analysis.scenes.copies import find_copies, labels_agree
from firedata.analysis.scenes.grouping import Scenes, find_scenes
from firedata.analysis.scenes.links import members_by_label
from firedata.core.boxes import Box, envelope, with_distinct_ids
from firedata.core.dataset import Dataset
from firedata.core.findings import Finding, Kind
from firedata.core.samples import Sample
from firedata.imaging.outlines import covered_share, cut_to
from firedata.imaging.pixels import Array

_KEPT_IN_REACH, _TRIES = (
    2048,
    8,
)  # A frame is compared with so many kept ones, and closely with few.


_LABELLED_SHARE = 0.25  # Of a loose box, which a few tight ones on the same fire will cover.


def without_copies(data: Dataset, thin: float | None) -> Dataset:
    """The work of `firedata.dedupe`."""
    real = data.real()
    if not real:
        return data
    scenes = find_scenes(real)
    # Scores are comparable only while test keeps its images.
    groups = find_copies(real, scenes, lambda sample: sample.subset != "test")
    findings = copy_findings(real, groups, Kind.DUPLICATE)
    dropped = {item for group in groups for item in group.members[1:]}
    for (best, *_), disagreeing in groups:
        for other, boxes in disagreeing.items():
            added = _missing_from(real[best], boxes)
            real[best] = replace(
                real[best],
                boxes=with_distinct_ids((*real[best].boxes, *added)),
                checked=_checked_in_either(real[best], real[other], data),
            )
            findings += [
                Finding(
                    Kind.BOX_FROM_COPY,
                    real[best].image.shown,
                    f"{box.label}, from {real[other].image.shown}",
                )
                for box in added
            ]
    if thin is not None:
        for members in members_by_label(scenes.labels):
            twins = _twins(real, scenes, [m for m in members if m not in dropped], thin)
            dropped |= twins.keys()
            findings += [
                Finding(Kind.THINNED, real[item].image.shown, f"like {real[twin].image.shown}")
                for item, twin in twins.items()
            ]
    kept = {sample.name: sample for item, sample in enumerate(real) if item not in dropped}
    samples = (kept.get(s.name, s) for s in data.samples if s.generated or s.name in kept)
    return data.with_samples(samples, findings)


def _checked_in_either(a: Sample, b: Sample, data: Dataset) -> tuple[str, ...] | None:
    either = sorted(c for c in data.classes if a.is_checked_for(c) or b.is_checked_for(c))
    return None if len(either) == len(data.classes) else tuple(either)


def _missing_from(sample: Sample, boxes: Sequence[Box]) -> list[Box]:
    """Those of a copy's boxes, in the sample's pixels, whose object the sample does not label."""

    def is_labelled(box: Box) -> bool:
        own = [other.xyxy for other in sample.boxes if other.label == box.label]
        return covered_share(replace(box, polygons=()), own) >= _LABELLED_SHARE

    frame = (0, 0, sample.image.width, sample.image.height)
    inside = [
        part for box in boxes if (part := cut_to(box, frame)) and min(part.width, part.height) >= 2
    ]
    return [box for box in inside if not is_labelled(box)]


def _twins(
    samples: Sequence[Sample], scenes: Scenes, members: Sequence[int], least: float
) -> dict[int, int]:
    """The frames that can go, each with the kept frame that stands for it."""
    by_classes = defaultdict(list)
    for item in members:
        by_classes[
            samples[item].subset, frozenset(box.label for box in samples[item].boxes)
        ].append(item)
    twins = {}
    for frames in by_classes.values():
        kept, extents, count = np.empty(len(frames), np.intp), np.empty((4, len(frames))), 0
        for item in frames:
            reach, extent = slice(max(count - _KEPT_IN_REACH, 0), count), _extent(samples[item])
            gaps = np.abs(extents[:, reach] - extent[:, None]).max(axis=0, initial=0)
            near = np.flatnonzero(gaps <= (extent[2:] - extent[:2]).max())
            others = kept[reach][near[np.argsort(gaps[near], kind="stable")]]
            alike = others[scenes.likeness(item, others) >= least][:_TRIES].tolist()
            twin = next((o for o in alike if _same_labels(samples[item], samples[o])), None)
            if twin is None:
                kept[count], extents[:, count], count = item, extent, count + 1
            else:
                twins[item] = twin
    return twins


def _extent(sample: Sample) -> Array:
    """The (4,) rectangle around all of an image's boxes, in shares of its sides."""
    edges = envelope([edge for box in sample.boxes for edge in box.xyxy] or (0, 0))
    sides = (sample.image.width, sample.image.height) * 2
    return np.array([edge / side for edge, side in zip(edges, sides, strict=True)])


def _same_labels(sample: Sample, other: Sample) -> bool:
    width, height = sample.image.width, sample.image.height
    sx, sy = width / other.image.width, height / other.image.height
    boxes = [box.moved(sx, sy, 0, 0) for box in other.boxes]
    return labels_agree(sample.boxes, boxes, (0, 0, width, height))
