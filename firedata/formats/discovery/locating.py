"""Turn what the user named as a source into a tree of files and the part of it to read."""

import os
from pathlib import Path
from typing import NamedTuple

from firedata.core.errors import FiredataError
from firedata.core.paths import is_within, printable, suffix_of
from firedata.formats.annotation import split_named
from firedata.formats.discovery.class_lists import (
    CONFIG_SUFFIXES,
    Config,
    is_class_list,
    load_config,
)
from firedata.formats.discovery.pairing import ROLE
from firedata.formats.discovery.survey import LABEL_SUFFIXES
from firedata.formats.discovery.tree import Tree, unzip
from firedata.imaging.probe import SUFFIXES


class Located(NamedTuple):
    tree: Tree
    name: str
    labels_in: str = ""  # Only the labels in this file or folder are read.
    images_in: str = ""  # Only the images in this folder are read.
    config: Config | None = None  # The data.yaml that the user named.
    unpacked: bool = False
    path: str = ""  # As the user named it.


def locate(source: Path, encoding: str | None) -> Located:
    return _locate(source, encoding)._replace(path=str(source))


def _locate(source: Path, encoding: str | None) -> Located:
    if not source.exists():
        raise FiredataError(f"{source} does not exist.")
    path = Path(os.path.abspath(source))
    suffix = "" if path.is_dir() else path.suffix.lower()

    def tree_at(root: Path) -> Tree:
        shown = os.path.normpath(os.path.join(source, os.path.relpath(root, path)))
        return Tree(root, "" if shown == "." and suffix else shown, encoding)

    if suffix == ".zip":
        return Located(
            Tree(unzip(source, encoding), str(source), encoding),
            printable(path.stem),
            unpacked=True,
        )
    if suffix in CONFIG_SUFFIXES:
        config, root = load_config(source, encoding)
        return Located(tree_at(root), printable(root.name), config=config)
    if suffix in LABEL_SUFFIXES:
        root = _above_roles(path.parent) or path.parent
        return Located(tree_at(root), printable(root.name), path.relative_to(root).as_posix())
    if not path.is_dir():
        raise FiredataError(
            f"{source} is not a dataset. Name a folder, a zip, a data.yaml or a label file."
        )
    tree = tree_at(path)
    suffixes = {suffix_of(file) for file in tree.files}
    has_images, has_labels = suffixes & SUFFIXES.keys(), suffixes & LABEL_SUFFIXES
    if bool(has_images) != bool(has_labels) and (above := _above_roles(path)):
        # Half of a dataset, such as `labels/` or `images/train`: the other half lies beside it.
        part = path.relative_to(above).as_posix()
        parts = {"images_in": part} if has_images else {"labels_in": part}
        return Located(tree_at(above), printable(above.name), **parts)  # type: ignore[arg-type]
    return Located(tree, printable(path.name))


def _above_roles(folder: Path) -> Path | None:
    """The folder that holds `annotations/`, `labels/val` or the like, if `folder` is such."""
    if split_named(folder.name) and ROLE.fullmatch(folder.parent.name):
        folder = folder.parent
    if not ROLE.fullmatch(folder.name):
        return None
    while ROLE.fullmatch(folder.name):
        folder = folder.parent
    twins = [entry for entry in folder.iterdir() if entry.is_dir()]
    wanted = sum(bool(ROLE.fullmatch(twin.name) or split_named(twin.name)) for twin in twins)
    beside = any(suffix_of(entry.name) in SUFFIXES for entry in folder.iterdir())
    return folder if wanted > 1 or beside or len(twins) <= 4 else None


def files_to_read(located: Located) -> list[str]:
    """Every file but the label files outside the part that the user named."""
    if not located.labels_in:
        return located.tree.files
    return [
        file
        for file in located.tree.files
        if suffix_of(file) not in LABEL_SUFFIXES - {".txt"}
        or is_class_list(file)
        or is_within(file, located.labels_in)
    ]
