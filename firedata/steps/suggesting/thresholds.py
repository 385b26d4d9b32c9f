"""Decide which of a detector's boxes become labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from firedata.analysis.labels.sightings import rows_of
from firedata.core.samples import Sample
from firedata.core.sightings import Sighting, overlaps
from firedata.imaging.pixels import Array

_FEWEST = 5  # True boxes that it takes to set a threshold.
_UNCALIBRATED = 0.25
DOUBT = 0.7


class Threshold(NamedTuple):
    """`precision` and `recall` are at an IoU of 0.5, and None where too few boxes could tell."""

    confidence: float
    precision: float | None = None
    recall: float | None = None


def threshold_for(
    label: int, classes: tuple[str, ...], samples: Sequence[Sample], sightings: Sequence[Sighting]
) -> Threshold:
    """The confidence that gives as many boxes of a class as the samples checked for it have."""
    scores, hits, truths = [], [], 0
    for sample, sighting in zip(samples, sightings, strict=True):
        if sample.is_checked_for(classes[label]):
            true = rows_of(sample, [b for b in sample.boxes if b.label == classes[label]], classes)
            found = _apart(sighting, label)
            scores += found[:, 5].tolist()
            hits += (overlaps(found[:, 1:5], true[:, 1:])[0].max(axis=1, initial=0) >= 0.5).tolist()
            truths += len(true)
    if truths < _FEWEST or not scores:
        return Threshold(_UNCALIBRATED)
    kept = np.argsort(scores, kind="stable")[-truths:]
    right = int(np.array(hits)[kept].sum())
    return Threshold(scores[kept[0]], right / len(kept), right / truths)


def accepted(sighting: Sighting, label: int, threshold: Threshold) -> Array | None:
    """The rows of a class to take as labels. None if the image may or may not show it."""
    found = _apart(sighting, label)
    best = found[:, 5].max(initial=0)
    if threshold.confidence * DOUBT < best < threshold.confidence:
        return None
    rows: Array = found[found[:, 5] >= threshold.confidence]
    return rows


def _apart(sighting: Sighting, label: int) -> Array:
    """The rows of a class, less each that lies mostly in a surer one, or holds most of one."""
    found = sighting.boxes[sighting.boxes[:, 0] == label]
    inside = overlaps(found[:, 1:5], found[:, 1:5])[1]
    rows: Array = found[~np.tril(np.maximum(inside, inside.T) > 0.6, -1).any(axis=1)]
    return rows
