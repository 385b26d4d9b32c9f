"""Read one set of predictions, and account for all that cannot be scored as it stands."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from firedata.core.boxes import Box, Maker, edge_gap, iou
from firedata.core.dataset import Dataset
from firedata.core.errors import BadFile, FiredataError
from firedata.core.findings import Finding, Kind
from firedata.core.names import counted, fold
from firedata.core.samples import Sample
from firedata.formats.discovery.tree import Tree
from firedata.formats.predictions.coco_results import read_results
from firedata.formats.predictions.owners import find_owners, source_stem
from firedata.formats.predictions.yolo_rows import as_box, lies_off, read_rows, score_comes_first

_NEAR_IN_SCORE = 32  # Boxes of nearly one score that each is compared with.


class NoneAskedFor(FiredataError):
    """The predictions are all for other images."""


class Predictions(NamedTuple):
    by_image: dict[str, list[Box]]  # By the sample's name, in its pixels.
    other_images: int  # Those with predictions that are not among the samples asked for.
    findings: list[Finding]


def read_predictions(
    path: Path, data: Dataset, samples: Sequence[Sample], first_id: int | None = None
) -> Predictions:
    """The predictions for `samples` of `data`, from a folder of txt files or from a JSON file."""
    if not path.exists():
        raise FiredataError(f"{path} does not exist.")
    try:
        return _read(path, data, samples, first_id)
    except BadFile as error:
        raise FiredataError(f"{path}: {error}.") from None


def _read(
    path: Path, data: Dataset, samples: Sequence[Sample], first_id: int | None
) -> Predictions:
    findings: list[Finding] = []

    def note(kind: Kind, stem: str, detail: str = "") -> None:
        place = (
            (f"{path / stem}.txt" if path.is_dir() else f"{path}, image {stem}")
            if stem
            else str(path)
        )
        findings.append(Finding(kind, place, detail))

    if path.is_dir():
        rows = read_rows(Tree(path, str(path)), data.classes)
        owners, chosen = find_owners(rows, data.samples, samples)
        if first := score_comes_first(rows, owners):
            note(Kind.SCORE_SECOND, "")
        maker = Maker("model", path.resolve().name)
        boxes = {
            stem: [as_box(row, owners[stem], first, maker) for row in found if stem in owners]
            for stem, found in rows.items()
        }
    else:
        stems = {stem for s in samples for stem in (fold(s.name), source_stem(s))}
        boxes = read_results(path, data, stems, first_id)
        owners, chosen = find_owners(boxes, data.samples, samples)
    asked = {sample.name for sample in samples}
    scored = {stem: sample for stem, sample in owners.items() if sample.name in asked}
    if boxes and not scored:
        raise NoneAskedFor(
            f"{path}: it has predictions for images such as {min(boxes)}, and none for those asked "
            f"for, such as {samples[0].name}. Check the dataset and --split, or pass --tiles."
        )
    for stem in sorted(boxes.keys() - owners.keys()):
        note(Kind.STRAY_PREDICTION, stem)
    for stem, sample in chosen.items():
        note(Kind.SHARED_STEM, stem, f"taken for {sample.image.shown}")
    by_image: dict[str, list[Box]] = {}
    off = specks = 0
    for stem, sample in scored.items():
        distinct = _without_repeats(boxes[stem])
        if repeats := len(boxes[stem]) - len(distinct):
            note(Kind.REPEATED_PREDICTION, stem, counted(repeats, "repeat{s}"))
        if outside := sum(lies_off(box.xyxy, sample) for box in distinct):
            note(Kind.PREDICTION_OFF_IMAGE, stem, counted(outside, "box{es}"))
        off, specks = off + outside, specks + sum(max(box.xyxy) <= 2 for box in distinct)
        by_image.setdefault(sample.name, []).extend(distinct)
    if max(off, specks) > max(sum(map(len, by_image.values())) / 2, 3):
        raise BadFile(
            "most of its boxes lie outside their images or in their first pixel. YOLO rows are "
            "centres and sizes in shares of the image, and COCO boxes are in its pixels"
        )
    dropped = any(finding.kind == Kind.DROPPED_CLASS for finding in data.findings)
    if (dropped and path.is_dir()) or _mostly_misnamed(by_image, samples):
        cause = (
            "classes were dropped on reading"
            if dropped
            else "most found objects have another class"
        )
        ids = ", ".join(f"{number} as {label}" for number, label in enumerate(data.classes))
        note(Kind.CLASS_IDS, "", f"{cause}; ids are read as the dataset's, {ids}")
    return Predictions(by_image, len(boxes) - len(scored), findings)


def _without_repeats(boxes: list[Box]) -> list[Box]:
    """Drop each box that repeats another to within what two runs of one model differ by."""
    ranked = sorted(range(len(boxes)), key=lambda place: boxes[place].score or 0)
    repeats = set()
    for rank, place in enumerate(ranked):
        box = boxes[place]
        for later in ranked[rank + 1 : rank + _NEAR_IN_SCORE]:
            other = boxes[later]
            if (other.score or 0) - (box.score or 0) > 0.002:
                break
            if other.label == box.label and edge_gap(other.xyxy, box.xyxy) <= 0.25:
                repeats.add(max(place, later))
    return [box for place, box in enumerate(boxes) if place not in repeats]


def _mostly_misnamed(by_image: dict[str, list[Box]], samples: Sequence[Sample]) -> bool:
    """Whether the surest prediction on a true box usually has another class."""
    named_right = []
    for sample in samples[:: len(samples) // 500 + 1]:
        for true in sample.boxes:
            on_it = [b for b in by_image.get(sample.name, ()) if iou(b.xyxy, true.xyxy) >= 0.5]
            if on_it:
                named_right.append(max(on_it, key=lambda box: box.score or 0).label == true.label)
    return sum(named_right) < len(named_right) / 3
