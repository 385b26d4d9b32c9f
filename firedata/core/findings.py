"""The account of what happened to each file and box."""

from collections.abc import Iterable
from enum import Enum
from typing import Literal

from msgspec import Struct

from firedata.core.names import counted

Outcome = Literal["bad", "left out", "mended", "noted"]


# What a finding does to an audit's verdict: "not fit", "needs cleaning", or nothing.
Severity = Literal["grave", "lesser", "none"]


class Kind(Enum):
    """A kind of finding: its code in JSON, outcome, severity, phrase for summaries, and remedy.

    A lesser fault with no remedy of its own is one that converting mends.
    """

    outcome: Outcome
    severity: Severity
    title: str
    remedy: str

    def __new__(
        cls, code: str, outcome: Outcome, severity: Severity, title: str, remedy: str = ""
    ) -> Kind:
        kind = object.__new__(cls)
        kind._value_, kind.outcome, kind.severity = code, outcome, severity
        kind.title, kind.remedy = title, remedy
        return kind

    def counted(self, count: int) -> str:
        return counted(count, self.title)

    BAD_ANNOTATION = (
        "bad-annotation",
        "bad",
        "grave",
        "annotation{s} that cannot be used",
        "Repair these files, or convert with `--skip-bad`.",
    )
    BAD_IMAGE = (
        "bad-image",
        "bad",
        "grave",
        "image{s} that cannot be used",
        "Replace these files, or convert with `--skip-bad`.",
    )
    LOST_LABELS = (
        "lost-labels",
        "bad",
        "grave",
        "sign{s} of labels that reach no image",
        "Restore or rename the label files.",
    )

    NOT_LISTED = (
        "not-listed",
        "left out",
        "lesser",
        "image{s} that the split lists omit",
        "List them, or move the lists away to read every image.",
    )
    DAMAGED_VIDEO = "damaged-video", "left out", "none", "video{s} with frames that cannot be read"
    STRAY_PREDICTION = (
        "stray-prediction",
        "left out",
        "none",
        "image{s} with predictions, not in the dataset",
    )
    REPEATED_PREDICTION = (
        "repeated-prediction",
        "left out",
        "none",
        "image{s} with repeated predictions",
    )
    TRAINER_RUN = "trainer-run", "left out", "none", "folder{s} of a trainer's results"
    NO_IMAGE = (
        "no-image",
        "left out",
        "lesser",
        "annotation{s} with no image",
        "Find the images, or remove their labels.",
    )
    NO_ANNOTATION = (
        "no-annotation",
        "left out",
        "lesser",
        "image{s} with no annotation",
        "Add labels, or pass `--unlabelled negative` if there is nothing to label.",
    )
    NO_USABLE_BOX = (
        "no-usable-box",
        "left out",
        "lesser",
        "image{s} whose labels give no usable box",
        "Draw boxes on them.",
    )
    OTHER_FILE = "other-file", "left out", "none", "file{s} of another kind"
    NO_AREA = "no-area", "left out", "lesser", "{point or line|points and lines}"
    RESERVED_LABEL = (
        "reserved-label",
        "left out",
        "none",
        "shape{s} labelled __ignore__ or _background_",
    )
    EMPTY_BOX = "empty-box", "left out", "lesser", "box{es} with no area inside the image"
    REPEATED_BOX = "repeated-box", "left out", "lesser", "repeated box{es}"
    DROPPED_CLASS = "dropped-class", "left out", "none", "box{es} of a dropped class"
    EXCLUDED = (
        "excluded",
        "left out",
        "none",
        "image{s} rejected in a review, or made from one",
    )
    DUPLICATE = "duplicate", "left out", "none", "cop{y|ies} of a better image"
    UNCHECKED = "unchecked", "left out", "none", "image{s} never checked for a class"
    DOUBTFUL = "doubtful", "left out", "none", "image{s} that the model is unsure of"
    ALREADY_THERE = "already-there", "left out", "none", "cop{y|ies} of a labelled or pool image"
    HELD_OUT_POOL = "held-out-pool", "left out", "none", "image{s} of a val or test scene"
    BRIDGE = "bridge", "left out", "none", "new image{s} matching scenes in two splits"
    NEAR_TEST = (
        "near-test",
        "left out",
        "none",
        "image{s} sharing a scene with the kept val or test",
    )
    THINNED = "thinned", "left out", "none", "frame{s} nearly identical to a kept one"
    EMPTY_TILES = "empty-tiles", "left out", "none", "frame{s} whose empty tiles were not all kept"
    HELD_OUT_PARENT = (
        "held-out-parent",
        "left out",
        "none",
        "generated image{s} that would leak across splits",
    )
    STALE_LABELS = (
        "stale-labels",
        "left out",
        "none",
        "image{s} generated from labels that were corrected since",
    )
    HELD_OUT_SCENE = "held-out-scene", "left out", "none", "train image{s} of a val or test scene"
    UNACCEPTED = "unaccepted", "left out", "none", "val or test image{s} with a model's box"
    HELD_OUT_BACKGROUND = (
        "held-out-background",
        "left out",
        "none",
        "background{s} matching a val or test scene",
    )
    BURNING_BACKGROUND = (
        "burning-background",
        "left out",
        "none",
        "background{s} that may hold unlabelled flames",
    )
    NO_LAND = "no-land", "left out", "none", "background{s} with no ground for a flame"
    POOR_CUTOUT = "poor-cutout", "left out", "none", "flame cut-out{s} that failed a check"

    REVERSED_BOX = "reversed-box", "mended", "lesser", "box{es} with reversed corners"
    OVERHANGING_BOX = "overhanging-box", "mended", "lesser", "box{es} clipped to the image"
    CLASS_SPELLING = (
        "class-spelling",
        "mended",
        "lesser",
        "class name{s} differing by case or padding",
    )
    DECLARED_SIZE = (
        "declared-size",
        "mended",
        "lesser",
        "annotation{s} declaring the wrong image size",
    )
    TURNED_BOXES = (
        "turned-boxes",
        "mended",
        "lesser",
        "annotation{s} drawn before the EXIF rotation",
    )
    STALE_FILENAME = "stale-filename", "mended", "lesser", "annotation{s} naming another image file"
    EMBEDDED_IMAGE = "embedded-image", "mended", "none", "image{s} taken from a LabelMe file"
    WRONG_SUFFIX = "wrong-suffix", "mended", "lesser", "file{s} with a misleading suffix"
    EXIF_ROTATION = "exif-rotation", "mended", "lesser", "image{s} turned upright"
    JPEG_TAIL = "jpeg-tail", "mended", "lesser", "JPEG{s} with no clean end"
    TWO_SPLITS = (
        "two-splits",
        "mended",
        "grave",
        "image{s} listed in two splits",
        "Scores on them are inflated, until each is in one split.",
    )
    RESPELLED = (
        "respelled",
        "mended",
        "lesser",
        "label file{s} that spell{s|} the image's name another way",
    )
    EDITED_COPY = (
        "edited-copy",
        "mended",
        "none",
        "edit{s} taken from the second copy of the labels",
    )
    RENAMED = "renamed", "mended", "none", "image{s} renamed"
    RECODED = "recoded", "mended", "lesser", "image{s} saved in another file format"
    STRETCHED = "stretched", "mended", "lesser", "16-bit or float image{s} stretched to 8 bits"
    BOX_FROM_COPY = "box-from-copy", "mended", "none", "box{es} taken over from a dropped copy"
    SCORE_SECOND = (
        "score-second",
        "mended",
        "none",
        "set{s} of predictions with the confidence second",
    )
    BLANKED = "blanked", "mended", "none", "tile{s} with the stub of a cut object greyed out"

    ASSUMED_NEGATIVE = (
        "assumed-negative",
        "noted",
        "none",
        "image{s} with no annotation, taken as negative",
    )
    UNLISTED = (
        "unlisted",
        "noted",
        "lesser",
        "image{s} that no split lists, written to train",
        "Give each image a split.",
    )
    COPY = "copy", "noted", "lesser", "cop{y|ies} of a better image", "Keep the best of each."
    LABELS_DISAGREE = (
        "labels-disagree",
        "noted",
        "lesser",
        "cop{y|ies} labelled unlike the best one",
        "Correct the labels, then drop the copies.",
    )
    UNLABELLED_CLASS = (
        "unlabelled-class",
        "noted",
        "grave",
        "class{es} that one source never labels",
        "Run `firedata suggest` to add the missing boxes. Or pass `--unchecked skip` to leave "
        "those images out, or `--unchecked negative` if you have seen that they hold none.",
    )
    UNSCORED_CLASS = (
        "unscored-class",
        "noted",
        "none",
        "class{es} unchecked in part of val or test, which only `evaluate` allows for",
    )
    ASSUMED_FREE = "assumed-free", "noted", "none", "image{s} taken as free of an unchecked class"
    SWAPPED_CLASSES = (
        "swapped-classes",
        "noted",
        "grave",
        "source{s} with two classes swapped",
        "Correct its class list, or name its ids with `--classes SOURCE=a,b`.",
    )
    CORRECTED = "corrected", "noted", "none", "image{s} corrected by a person"
    NO_SHAPE = "no-shape", "noted", "none", "object{s} with no mask or outline, written as a box"
    MERGED_OBJECTS = (
        "merged-objects",
        "noted",
        "none",
        "image{s} whose objects one mask cannot tell apart",
    )
    PARTLY_TILED = (
        "partly-tiled",
        "noted",
        "none",
        "frame{s} that the tiles do not cover, so alarms go unseen",
    )
    SUGGESTED = "suggested", "noted", "none", "image{s} labelled in part by a model"
    NOTHING_TO_SUGGEST = "nothing-to-suggest", "noted", "none", "split{s} with nothing to suggest"
    THRESHOLD = "threshold", "noted", "none", "class{es} suggested"
    TINY_IMAGE = (
        "tiny-image",
        "noted",
        "lesser",
        "image{s} under 10 px a side, which trainers drop",
        "Remove these images.",
    )
    LEAK = (
        "leak",
        "noted",
        "grave",
        "val or test image{s} sharing a scene with another split",
        "Scores on them are inflated, until the dataset is split by scene.",
    )
    STALE_EXCLUSION = "stale-exclusion", "noted", "none", "decision{s} matching nothing"
    STALE_SCENE = "stale-scene", "noted", "none", "entr{y|ies} of the scenes file matching nothing"
    STALE_ROW = (
        "stale-row",
        "noted",
        "lesser",
        "image{s} whose second copy of the labels differs, and is not read",
    )
    CLASS_IDS = "class-ids", "noted", "none", "set{s} of predictions whose class ids are in doubt"
    SHARED_STEM = (
        "shared-stem",
        "noted",
        "none",
        "prediction file{s} whose stem several images have",
    )
    PREDICTION_OFF_IMAGE = (
        "off-image",
        "noted",
        "none",
        "image{s} with predictions that lie outside",
    )
    NO_FUSION = "no-fusion", "noted", "none", "fusion step{s} skipped"
    KEPT_SPLIT = "kept-split", "noted", "none", "split{s} kept as the source has it"
    KEPT_TOGETHER = "kept-together", "noted", "none", "group{s} of like shots kept in one split"
    COSTLY_TEST = "costly-test", "noted", "none", "split{s} much reduced to keep val and test"
    VAL_NEAR_TEST = "val-near-test", "noted", "none", "kept val image{s} of a test scene"
    SPLIT_RATIOS = "split-ratios", "noted", "none", "split{s} whose size differs from the request"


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
