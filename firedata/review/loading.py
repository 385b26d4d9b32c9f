"""Build a FiftyOne dataset."""

import hashlib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from firedata.analysis.audit import audit
from firedata.analysis.family import parents_of
from firedata.analysis.labels.checking import Doubted, load_doubts
from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError
from firedata.core.findings import Finding
from firedata.core.paths import stem_of, suffix_of
from firedata.core.samples import ImageFile, Origin, Sample
from firedata.formats.predictions.reading import read_predictions
from firedata.imaging.digests import digest_of
from firedata.imaging.export import SUFFIX_OF, export_format, export_image
from firedata.imaging.probe import SUFFIXES
from firedata.review.database import fiftyone, own_folder
from firedata.review.documents import PROPOSED, detection, fields_for
from firedata.review.states import state_of
from firedata.review.syncing import OURS, Syncer, decisions_in, file_of, locked, remember
from firedata.review.workspace import arrange, declare_fields
from firedata.runtime.outputs import StrPath
from firedata.steps.deciding.applying import with_identities
from firedata.steps.deciding.record import Record

_BROWSER_FORMATS = frozenset({"jpeg", "png", "webp", "bmp"})


def to_fiftyone(
    data: Dataset,
    name: str | None = None,
    *,
    predictions: Sequence[StrPath] = (),
    rejects: StrPath | None = None,
    doubts: StrPath | None = None,
) -> Any:
    """The dataset as a persistent `fiftyone.Dataset`, with its audit and its queues.

    It shows the decisions file `rejects`, which defaults to the one that it showed before. One that
    firedata made under that name is rebuilt, once its changes are saved. `doubts` is a folder or
    JSON file from `check-labels`.
    """
    fo, name, doubted = fiftyone(), name or name_for(data), load_doubts(doubts)
    data = with_identities(data)
    data, facts = _with_facts(data, doubted)
    for number, path in enumerate(predictions, 1):
        found = read_predictions(Path(path), data, data.samples).by_image
        for sample, own in zip(data.samples, facts, strict=True):
            boxes = [detection(box, sample.image) for box in found.get(sample.name, ())]
            own[f"predictions_{number}".removesuffix("_1")] = fo.Detections(detections=boxes)
    with locked():
        earlier = fo.load_dataset(name, reload=True) if fo.dataset_exists(name) else None
        if earlier is not None and OURS not in earlier.info:
            raise FiredataError(f"FiftyOne has another dataset called {name}. Pass another --name.")
        before = None if earlier is None else file_of(earlier)
        unnamed = own_folder() / f"{hashlib.sha256(name.encode()).hexdigest()[:16]}.json"
        file = Path(rejects).resolve() if rejects else before or unnamed
        kin = [
            d
            for d in map(fo.load_dataset, fo.list_datasets(tags=OURS))
            if file_of(d) in (file, before)
        ]
        for other in kin:  # A killed viewer may have left changes there.
            Syncer(other, file_of(other) or file).sync()
        record = Record(decisions_in(file))
        dataset = fo.Dataset(name, persistent=True) if earlier is None else earlier
        dataset.tags, dataset.info = (
            [OURS],
            {OURS: {"file": str(file), "classes": list(data.classes)}},
        )
        dataset.clear()
        _fill(dataset, data, facts, record)
        arrange(dataset, data.classes)
        for other in kin:
            for view in set(other.list_saved_views()) - set(dataset.list_saved_views()):
                stages = other.load_saved_view(view)._serialize()
                with suppress(ValueError):  # It may use a field that this dataset lacks.
                    dataset.save_view(view, fo.DatasetView._build(dataset, stages))
    return dataset


def name_for(data: Dataset) -> str:
    place = hashlib.sha256(os.fsencode("\n".join(data.inputs))).hexdigest()[:6]
    label = Path(data.inputs[0]).name if data.inputs else "dataset"
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', label).strip('-')[:60] or 'dataset'}-{place}"


def _fill(dataset: Any, data: Dataset, facts: Sequence[dict[str, Any]], record: Record) -> None:
    fo, samples, states = fiftyone(), [], []
    media = Path(fo.config.default_dataset_dir, "firedata-media")
    dataset.delete_sample_fields(
        [f for f in dataset.get_field_schema() if f.startswith("predictions")]
    )
    if not dataset.has_field(PROPOSED):
        dataset.delete_sample_fields(
            [f for f in ("parents", "findings", "details") if dataset.has_field(f)]
        )
        declare_fields(dataset)
    for sample, own in zip(data.samples, facts, strict=True):
        image, decisions = sample.image, record.about(sample)
        states.append(state_of(sample, decisions, data.classes))
        metadata = fo.ImageMetadata(width=image.width, height=image.height, size_bytes=image.nbytes)
        fields = own | fields_for(sample, decisions, states[-1], {})
        samples.append(fo.Sample(_browsable(image, media), metadata=metadata, **fields))
    keys = dataset.add_samples(samples, progress=False)
    remember(dataset, zip(keys, data.samples, states, strict=True))


