"""Read datasets and versions, and write them in another format."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict, Unpack, get_args

from firedata.core.dataset import Dataset
from firedata.core.errors import BadOption, check_choices
from firedata.core.names import DEFAULT_STORE
from firedata.formats.classes import Classes, ClassRules, Names, Renames
from firedata.formats.discovery.reader import Unlabelled
from firedata.formats.merging import merge
from firedata.formats.reading import check_read, read_files
from firedata.formats.registry import layout_named
from firedata.formats.unchecked import Unchecked, settled
from firedata.formats.writing import Style, write_dataset
from firedata.pipeline.saving import write
from firedata.runtime.outputs import StrPath, check_output
from firedata.runtime.parallel import parallel_map

Sources = StrPath | Sequence[StrPath]


class ReadOptions(TypedDict, total=False):
    source_format: str | None
    classes: Classes
    rename: Renames
    drop: Names
    only: Names
    unlabelled: Unlabelled
    unchecked: Unchecked
    skip_bad: bool
    encoding: str | None
    one_based: bool
    store: StrPath


def read(
    source: Sources,
    *,
    source_format: str | None = None,
    classes: Classes = None,
    rename: Renames = None,
    drop: Names = None,
    only: Names = None,
    unlabelled: Unlabelled = "auto",
    unchecked: Unchecked = "stop",
    skip_bad: bool = False,
    encoding: str | None = None,
    one_based: bool = False,
    store: StrPath = DEFAULT_STORE,
) -> Dataset:
    """Read one source, or merge several by class name.

    A source is a folder, a label file, a data.yaml or a zip, or else a version in `store`.
    `classes` fixes the class order; as `{source: names}` it names the ids of single sources.
    `rename` maps old names to new ones. The boxes of classes in
    `drop`, or outside `only`, are removed. Bad files raise `BadInput` unless `skip_bad` is set.
    `unchecked` says what becomes of images that were never checked for a class in use: writing them
    for a trainer must `stop`, or reading must `skip` them or take them as `negative` for it.
    """
    data = read_undecoded(
        source,
        source_format=source_format,
        classes=classes,
        rename=rename,
        drop=drop,
        only=only,
        unlabelled=unlabelled,
        unchecked=unchecked,
        skip_bad=skip_bad,
        encoding=encoding,
        one_based=one_based,
        store=store,
    )
    return _without_damaged(data) if skip_bad else data


def _without_damaged(data: Dataset) -> Dataset:
    from firedata.imaging.pixels import damage_in

    found = parallel_map(damage_in, [sample.image for sample in data.samples], "Checking images")
    sound = (sample for sample, damage in zip(data.samples, found, strict=True) if not damage)
    return data.with_samples(sound, filter(None, found))


def read_undecoded(
    source: Sources,
    *,
    source_format: str | None,
    classes: Classes,
    rename: Renames,
    drop: Names,
    only: Names,
    unlabelled: Unlabelled,
    unchecked: Unchecked,
    skip_bad: bool,
    encoding: str | None,
    one_based: bool,
    store: StrPath,
) -> Dataset:
    """`read`, for a caller that decodes every image itself and so finds the damaged ones."""
    check_choices("--unchecked", [unchecked], get_args(Unchecked))
    rules = ClassRules.parse(classes, rename, drop, only)
    paths = paths_of(source)
    versions = {path: _version(str(path), store) for path in paths if not path.exists()}
    files = [path for path in paths if versions.get(path) is None]
    found = read_files(files, source_format, rules, unlabelled, encoding, one_based)
    datasets = [found.pop(0) if (data := versions.get(p)) is None else data for p in paths]
    check_read(datasets, skip_bad)
    return settled(merge(datasets, rules), unchecked)


def read_backgrounds(
    source: Sources, *, skip_bad: bool = False, store: StrPath = DEFAULT_STORE
) -> Dataset:
    """Read photos to fuse flames onto. They need no labels, and keep those that they have."""
    return read(source, unlabelled="negative", skip_bad=skip_bad, store=store)


def paths_of(source: Sources) -> list[Path]:
    names = [source] if isinstance(source, str | os.PathLike) else source
    if not names or "" in names:
        raise BadOption("No source is named.")
    return list(map(Path, names))


def _version(reference: str, store: StrPath) -> Dataset | None:
    from firedata.store.folder import Store
    from firedata.store.history import checkout

    return checkout(reference, store) if Store(store).find(reference) else None


def convert(
    source: Sources,
    out: StrPath,
    to: str = "yolo",
    *,
    overwrite: bool = False,
    labels_only: bool = False,
    first_id: int = 1,
    **options: Unpack[ReadOptions],
) -> Dataset:
    """`read`, then `write`. Returns the dataset as written, with the account in its findings."""
    layout_named(to)
    check_output(out, [path for path in paths_of(source) if path.exists()], overwrite)
    data = read(source, **options)
    return write(data, out, to, overwrite=overwrite, labels_only=labels_only, first_id=first_id)


def export(
    version: str,
    out: StrPath,
    to: str = "yolo",
    *,
    store: StrPath = DEFAULT_STORE,
    overwrite: bool = False,
    labels_only: bool = False,
    first_id: int = 1,
) -> Dataset:
    """Write a version, given by id, tag or `latest`, in any format."""
    from firedata.store.folder import Store
    from firedata.store.history import checkout

    version_id = Store(store).resolve(version)
    style = Style(to, labels_only, first_id)
    return write_dataset(checkout(version_id, store), out, style, overwrite, version=version_id)
