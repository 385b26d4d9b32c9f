"""Read a detector's predictions: YOLO txt with confidences, or COCO results."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from firedata.core.boxes import Rect
from firedata.core.dataset import Dataset
from firedata.core.errors import BadFile, FiredataError
from firedata.core.names import fold
from firedata.core.paths import name_of, stem_of, suffix_of
from firedata.core.samples import Sample
from firedata.formats import coco
from firedata.formats.annotation import numbers
from firedata.formats.discovery.class_lists import is_class_list
from firedata.formats.discovery.tree import Tree
from firedata.formats.label_file import LabelFile
from firedata.formats.yolo import split_row


class Prediction(NamedTuple):
    label: str
    xyxy: Rect
    confidence: float


class Predictions(NamedTuple):
    by_image: dict[str, list[Prediction]]
    other_images: int  # Those with predictions that are not among the samples asked for.


def read_predictions(
    path: Path, data: Dataset, samples: Sequence[Sample], first_id: int | None = None
) -> Predictions:
    """The predictions for `samples`, from a folder of txt files or from a JSON file."""
    if not path.exists():
        raise FiredataError(f"{path} does not exist.")
    by_stem: dict[str, list[Sample]] = {}
    for sample in samples:  # The trainer may have read the source, or an output of ours.
        own = fold(sample.name)
        stems = {own} if sample.origin.parents else {own, fold(stem_of(sample.root.file))}
        for stem in stems:
            by_stem.setdefault(stem, []).append(sample)
    try:
        if path.is_dir():
            rows = _yolo_rows(Tree(path, str(path)), data.classes)
        else:
            rows = _coco_rows(path, data, set(by_stem), first_id)
    except BadFile as error:
        raise FiredataError(f"{path}: {error}") from None
    found: dict[str, list[Prediction]] = {}
    for stem in rows.keys() & by_stem.keys():
        sample, *rivals = [s for s in by_stem[stem] if fold(s.name) == stem] or by_stem[stem]
        if rivals:
            raise FiredataError(f"{path}: {stem} could be {sample.name} or {rivals[0].name}.")
        sides = (sample.image.width, sample.image.height) * 2 if path.is_dir() else (1, 1, 1, 1)
        for row in rows[stem]:
            x0, y0, x1, y1 = (edge * side for edge, side in zip(row.xyxy, sides, strict=True))
            found.setdefault(sample.name, []).append(row._replace(xyxy=(x0, y0, x1, y1)))
    if rows and not rows.keys() & by_stem.keys():
        raise FiredataError(
            f"{path} has predictions for images such as {min(rows)}, and none for those asked "
            f"for, such as {samples[0].name}. Check the dataset and --split."
        )
    return Predictions(found, len(rows.keys() - by_stem.keys()))


def _yolo_rows(tree: Tree, classes: Sequence[str]) -> dict[str, list[Prediction]]:
    files = [f for f in tree.files if suffix_of(f) == ".txt" and not is_class_list(f)]
    if tree.files and not files:
        raise BadFile("it holds no txt file. Name a folder of YOLO txt files, or a JSON file")
    rows: dict[str, list[Prediction]] = {}
    for file in files:
        if fold(stem_of(file)) in rows:
            raise BadFile(f"it holds two files called {name_of(file)}. Name one run's folder")
        found = rows[fold(stem_of(file))] = []
        for number, line in enumerate(tree.read_text(file).splitlines(), 1):
            if fields := split_row(line):
                found.append(_yolo_row(fields, classes, f"{file}, line {number}"))
    return rows


def _yolo_row(fields: list[str], classes: Sequence[str], place: str) -> Prediction:
    if len(fields) != 6:
        raise BadFile(
            f"{place}: {len(fields)} values; a row is `class x y width height confidence`. "
            "Predict with --save-conf"
        )
    class_id, x, y, width, height, confidence = numbers(fields, place)
    if class_id not in range(len(classes)):
        raise BadFile(f"{place}: class id {fields[0]} is not one of the dataset's {len(classes)}")
    if max(x, y, width, height) > 2 or min(width, height) < 0:
        raise BadFile(f"{place}: values must be shares of the image's size, from 0 to 1")
    xyxy = x - width / 2, y - height / 2, x + width / 2, y + height / 2
    return Prediction(classes[int(class_id)], xyxy, confidence)


def _coco_rows(
    path: Path, data: Dataset, stems: set[str], first_id: int | None
) -> dict[str, list[Prediction]]:
    entries = LabelFile(Tree(path.parent, str(path.parent), only=path.name), path.name).json()
    keys = {"image_id", "category_id", "bbox", "score"}
    if not isinstance(entries, list) or not all(
        isinstance(entry, dict) and keys <= entry.keys() for entry in entries
    ):
        raise BadFile("COCO results are a list of image_id, category_id, bbox and score")
    images, labels = _coco_ids(entries, data, stems, first_id)
    labels = labels or _counted_ids(entries, data.classes, first_id)
    rows: dict[str, list[Prediction]] = {}
    for number, entry in enumerate(entries, 1):
        place, category = f"result {number}", coco.id_key(entry["category_id"])
        if not isinstance(entry["bbox"], list) or len(entry["bbox"]) != 4:
            raise BadFile(f"{place}: bbox is not [x, y, width, height]")
        if category not in labels:
            raise BadFile(f"{place}: category_id {category} is none of {', '.join(labels)}")
        x, y, width, height, score = numbers([*entry["bbox"], entry["score"]], place)
        found = rows.setdefault(images[coco.id_key(entry["image_id"])], [])
        if label := labels[category]:
            found.append(Prediction(label, (x, y, x + width, y + height), score))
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
            document = LabelFile(tree, file).json()
            if isinstance(document, dict) and coco.recognises(document):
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
