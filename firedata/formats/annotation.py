"""What a label file says about one image, before it is paired, mended and merged."""

import json
import math
import re
from collections.abc import Iterable
from functools import lru_cache

from msgspec import Struct

from firedata.core.boxes import Box
from firedata.core.errors import BadFile
from firedata.core.findings import Kind
from firedata.core.samples import Split

MAX_LABEL_BYTES = 64 << 20
MAX_JSON_BYTES = 2 << 30  # COCO files hold a whole dataset, and LabelMe files may hold an image.

# Labels that converters keep for what is no object.
RESERVED_LABELS = frozenset({"__ignore__", "_background_", "__background__"})

Note = tuple[Kind, str]


class Annotation(Struct, gc=False):
    file: str  # The label file, relative to the dataset's folder.
    stem: str = ""  # The label file's stem, where a file describes one image.
    image: str = ""  # The image that it names, with forward slashes.
    size: tuple[int, int] | None = None  # The width and height that it declares.
    boxes: tuple[Box, ...] = ()
    split: Split | None = None
    scene: str = ""  # Shared by the frames of one video.
    normalised: bool = False  # Coordinates are shares of the image's sides.
    stored_frame: bool = False  # Coordinates ignore the EXIF orientation.
    upright_frame: bool = False  # Coordinates follow it, even if the declared size does not.
    embedded: bool = False  # The file holds a copy of the image.
    notes: tuple[Note, ...] = ()
    error: str = ""  # Why the labels cannot be used.


def decode_text(data: bytes, encoding: str | None) -> str:
    """Decode Unicode text, or else text in the code page that the user named."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        if encoding is None:
            line = data.count(b"\n", 0, error.start) + 1
            raise BadFile(
                f"line {line}: the text is not UTF-8; name its code page, as in --encoding gbk "
                "or --encoding cp1252"
            ) from None
    try:
        return data.decode(encoding)
    except UnicodeDecodeError:
        raise BadFile(f"the text is neither UTF-8 nor {encoding}; check --encoding") from None


def numbers(values: Iterable[object], place: str) -> list[float]:
    """Finite numbers from numbers or their text."""
    found = []
    for value in values:
        try:
            number = float(value)  # type: ignore[arg-type]
        except TypeError, ValueError, OverflowError:
            number = math.nan
        if not math.isfinite(number):
            shown = "a missing value" if value is None else repr(value)[:40]
            raise BadFile(f"{place}: {shown} is not a number")
        found.append(number)
    return found


def class_id(number: float, place: str) -> str:
    """A class id as the text that stands in for a box's label until the class list is known."""
    if number < 0 or number % 1:
        raise BadFile(f"{place}: the class id {number:g} is not a whole number from 0 up")
    return str(int(number))


def declared_size(width: object, height: object) -> tuple[int, int] | None:
    """A declared size, or None if it is absent or nonsense: the image has the last word."""
    try:
        size = round(float(width)), round(float(height))  # type: ignore[arg-type]
    except TypeError, ValueError, OverflowError:
        return None
    return size if min(size) > 0 else None


_SPLIT_WORDS: dict[str, Split] = {
    **dict.fromkeys(("train", "training", "trainset"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validate", "valset"), "val"),
    **dict.fromkeys(("test", "testing", "testset"), "test"),
}
_FILLER = re.compile(
    r"\d*|images?|imgs?|labels?|annotations?|instances|set|data|dataset|split|coco|voc|dev|xmls?|list"
)


def split_named(name: str, *, among_any_words: bool = False) -> Split | None:
    """The split that a name such as `valid`, `train2017` or `test_images` stands for.

    A folder such as `test_flight` names none, but a file such as `fire_test.json` does.
    """
    words = re.split(r"[\W_]+|(?<=[a-z])(?=\d)", name.lower())
    splits = {_SPLIT_WORDS[word] for word in words if word in _SPLIT_WORDS}
    plain = all(word in _SPLIT_WORDS or _FILLER.fullmatch(word) for word in words)
    return splits.pop() if len(splits) == 1 and (plain or among_any_words) else None


@lru_cache(maxsize=4096)
def split_of_folder(folder: str) -> Split | None:
    """The split named by the innermost part of a path that names one."""
    return next(filter(None, map(split_named, reversed(folder.split("/")))), None)
