"""Find the anchors with the best mean IoU.

k-means on 1 - IoU stops at the first local optimum that it meets, and its medians are not the best
centres for IoU either. So each of several runs is followed by swaps, which move an anchor to
wherever it helps most, and the best runs are polished on the true objective. Neither can lower it.
"""

import math

import numpy as np

from firedata.imaging.pixels import Array
from firedata.runtime.parallel import single_threaded_libraries

_RESTARTS, _POLISHED = 14, 4
_COARSE, _MEDIUM, _FINE = 700, 2500, 12000  # Weighted sizes that stand for the boxes in each stage.
_STEPS = np.array([(w, h) for w in range(-2, 3) for h in range(-2, 3)], np.float32)


def iou_table(a: Array, b: Array) -> Array:
    """The (len(a), len(b)) IoUs of the sizes in `a` with those in `b`, their centres aligned."""
    shared = np.minimum(a[:, None, 0], b[:, 0])
    shared *= np.minimum(a[:, None, 1], b[:, 1])
    union = (a[:, 0] * a[:, 1])[:, None] + b[:, 0] * b[:, 1]
    union -= shared
    shared /= union
    table: Array = shared
    return table


def fit_sizes(sizes: Array, k: int, seed: int) -> Array:
    """`k` anchors for (n, 2) box sizes, of which at least `k` differ, by rising area."""
    rng = np.random.default_rng(seed)
    with single_threaded_libraries():
        fine = _summarise(sizes.astype(np.float32), np.ones(len(sizes)), _FINE)
        medium = _summarise(*fine, _MEDIUM)
        points, weights = _summarise(*medium, _COARSE)
        table = iou_table(points, points)
        runs = {}
        for _ in range(_RESTARTS):
            centres = _kmeans(points, weights, points[_seeds(table, weights, k, rng)])
            chosen, score = _swap(table, weights, iou_table(centres, points).argmax(axis=1))
            runs[round(score, 6)] = points[chosen]
        best = [_polish(*medium, runs[score], 0.05, 0.006) for score in sorted(runs)[-_POLISHED:]]
        anchors: Array = _polish(*fine, max(best, key=lambda a: _score(*fine, a)), 0.012, 0.002)
        anchors = _rounded(*fine, anchors)
    return np.array(sorted(anchors.tolist(), key=math.prod))


def _score(points: Array, weights: Array, anchors: Array) -> float:
    return float(iou_table(anchors.astype(np.float32), points).max(axis=0) @ weights)


def _summarise(points: Array, weights: Array, most: int) -> tuple[Array, Array]:
    """Merge sizes on the finest logarithmic grid that leaves at most `most`. Weights sum to 1."""
    logs, step = np.log(points), 0.002
    logs -= logs.min(axis=0)
    while len(points) > most:
        grid = (logs / step).astype(np.int64)
        cells = grid[:, 0] * (grid[:, 1].max() + 1) + grid[:, 1]
        if cells.max() > 4 * len(cells):
            cells = np.unique(cells, return_inverse=True)[1]
        mass = np.bincount(cells, weights)
        if (used := np.count_nonzero(mass)) <= most:
            sums = np.stack([np.bincount(cells, weights * side) for side in points.T], axis=1)
            points, weights = sums[mass > 0] / mass[mass > 0, None], mass[mass > 0]
        step *= max((used / most) ** 0.5, 1.1)
    return points.astype(np.float32), (weights / weights.sum()).astype(np.float32)


def _seeds(table: Array, weights: Array, k: int, rng: np.random.Generator) -> list[int]:
    """k-means++: each next seed is likelier the worse the earlier ones cover it."""
    chosen: list[int] = []
    covered = np.zeros(len(weights))
    for _ in range(k):
        odds = weights * (1 - covered) ** 2 + 1e-12
        chosen.append(int(rng.choice(len(odds), p=odds / odds.sum())))
        covered = np.maximum(covered, table[chosen[-1]])
    return chosen


def _kmeans(points: Array, weights: Array, centres: Array) -> Array:
    logs = np.log(points)
    for _ in range(8):
        members = np.eye(len(centres), dtype=np.float32)[
            :, iou_table(centres, points).argmax(axis=0)
        ]
        mass = (members @ weights)[:, None]
        means = np.exp((members * weights) @ logs / mass.clip(1e-12))
        centres = np.where(mass > 0, means, centres)
    return centres


def _swap(table: Array, weights: Array, chosen: Array) -> tuple[Array, float]:
    """Replace one anchor at a time with the size that gains most, while any does."""
    columns = np.arange(len(weights))
    while True:
        current = table[chosen]
        owner = current.argmax(axis=0)
        best = current[owner, columns]
        current[owner, columns] = 0
        score = float(best @ weights)
        added = np.maximum(table, best)
        lost = np.maximum(table, current.max(axis=0))
        lost -= added
        owned = np.eye(len(chosen), dtype=np.float32)[owner] * weights[:, None]
        scores = (added @ weights)[:, None] + lost @ owned
        size, anchor = np.unravel_index(scores.argmax(), scores.shape)
        if scores[size, anchor] <= score + 1e-5:
            return chosen, score
        chosen[anchor] = size


def _best_move(points: Array, weights: Array, table: Array, anchor: int, options: Array) -> int:
    """Which of `options` serves best in the place of one anchor. Updates `table` to match."""
    table[anchor] = 0
    tried = iou_table(options, points)
    best = int((np.maximum(tried, table.max(axis=0)) @ weights).argmax())
    table[anchor] = tried[best]
    return best


def _polish(points: Array, weights: Array, anchors: Array, step: float, finest: float) -> Array:
    anchors = anchors.copy()
    table = iou_table(anchors, points)
    while step >= finest:
        before = table.max(axis=0) @ weights
        for anchor in range(len(anchors)):
            options = anchors[anchor] * np.exp(_STEPS * np.float32(step))
            anchors[anchor] = options[_best_move(points, weights, table, anchor, options)]
        if table.max(axis=0) @ weights < before + 5e-5:
            step /= 2
    return anchors


def _rounded(points: Array, weights: Array, anchors: Array) -> Array:
    """Whole pixels, unless the boxes are so small that this costs IoU; then tenths."""
    whole = anchors.round().clip(1)
    table = iou_table(whole, points)
    for anchor in range(len(whole)):
        options = (whole[anchor] + _STEPS[np.argsort(np.abs(_STEPS).sum(axis=1))]).clip(1)
        whole[anchor] = options[_best_move(points, weights, table, anchor, options)]
    close = _score(points, weights, whole) > _score(points, weights, anchors) - 3e-4
    return whole.astype(float) if close else anchors.astype(float).round(1).clip(0.1)
