"""The work of `firedata.exclude`."""

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from firedata.analysis.family import ancestors, picture_of
from firedata.analysis.leaks import without_leaks
from firedata.core.dataset import Dataset
from firedata.core.findings import Finding, Kind
from firedata.core.framing import framing_of
from firedata.core.identity import BySource
from firedata.core.names import fold
from firedata.core.samples import Origin, Sample
from firedata.formats.decisions import Decision, load_decisions
from firedata.imaging.digests import digests_of, identified, with_digest
from firedata.steps.deciding.correcting import box_meant, corrected
from firedata.steps.deciding.record import Record, in_classes, is_rejected, standing


def with_identities(data: Dataset) -> Dataset:
    """The dataset with the digests that decisions go by: of source files and generated images."""
    made = [sample for sample in data.samples if sample.generated]
    digests = dict(zip((s.name for s in made), digests_of([s.image for s in made]), strict=True))
    return data.with_samples(
        with_digest(s, digests[s.name]) if s.generated else s for s in identified(data).samples
    )


def with_decisions(data: Dataset, file: Path) -> Dataset:
    listed, data, samples = load_decisions(file), with_identities(data), []
    spelling = {fold(label): label for label in data.classes}
    findings = [
        Finding(Kind.STALE_EXCLUSION, str(file), f"{d.file}: the dataset has no class {d.label}")
        for d in listed
        if d.action in ("set", "check") and fold(d.label) not in spelling
    ]
    record = Record(in_classes(listed, data.classes))
    unused = dict.fromkeys(record.decisions)
    scenes: dict[str, str] = {}
    spoilt: list[tuple[Sample, Kind]] = []  # What is made from these must go.
    for sample in data.samples:
        own = standing(about := record.about(sample))
        for decision in about:
            if decision not in own or _finds_its_box(decision, sample):
                unused.pop(decision, None)
        if is_rejected(own):
            findings.append(Finding(Kind.EXCLUDED, sample.image.shown))
            spoilt.append((sample, Kind.EXCLUDED))
            continue
        samples.append(new := corrected(sample, own) if own else sample)
        if names := [d.name for d in own if d.action == "scene" and not sample.generated]:
            scenes[sample.name] = names[-1]
        if new is not sample:
            findings.append(
                Finding(
                    Kind.CORRECTED, sample.image.shown, ", ".join(new.origin.drawn["decisions"])
                )
            )
        if (new.boxes, new.checked) != (sample.boxes, sample.checked):
            spoilt.append((sample, Kind.STALE_LABELS))
    files = BySource((s.root, kind) for s, kind in spoilt if not s.generated)
    pictures = {picture_of(s.origin): kind for s, kind in spoilt if s.generated}
    kept = []
    for sample in samples:
        if kind := sample.generated and _inherited(sample, record, unused, files, pictures):
            findings.append(
                Finding(kind, sample.image.shown, "made from a rejected or corrected image")
            )
        else:
            kept.append(sample)
    findings += [Finding(Kind.STALE_EXCLUSION, str(file), decision.file) for decision in unused]
    return _in_scenes(data.with_samples(kept, findings), scenes)


def _finds_its_box(decision: Decision, sample: Sample) -> bool:
    """A box with an id may be gone because the decision was applied before."""
    if decision.box and decision.action == "set":
        return framing_of(sample).from_source(decision.box, sample) is not None
    return bool(decision.id or not decision.box or box_meant(sample, decision))


def _inherited(
    sample: Sample,
    record: Record,
    unused: dict[Decision, None],
    files: BySource[Kind],
    pictures: Mapping[Origin, Kind],
) -> Kind | None:
    """Why a generated image goes with one of its ancestors, if it does."""
    causes = []
    for ancestor in ancestors(sample.origin):
        if ancestor.parents:
            causes += [pictures[ancestor]] if ancestor in pictures else []
            continue
        about = record.about_file(ancestor)  # A background's file is not in the dataset.
        causes += [Kind.EXCLUDED] * is_rejected(about) + files.get(ancestor)
        for decision in about:
            unused.pop(decision, None)
    return causes[0] if causes else None


def _in_scenes(data: Dataset, names: Mapping[str, str]) -> Dataset:
    """The dataset with the scenes that a person named, and less what then leaks."""
    if not names:
        return data
    from firedata.analysis.scenes.grouping import find_scenes
    from firedata.analysis.scenes.rulings import by_hand

    given = set(names.values())

    def placed(sample: Sample) -> Sample:
        """A name that a scene or an image already has stands for that one."""
        name = names.get(sample.name) or next(
            (n for n in (sample.scene, sample.name) if n in given), None
        )
        return replace(sample, scene=by_hand(name)) if name else sample

    data = data.with_samples(map(placed, data.samples))
    real = data.real()
    labels = find_scenes(real).labels.tolist()
    return without_leaks(data, {s.name: label for s, label in zip(real, labels, strict=True)})
