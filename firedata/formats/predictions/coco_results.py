"""COCO results: a list of boxes, whose image and category ids each trainer chooses its own way."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from firedata.core.boxes import Box, Maker
from firedata.core.dataset import Dataset
from firedata.core.errors import BadFile
from firedata.core.names import fold
from firedata.core.paths import stem_of, suffix_of
from firedata.formats import coco
from firedata.formats.annotation import numbers
from firedata.formats.discovery.tree import Tree
from firedata.formats.label_file import LabelFile


def read_results(
    path: Path, data: Dataset, stems: set[str], first_id: int | None
) -> dict[str, list[Box]]:
    """The boxes in a results file, in pixels, by the folded stem of their image."""
    maker = Maker("model", path.stem)
    entries = LabelFile(Tree(path.parent, str(path.parent), only=path.name), path.name).json()
    keys = {"image_id", "category_id", "bbox", "score"}
    if not isinstance(entries, list) or not all(
        isinstance(entry, dict) and keys <= entry.keys() for entry in entries
    ):
        raise BadFile("COCO results are a list of image_id, category_id, bbox and score")
    images, labels = _coco_ids(entries, data, stems, first_id)
    labels = labels or _counted_ids(entries, data.classes, first_id)
    rows: dict[str, list[Box]] = {}
    for number, entry in enumerate(entries, 1):
        place, category = f"result {number}", coco.id_key(entry["category_id"])
        if not isinstance(entry["bbox"], list) or len(entry["bbox"]) != 4:
            raise BadFile(f"{place}: bbox is not [x, y, width, height]")
        if category not in labels:
            raise BadFile(f"{place}: category_id {category} is none of {', '.join(labels)}")
        x, y, width, height, score = numbers([*entry["bbox"], entry["score"]], place)
        found = rows.setdefault(images[coco.id_key(entry["image_id"])], [])
        if label := labels[category]:
            found.append(Box(label, (x, y, x + width, y + height), maker=maker, score=score))
    return rows


def _coco_ids(
    entries: list[dict[str, Any]], data: Dataset, stems: set[str], first_id: int | None
) -> tuple[dict[str, str], dict[str, str]]:
    """The stem for each image id and, where a COCO file gave the ids, the class for each."""
    named = {coco.id_key(e["image_id"]): str(e.get("file_name", "")) for e in entries}
    numeric = all(key.isdecimal() for key in named)
    # YOLOv5 and Ultralytics write the stem as the id, and as a number if it is one.
    by_number = {str(int(stem)): stem for stem in stems if stem.isdecimal()}
    tables = _source_ids(data, stems) if numeric and first_id is None else None
    if tables and named.keys() <= tables[0].keys():
        if not named.keys() <= by_number.keys() or all(tables[0][k] == by_number[k] for k in named):
            return tables
        if not all(named.values()):
            raise BadFile(
                "its image ids could be the COCO file's ids or the images' stems. For stems, pass "
                "--first-id with the first category id; for ids, add file_name to each result"
            )
        if all(fold(stem_of(file)) == tables[0][key] for key, file in named.items()):
            return tables
    if numeric and not all(named.values()) and not named.keys() <= by_number.keys():
        raise BadFile(
            "its image ids are numbers that only a COCO file can explain. As the dataset, name "
            "the COCO folder that the trainer read"
        )
    return {
        key: fold(stem_of(file.replace("\\", "/")) if file else by_number.get(key, key))
        for key, file in named.items()
    }, {}


def _source_ids(data: Dataset, stems: set[str]) -> tuple[dict[str, str], dict[str, str]] | None:
    """The ids in the COCO file of the sources whose images are most nearly those asked for."""
    known = {fold(label): label for label in data.classes}
    best, tables = 0, None
    for source in map(Path, data.inputs):
        tree = Tree(source, str(source)) if source.is_dir() else None
        tree = tree or Tree(source.parent, str(source.parent), only=source.name)
        for file in (file for file in tree.files if suffix_of(file) == ".json"):
            if coco.recognises(document := LabelFile(tree, file).json()):
                files, names = coco.id_tables(document)
                images = {key: fold(stem_of(name)) for key, name in files.items()}
                if (shared := len(stems.intersection(images.values()))) > best:
                    labels = {key: known.get(fold(name), "") for key, name in names.items()}
                    best, tables = shared, (images, labels)
    return tables


def _counted_ids(
    entries: list[dict[str, Any]], classes: Sequence[str], first_id: int | None
) -> dict[str, str]:
    """YOLOv5 counts classes from 0, and Ultralytics from 1."""
    used = {coco.id_key(entry["category_id"]) for entry in entries}
    if first_id is None and used and not used & {"0", str(len(classes))}:
        raise BadFile("its category ids could count from 0 or from 1. Say which with --first-id")
    first = int("0" not in used) if first_id is None else first_id
    return {str(number): label for number, label in enumerate(classes, first)}
