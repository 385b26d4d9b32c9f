"""Read each source into a dataset of its own."""

import codecs
import os
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from firedata.core.dataset import Dataset
from firedata.core.errors import BadInput, BadOption, FiredataError, check_choices
from firedata.core.findings import Kind, by_kind
from firedata.core.names import unique_names
from firedata.core.samples import Sample
from firedata.formats.annotation import split_named
from firedata.formats.classes import ClassRules
from firedata.formats.discovery.class_ids import GivenIds
from firedata.formats.discovery.locating import locate
from firedata.formats.discovery.reader import ReaderOptions, SourceReader, Unlabelled
from firedata.formats.discovery.unlabelled import FOREIGN_SUFFIXES
from firedata.formats.registry import format_named


def read_files(
    paths: Sequence[Path],
    source_format: str | None,
    rules: ClassRules,
    unlabelled: Unlabelled,
    encoding: str | None,
    one_based: bool,
) -> list[Dataset]:
    """One dataset for each source, with its classes as its files spell them and its bad files."""
    check_choices("--unlabelled", [unlabelled], get_args(Unlabelled))
    try:
        b"a".decode(codecs.lookup(encoding or "utf-8").name, "ignore")
    except LookupError, ValueError:
        raise BadOption(f"unknown encoding {encoding!r}. Try gbk, big5 or cp1252.") from None
    declared = format_named(source_format) if source_format else None
    options = ReaderOptions(declared, unlabelled, one_based, GivenIds(rules.order, rules.ids))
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
        classes = orders.pop() if len(orders) == 1 else _common_order(orders)
        inputs = (
            os.path.abspath(path),
            *_image_folders(source.tree.root, path, samples),
            *source.tree.linked.values(),
        )
        datasets.append(
            Dataset(tuple(samples), classes, tuple(read.findings), inputs, read.anchors)
        )
    options.ids.check()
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


def nothing_read(source: Dataset) -> str:
    """Why a source gave no image."""
    groups = by_kind(source.findings)
    seen = "; ".join(kind.counted(len(group)) for kind, group in groups.items())
    others = groups.get(Kind.OTHER_FILE, [])
    remedy = "Name a folder that holds both the images and their LabelMe, VOC, YOLO or COCO labels."
    if foreign := [f.file for f in others if f.file.lower().endswith((*FOREIGN_SUFFIXES, ".txt"))]:
        remedy = f"If {foreign[0]} holds the labels, export them as LabelMe, VOC, YOLO or COCO."
    elif Kind.NO_ANNOTATION in groups and Kind.NO_IMAGE not in groups:
        remedy += (
            " Only if you have seen that they show no fire or smoke, pass --unlabelled negative."
        )
    found = seen or "no files"
    return f"No labelled image was read from {source.inputs[0]} (found: {found}). {remedy}"
