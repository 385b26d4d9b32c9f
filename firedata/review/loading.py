"""Build a FiftyOne dataset."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from firedata.analysis.audit import Audit, audit
from firedata.core.boxes import Box, Rect
from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError
from firedata.core.findings import Finding
from firedata.core.paths import stem_of, suffix_of
from firedata.core.samples import ImageFile, Sample
from firedata.formats.predictions.reading import read_predictions
from firedata.imaging.digests import digest_of, identified
from firedata.imaging.export import SUFFIX_OF, export_format, export_image
from firedata.imaging.probe import SUFFIXES
from firedata.imaging.sheets import BOX_COLOURS
from firedata.review.database import fiftyone
from firedata.review.tags import (
    KEY,
    REJECT,
    TRUTH,
    key_of,
    listed_keys,
    reviewer_tags,
    without_digest,
)
from firedata.runtime.outputs import StrPath
from firedata.steps.cleaning.rejects import exclusion_for

_BROWSER_FORMATS = frozenset({"jpeg", "png", "webp", "bmp"})
_OURS = "firedata"  # In a dataset's info.


def to_fiftyone(
    data: Dataset,
    name: str | None = None,
    *,
    predictions: Sequence[StrPath] = (),
    rejects: StrPath | None = None,
) -> Any:
    """The dataset as a persistent `fiftyone.Dataset`, with its audit and saved views.

    One that firedata made under that name is rebuilt, and its tags are kept. What the exclusion
    list `rejects` names is tagged `reject`.
    """
    fo = fiftyone()
    name = name or _name_for(data)
    tags: dict[str, set[str]] = defaultdict(set)
    if fo.dataset_exists(name):
        earlier = fo.load_dataset(name)
        if _OURS not in earlier.info:
            raise FiredataError(f"FiftyOne has another dataset called {name}. Pass another --name.")
        tags.update({key: set(kept) for key, kept in earlier.info[_OURS]})
        tags.update(reviewer_tags(earlier))
    for key in listed_keys(Path(rejects)) if rejects else ():
        tags[key].add(REJECT)
    media = Path(fo.config.default_dataset_dir, "firedata-media")
    data = identified(data)
    for sample in data.samples:
        for key in (key_of(exclusion_for(sample, box)) for box in (None, *sample.boxes)):
            if tags and (older := tags.pop(without_digest(key), None)):
                tags[key] |= older
    samples = _samples(data, audit(data), tags, media)
    for number, path in enumerate(predictions, 1):
        found = read_predictions(Path(path), data, data.samples).by_image
        for ours, theirs in zip(data.samples, samples, strict=True):
            boxes = [
                fo.Detection(
                    label=b.label, bounding_box=_shares(b.xyxy, ours.image), confidence=b.score
                )
                for b in found.get(ours.name, ())
            ]
            theirs[f"predictions_{number}".removesuffix("_1")] = fo.Detections(detections=boxes)
    # The old dataset, with its tags, goes only once the new one is whole.
    dataset = fo.Dataset()
    dataset.add_samples(samples, progress=False)
    shown = {s[KEY] for s in samples} | {box[KEY] for s in samples for box in s[TRUTH].detections}
    dataset.info = {_OURS: [[key, sorted(kept)] for key, kept in tags.items() if key not in shown]}
    dataset.classes = {TRUTH: list(data.classes)}
    _save_views(dataset)
    colours = zip((TRUTH, "predictions", "outlines"), BOX_COLOURS, strict=False)
    dataset.app_config.color_scheme = fo.ColorScheme(
        opacity=1,
        fields=[{"path": path, "fieldColor": f"#{bytes(rgb).hex()}"} for path, rgb in colours],
    )
    dataset.save()
    dataset.persistent = True
    if fo.dataset_exists(name):
        fo.delete_dataset(name)
    dataset.name = name
    return dataset


def _name_for(data: Dataset) -> str:
    place = hashlib.sha256(os.fsencode("\n".join(data.inputs))).hexdigest()[:6]
    label = Path(data.inputs[0]).name if data.inputs else "dataset"
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', label).strip('-')[:60] or 'dataset'}-{place}"


def _samples(data: Dataset, found: Audit, tags: Mapping[str, set[str]], media: Path) -> list[Any]:
    fo = fiftyone()
    scenes = {path: n for n, group in enumerate(found.scene_groups) for path in group}
    copies = {path: n for n, group in enumerate(found.duplicate_groups) for path in group}
    leaked = {path for leak in found.leaks for path in (leak.image, leak.relative)}
    by_stem = defaultdict(list)  # A finding names the image, or its label file.
    for finding in found.findings:
        by_stem[stem_of(finding.file)].append(finding)
    samples = []
    for sample in data.samples:
        path, image, key = sample.image.shown, sample.image, key_of(exclusion_for(sample))
        findings = _own(by_stem[stem_of(path)], path)
        leaves = sample.origin.leaves() if sample.generated else ()
        fields = {
            "name": sample.name,
            "origin": sample.origin.kind,
            "source": sample.root.source,
            "scene": sample.scene or (f"scene {scenes[path]}" if path in scenes else sample.name),
            "parents": [leaf.file for leaf in leaves],
            "findings": sorted({finding.kind.value for finding in findings}),
            "details": [finding.detail for finding in findings if finding.detail],
            "leak": path in leaked,
            "duplicate_group": copies.get(path, -1),
            TRUTH: fo.Detections(detections=[_detection(b, sample, tags) for b in sample.boxes]),
            "outlines": fo.Polylines(
                polylines=[_outline(b, image) for b in sample.boxes if b.polygons]
            ),
            KEY: key,
        }
        samples.append(
            fo.Sample(
                _browsable(image, media),
                [sample.subset, *sorted(tags.get(key, ()))],
                fo.ImageMetadata(width=image.width, height=image.height, size_bytes=image.nbytes),
                **fields,
            )
        )
    return samples


def _own(findings: Sequence[Finding], path: str) -> list[Finding]:
    """Of the findings with an image's stem, all but those about another image."""
    return [f for f in findings if f.file == path or suffix_of(f.file) not in SUFFIXES]


def _shares(xyxy: Rect, image: ImageFile) -> list[float]:
    x0, y0, x1, y1 = xyxy
    return [x0 / image.width, y0 / image.height, (x1 - x0) / image.width, (y1 - y0) / image.height]


def _detection(box: Box, sample: Sample, tags: Mapping[str, set[str]]) -> Any:
    key = key_of(exclusion_for(sample, box))
    return fiftyone().Detection(
        label=box.label,
        bounding_box=_shares(box.xyxy, sample.image),
        tags=sorted(tags.get(key, ())),
        iscrowd=box.crowd,
        difficult=box.difficult,
        **{KEY: key},
    )


def _outline(box: Box, image: ImageFile) -> Any:
    points = [
        [(x / image.width, y / image.height) for x, y in zip(part[::2], part[1::2], strict=True)]
        for part in box.polygons
    ]
    return fiftyone().Polyline(label=box.label, points=points, closed=True)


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


def _save_views(dataset: Any) -> None:
    field = fiftyone().ViewField
    views = {
        "leaks": dataset.match(field("leak")).sort_by("scene"),
        "duplicates": dataset.match(field("duplicate_group") >= 0).sort_by("duplicate_group"),
        "findings": dataset.match({"findings.0": {"$exists": True}}),
        "generated": dataset.match(field("origin") != "real"),
        "rejected": dataset.match(
            {"$or": [{"tags": REJECT}, {f"{TRUTH}.detections.tags": REJECT}]}
        ),
    }
    for name, view in views.items():
        dataset.save_view(name, view)
