"""The account of what happened to each file and box."""

from collections.abc import Iterable
from enum import Enum
from typing import Literal

from msgspec import Struct

Outcome = Literal["bad", "left out", "mended", "noted"]


class Kind(Enum):
    """A kind of finding: its code in JSON, its outcome, and a plural phrase for summaries."""

    outcome: Outcome
    title: str

    def __new__(cls, code: str, outcome: Outcome, title: str) -> "Kind":
        kind = object.__new__(cls)
        kind._value_, kind.outcome, kind.title = code, outcome, title
        return kind

    def counted(self, count: int) -> str:
        """As in `12 repeated boxes`, or `repeated boxes: 1`."""
        return f"{self.title}: 1" if count == 1 else f"{count:,} {self.title}"

    BAD_ANNOTATION = "bad-annotation", "bad", "annotations that cannot be used"
    BAD_IMAGE = "bad-image", "bad", "images that cannot be used"

    NO_IMAGE = "no-image", "left out", "annotations with no image"
    NO_ANNOTATION = "no-annotation", "left out", "images with no annotation (see --unlabelled)"
    NO_USABLE_BOX = "no-usable-box", "left out", "images whose labels give no usable box"
    OTHER_FILE = "other-file", "left out", "files that are neither images nor labels"
    NO_AREA = "no-area", "left out", "points and lines"
    RESERVED_LABEL = "reserved-label", "left out", "shapes labelled __ignore__ or _background_"
    EMPTY_BOX = "empty-box", "left out", "boxes with no area inside the image"
    REPEATED_BOX = "repeated-box", "left out", "repeated boxes"
    DROPPED_CLASS = "dropped-class", "left out", "boxes of dropped classes"
    EXCLUDED = "excluded", "left out", "images and boxes on the exclusion list"
    DUPLICATE = "duplicate", "left out", "copies of a better image"
    BRIDGE = "bridge", "left out", "new images that match scenes in two splits"
    NEAR_TEST = "near-test", "left out", "images that share a scene with the kept test set"
    THINNED = "thinned", "left out", "frames nearly identical to a kept one"
    EMPTY_TILES = "empty-tiles", "left out", "frames whose empty tiles were not all kept"
    HELD_OUT_PARENT = "held-out-parent", "left out", "generated images with a parent outside train"
    HELD_OUT_BACKGROUND = (
        "held-out-background",
        "left out",
        "backgrounds that match a val or test scene",
    )
    BURNING_BACKGROUND = (
        "burning-background",
        "left out",
        "backgrounds that seem to hold unlabelled flames",
    )
    NO_LAND = "no-land", "left out", "backgrounds with no ground for a flame"
    POOR_CUTOUT = "poor-cutout", "left out", "flame cut-outs that failed a check"

    REVERSED_BOX = "reversed-box", "mended", "boxes with reversed corners"
    OVERHANGING_BOX = "overhanging-box", "mended", "boxes clipped to the image"
    CLASS_SPELLING = "class-spelling", "mended", "class names that differ by case or padding"
    DECLARED_SIZE = "declared-size", "mended", "annotations that declare the wrong image size"
    TURNED_BOXES = "turned-boxes", "mended", "annotations drawn before the EXIF rotation"
    STALE_FILENAME = "stale-filename", "mended", "annotations that name another image file"
    EMBEDDED_IMAGE = "embedded-image", "mended", "images taken from their LabelMe file"
    WRONG_SUFFIX = "wrong-suffix", "mended", "files whose suffix belies their content"
    EXIF_ROTATION = "exif-rotation", "mended", "images turned upright"
    JPEG_TAIL = "jpeg-tail", "mended", "JPEGs that do not end at their end marker"
    TWO_SPLITS = "two-splits", "mended", "images listed in two splits, kept in the first"
    RENAMED = "renamed", "mended", "images renamed"
    RECODED = "recoded", "mended", "images saved in another file format"
    BLANKED = "blanked", "mended", "tiles with the stub of a cut object greyed out"

    ASSUMED_NEGATIVE = "assumed-negative", "noted", "images with no annotation, taken as negatives"
    UNLISTED = "unlisted", "noted", "images that no split lists, written to train"
    LABELS_DISAGREE = "labels-disagree", "noted", "copies of one picture whose labels disagree"
    UNLABELLED_CLASS = "unlabelled-class", "noted", "classes that one source never labels"
    TINY_IMAGE = "tiny-image", "noted", "images under 10 px a side, which trainers drop"
    LEAK = "leak", "noted", "val and test images that share a scene with another split"
    SPLIT_RATIOS = "split-ratios", "noted", "splits whose size differs from the request"


class Finding(Struct, frozen=True):
    """One thing that was mended, left out or noticed, and the file that it concerns."""

    kind: Kind
    file: str
    detail: str = ""


def by_kind(findings: Iterable[Finding]) -> dict[Kind, list[Finding]]:
    """Group findings, the gravest kinds first."""
    groups: dict[Kind, list[Finding]] = {kind: [] for kind in Kind}
    for finding in findings:
        groups[finding.kind].append(finding)
    return {kind: group for kind, group in groups.items() if group}
