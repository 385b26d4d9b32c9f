"""Write a dataset in a trainer's layout."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError, check_choices
from firedata.core.names import SIDECAR
from firedata.core.paths import folder_of, suffix_of
from firedata.core.samples import Sample
from firedata.formats import sidecar
from firedata.formats.anchor_files import anchor_files
from firedata.formats.declaration import Export, Layout
from firedata.formats.placing import image_changes, place, with_fit_boxes, with_fit_names
from firedata.formats.registry import BESIDE, layout_named
from firedata.formats.unchecked import check_trainable, unchecked_findings
from firedata.imaging.digests import identified
from firedata.imaging.export import export_image, is_copied
from firedata.imaging.probe import SUFFIXES
from firedata.runtime.inventory import (
    INVENTORY,
    checksum,
    encode_inventory,
    file_checksum,
    read_inventory,
)
from firedata.runtime.outputs import StrPath, staged, write_file
from firedata.runtime.parallel import parallel_map
from firedata.runtime.seals import is_sealed, sealed
from firedata.runtime.settings import scratch_prefix


class Style(NamedTuple):
    to: str
    labels_only: bool
    first_id: int
    consume: bool = False  # Images in scratch space are moved, not copied.


class _Folder(NamedTuple):
    """A folder of an output that is being staged."""

    path: Path
    final: Path  # Where it will stand.
    prefix: str  # Its path inside the output.
    checksums: dict[str, str]  # Of the whole output's files.

    def inside(self, name: str) -> _Folder:
        return _Folder(self.path / name, self.final / name, f"{self.prefix}{name}/", self.checksums)


def write_dataset(
    data: Dataset,
    out: StrPath,
    style: Style,
    overwrite: bool,
    also: str | None = None,
    version: str | None = None,
    extra_files: Mapping[str, bytes] | None = None,
) -> Dataset:
    """Write exactly these samples. The options are those of `firedata.write`."""
    root = Path(out).resolve()
    check_root(layout_named(style.to), style.to, root)
    check_choices("also", [also] if also else [], BESIDE)
    checksums: dict[str, str] = {}
    with staged(out, data.inputs, overwrite, checksums) as folder:
        place = _Folder(folder, root, "", checksums)
        _add_files(folder, extra_files or {})
        data = _fill(place, data, style, version)
        if also:
            _lay_out(place.inside(BESIDE[also]), data, Style(also, True, 1))
        return data


def write_subfolders(
    datasets: Mapping[str, Dataset], out: StrPath, style: Style, overwrite: bool
) -> list[Dataset]:
    """Write each dataset to the subfolder of `out` that its key names."""
    root = Path(out).resolve()
    check_root(layout_named(style.to), style.to, root)
    checksums: dict[str, str] = {}
    with staged(out, next(iter(datasets.values())).inputs, overwrite, checksums) as folder:
        place = _Folder(folder, root, "", checksums)
        return [_fill(place.inside(name), data, style, None) for name, data in datasets.items()]


def _fill(folder: _Folder, data: Dataset, style: Style, version: str | None) -> Dataset:
    if not data.samples:
        raise FiredataError("There is no image to write.")
    if layout_named(style.to).for_trainers:
        check_trainable(data)
    data = data.with_samples(data.samples, unchecked_findings(data))
    if data.anchors:
        _add_files(folder.path, anchor_files(data.anchors, len(data.classes)))
    accepted = layout_named(style.to).image_formats
    # A file that is copied as it is needs no digest yet, since the copy will give the same one.
    data = identified(data, (s for s in data.samples if not is_copied(s.image, accepted)))
    data, lines = _lay_out(folder, data, style)
    header = sidecar.Header(layout=style.to, classes=data.classes, version=version)
    with (folder.path / SIDECAR).open("wb") as file:
        file.writelines([sidecar.encode_header(header), *lines])
    return data


def _lay_out(folder: _Folder, data: Dataset, style: Style) -> tuple[Dataset, list[bytes]]:
    """Write the images and labels. Returns the dataset as named, and each sample's sidecar line."""
    layout = layout_named(style.to)
    data = with_fit_boxes(with_fit_names(data, layout), layout)
    export = Export(folder.final, data, partial(place, layout, style.labels_only), style.first_id)
    _add_files(folder.path, layout.index_files(export) if layout.index_files else {})
    for example in (next(export.part(split)) for split in export.splits()):
        names = [] if style.labels_only else [example.file]
        names += [layout.label_file(example, data.classes)[0]] if layout.label_file else []
        _add_files(folder.path, {f"{folder_of(name)}/": "" for name in names})
    put = partial(
        _put,
        style,
        scratch_prefix() if style.consume else None,
        data.classes,
        os.path.join(folder.path, ""),
    )
    written = parallel_map(put, data.samples, "Writing", bound="python", portable=not style.consume)
    folder.checksums.update(
        (folder.prefix + name, total) for files, _ in written for name, total in files.items()
    )
    changes = () if style.labels_only else image_changes(data, layout)
    return data.with_samples(data.samples, changes), [line for _, line in written]


def _add_files(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """A name that ends in / is a folder."""
    for name, content in files.items():
        (folder / folder_of(name)).mkdir(parents=True, exist_ok=True)
        if name.endswith("/"):
            continue
        if (folder / name).exists():
            raise FiredataError(f"Two outputs would be called {name}. Rename the model file.")
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def repoint(folder: StrPath) -> list[Path]:
    """Rewrite the absolute paths in an output that has moved. Returns the files rewritten."""
    root = Path(folder).resolve()
    if not (root / SIDECAR).is_file():
        raise FiredataError(f"{folder} has no {SIDECAR}, so firedata did not write it.")
    name = sidecar.load(root / SIDECAR)[0].layout
    layout = layout_named(name)
    check_root(layout, name, root)
    files = layout.repoint(root) if layout.repoint else {}
    listed = read_inventory(root)
    for file, text in files.items():
        content = text.encode()
        if is_sealed(root / file):
            content = sealed(content, "yaml")
        elif listed and listed.get(file) == file_checksum(str(root / file)):
            listed[file] = checksum(content)
        write_file(root / file, content)
    if listed and files:
        write_file(root / INVENTORY, encode_inventory(listed))
    return [root / file for file in files]


def check_root(layout: Layout, name: str, root: Path) -> None:
    if not layout.spaces_in_root and len(str(root).split()) > 1:
        raise FiredataError(
            f"The trainers that read {name} cannot take a space in a path, and {root} has one. "
            "Choose another folder."
        )


def _put(
    style: Style, movable: str | None, classes: tuple[str, ...], prefix: str, sample: Sample
) -> tuple[dict[str, str], bytes]:
    """Write a sample's image and label file. Returns their checksums by path, and its sidecar line.

    An image whose path starts with `movable` is moved.
    """
    layout, written, image = layout_named(style.to), {}, None
    placed = place(layout, style.labels_only, sample)
    if not style.labels_only:
        move = bool(movable and sample.image.path.startswith(movable))
        file_format = SUFFIXES[suffix_of(placed.file)]
        content = export_image(sample.image, prefix + placed.file, file_format, move=move)
        written[placed.file] = checksum(content)
        image = len(content), written[placed.file]
    if layout.label_file:
        name, content = layout.label_file(placed, classes)
        with open(prefix + name, "wb", 4096) as file:
            file.write(content)
        written[name] = checksum(content)
    return written, sidecar.encode_record(sample, image)
