"""Write a dataset in a trainer's layout."""

import os
from collections.abc import Mapping, Sequence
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
from firedata.formats.placing import image_changes, place, with_fit_names
from firedata.formats.registry import BESIDE, layout_named
from firedata.imaging.export import export_image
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


class _Style(NamedTuple):
    to: str
    labels_only: bool
    first_id: int
    movable: str | None  # Images whose path starts so are moved.


class _Folder(NamedTuple):
    """A folder of an output that is being staged."""

    path: Path
    final: Path  # Where it will stand.
    prefix: str  # Its path inside the output.
    checksums: dict[str, str]  # Of the whole output's files.

    def inside(self, name: str) -> _Folder:
        return _Folder(self.path / name, self.final / name, f"{self.prefix}{name}/", self.checksums)


def write(
    data: Dataset,
    out: StrPath,
    to: str = "yolo",
    *,
    overwrite: bool = False,
    labels_only: bool = False,
    first_id: int = 1,
    also: str | None = None,
    consume: bool = False,
    version: str | None = None,
    extra_files: Mapping[str, bytes] | None = None,
) -> Dataset:
    """Write `data` to the new folder `out`, which appears whole or not at all.

    `labels_only` leaves the images out. `first_id` is the first COCO category id. `also` adds the
    labels as `voc` or `coco` in a subfolder. `consume` moves generated images out of scratch space
    instead of copying them, which is faster, and means that `data` cannot be used again. `version`
    is recorded in the sidecar, and `extra_files` are written beside it. Returns the dataset under
    the names written, with a finding for each change.
    """
    root = Path(out).resolve()
    check_root(layout_named(to), to, root)
    check_choices("also", [also] if also else [], BESIDE)
    checksums: dict[str, str] = {}
    with staged(out, data.inputs, overwrite, checksums) as folder:
        style = _Style(to, labels_only, first_id, scratch_prefix() if consume else None)
        place = _Folder(folder, root, "", checksums)
        _add_files(folder, extra_files or {})
        data = _fill(place, data, style, version)
        if also:
            _lay_out(place.inside(BESIDE[also]), data, _Style(also, True, 1, None))
        return data


def write_folds(
    folds: Sequence[Dataset],
    out: StrPath,
    to: str = "yolo",
    *,
    overwrite: bool = False,
    labels_only: bool = False,
    first_id: int = 1,
) -> list[Dataset]:
    """Write each dataset to `out/fold1`, `out/fold2` and so on."""
    root = Path(out).resolve()
    check_root(layout_named(to), to, root)
    style = _Style(to, labels_only, first_id, None)
    checksums: dict[str, str] = {}
    with staged(out, folds[0].inputs, overwrite, checksums) as folder:
        place = _Folder(folder, root, "", checksums)
        return [
            _fill(place.inside(f"fold{n}"), fold, style, None) for n, fold in enumerate(folds, 1)
        ]


def _fill(folder: _Folder, data: Dataset, style: _Style, version: str | None) -> Dataset:
    if not (data := data.without_leaks()).samples:
        raise FiredataError("There is no image to write.")
    if data.anchors:
        _add_files(folder.path, anchor_files(data.anchors, len(data.classes)))
    data = _lay_out(folder, data, style)
    header = sidecar.Header(layout=style.to, classes=data.classes, version=version)
    with (folder.path / SIDECAR).open("wb") as file:
        file.writelines(sidecar.encode(header, data.samples))
    return data


def _lay_out(folder: _Folder, data: Dataset, style: _Style) -> Dataset:
    """Write the images and the labels. Returns the dataset under the names written."""
    layout = layout_named(style.to)
    data = with_fit_names(data, layout)
    export = Export(folder.final, data, partial(place, layout, style.labels_only), style.first_id)
    _add_files(folder.path, layout.index_files(export) if layout.index_files else {})
    for example in (next(export.part(split)) for split in export.splits()):
        names = [] if style.labels_only else [example.file]
        names += [layout.label_file(example, data.classes)[0]] if layout.label_file else []
        _add_files(folder.path, {f"{folder_of(name)}/": "" for name in names})
    put = partial(_put, style, data.classes, os.path.join(folder.path, ""))
    written = parallel_map(put, data.samples, "Writing", bound="python", portable=not style.movable)
    folder.checksums.update(
        (folder.prefix + name, total) for files in written for name, total in files
    )
    return data.with_samples(data.samples, () if style.labels_only else image_changes(data, layout))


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
    style: _Style, classes: tuple[str, ...], prefix: str, sample: Sample
) -> list[tuple[str, str]]:
    """Write a sample's image and label file. Returns the path and the checksum of each."""
    layout, written = layout_named(style.to), []
    placed = place(layout, style.labels_only, sample)
    if not style.labels_only:
        move = bool(style.movable and sample.image.path.startswith(style.movable))
        file_format = SUFFIXES[suffix_of(placed.file)]
        content = export_image(sample.image, prefix + placed.file, file_format, move=move)
        written.append((placed.file, checksum(content)))
    if layout.label_file:
        name, content = layout.label_file(placed, classes)
        with open(prefix + name, "wb", 4096) as file:
            file.write(content)
        written.append((name, checksum(content)))
    return written
