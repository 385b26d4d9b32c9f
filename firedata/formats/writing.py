"""Write a dataset in a trainer's layout."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError, check_choices
from firedata.core.findings import Finding, Kind
from firedata.core.names import unique_names
from firedata.core.samples import Sample
from firedata.formats import sidecar
from firedata.formats.anchor_files import anchor_files
from firedata.formats.layout import Export, Layout, Placed
from firedata.formats.layouts import BESIDE, layout_named
from firedata.formats.tree import folder_of, suffix_of
from firedata.imaging.export import SUFFIX_OF, export_format, export_image
from firedata.imaging.probe import SUFFIXES
from firedata.workers.outputs import SIDECAR, StrPath, staged, staged_files, write_file
from firedata.workers.parallel import parallel_map
from firedata.workers.runtime import scratch_prefix

_MAX_STEM_BYTES = 240


class _Style(NamedTuple):
    to: str
    labels_only: bool
    first_id: int
    movable: str | None  # Images whose path starts so are moved.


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
    with staged(out, data.inputs, overwrite) as folder:
        style = _Style(to, labels_only, first_id, scratch_prefix() if consume else None)
        data = _fill(folder, root, data, style, version)
        if also:
            beside = BESIDE[also]
            _lay_out(folder / beside, root / beside, data, _Style(also, True, 1, None))
        for name, content in (extra_files or {}).items():
            if (folder / name).exists():
                raise FiredataError(f"Two outputs would be called {name}. Rename the model file.")
            (folder / name).write_bytes(content)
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
    with staged_files(out, folds[0].inputs, overwrite) as folder:
        return [
            _fill(folder / f"fold{n}", root / f"fold{n}", fold, style, None)
            for n, fold in enumerate(folds, 1)
        ]


def _fill(folder: Path, root: Path, data: Dataset, style: _Style, version: str | None) -> Dataset:
    """Write into `folder` an output that will stand at `root`."""
    if not (data := data.without_leaks()).samples:
        raise FiredataError("There is no image to write.")
    data = _lay_out(folder, root, data, style)
    for name, text in anchor_files(data.anchors, len(data.classes)).items() if data.anchors else ():
        (folder / name).write_bytes(text.encode())
    header = sidecar.Header(layout=style.to, classes=data.classes, version=version)
    with (folder / SIDECAR).open("wb") as file:
        file.writelines(sidecar.encode(header, data.samples))
    return data


def _lay_out(folder: Path, root: Path, data: Dataset, style: _Style) -> Dataset:
    """Write the images and the labels. Returns the dataset under the names written."""
    layout = layout_named(style.to)
    placed, findings = _place(data, layout, style.labels_only)
    export = Export(root, data.classes, placed, style.first_id)
    texts = layout.index_files(export) if layout.index_files else {}
    names = ["", *texts]
    for example in {folder_of(p.file): p for p in placed}.values():
        names += [] if style.labels_only else [example.file]
        names += [layout.label_file(example, data.classes)[0]] if layout.label_file else []
    for inner in set(map(folder_of, names)):
        (folder / inner).mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        if not name.endswith("/"):
            (folder / name).write_bytes(text.encode())
    put = partial(_put, style, data.classes, os.path.join(folder, ""))
    parallel_map(put, placed, "Writing", bound="python", portable=not style.movable)
    return data.with_samples((p.sample for p in placed), findings)


def repoint(folder: StrPath) -> list[Path]:
    """Rewrite the absolute paths in an output that has moved. Returns the files rewritten."""
    root = Path(folder).resolve()
    if not (root / SIDECAR).is_file():
        raise FiredataError(f"{folder} has no {SIDECAR}, so firedata did not write it.")
    name = sidecar.load(root / SIDECAR)[0].layout
    layout = layout_named(name)
    check_root(layout, name, root)
    files = layout.repoint(root) if layout.repoint else {}
    for file, text in files.items():
        write_file(root / file, text.encode())
    return [root / file for file in files]


def check_root(layout: Layout, name: str, root: Path) -> None:
    if not layout.spaces_in_root and len(str(root).split()) > 1:
        raise FiredataError(
            f"The trainers that read {name} cannot take a space in a path, and {root} has one. "
            "Choose another folder."
        )


def _place(data: Dataset, layout: Layout, labels_only: bool) -> tuple[list[Placed], list[Finding]]:
    """Give each image a name that the trainer can take, and a path."""
    names = [sample.name for sample in data.samples]
    wanted = [_shortened(layout.not_in_names.sub("_", name)) for name in names]
    # A name that needs no change keeps its claim over one that was changed into it.
    order = sorted(range(len(names)), key=lambda i: wanted[i] != names[i])
    final = dict(zip(order, unique_names([wanted[i] for i in order]), strict=True))
    placed, findings = [], []
    for index, sample in enumerate(data.samples):
        image = sample.image
        if final[index] != sample.name:
            findings.append(Finding(Kind.RENAMED, image.shown, f"now {final[index]}"))
            sample = replace(sample, name=final[index])
        if labels_only:
            suffix = _own_suffix(sample)
        else:
            file_format = export_format(image, layout.image_formats)
            suffix = SUFFIX_OF[file_format]
            if image.orientation != 1:
                findings.append(Finding(Kind.EXIF_ROTATION, image.shown))
            elif file_format != image.format:
                findings.append(Finding(Kind.RECODED, image.shown, f"now {file_format.upper()}"))
            elif image.jpeg_end is not None:
                findings.append(Finding(Kind.JPEG_TAIL, image.shown))
        placed.append(Placed(sample, f"{layout.image_folder(sample)}/{sample.name}{suffix}"))
    return placed, findings


def _shortened(name: str) -> str:
    return name if len(name) < 60 else name.encode()[:_MAX_STEM_BYTES].decode(errors="ignore")


def _own_suffix(sample: Sample) -> str:
    """The suffix of the image where it lies, for labels that will be used beside it."""
    path = sample.image.path
    return (
        path[path.rfind(".") :]
        if suffix_of(path) in SUFFIXES
        else SUFFIX_OF.get(sample.image.format, ".png")
    )


def _put(style: _Style, classes: tuple[str, ...], prefix: str, placed: Placed) -> None:
    image = placed.sample.image
    if not style.labels_only:
        move = bool(style.movable and image.path.startswith(style.movable))
        export_image(image, prefix + placed.file, SUFFIXES[suffix_of(placed.file)], move=move)
    if label_file := layout_named(style.to).label_file:
        name, content = label_file(placed, classes)
        with open(prefix + name, "wb", 4096) as file:
            file.write(content)
