"""Read and merge sources."""

import codecs
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from firedata.core.dataset import Dataset
from firedata.core.errors import BadInput, BadOption, FiredataError, check_choices
from firedata.core.findings import Finding, Kind, by_kind
from firedata.core.names import unique_names
from firedata.core.samples import Sample
from firedata.formats.annotation import split_named
from firedata.formats.classes import ClassRules, Resolved, resolve
from firedata.formats.layouts import layout_named
from firedata.formats.locating import locate
from firedata.formats.mending import without_repeats
from firedata.formats.source import ReadOptions, SourceReader, Unlabelled


def read_files(
    paths: Sequence[Path],
    source_format: str | None,
    classes: Sequence[str],
    unlabelled: Unlabelled,
    encoding: str | None,
    one_based: bool,
) -> list[Dataset]:
    """One dataset for each source, with its classes as its files spell them and its bad files."""
    check_choices("--unlabelled", [unlabelled], get_args(Unlabelled))
    try:
        b"a".decode(codecs.lookup(encoding or "utf-8").name, "ignore")
    except LookupError:
        raise BadOption(f"unknown encoding {encoding!r}. Try gbk, big5 or cp1252.") from None
    reader = layout_named(source_format).reads_as if source_format else None
    options = ReadOptions(reader, unlabelled, one_based, classes)
    sources = [locate(path, encoding) for path in paths]
    names = unique_names([source.name or "source" for source in sources])
    # `convert train valid test` names its splits, but one folder called `test` may be anything.
    splits = [split_named(path.stem) for path in paths]
    datasets = []
    for path, source, name, split in zip(paths, sources, names, splits, strict=True):
        read = SourceReader(source._replace(name=name), options)
        samples = read.samples
        if split and len(set(splits) - {None}) > 1:
            samples = [replace(sample, split=sample.split or split) for sample in samples]
        orders = set(read.class_lists)
        declared = orders.pop() if len(orders) == 1 else _common_order(orders)
        inputs = (
            os.path.abspath(path),
            *_image_folders(source.tree.root, path, samples),
            *source.tree.linked.values(),
        )
        datasets.append(Dataset(tuple(samples), declared, tuple(read.findings), inputs))
    return datasets


def _common_order(orders: set[tuple[str, ...]]) -> tuple[str, ...]:
    """The longest class list if the others keep its order, and else the alphabet's."""
    longest = max(sorted(orders), key=len, default=())
    if all(order == tuple(name for name in longest if name in order) for order in orders):
        return longest
    return tuple(sorted({name for order in orders for name in order}, key=str.casefold))


def _image_folders(root: Path, path: Path, samples: Sequence[Sample]) -> list[str]:
    """What else was read, where the user named a file or a part of a dataset."""
    if str(root) == os.path.abspath(path):
        return []
    folders = {os.path.dirname(sample.image.path) for sample in samples}
    # An output may stand beside images that lie in the dataset's own folder.
    loose = [s.image.path for s in samples if os.path.dirname(s.image.path) == str(root)]
    return sorted(folders - {str(root)}) + loose[:1]


def check_read(sources: Sequence[Dataset], skip_bad: bool) -> None:
    """Refuse bad files, and a source that gave no image."""
    bad = [f for source in sources for f in source.findings if f.kind.outcome == "bad"]
    if bad and not skip_bad:
        raise BadInput(bad)
    for source in sources:
        if not source.samples and not bad:
            raise FiredataError(nothing_read(source))


def merge(sources: Sequence[Dataset], rules: ClassRules) -> Dataset:
    """Join datasets by class name, giving every image a name of its own."""
    redone = (Kind.UNLABELLED_CLASS, Kind.UNLISTED)
    findings = [f for source in sources for f in source.findings if f.kind not in redone]
    samples = [sample for source in sources for sample in source.samples]
    used = Counter(box.label for sample in samples for box in sample.boxes)
    resolved = resolve(used, [source.classes for source in sources], rules)
    findings += [
        Finding(Kind.CLASS_SPELLING, repr(old), f"read as {new!r} in {used[old]} boxes")
        for old, new in resolved.respelled.items()
    ]
    names = unique_names([sample.name for sample in samples])
    merged = [_settled(s, name, resolved, findings) for s, name in zip(samples, names, strict=True)]
    if any(sample.split in ("val", "test") for sample in merged):
        findings += [Finding(Kind.UNLISTED, s.image.shown) for s in merged if s.split is None]
    findings += _unlabelled_classes(merged)
    merged.sort(key=lambda sample: sample.name)
    inputs = tuple(path for source in sources for path in source.inputs)
    unchanged = len(sources) == 1 and None not in resolved.new_name.values()
    anchors = sources[0].anchors if unchanged else None
    return Dataset(tuple(merged), resolved.classes, tuple(findings), inputs, anchors)


def _unlabelled_classes(samples: Sequence[Sample]) -> list[Finding]:
    """A source that labels fire alone teaches a detector that its smoke is background."""
    labelled: dict[str, set[str]] = defaultdict(set)
    for sample in samples:
        # A few images that were added to an output by hand are no source of their own.
        if sample.boxes and not sample.generated and not sample.root.drawn.get("added"):
            labelled[sample.root.source].update(box.label for box in sample.boxes)
    return [
        Finding(Kind.UNLABELLED_CLASS, source, f"no {label} box; any {label} in it is background")
        for source, labels in labelled.items()
        for label in sorted(set().union(*labelled.values()) - labels)
    ]


def _settled(sample: Sample, name: str, resolved: Resolved, findings: list[Finding]) -> Sample:
    """The sample under its final name, with its final classes and no repeated box."""
    file, boxes, changed = sample.image.shown, [], name != sample.name
    if changed:
        findings.append(Finding(Kind.RENAMED, file, f"now {name}: another image has its stem"))
    for box in sample.boxes:
        label = resolved.new_name[box.label]
        changed |= label != box.label
        if label is None:
            findings.append(Finding(Kind.DROPPED_CLASS, file, box.label))
        else:
            boxes.append(box if label == box.label else replace(box, label=label))
    kept, repeats = without_repeats(boxes) if len(boxes) > 1 else (tuple(boxes), [])
    findings += [Finding(kind, file, detail) for kind, detail in repeats]
    return replace(sample, name=name, boxes=kept) if changed or repeats else sample


def nothing_read(source: Dataset) -> str:
    """Why a source gave no image."""
    groups = by_kind(source.findings)
    seen = "; ".join(kind.counted(len(group)) for kind, group in groups.items())
    others = groups.get(Kind.OTHER_FILE, [])
    remedy = "Name a folder that holds both the images and their LabelMe, VOC, YOLO or COCO labels."
    if foreign := [f.file for f in others if f.file.lower().endswith((".xml", ".json", ".csv"))]:
        remedy = f"If {foreign[0]} holds the labels, export them as LabelMe, VOC, YOLO or COCO."
    elif Kind.NO_ANNOTATION in groups and Kind.NO_IMAGE not in groups:
        remedy = "Pass --unlabelled negative if these images show no fire or smoke."
    found = seen or "no files"
    return f"No labelled image was read from {source.inputs[0]} (found: {found}). {remedy}"
