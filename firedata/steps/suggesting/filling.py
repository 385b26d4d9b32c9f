"""The work of `firedata.suggest`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from firedata.analysis.labels.sightings import box_of, model_name, predicted
from firedata.analysis.leaks import without_leaks
from firedata.analysis.scenes.grouping import find_scenes
from firedata.core.boxes import with_distinct_ids
from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError
from firedata.core.findings import Finding, Kind
from firedata.core.names import counted
from firedata.core.samples import Origin, Sample
from firedata.core.sightings import Sighting
from firedata.formats.unchecked import gaps_in
from firedata.imaging.digests import source_origin
from firedata.models.lessons import quick_detector
from firedata.steps.suggesting.teaching import taught
from firedata.steps.suggesting.thresholds import Threshold, accepted, threshold_for


def filled(data: Dataset, predictions: Path | None, backbone: str, seed: int) -> Dataset:
    if len(data.counts()) > 1:  # The model must not learn from a val or test scene.
        real = data.real()
        scenes = zip(
            (sample.name for sample in real), find_scenes(real).labels.tolist(), strict=True
        )
        data = without_leaks(data, dict(scenes))
    gaps, train, model = gaps_in(data), data.real("train"), model_name(predictions, backbone)
    targets = [sample for sample in train if sample.name in gaps]
    wanted = [c for c in data.classes if any(c in gaps[sample.name] for sample in targets)]
    teachers = [s for s in train if any(map(s.is_checked_for, wanted)) and not s.model_labelled]

    def labelled(
        known: Sequence[Sighting], seen: Sequence[Sighting]
    ) -> tuple[dict[str, Sample], list[Finding]]:
        limits = {
            c: threshold_for(data.classes.index(c), data.classes, teachers, known) for c in wanted
        }
        made = (
            _with_boxes(
                sample, sighting, {c: limits[c] for c in gaps[sample.name]}, data.classes, model
            )
            for sample, sighting in zip(targets, seen, strict=True)
        )
        notes = [
            Finding(Kind.THRESHOLD, label, _described(limit)) for label, limit in limits.items()
        ]
        return {sample.name: sample for sample in made if sample}, notes

    done: dict[str, Sample]
    if not targets:
        done, findings = (
            {},
            [Finding(Kind.NOTHING_TO_SUGGEST, "train", "each image was checked for every class")],
        )
    elif predictions:
        sightings, noticed = predicted(predictions, data, [*teachers, *targets])
        if not any(len(sighting.boxes) for sighting in sightings[len(teachers) :]):
            raise FiredataError(
                f"{predictions} has no box for any of the {len(targets):,} images to be labelled, "
                f"such as {targets[0].image.shown}. Predict on those too."
            )
        done, findings = labelled(sightings[: len(teachers)], sightings[len(teachers) :])
        findings += noticed
    else:
        if unknown := set(wanted) - {box.label for sample in teachers for box in sample.boxes}:
            raise FiredataError(
                f"No train image has a {min(unknown)} box to learn from. Add a source that labels "
                "it, or pass --predictions."
            )
        with quick_detector(backbone, data.classes) as detector:
            guessed, _ = labelled(*taught(detector, teachers, [], targets, seed))
            done, findings = labelled(
                *taught(detector, teachers, list(guessed.values()), targets, seed)
            )
    kept = []
    for sample in data.samples:
        if sample.subset != "train" or sample.name not in gaps:
            kept.append(replace(sample, split=sample.subset) if done else sample)
        elif new := done.get(sample.name):
            kept.append(replace(new, split="train"))
            added = counted(len(new.boxes) - len(sample.boxes), "box{es} added")
            findings.append(Finding(Kind.SUGGESTED, sample.image.shown, added))
        else:
            findings.append(
                Finding(Kind.UNCHECKED if sample.generated else Kind.DOUBTFUL, sample.image.shown)
            )
    return data.with_samples(kept, findings)


def _with_boxes(
    sample: Sample,
    sighting: Sighting,
    limits: Mapping[str, Threshold],
    classes: tuple[str, ...],
    model: str,
) -> Sample | None:
    """The sample with the model's boxes of the classes in `limits`, or None if one is in doubt."""
    boxes = list(sample.boxes)
    for label, limit in limits.items():
        if (rows := accepted(sighting, classes.index(label), limit)) is None:
            return None
        found = (box_of(row, sample, classes, model) for row in rows)
        boxes += [box for box in found if min(box.width, box.height) >= 1]
    origin = Origin.made("suggest", [source_origin(sample)], model=model, classes=list(limits))
    return replace(
        sample,
        boxes=with_distinct_ids(boxes),
        origin=replace(origin, labels_only=True),
        checked=None,
    )


def _described(limit: Threshold) -> str:
    if limit.precision is None:
        return f"from confidence {limit.confidence:.2f}, as too few checked boxes could set it"
    return (
        f"from confidence {limit.confidence:.2f}, which has a precision of {limit.precision:.2f} "
        f"and a recall of {limit.recall:.2f} on the checked images"
    )
