"""The account of what happened to each file and box."""

from collections.abc import Iterable
from enum import Enum
from typing import Literal

from msgspec import Struct

from firedata.core.names import counted

Outcome = Literal["bad", "left out", "mended", "noted"]


class Kind(Enum):
    """A kind of finding: its code in JSON, its outcome, and a phrase for summaries."""

    outcome: Outcome
    title: str

    def __new__(cls, code: str, outcome: Outcome, title: str) -> Kind:
        kind = object.__new__(cls)
        kind._value_, kind.outcome, kind.title = code, outcome, title
        return kind

    def counted(self, count: int) -> str:
        return counted(count, self.title)

    BAD_ANNOTATION = "bad-annotation", "bad", "annotation{s} that cannot be used"
    BAD_IMAGE = "bad-image", "bad", "image{s} that cannot be used"
    LOST_LABELS = "lost-labels", "bad", "sign{s} of labels that reach no image"

    NOT_LISTED = "not-listed", "left out", "image{s} that the split lists omit"
    DAMAGED_VIDEO = "damaged-video", "left out", "video{s} with frames that cannot be read"
    STRAY_PREDICTION = (
        "stray-prediction",
        "left out",
        "image{s} with predictions, not in the dataset",
    )
    REPEATED_PREDICTION = "repeated-prediction", "left out", "image{s} with repeated predictions"
    TRAINER_RUN = "trainer-run", "left out", "folder{s} of a trainer's results"
    NO_IMAGE = "no-image", "left out", "annotation{s} with no image"
    NO_ANNOTATION = "no-annotation", "left out", "image{s} with no annotation"
    NO_USABLE_BOX = "no-usable-box", "left out", "image{s} whose labels give no usable box"
    OTHER_FILE = "other-file", "left out", "file{s} of another kind"
    NO_AREA = "no-area", "left out", "{point or line|points and lines}"
    RESERVED_LABEL = "reserved-label", "left out", "shape{s} labelled __ignore__ or _background_"
    EMPTY_BOX = "empty-box", "left out", "box{es} with no area inside the image"
    REPEATED_BOX = "repeated-box", "left out", "repeated box{es}"
    DROPPED_CLASS = "dropped-class", "left out", "box{es} of a dropped class"
    EXCLUDED = "excluded", "left out", "{image or box|images and boxes} on the exclusion list"
    DUPLICATE = "duplicate", "left out", "cop{y|ies} of a better image"
    BRIDGE = "bridge", "left out", "new image{s} matching scenes in two splits"
    NEAR_TEST = "near-test", "left out", "image{s} sharing a scene with the kept test set"
    THINNED = "thinned", "left out", "frame{s} nearly identical to a kept one"
    EMPTY_TILES = "empty-tiles", "left out", "frame{s} whose empty tiles were not all kept"
    HELD_OUT_PARENT = (
        "held-out-parent",
        "left out",
        "generated image{s} that would leak across splits",
    )
    HELD_OUT_BACKGROUND = (
        "held-out-background",
        "left out",
        "background{s} matching a val or test scene",
    )
    BURNING_BACKGROUND = (
        "burning-background",
        "left out",
        "background{s} that may hold unlabelled flames",
    )
    NO_LAND = "no-land", "left out", "background{s} with no ground for a flame"
    POOR_CUTOUT = "poor-cutout", "left out", "flame cut-out{s} that failed a check"

    REVERSED_BOX = "reversed-box", "mended", "box{es} with reversed corners"
    OVERHANGING_BOX = "overhanging-box", "mended", "box{es} clipped to the image"
    CLASS_SPELLING = "class-spelling", "mended", "class name{s} differing by case or padding"
    DECLARED_SIZE = "declared-size", "mended", "annotation{s} declaring the wrong image size"
    TURNED_BOXES = "turned-boxes", "mended", "annotation{s} drawn before the EXIF rotation"
    STALE_FILENAME = "stale-filename", "mended", "annotation{s} naming another image file"
    EMBEDDED_IMAGE = "embedded-image", "mended", "image{s} taken from a LabelMe file"
    WRONG_SUFFIX = "wrong-suffix", "mended", "file{s} with a misleading suffix"
    EXIF_ROTATION = "exif-rotation", "mended", "image{s} turned upright"
    JPEG_TAIL = "jpeg-tail", "mended", "JPEG{s} with no clean end"
    TWO_SPLITS = "two-splits", "mended", "image{s} listed in two splits"
    RESPELLED = "respelled", "mended", "label file{s} that spell{s|} the image's name another way"
    EDITED_COPY = "edited-copy", "mended", "edit{s} taken from the second copy of the labels"
    RENAMED = "renamed", "mended", "image{s} renamed"
    RECODED = "recoded", "mended", "image{s} saved in another file format"
    STRETCHED = "stretched", "mended", "16-bit or float image{s} stretched to 8 bits"
    BOX_FROM_COPY = "box-from-copy", "mended", "box{es} taken over from a dropped copy"
    SCORE_SECOND = "score-second", "mended", "set{s} of predictions with the confidence second"
    BLANKED = "blanked", "mended", "tile{s} with the stub of a cut object greyed out"

    ASSUMED_NEGATIVE = "assumed-negative", "noted", "image{s} with no annotation, taken as negative"
    UNLISTED = "unlisted", "noted", "image{s} that no split lists, written to train"
    COPY = "copy", "noted", "cop{y|ies} of a better image"
    LABELS_DISAGREE = "labels-disagree", "noted", "cop{y|ies} labelled unlike the best one"
    UNLABELLED_CLASS = "unlabelled-class", "noted", "class{es} that one source never labels"
    TINY_IMAGE = "tiny-image", "noted", "image{s} under 10 px a side, which trainers drop"
    LEAK = "leak", "noted", "val or test image{s} sharing a scene with another split"
    STALE_EXCLUSION = "stale-exclusion", "noted", "exclusion{s} matching nothing"
    STALE_ROW = (
        "stale-row",
        "noted",
        "image{s} whose second copy of the labels differs, and is not read",
    )
    SHARED_STEM = "shared-stem", "noted", "prediction file{s} whose stem several images have"
    PREDICTION_OFF_IMAGE = "off-image", "noted", "image{s} with predictions that lie outside"
    NO_FUSION = "no-fusion", "noted", "fusion step{s} skipped"
    SPLIT_RATIOS = "split-ratios", "noted", "split{s} whose size differs from the request"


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
