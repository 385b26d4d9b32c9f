"""One labelled image, its file and its descent."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from msgspec import UNSET, Raw, Struct, UnsetType, field, json

from firedata.core.boxes import Box

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")

# Steps that put an altered picture in the place of their input, in whatever split it lies.
_EDITS = frozenset({"resize", "tile"})
_BY_MODELS = "suggest", "segment"  # Steps whose labels wait for a person to accept them.


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays as Python's, and anything else that JSON lacks as text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


class ImageFile(Struct, frozen=True, gc=False):
    """An image on disk. `width` and `height` are upright, after the EXIF `orientation`."""

    path: str
    width: int
    height: int
    format: str  # Pillow's name in lower case: jpeg, png, ...
    nbytes: int
    orientation: int = 1
    jpeg_end: int | None = None  # Where the end marker belongs, if the file does not end with it.
    digest: str = ""  # SHA-256 of the file, once something has needed it.
    alias: str = ""  # What the user knows it as, where `path` is in scratch space or a store.
    deep: bool = False  # It has 16-bit or float samples, which are stretched to 8 bits on decoding.

    @property
    def shown(self) -> str:
        return self.alias or self.path


class Origin(Struct, frozen=True, omit_defaults=True, gc=False):
    """How an image came to be: a tree of steps whose leaves are source files.

    A leaf has `source` (the dataset's name), `file` (the path inside it), `nbytes` and, once
    anything has been made from the file, its SHA-256 as `digest`. Any other node has `parents`,
    and in `drawn` the parameters that its step chose.
    """

    step: str
    source: str = ""
    file: str = ""
    nbytes: int = 0
    parents: tuple[Origin, ...] = ()
    # Kept as JSON, which takes a seventh of the memory and is seldom looked into.
    drawn_json: Raw | UnsetType = field(default=UNSET, name="drawn")
    digest: str = ""
    labels_only: bool = False  # The step changed the labels, and left the picture as it was.

    @classmethod
    def made(cls, step: str, parents: Iterable[Origin], /, **drawn: Any) -> Origin:
        packed = Raw(json.encode(drawn, enc_hook=_plain)) if drawn else UNSET
        return cls(step, parents=tuple(parents), drawn_json=packed)

    @property
    def drawn(self) -> dict[str, Any]:
        return {} if self.drawn_json is UNSET else json.decode(self.drawn_json)

    def __hash__(self) -> int:
        return hash((self.step, self.file, self.digest, self.parents))

    @property
    def kind(self) -> str:
        """`real`, or the generator that made the image, whether or not it was resized since."""
        return self.parents[0].kind if self.step in _EDITS or self.labels_only else self.step

    def leaves(self) -> Iterator[Origin]:
        if not self.parents:
            yield self
        for parent in self.parents:
            yield from parent.leaves()


class Sample(Struct, frozen=True, gc=False):
    """A labelled image. `name` is unique in its dataset and becomes the file's stem.

    `checked` names the classes that someone looked for in it, and is None if that is all of the
    dataset's. For any other class, having no box does not mean that there is no such object.
    """

    name: str
    image: ImageFile
    boxes: tuple[Box, ...]
    origin: Origin
    split: Split | None = None
    scene: str | None = None
    checked: tuple[str, ...] | None = None

    def is_checked_for(self, label: str) -> bool:
        return self.checked is None or label in self.checked

    @property
    def generated(self) -> bool:
        return self.origin.step != "real" and self.origin.kind != "real"

    @property
    def model_labelled(self) -> bool:
        """Whether a model made one of its boxes or masks, or found it free of a class."""
        origin = self.origin
        while origin.parents and origin.step not in (*_BY_MODELS, "accept"):
            origin = origin.parents[0]
        return origin.step in _BY_MODELS or any(box.maker.kind == "model" for box in self.boxes)

    @property
    def subset(self) -> Split:
        """The split that the image is written to: unsplit data goes to train."""
        return self.split or "train"

    @property
    def root(self) -> Origin:
        """The source file; for a generated image, that of its first parent."""
        origin = self.origin
        while origin.parents:
            origin = origin.parents[0]
        return origin


def checked_in_all(samples: Iterable[Sample]) -> tuple[str, ...] | None:
    """The classes that every one of the samples was checked for; None if that is all classes."""
    lists = [sample.checked for sample in samples if sample.checked is not None]
    return tuple(sorted(set(lists[0]).intersection(*lists))) if lists else None