def _with_facts(
    data: Dataset, doubted: Mapping[str, Doubted]
) -> tuple[Dataset, list[dict[str, Any]]]:
    """The dataset with a scene for each image, and the fields that a reviewer cannot change."""
    found, parents, children = audit(data), parents_of(data.samples), defaultdict(list)
    names = {sample.image.shown: sample.name for sample in data.samples}
    scenes = {path: names[group[0]] for group in found.scene_groups for path in group}
    copies = {path: n for n, group in enumerate(found.duplicate_groups) for path in group}
    leaked = {path for leak in found.leaks for path in (leak.image, leak.relative)}
    by_stem = defaultdict(list)  # A finding names the image, or its label file.
    for finding in found.findings:
        by_stem[stem_of(finding.file)].append(finding)
    parent_names = {
        n: [p if isinstance(p, str) else p.name for p in own] for n, own in parents.items()
    }
    for child, own in parent_names.items():
        for parent in own:
            children[parent].append(child)
    files = Counter(root.digest for root in {sample.root for sample in data.real()})
    twins = {digest for digest, count in files.items() if count > 1}
    samples, facts = [], []
    for sample in data.samples:
        path = sample.image.shown
        findings = _own(by_stem[stem_of(path)], path)
        origin = (
            _by_path(sample.origin)
            if sample.root.digest in twins and not sample.generated
            else sample.origin
        )
        samples.append(
            replace(sample, origin=origin, scene=sample.scene or scenes.get(path, sample.name))
        )
        facts.append(
            {
                "name": sample.name,
                "origin": sample.origin.kind,
                "source": sample.root.source,
                "parents": parent_names.get(sample.name, []),
                "children": children[sample.name],
                "descendants": len(children[sample.name]),
                "findings": sorted({finding.kind.value for finding in findings}),
                "details": [finding.detail for finding in findings if finding.detail],
                "leak": path in leaked,
                "duplicate_group": copies.get(path, -1),
                "least_confidence": min(
                    (b.score for b in sample.boxes if b.score is not None), default=None
                ),
            }
            | _doubt_fields(sample, doubted.get(digest_of(sample.image)) if doubted else None)
        )
    return data.with_samples(samples), facts


def _by_path(origin: Origin) -> Origin:
    """With no digest, so that rejecting one of several equal files spares the others."""
    return replace(origin, digest="", parents=tuple(map(_by_path, origin.parents)))


def _doubt_fields(sample: Sample, doubted: Doubted | None) -> dict[str, Any]:
    if doubted is None:
        return {"faults": []}
    faults = [fault for fault in doubted.faults if fault.score >= doubted.faults[0].score / 2]
    gap, proposals = max(sample.image.width, sample.image.height) / 60, []
    for fault in faults:
        if box := fault.fix or (fault.box and replace(fault.box, label="delete")):
            if fault.box and box.xyxy == fault.box.xyxy:  # It would lie hidden under that label.
                x0, y0, x1, y1 = box.xyxy
                box = replace(box, xyxy=(x0 - gap, y0 - gap, x1 + gap, y1 + gap))
            facts = {
                "confidence": fault.score,
                "fault": fault.kind,
                "box_id": (fault.box or box).id,
            }
            proposals.append(detection(box, sample.image, **facts))
    fields = {"doubt": doubted.score, "faults": [fault.told() for fault in faults]}
    return fields | {PROPOSED: fiftyone().Detections(detections=proposals)}


def _own(findings: Sequence[Finding], path: str) -> list[Finding]:
    """Of the findings with an image's stem, all but those about another image."""
    return [f for f in findings if f.file == path or suffix_of(f.file) not in SUFFIXES]


def _browsable(image: ImageFile, media: Path) -> str:
    """The image's own path, or that of a copy which a browser shows as the labels expect."""
    plain = (
        image.orientation == 1
        and image.format in _BROWSER_FORMATS
        and not (image.alias or image.deep)
    )
    if plain and SUFFIXES.get(suffix_of(image.path)) in _BROWSER_FORMATS:
        return image.path
    file_format = export_format(image, _BROWSER_FORMATS)
    copy = media / f"{digest_of(image)}{SUFFIX_OF[file_format]}"
    if not copy.exists():
        media.mkdir(parents=True, exist_ok=True)
        export_image(image, str(part := copy.with_suffix(f".{os.getpid()}")), file_format)
        part.replace(copy)
    return str(copy)
