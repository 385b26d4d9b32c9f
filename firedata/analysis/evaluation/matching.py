"""Match predictions to true boxes by COCO's rules."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from firedata.core.boxes import Box
from firedata.core.samples import Sample
from firedata.imaging.pixels import Array

THRESHOLDS = np.linspace(0.5, 0.95, 10)
SMALL_AREA = 32 * 32
MOST_PER_IMAGE = 100  # Of each class.

MISS, HIT, IGNORED = 0, 1, 2


class Matches(NamedTuple):
    """The predictions of one class, the most confident first."""

    confidence: Array  # (n,)
    image: Array  # (n,) positions among the samples.
    outcome: Array  # (thresholds, n)
    truths: Array  # For each sample, how many true boxes count.


def match_class(
    samples: Sequence[Sample],
    predictions: Mapping[str, Sequence[Box]],
    label: str,
    largest: float = np.inf,
) -> Matches:
    """Match the predictions of one class, which are given by the names of the samples.

    Crowds, difficult boxes and those with an area over `largest` count neither for nor against.
    Nor does a prediction on an image that nobody checked for the class.
    """
    confidence: list[float] = []
    image: list[int] = []
    outcomes = [np.zeros((len(THRESHOLDS), 0), np.int8)]
    truths = np.zeros(len(samples))
    for number, sample in enumerate(samples):
        boxes = [box for box in sample.boxes if box.label == label]
        ignored = np.array(
            [box.crowd or box.difficult or box.width * box.height > largest for box in boxes], bool
        )
        truths[number] = len(boxes) - ignored.sum()
        found = [p for p in predictions.get(sample.name, ()) if p.label == label]
        found = sorted(found, key=lambda p: -(p.score or 0))[:MOST_PER_IMAGE]
        if found and sample.is_checked_for(label):
            confidence += [p.score or 0 for p in found]
            image += [number] * len(found)
            outcomes.append(
                _match_image(np.array([p.xyxy for p in found]), boxes, ignored, largest)
            )
    order = np.argsort(-np.array(confidence), kind="stable")
    outcome = np.concatenate(outcomes, axis=1)[:, order]
    return Matches(np.array(confidence)[order], np.array(image, int)[order], outcome, truths)


def _areas(xyxy: Array) -> Array:
    areas: Array = (xyxy[..., 2:] - xyxy[..., :2]).clip(0).prod(axis=-1)
    return areas


def _match_image(found: Array, boxes: Sequence[Box], ignored: Array, largest: float) -> Array:
    outcome = np.where(_areas(found) > largest, IGNORED, MISS).astype(np.int8)
    outcome = np.repeat(outcome[None], len(THRESHOLDS), axis=0)
    if not boxes:
        return outcome
    true, crowd = np.array([box.xyxy for box in boxes]), np.array([box.crowd for box in boxes])
    corners = (
        np.maximum(found[:, None, :2], true[:, :2]),
        np.minimum(found[:, None, 2:], true[:, 2:]),
    )
    shared, own = _areas(np.concatenate(corners, axis=2)), _areas(found)[:, None]
    overlap = shared / np.where(crowd, own, own + _areas(true) - shared).clip(1e-12)
    reusable = crowd | [box.difficult for box in boxes]
    free = np.ones((len(THRESHOLDS), len(boxes)), bool)
    for row in np.flatnonzero(overlap.max(axis=1) >= THRESHOLDS[0]):
        # A box that counts is preferred to one that does not, and the last wins a tie.
        merit = (overlap[row] + ~ignored) * (free & (overlap[row] >= THRESHOLDS[:, None]))
        matched = np.flatnonzero(merit.any(axis=1))
        best = len(boxes) - 1 - merit[matched, ::-1].argmax(axis=1)
        outcome[matched, row] = np.where(ignored[best], IGNORED, HIT)
        free[matched, best] = reusable[best]
    return outcome


def precision_curves(matches: Matches, weights: Array) -> Array:
    """(thresholds, 101): the best precision at each recall, with the images weighted."""
    curves = np.zeros((len(THRESHOLDS), 101))
    weight, truths = weights[matches.image], matches.truths @ weights
    counted = np.cumsum(weight)
    for curve, outcome in zip(curves, matches.outcome, strict=True):
        hits, ignored = np.flatnonzero(outcome == HIT), np.flatnonzero(outcome == IGNORED)
        hits = hits[weight[hits] > 0]
        found = np.cumsum(weight[hits])
        passed = np.r_[0, np.cumsum(weight[ignored])][np.searchsorted(ignored, hits)]
        precision = np.maximum.accumulate((found / (counted[hits] - passed))[::-1])[::-1]
        curve[:] = np.r_[precision, 0][np.searchsorted(found / truths, np.linspace(0, 1, 101))]
    return curves
