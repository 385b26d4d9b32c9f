"""Judge a shortlisted pair: align the two thumbnails, then compare their fine detail.

Unrelated photos can share a horizon or a central blaze, but not their corners and specks. A shared
watermark has those too, so the evidence must lie outside the margins and must
survive the loss of any one level band.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from firedata.analysis.scenes.aligning import correlation, poses_of, refine, warp
from firedata.analysis.scenes.search import Index, detail
from firedata.imaging.pixels import Array
from firedata.runtime.parallel import parallel_map

SAME_SCENE = 0.16

_BATCH = 96
_INNER = np.s_[:, 9:50, 5:59]  # Of 64: captions lie above and below, lens shadow at the sides.
_CORE = np.s_[:, 4:25, 3:29]  # The same, of 32.
_BAND = 10


class Match(NamedTuple):
    first: int
    second: int
    score: float  # From about 0 for unrelated images to 1 for copies.
    mirrored: bool  # Whether `second` was mirrored.
    pose: tuple[float, ...]


def match(index: Index, pairs: Sequence[tuple[int, int]]) -> list[Match]:
    return in_batches(partial(_match, index), pairs)


def in_batches(
    matcher: Callable[[Array], list[Match]], pairs: Sequence[tuple[int, int]]
) -> list[Match]:
    batches = [np.array(pairs[start : start + _BATCH]) for start in range(0, len(pairs), _BATCH)]
    return [found for batch in parallel_map(matcher, batches, "Comparing") for found in batch]


def _match(index: Index, pairs: Array) -> list[Match]:
    """The pairs that are worth a close look, with their scores."""
    crops, mirrored = index.best_views(pairs[:, 0], pairs[:, 1])
    first, second = (index.coarse[column].astype(np.float32) for column in pairs.T)
    second[mirrored] = second[mirrored, :, ::-1]
    poses = poses_of(crops)
    for steps, least in ((1, 0.37), (3, 0.47)):
        poses = refine(first, second, poses, steps)
        moved, overlap = warp(first, poses)
        if not (near := correlation(moved, second * overlap) > least).any():
            return []
        pairs, mirrored, first, second, poses = (
            a[near] for a in (pairs, mirrored, first, second, poses)
        )
    a, b = (
        _without_level_lines(side[_CORE], overlap[near][_CORE]) for side in (moved[near], second)
    )
    layout = _without_best_band(a, b, _BAND // 2, 8)
    first, second = (np.stack([index.thumbnails[i] for i in side]) for side in pairs.T)
    second[mirrored] = second[mirrored, :, ::-1]
    poses, scores = fine_scores(first, second, poses, layout)
    return [
        Match(a, b, score, flip, tuple(pose))
        for (a, b), score, flip, pose in zip(
            pairs.tolist(), scores.tolist(), mirrored.tolist(), poses.tolist(), strict=True
        )
    ]


def fine_scores(first: Array, second: Array, poses: Array, layout: Array) -> tuple[Array, Array]:
    identical = (np.abs(first.astype(np.int16) - second) > 2).mean(axis=(1, 2)) < 0.01
    identical &= np.ptp(first, axis=(1, 2)) > 16
    first, second = (np.stack([detail(grey, 2) for grey in side]) for side in (first, second))
    busy = np.minimum(
        *((np.abs(side[_INNER]) > 0.25).mean(axis=(1, 2)) for side in (first, second))
    )
    poses = refine(first, second, poses, 1)
    moved, overlap = warp(first, poses)
    overlap = overlap[_INNER]
    a, b = (_without_level_lines(side[_INNER], overlap) for side in (moved, second))
    inside = overlap[:, 1:, 1:] * overlap[:, :-1, :-1]
    corners = [np.diff(np.diff(side, axis=1), axis=2) * inside for side in (a, b)]
    score = _without_best_band(a, b, _BAND, 30) / 4
    score += _without_best_band(corners[0], corners[1], _BAND, 10) * 3 / 4
    # Flames and smoke change between frames, so a very close layout makes up for some detail.
    score = np.maximum(score, np.minimum(score + (layout - 0.55).clip(0) / 3, 0.3))
    # A blaze in the dark has so little detail that another can be stretched to fit it. Lying in
    # the very same place, as under a fixed camera, is evidence of its own.
    stretched = (np.abs(poses - (1, 0, 1, 0)).max(axis=1) / 0.04).clip(0.3, 1)
    score -= (0.66 - busy).clip(0) * 0.6 * stretched
    # One small thing on a plain ground has a single band of detail, and must then match closely.
    plain = (correlation(a, b, 20) - 0.72) * 2 + SAME_SCENE
    return poses, np.where(identical, 1, np.maximum(score, plain))


def _without_level_lines(pictures: Array, overlap: Array) -> Array:
    """The overlapping part, less each row's mean: all flat horizons look alike."""
    inside = pictures * overlap
    means = inside.sum(axis=2, keepdims=True) / overlap.sum(axis=2, keepdims=True).clip(1)
    centred: Array = inside - means * overlap
    return centred


def _without_best_band(a: Array, b: Array, band: int, floor: float) -> Array:
    """The least correlation that remains when any `band` neighbouring rows are left out."""
    rows = np.stack([np.einsum("nij,nij->ni", p, q) for p, q in ((a, b), (a, a), (b, b))])
    sums = np.cumsum(np.pad(rows, ((0, 0), (0, 0), (1, 0))), axis=2)
    ab, aa, bb = sums[..., -1:] - (sums[..., band:] - sums[..., :-band])
    least: Array = (ab / np.sqrt((aa + floor) * (bb + floor))).min(axis=1)
    return least
