"""Fit anchors to a train set, and score them beside the usual ones."""

from collections.abc import Sequence

import cv2
import numpy as np
from msgspec import Struct

from firedata.core.dataset import Anchors, Dataset, Sizes
from firedata.core.errors import FiredataError
from firedata.core.randomness import rng_for
from firedata.core.samples import Sample
from firedata.imaging.pixels import Array
from firedata.steps.anchoring.fitting import fit_sizes, iou_table
from firedata.steps.anchors import with_anchors

# YOLOv5's anchors, fitted to COCO.
STOCK = (
    (10, 13), (16, 30), (33, 23), (30, 61), (62, 45), (59, 119), (116, 90), (156, 198), (373, 326)
)  # fmt: skip
_ANCHOR_T = 4.0  # YOLOv5 matches a box to an anchor if no side differs by this factor.
_SAMPLE_FOR_KMEANS = 50_000


class Score(Struct, frozen=True):
    mean_iou: float
    bpr: float  # YOLOv5's best possible recall.
    anchors_above_threshold: float


class AnchorReport(Struct, frozen=True):
    """`anchors`, `mean_iou` and `bpr` are for train boxes with the long side scaled to `size`."""

    anchors: Sizes
    mean_iou: float
    bpr: float
    size: int
    boxes: int
    darknet_anchors: Sizes
    darknet_mean_iou: float
    scores: dict[str, dict[str, Score]]  # By method, then by split.
    sweep: dict[int, Score]


def box_sizes(samples: Sequence[Sample], size: int, stretch: bool = False) -> Array:
    """The (n, 2) sizes of the boxes as a network with `size` pixel inputs sees them."""
    rows = (
        (box.width, box.height, sample.image.width, sample.image.height)
        for sample in samples
        for box in sample.boxes
    )
    table = np.fromiter(rows, (float, 4))
    sides = table[:, 2:] if stretch else table[:, 2:].max(axis=1, keepdims=True)
    sizes: Array = table[:, :2] * size / sides
    return sizes


def score(sizes: Array, anchors: Sequence[Sequence[float]] | Array) -> Score:
    best, matches = np.zeros(len(sizes)), np.zeros(len(sizes))
    for anchor in np.array(anchors, float):
        np.maximum(best, iou_table(anchor[None], sizes)[0], out=best)
        fits = (sizes < anchor * _ANCHOR_T) & (sizes > anchor / _ANCHOR_T)
        matches += fits[:, 0] & fits[:, 1]
    return Score(*(round(float(v.mean()), 5) for v in (best, matches > 0, matches)))


def _fit(sizes: Array, k: int, seed: int) -> Sizes:
    distinct = len(np.unique(sizes[:2000].round(1), axis=0))
    if distinct < k and (distinct := len(np.unique(sizes.round(1), axis=0))) < k:
        raise FiredataError(
            f"The train set has {distinct} distinct box sizes, too few for {k} anchors. Label more "
            "images, or ask for fewer anchors with -k."
        )
    fitted = fit_sizes(sizes, k, rng_for(seed, "anchors").getrandbits(64))
    return tuple((w, h) for w, h in fitted.tolist())


def fit_anchors(data: Dataset, k: int, size: int, seed: int) -> Anchors:
    """`k` anchors for the train boxes, in pixels of a network input of `size`."""
    scaled, stretched = (
        box_sizes(data.subset("train"), size, stretch) for stretch in (False, True)
    )
    long_side = _fit(scaled, k, seed)
    stretch = long_side if np.array_equal(scaled, stretched) else _fit(stretched, k, seed)
    return Anchors(size, long_side, stretch)


def anchors(
    data: Dataset, k: int = 9, *, size: int = 640, sweep: bool = False, seed: int = 0
) -> AnchorReport:
    """Fit `k` anchors, and score them on train and val beside the stock ones and plain k-means.

    `sweep` also scores every k from 1 to 12, or to `k` if that is more.
    """
    fitted = with_anchors(data, k, size=size, seed=seed).anchors
    assert fitted
    parts = {split: box_sizes(data.subset(split), size) for split in ("train", "val")}
    train = parts["train"]
    methods = {"firedata": fitted.long_side, "stock": STOCK, "euclidean": euclidean(train, k)}
    scores = {
        method: {split: score(sizes, found) for split, sizes in parts.items() if len(sizes)}
        for method, found in methods.items()
    }
    most = min(max(k, 12), len(np.unique(train.round(1), axis=0))) if sweep else 0
    return AnchorReport(
        anchors=fitted.long_side,
        mean_iou=scores["firedata"]["train"].mean_iou,
        bpr=scores["firedata"]["train"].bpr,
        size=size,
        boxes=len(train),
        darknet_anchors=fitted.stretch,
        darknet_mean_iou=score(
            box_sizes(data.subset("train"), size, True), fitted.stretch
        ).mean_iou,
        scores=scores,
        sweep={n: score(train, _fit(train, n, seed)) for n in range(1, most + 1)},
    )


def euclidean(sizes: Array, k: int) -> Sizes:
    """By OpenCV's k-means++: importing scikit-learn takes longer than fitting the anchors."""
    sample = sizes[:: -(-len(sizes) // _SAMPLE_FOR_KMEANS)].astype(np.float32)
    stop = cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, 100, 0.01
    cv2.setRNGSeed(0)
    labels = np.empty((len(sample), 1), np.int32)
    centres = cv2.kmeans(sample[:, None], k, labels, stop, 3, cv2.KMEANS_PP_CENTERS)[2]
    return tuple((w, h) for w, h in centres.reshape(k, 2).tolist())
