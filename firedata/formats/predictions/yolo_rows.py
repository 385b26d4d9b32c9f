"""YOLO txt predictions: a class, a box and a confidence, which some tools put second."""

from collections.abc import Mapping, Sequence

from firedata.core.boxes import Box, Maker, Rect, area, intersection, iou
from firedata.core.errors import BadFile
from firedata.core.names import fold
from firedata.core.paths import name_of, stem_of, suffix_of
from firedata.core.samples import Sample
from firedata.formats.annotation import numbers
from firedata.formats.discovery.class_lists import is_class_list
from firedata.formats.discovery.tree import Tree
from firedata.formats.yolo import split_row

Row = tuple[str, list[float]]  # A class, and the five numbers after its id.

_ROWS_TRIED = 3000
_LEAST_INSIDE = 0.75


def read_rows(tree: Tree, classes: Sequence[str]) -> dict[str, list[Row]]:
    """The rows of every txt file in a folder, by the file's folded stem."""
    files = [f for f in tree.files if suffix_of(f) == ".txt" and not is_class_list(f)]
    if tree.files and not files:
        raise BadFile("it holds no txt file. Name a folder of YOLO txt files, or a JSON file")
    rows: dict[str, list[Row]] = {}
    for file in files:
        if fold(stem_of(file)) in rows:
            raise BadFile(f"it holds two files called {name_of(file)}. Name one run's folder")
        found = rows[fold(stem_of(file))] = []
        for number, line in enumerate(tree.read_text(file).splitlines(), 1):
            if fields := split_row(line):
                found.append(_row(fields, classes, f"{file}, line {number}"))
    return rows


def _row(fields: list[str], classes: Sequence[str], place: str) -> Row:
    if len(fields) != 6:
        raise BadFile(
            f"{place}: {len(fields)} values; a row is `class x y width height confidence`. "
            "Predict with --save-conf"
        )
    class_id, *values = numbers(fields, place)
    if class_id not in range(len(classes)):
        raise BadFile(f"{place}: class id {fields[0]} is not one of the dataset's {len(classes)}")
    if max(values[1:4]) > 2 or min(values[0], values[4]) > 2 or min(values[2:4]) < 0:
        raise BadFile(f"{place}: values must be shares of the image's size, from 0 to 1")
    return classes[int(class_id)], values


def as_box(row: Row, sample: Sample, score_first: bool, maker: Maker) -> Box:
    """A row as a box in the sample's pixels."""
    label, values = row
    x, y, across, down, score = (*values[1:], values[0]) if score_first else values
    width, height = sample.image.width, sample.image.height
    x0, y0, x1, y1 = x - across / 2, y - down / 2, x + across / 2, y + down / 2
    return Box(label, (x0 * width, y0 * height, x1 * width, y1 * height), maker=maker, score=score)


def lies_off(xyxy: Rect, sample: Sample) -> bool:
    """Whether over a quarter of a box is outside its image."""
    frame = 0, 0, sample.image.width, sample.image.height
    return area(intersection(xyxy, frame)) < _LEAST_INSIDE * area(xyxy)


def score_comes_first(rows: Mapping[str, list[Row]], owners: Mapping[str, Sample]) -> bool:
    """Whether the rows are `class confidence x y width height`.

    That reading is taken only if it puts no more boxes off their images than the usual one, and
    clearly more on objects. If it alone fits the images and neither finds an object, it is refused.
    """
    pairs = [(row, owners[stem]) for stem in owners for row in rows[stem]]
    pairs = pairs[:: len(pairs) // _ROWS_TRIED + 1]
    off, hits = [0, 0], [0, 0]
    for row, sample in pairs:
        for first in (False, True):
            box = as_box(row, sample, first, Maker("model"))
            off[first] += lies_off(box.xyxy, sample)
            hits[first] += any(iou(box.xyxy, true.xyxy) >= 0.5 for true in sample.boxes)
    if off[True] <= off[False] and hits[True] > 2 * hits[False]:
        return True
    if not off[True] and off[False] > len(pairs) / 2:
        raise BadFile(
            "most of its boxes lie off their images, as if the confidence were in the second "
            "column. A row is `class x y width height confidence`"
        )
    return False
