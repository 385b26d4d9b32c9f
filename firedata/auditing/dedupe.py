"""Drop copies, and thin frames that are nearly identical."""

from collections.abc import Sequence

from firedata.auditing.audit import copy_findings
from firedata.core.dataset import Dataset
from firedata.core.errors import check_range
from firedata.core.findings import Finding, Kind
from firedata.core.samples import Sample
from firedata.scenes.copies import Copies, find_copies, labels_agree
from firedata.scenes.grouping import Scenes, find_scenes, members_by_label


def dedupe(data: Dataset, *, thin: float | None = None) -> Dataset:
    """Keep the best of each group of copies: the largest, unless its labels are the poorer.

    `thin`, a likeness such as 0.95, also drops each frame that is at least that like a kept frame
    of its scene and has the same labels.
    """
    if thin is not None:
        check_range("--thin", thin, 0.5, 1)
    real = data.real()
    if not real:
        return data
    scenes = find_scenes([sample.image for sample in real])
    groups = [_best_labelled_first(real, group) for group in find_copies(real, scenes)]
    findings = copy_findings(real, groups, Kind.DUPLICATE)
    dropped = {item for group in groups for item in group.members[1:]}
    if thin is not None:
        for members in members_by_label(scenes.labels):
            twins = _twins(real, scenes, [m for m in members if m not in dropped], thin)
            dropped |= twins.keys()
            findings += [
                Finding(Kind.THINNED, real[item].image.shown, f"like {real[twin].image.shown}")
                for item, twin in twins.items()
            ]
    names = {real[item].name for item in dropped}
    return data.with_samples((s for s in data.samples if s.name not in names), findings)


def _best_labelled_first(samples: Sequence[Sample], group: Copies) -> Copies:
    """Where labels disagree, the copy with the most boxes is the least likely to miss a fire."""
    first = group.members[0]
    best = max([first, *group.disagreeing], key=lambda item: len(samples[item].boxes))
    if best == first:
        return group
    others = [item for item in group.members if item != best]
    return Copies([best, *others], [item for item in others if item not in group.disagreeing])


def _twins(
    samples: Sequence[Sample], scenes: Scenes, members: Sequence[int], likeness: float
) -> dict[int, int]:
    """The frames that can go, each with the kept frame that stands for it."""
    kept: list[int] = []
    twins = {}
    for item in members:
        image = samples[item].image
        for position in (scenes.index.likeness(item, kept) >= likeness).nonzero()[0]:
            other = samples[kept[position]]
            sx, sy = image.width / other.image.width, image.height / other.image.height
            boxes = [box.moved(sx, sy, 0, 0) for box in other.boxes]
            if labels_agree(samples[item].boxes, boxes, (0, 0, image.width, image.height)):
                twins[item] = kept[position]
                break
        else:
            kept.append(item)
    return twins
