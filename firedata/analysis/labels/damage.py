"""Damage a copy of an image's labels in each way that labels go wrong."""

from typing import NamedTuple

import numpy as np

from firedata.analysis.labels.clues import Case, Clues
from firedata.core.sightings import overlaps
from firedata.imaging.pixels import Array

SOUND, ON_NOTHING, WRONG_CLASS, MISPLACED = range(4)
MISSING = 1


class Example(NamedTuple):
    """The measures of one box, its class id, and the verdict that it should get."""

    measures: Array
    label: int
    verdict: int


def bad_labels(case: Case, sizes: Array, rng: np.random.Generator) -> list[Example]:
    """A label that was added, one moved and one renamed. `sizes` are (n, 2) of usual boxes."""
    labels, classes = case.labels, len(case.checked)
    size = sizes[rng.integers(len(sizes))] * rng.uniform(0.4, 1)
    corner = rng.uniform(0, 1 - size)
    changes = [(ON_NOTHING, np.array([rng.integers(classes), *corner, *(corner + size)]), labels)]
    if len(labels):
        at, angle = rng.integers(len(labels)), rng.uniform(0, 2 * np.pi)
        (label, *_), box, rest = labels[at], labels[at, 1:], np.delete(labels, at, axis=0)
        shift = (box[2:] - box[:2]) * rng.uniform(0.4, 1.1) * (np.cos(angle), np.sin(angle))
        if rng.random() < 0.5:  # Some stay whole at the frame, and some are cut by it.
            shift = shift.clip(-box[:2], 1 - box[2:])
        changes.append((MISPLACED, np.append(label, (box + np.tile(shift, 2)).clip(0, 1)), rest))
        if classes > 1:
            other = (label + rng.integers(1, classes)) % classes
            changes.append((WRONG_CLASS, np.append(other, box), rest))
    examples = []
    for fault, bad, others in changes:
        still_right = overlaps(bad[None, 1:], labels[labels[:, 0] == bad[0], 1:])[0] > 0.5
        if not still_right.any() and (bad[3:] - bad[1:3]).min() > 0.005:
            measures = Clues(case._replace(labels=np.vstack([bad, others]))).of_labels()[0]
            examples.append(Example(measures, int(bad[0]), fault))
    return examples


def lost_label(case: Case, rng: np.random.Generator) -> list[Example]:
    """The sighted box that stands for a label that was removed, if there is one."""
    if not len(case.labels):
        return []
    at = rng.integers(len(case.labels))
    clues, lost = Clues(case._replace(labels=np.delete(case.labels, at, axis=0))), case.labels[at]
    rows = clues.candidates()
    seen = case.sighting.boxes[rows]
    fit = overlaps(seen[:, 1:5], lost[None, 1:])[0][:, 0] * (seen[:, 0] == lost[0])
    if not (fit > 0.2).any():
        return []
    best = (seen[:, 5] * (fit > 0.2) * fit**0.5).argmax()
    return [Example(clues.of_sighted(rows[[best]])[0], int(lost[0]), MISSING)]
