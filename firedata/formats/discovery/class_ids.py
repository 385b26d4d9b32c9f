"""Turn the class ids of numbered labels into names."""

import os
import shlex
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from firedata.core.errors import FiredataError
from firedata.core.paths import ancestors, folder_of, suffix_of
from firedata.formats.annotation import Annotation, split_named
from firedata.formats.discovery.class_lists import Config, class_list_for
from firedata.formats.discovery.pairing import ROLE
from firedata.formats.discovery.tree import Tree

_ORDERS = "Public sets differ: D-Fire is smoke,fire and FASDD is fire,smoke."


class GivenIds:
    """The names that `--classes` gives to ids, and an account of the datasets that took them.

    `by_source` has the lists for single sources or their subfolders, by path or by name. `plain`
    serves a dataset that has no list, but only if no other is read with it.
    """

    def __init__(self, plain: Sequence[str], by_source: Mapping[str, Sequence[str]]) -> None:
        self.plain = plain
        self._by_source = by_source
        self._unused = dict.fromkeys(by_source)
        self.took_plain: dict[Path, str] = {}  # By each dataset's folder, how to name it.
        self.datasets: set[Path] = set()

    def for_folder(self, tree: Tree, source: Path, folder: str) -> Sequence[str] | None:
        """The list given for the nearest folder at or above `folder`, or for its source."""
        for place in (*(tree.root / above for above in ancestors(folder)), source):
            for key, names in self._by_source.items():
                if os.path.abspath(key) == os.path.abspath(place) or key == place.name:
                    self._unused.pop(key, None)
                    return names
        return None

    def check(self) -> None:
        """Refuse a list for no source, and one list for datasets that may number theirs apart."""
        for key in (key for key in self._unused if not os.path.exists(key)):
            raise FiredataError(f"--classes {key}=...: no source with class ids is called {key}.")
        if self.took_plain and len(self.datasets) > 1 and len(self.plain) > 1:
            flags = " ".join(map(_flag_for, self.took_plain.values()))
            raise FiredataError(
                f"No class list comes with {' or '.join(self.took_plain.values())}, and one "
                f"--classes for several datasets could swap their classes. Name each one's "
                f"classes in the order of its ids: {flags}. {_ORDERS}"
            )


def _flag_for(source: str) -> str:
    return f"--classes {shlex.quote(f'{source}=NAME0,NAME1')}"


def dataset_folder(folder: str) -> str:
    """The part of a path before its first `labels`, `train` or the like; empty if it has none."""
    parts = folder.split("/")
    first = next((n for n, p in enumerate(parts) if ROLE.fullmatch(p) or split_named(p)), 0)
    return "/".join(parts[:first])


def whole_dataset(root: Path) -> Path:
    """The folder of which `root` is a split, or else `root`."""
    while split_named(root.name) or ROLE.fullmatch(root.name):
        root = root.parent
    return root


def name_ids(
    annotations: Sequence[Annotation],
    configs: Sequence[Config],
    given: GivenIds,
    recorded: Sequence[str],
    tree: Tree,
    source: Path,
) -> list[tuple[str, ...]]:
    """Name the annotations' boxes in place. Returns the class lists that were used.

    A list given for the source comes first, then the source's own, then the classes `recorded` in
    its sidecar, and last the plain `--classes`.
    """
    lists = []
    datasets = set(map(dataset_folder, {folder_of(a.file) for a in annotations if a.boxes}))

    def shown(dataset: str) -> str:
        return tree.show(dataset) if dataset and len(datasets) > 1 else str(source)

    @cache
    def names_for(folder: str) -> tuple[dict[str, str], str]:
        dataset, where = dataset_folder(folder), "--classes"
        place = whole_dataset(tree.root / dataset)
        given.datasets.add(place)
        others = datasets.difference(ancestors(folder))
        if (order := given.for_folder(tree, source, folder)) is not None:
            names = {str(number): name for number, name in enumerate(order)}
        elif config := class_list_for(folder, configs, tree, others):
            names, where = config.names, tree.show(config.file)
        else:
            names = {str(number): name for number, name in enumerate(recorded or given.plain)}
            if not recorded and dataset in datasets:
                given.took_plain[place] = shown(dataset)
        lists.append(tuple(names.values()))
        return names, where

    for annotation in annotations:
        names, where = names_for(folder := folder_of(annotation.file))
        if annotation.boxes and not names:
            raise FiredataError(
                f"{tree.show(annotation.file)} has class ids, and no data.yaml, classes.txt or "
                ".names file names them. Add one, or name them in the order of their ids: "
                f"{_flag_for(shown(dataset_folder(folder)))}. {_ORDERS}"
            )
        if unnamed := [box.label for box in annotation.boxes if box.label not in names]:
            place = (
                f"image {annotation.image}"
                if annotation.image
                else "its pixels"
                if suffix_of(annotation.file) != ".txt"
                else _line(tree, annotation, unnamed[0])
            )
            annotation.error = f"{place}: class id {unnamed[0]} has no name in {where}"
        else:
            annotation.boxes = tuple(replace(b, label=names[b.label]) for b in annotation.boxes)
    return lists


def _line(tree: Tree, annotation: Annotation, class_id: str) -> str:
    """The line of the first box with that id, in a file that has a row for each box."""
    lines = enumerate(tree.read_text(annotation.file).splitlines(), 1)
    rows = [number for number, line in lines if line.partition("#")[0].strip(" \t,;")]
    return f"line {rows[[box.label for box in annotation.boxes].index(class_id)]}"
