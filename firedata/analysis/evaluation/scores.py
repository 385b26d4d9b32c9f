"""The scores of one set of predictions."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct

from firedata.analysis.evaluation.matching import HIT, IGNORED, MISS, Matches, precision_curves
from firedata.core.samples import Sample
from firedata.imaging.pixels import Array


class Point(Struct, frozen=True):
    """What a confidence threshold gives at an IoU of 0.5, over the boxes of all classes."""

    confidence: float
    precision: float
    recall: float
    f1: float
    false_alarms: int  # Images with no true box that got a prediction.


class ClassScore(Struct, frozen=True):
    boxes: int
    ap50: float
    ap50_95: float


def average_precisions(matches: Mapping[str, Matches], weights: Array) -> dict[str, Array]:
    """AP at 0.5 and over all thresholds, for each class that has a true box."""
    curves = {
        label: precision_curves(found, weights)
        for label, found in matches.items()
        if found.truths @ weights
    }
    return {label: np.array([curve[0].mean(), curve.mean()]) for label, curve in curves.items()}


def mean_ap(matches: Mapping[str, Matches], weights: Array) -> Array:
    """mAP at 0.5 and over all thresholds; NaN where there is no true box."""
    values = list(average_precisions(matches, weights).values())
    return np.mean(values, axis=0) if values else np.full(2, np.nan)


class Sweep:
    """The predictions of all classes together, for trying confidence thresholds."""

    def __init__(self, matches: Mapping[str, Matches], samples: Sequence[Sample]) -> None:
        parts = list(matches.values())
        outcome = np.concatenate([part.outcome[0] for part in parts])
        confidence = np.concatenate([part.confidence for part in parts])
        order = np.argsort(-confidence, kind="stable")
        order = order[outcome[order] != IGNORED]
        self._confidence, self._hit = confidence[order], outcome[order] == HIT
        self._image = np.concatenate([part.image for part in parts])[order]
        self._truths: Array = np.sum([part.truths for part in parts], axis=0)
        self._negative = np.array([not sample.boxes for sample in samples])

    def best(self) -> Point:
        if not self._hit.any():
            return self.at(float(self._confidence.max(initial=0)))
        f1 = 2 * np.cumsum(self._hit) / (np.arange(len(self._hit)) + 1 + self._truths.sum())
        f1[:-1][np.diff(self._confidence) == 0] = 0  # A threshold cannot part equal confidences.
        return self.at(float(self._confidence[f1.argmax()]))

    def at_recall(self, recall: float) -> Point | None:
        """At the highest threshold that finds that share of the true boxes, if any does."""
        enough = np.flatnonzero(np.cumsum(self._hit) >= recall * self._truths.sum() - 1e-9)
        return self.at(float(self._confidence[enough[0]])) if len(enough) else None

    def detected(self, confidence: float) -> Array:
        """For each image, whether a true box of it is found."""
        found: Array = self.errors(confidence)[0] < self._truths
        return found

    def at(self, confidence: float) -> Point:
        kept = self._confidence >= confidence
        hits, made, truths = int(self._hit[kept].sum()), int(kept.sum()), int(self._truths.sum())
        alarms = int(self._negative[np.unique(self._image[kept])].sum())
        return Point(
            confidence, hits / max(made, 1), hits / truths, 2 * hits / (made + truths), alarms
        )

    def errors(self, confidence: float) -> tuple[Array, Array]:
        """For each image, its missed boxes, and the summed confidence of its false ones."""
        kept, count = self._confidence >= confidence, len(self._truths)
        hits = np.bincount(self._image[kept & self._hit], minlength=count)
        false = kept & (self._hit == MISS)
        return self._truths - hits, np.bincount(self._image[false], self._confidence[false], count)
