"""What a detector saw in one image."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Sighting(NamedTuple):
    """Coordinates are shares of the image's sides, and class ids count in the dataset's classes."""

    boxes: NDArray[Any]  # (n, 6) rows of class id, x0, y0, x1, y1 and confidence, the surest first.
    evidence: NDArray[Any]  # (classes, rows, columns): the chance that a cell lies in a box.


def overlaps(first: NDArray[Any], second: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """For (n, 4) and (m, 4) corners: (n, m) IoUs, and the share of each first in each second."""
    low, high = (
        np.maximum(first[:, None, :2], second[:, :2]),
        np.minimum(first[:, None, 2:], second[:, 2:]),
    )
    shared = (high - low).clip(0).prod(axis=2)
    ours, theirs = ((boxes[:, 2:] - boxes[:, :2]).prod(axis=1) + 1e-12 for boxes in (first, second))
    return shared / (ours[:, None] + theirs - shared), shared / ours[:, None]


def coverage(boxes: NDArray[Any], grid: tuple[int, ...]) -> NDArray[Any]:
    """For (n, 4) corners: (n, rows, columns) shares of each cell that lie in each box."""
    spans = []
    for axis, cells in ((1, grid[0]), (0, grid[1])):
        low, high = (boxes[:, axis + end, None] * cells - np.arange(cells) for end in (0, 2))
        spans.append((high.clip(0, 1) - low.clip(0, 1)).astype(np.float32))
    shares: NDArray[Any] = spans[0][:, :, None] * spans[1][:, None]
    return shares


def fused(sightings: Sequence[Sighting]) -> Sighting:
    """What several detectors saw in one image, as one: a box that one of them lacks loses by it."""
    boxes = np.vstack([sighting.boxes for sighting in sightings])
    makers = np.repeat(np.arange(len(sightings)), [len(sighting.boxes) for sighting in sightings])
    overlap = overlaps(boxes[:, 1:5], boxes[:, 1:5])[0] * (boxes[:, :1] == boxes[:, 0])
    free, rows = np.ones(len(boxes), bool), []
    for best in np.argsort(-boxes[:, 5], kind="stable"):
        if free[best] and (group := free & (overlap[best] > 0.45)).any():
            scores, weights = np.zeros(len(sightings)), boxes[group, 5] ** 2
            np.maximum.at(scores, makers[group], boxes[group, 5])
            rows.append(
                (boxes[best, 0], *(weights @ boxes[group, 1:5] / weights.sum()), scores.mean())
            )
            free &= ~group
    table = np.array(rows, np.float32).reshape(-1, 6)
    evidence = np.mean([sighting.evidence for sighting in sightings], axis=0)
    return Sighting(table[np.argsort(-table[:, 5], kind="stable")], evidence)
