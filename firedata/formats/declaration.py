"""What declares a format: how its files are recognised and read, and the layouts it writes."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from firedata.core.boxes import Box
from firedata.core.dataset import Dataset
from firedata.core.samples import SPLITS, ImageFile, Sample, Split
from firedata.formats.annotation import Annotation, Note
from firedata.formats.label_file import LabelFile

COMMON_IMAGES = frozenset({"jpeg", "png", "bmp", "webp", "tiff"})

# Characters that no file system or line-based list takes.
NEVER_IN_NAMES = re.compile(r'[\x00-\x1f\x7f\x85\u2028\u2029\ufffd\\/:*?"<>|]|^[\s.]|\s$')


class Placed(NamedTuple):
    """A sample, and its image's path inside the output."""

    sample: Sample
    file: str


class Export(NamedTuple):
    root: Path  # Where the output will stand once it is whole.
    data: Dataset
    place: Callable[[Sample], Placed]
    first_id: int

    def splits(self) -> list[Split]:
        """The splits that have images."""
        return [split for split in SPLITS if self.data.subset(split)]

    def part(self, split: Split) -> Iterator[Placed]:
        return map(self.place, self.data.subset(split))


class Layout(NamedTuple):
    """One way of arranging an output, for one family of trainers."""

    image_folder: Callable[[Sample], str]
    label_file: Callable[[Placed, Sequence[str]], tuple[str, bytes]] | None = None
    index_files: Callable[[Export], dict[str, str]] | None = None  # A name ending in / is a folder.
    image_formats: frozenset[str] = COMMON_IMAGES
    not_in_names: re.Pattern[str] = NEVER_IN_NAMES
    spaces_in_root: bool = True
    repoint: Callable[[Path], dict[str, str]] | None = None  # The files that hold absolute paths.
    beside: str = ""  # The subfolder in which its labels can join another layout's output.
    also_in: str = ""  # The format in which its index files repeat the labels.
    for_trainers: bool = True  # Otherwise it is for a labelling tool, where gaps can be filled.
    # From a sample and `classes`: its boxes as the layout can hold them, and what is lost by that.
    fit: Callable[..., tuple[Sequence[Box], list[Note]]] | None = None


class Parsed(NamedTuple):
    """What one label file says. `classes` is its own list of class names, in the order of ids."""

    annotations: Sequence[Annotation]
    classes: tuple[str, ...] | None = None


class Format(NamedTuple):
    """A label format. `parse` gives None for a file that is not of it, and raises `BadFile` for
    one that is, but is malformed. Annotations are paired by their `stem` and `image`.
    """

    name: str
    suffix: str
    parse: Callable[[LabelFile], Parsed | None]
    layouts: Mapping[str, Layout]  # By the names that `--to` takes.
    file_per_image: bool = True
    numbered: bool = False  # Boxes have class ids, which a class list beside them names.
    absent_is_negative: bool = False  # Its trainers take an image with no label file as empty.
    derived: bool = False  # Made from other labels, so read only where there are no others.
    class_list: str = ""  # The name of a file that gives the order of its named classes.
    embedded_image: Callable[[LabelFile], bytes] | None = None
    # For labels that are pictures: finds them among a source's images, which go by their paths.
    among_images: Callable[[Mapping[str, ImageFile]], Parsed] | None = None


def lines(items: Iterable[str]) -> str:
    return "".join(f"{item}\n" for item in items)


def class_list(export: Export) -> dict[str, str]:
    return {"classes.txt": lines(export.data.classes)}


def whole_pixels(xyxy: Sequence[float]) -> tuple[int, int, int, int]:
    """Round a box, keeping it at least a pixel wide and high."""
    x1, y1 = max(round(xyxy[2]), 1), max(round(xyxy[3]), 1)
    return min(round(xyxy[0]), x1 - 1), min(round(xyxy[1]), y1 - 1), x1, y1


def with_new_root(file: Path, old_root: str, root: Path) -> str:
    """The text of a file with each match of the pattern `old_root` replaced by `root`."""
    text = file.read_text("utf-8")
    return re.sub(old_root, lambda _: root.as_posix(), text, flags=re.MULTILINE)
