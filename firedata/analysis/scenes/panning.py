"""Find the frames of a camera that panned or zoomed, which no crop of a tenth lines up.

Such frames have one size and nearly one palette. That only shortlists them: night fires all share
a palette too. The proof is the same fine detail as for any pair, after a wide search for the pose.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.fft import irfft2, rfft2

from firedata.analysis.scenes.aligning import refine, warp
from firedata.analysis.scenes.matching import Match, fine_scores, in_batches
from firedata.analysis.scenes.nearest import Search, nearest
from firedata.analysis.scenes.search import Index
from firedata.analysis.scenes.thumbnails import Thumbnail
from firedata.core.samples import ImageFile
from firedata.imaging.pixels import Array

_LEAST_PALETTE = 0.84
_NEIGHBOURS = 3
_TRIES_FOR_TWO_SCENES = 4
_ZOOMS = (1, 0.88, 0.78, 0.69, 0.6)
_CANVAS = 48  # Room for a 32 px picture to shift by half its side with no wrapping.


def same_palette_pairs(
    images: Sequence[ImageFile], thumbnails: Sequence[Thumbnail], groups: Array, asked: Array
) -> list[tuple[int, int]]:
    by_size = defaultdict(list)
    for item, image in enumerate(images):
        by_size[image.width, image.height].append(item)
    found: list[tuple[float, int, int]] = []
    is_asked = np.isin(np.arange(len(images)), asked)
    for members in (np.array(items) for items in by_size.values() if len(items) > 1):
        if not len(rows := np.flatnonzero(is_asked[members])):
            continue
        palettes = np.stack([thumbnails[item].palette for item in members.tolist()])
        palettes = palettes[None, :, palettes.mean(axis=0, dtype=np.float32) > 1e-4]
        search = Search(palettes, palettes.shape[2], groups[members], _NEIGHBOURS, _LEAST_PALETTE)
        others, scores = nearest(search, rows)
        row, rank = np.nonzero(others >= 0)
        columns = scores[row, rank], members[rows[row]], members[others[row, rank]]
        found += zip(*(column.tolist() for column in columns), strict=True)
    pairs: dict[tuple[int, int], None] = {}
    tries: Counter[tuple[int, ...]] = Counter()
    scene_of = groups.tolist()
    for _, a, b in sorted(found, reverse=True):
        pair, scenes = (min(a, b), max(a, b)), tuple(sorted((scene_of[a], scene_of[b])))
        if pair not in pairs and tries[scenes] < _TRIES_FOR_TWO_SCENES:
            pairs[pair] = None
            tries[scenes] += 1
    return list(pairs)


def match_moved(index: Index, pairs: Sequence[tuple[int, int]]) -> list[Match]:
    return in_batches(partial(_match, index), pairs)


def _match(index: Index, pairs: Array) -> list[Match]:
    count = len(pairs)
    pairs = np.concatenate([pairs, pairs[:, ::-1]])  # Either may be the wider view.
    wide, close = (index.coarse[column].astype(np.float32) for column in pairs.T)
    side = wide.shape[-1]
    spectrum = rfft2(wide, (_CANVAS, _CANVAS))
    energy = (wide * wide).mean(axis=(1, 2)) + 1e-3
    best, poses = np.zeros(len(pairs)), np.zeros((len(pairs), 4))
    for zoom in _ZOOMS:
        shrink, _ = warp(np.eye(side, dtype=np.float32)[None], np.array([[1, 0, 1 / zoom, 0]]))
        small = shrink @ close @ shrink[0].T
        surface = irfft2(spectrum * rfft2(small, (_CANVAS, _CANVAS)).conj()).reshape(len(pairs), -1)
        peak = surface.argmax(axis=1)
        # A small patch matches by chance more easily, and dividing by the whole frame offsets that.
        norm = np.sqrt(energy * side * side * zoom * ((small * small).sum(axis=(1, 2)) + 1e-3))
        score = surface[np.arange(len(pairs)), peak] / norm
        down, across = (
            (np.array(divmod(peak, _CANVAS)) + _CANVAS // 2) % _CANVAS - _CANVAS // 2
        ) / side
        better = score > best
        best[better] = score[better]
        poses[better] = np.stack(np.broadcast_arrays(zoom, across, zoom, down), 1)[better]
    chosen = np.arange(count) + count * (best[count:] > best[:count])
    chosen = chosen[best[chosen] > 0.3]
    if not len(chosen):
        return []
    poses = refine(wide[chosen], close[chosen], poses[chosen], 2)
    first, second = (np.stack([index.thumbnails[i] for i in column]) for column in pairs[chosen].T)
    poses, scores = fine_scores(first, second, poses, np.zeros(len(chosen)))
    return [
        Match(a, b, score, False, tuple(pose))
        for (a, b), score, pose in zip(
            pairs[chosen].tolist(), scores.tolist(), poses.tolist(), strict=True
        )
    ]
