"""Cut-outs: which boxes give them, and how they are stored."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from firedata.core.boxes import Box
from firedata.core.dataset import Dataset
from firedata.core.errors import BadFile, FiredataError, unknown
from firedata.core.kinds import is_fire, is_smoke
from firedata.core.names import fold, listed
from firedata.core.samples import Origin, Sample
from firedata.formats.records import FORMAT, StoredOrigin, check_format
from firedata.imaging.digests import file_digest
from firedata.imaging.encoding import encode_png, with_png_text
from firedata.imaging.pixels import Array, open_with_pillow
from firedata.imaging.probe import probe

VISIBLE = 0.25  # The alpha from which a pixel counts towards a box.

_PNG_KEY = "firedata"


class Cutout(NamedTuple):
    path: str  # An RGBA file.
    label: str
    size: tuple[int, int]  # Of its visible part.
    origin: Origin
    source_jpeg: bytes = b""  # A small copy of the whole picture that it was keyed from.


class _Stored(msgspec.Struct, omit_defaults=True):
    """The text chunk of a cut-out's PNG. In format 1 it is the list `[label, origin]`."""

    firedata: int
    label: str = ""
    origin: StoredOrigin | None = None
    source_jpeg: bytes = b""


class _Formatted(msgspec.Struct):
    firedata: int


def fire_classes(data: Dataset, fire: str | Sequence[str] | None) -> frozenset[str]:
    """The classes named in `fire`, or else those whose name says that they are flames."""
    by_fold = {fold(label): label for label in data.classes}
    for name in listed(fire):
        if fold(name) not in by_fold:
            raise FiredataError(f"--fire: {unknown('class', name, data.classes)}")
    return frozenset(
        [by_fold[fold(name)] for name in listed(fire)] or filter(is_fire, data.classes)
    )


def fire_boxes(sample: Sample, labels: frozenset[str]) -> list[Box]:
    return [box for box in sample.boxes if box.label in labels]


def visible_window(alpha: Array) -> tuple[int, int, int, int] | None:
    """The box around the pixels whose alpha, from 0 to 1, is visible."""
    shown = alpha >= VISIBLE
    rows, columns = np.flatnonzero(shown.any(axis=1)), np.flatnonzero(shown.any(axis=0))
    return (
        (int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)
        if len(rows)
        else None
    )


def save_cutout(rgba: Array, path: Path, label: str, origin: Origin, source_jpeg: bytes) -> Cutout:
    """Write a PNG that carries its class, origin and source picture, wherever the user moves it."""
    text = msgspec.json.encode(_Stored(FORMAT, label, StoredOrigin.of(origin), source_jpeg))
    path.write_bytes(with_png_text(encode_png(rgba), _PNG_KEY, text))
    return _described(rgba, path, label, origin)


def _parse_chunk(text: bytes, path: Path) -> _Stored:
    if text.startswith(b"["):
        return _Stored(1, *msgspec.json.decode(text, type=tuple[str, StoredOrigin]))
    check_format(msgspec.json.decode(text, type=_Formatted).firedata, path)
    return msgspec.json.decode(text, type=_Stored)


def _described(rgba: Array, path: Path, label: str, origin: Origin) -> Cutout:
    if not (window := visible_window(rgba[..., 3] / 255)):
        raise BadFile("it is wholly transparent")
    return Cutout(str(path), label, (window[2] - window[0], window[3] - window[1]), origin)


def load_cutout(folder: Path, classes: Sequence[str], default: str, path: Path) -> Cutout:
    """Read a cut-out. A subfolder named after a class gives it that class."""
    from PIL import Image

    relative = path.relative_to(folder)
    try:
        nbytes = probe(str(path)).nbytes
        rgba = open_with_pillow(str(path), "RGBA")
        if rgba[..., 3].min() > 127:
            raise BadFile("it has no transparent part; a cut-out needs an alpha channel")
        with Image.open(path) as image:
            text = image.info.get(_PNG_KEY)
        stored = _parse_chunk(str(text).encode(), path) if text else _Stored(FORMAT)
        own = Origin("outside", folder.name, relative.as_posix(), nbytes, digest=file_digest(path))
        label, origin = stored.label, stored.origin.origin() if stored.origin else own
        by_fold = {fold(name): name for name in classes}
        folders = [*relative.parts[-2::-1], folder.name]
        named = [name for name in folders if fold(name) in by_fold or is_smoke(name)]
        label = named[0] if named else label if fold(label) in by_fold else default
        cutout = _described(rgba, path, by_fold.get(fold(label), label), origin)
        return cutout._replace(source_jpeg=stored.source_jpeg)
    except (BadFile, OSError, ValueError) as error:
        raise FiredataError(f"{path} is no usable cut-out: {error}.") from None
