"""Turn the class ids of YOLO labels into names."""

from collections.abc import Sequence
from functools import cache

from firedata.core.boxes import Box
from firedata.core.errors import FiredataError
from firedata.formats.annotation import Annotation
from firedata.formats.tree import Tree, folder_of
from firedata.formats.yolo import split_row
from firedata.formats.yolo_config import Config, class_list_for


def name_ids(
    annotations: Sequence[Annotation],
    configs: Sequence[Config],
    fallback: dict[str, str],
    tree: Tree,
) -> list[tuple[str, ...]]:
    """Name the annotations' boxes in place. Returns the class lists that were used."""
    lists = []

    @cache
    def names_for(folder: str) -> tuple[dict[str, str], str]:
        config = class_list_for(folder, configs, tree)
        names = config.names if config else fallback
        lists.append(tuple(names.values()))
        return names, tree.show(config.file) if config else "--classes"

    for annotation in annotations:
        names, where = names_for(folder_of(annotation.file))
        if annotation.boxes and not names:
            raise FiredataError(
                f"{tree.show(annotation.file)} has class ids, and no data.yaml, classes.txt or "
                ".names file names them. Add one, or name them in order: --classes fire,smoke."
            )
        if unnamed := [box.label for box in annotation.boxes if box.label not in names]:
            line = _line_with_id(tree.read_text(annotation.file), unnamed[0])
            annotation.error = f"line {line}: class id {unnamed[0]} has no name in {where}"
        else:
            annotation.boxes = tuple(
                Box(names[box.label], box.xyxy, box.polygons) for box in annotation.boxes
            )
    return lists


def _line_with_id(text: str, class_id: str) -> int:
    rows = enumerate(map(split_row, text.splitlines()), 1)
    return next(number for number, row in rows if row and float(row[0]) == int(class_id))
