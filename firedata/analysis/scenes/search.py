"""Shortlist, for each thumbnail, the few others that could show its scene.

A thumbnail is described by the low frequencies of its contrast-normalised detail. Mirroring only
flips the sign of the odd horizontal frequencies.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from firedata.analysis.scenes.nearest import Search, nearest
from firedata.imaging.pixels import Array
from firedata.runtime.parallel import parallel_map

NEIGHBOURS = 4

_SIDE = 32
_FREQUENCIES = 14
_BLOCK = 64
_LEAST_SCORE = 0.42

# The crops under which an image is compared with the whole of others: left, top, right, bottom.
VIEWS = np.array(
    [
        (0, 0, 1, 1),
        (0.08, 0.08, 0.92, 0.92),
        (0.09, 0.09, 0.99, 0.99),
        (0.01, 0.09, 0.91, 0.99),
        (0.09, 0.01, 0.99, 0.91),
        (0.01, 0.01, 0.91, 0.91),
    ],
    np.float32,
)

_V, _U = np.mgrid[:_FREQUENCIES, :_FREQUENCIES]
_KEPT = (np.hypot(_U, _V) < _FREQUENCIES) & (np.hypot(_U, _V) > 2)
_EVEN, _ODD = np.flatnonzero(_KEPT & (_U % 2 == 0)), np.flatnonzero(_KEPT & (_U % 2 == 1))
_COLUMNS = np.concatenate([_EVEN, _ODD])
_WEIGHTS = np.array([0.3, 0.7, 1], np.float32)[_U.clip(0, 2)]  # All landscapes have level bands.


def detail(grey: Array, coarse: float) -> Array:
    """Band-pass a picture and even out its contrast, so that no one bright thing rules.

    Contrast under one grey level is not raised: a flat sky stays flat.
    """
    grey = grey.astype(np.float32)
    reach = int(coarse * 2) * 2 + 1
    band = cv2.GaussianBlur(grey, (5, 5), 0.7) - cv2.GaussianBlur(grey, (reach + 4,) * 2, coarse)
    evened: Array = band / np.sqrt(cv2.blur(band * band, (reach, reach)) + 1)
    return evened


def _basis(start: float, end: float) -> Array:
    """Cosines over a span of one axis, faded towards its ends."""
    place = ((np.arange(_SIDE) + 0.5) / _SIDE - start) / (end - start)
    fade = np.minimum(place, 1 - place).clip(0, 0.06) / 0.06
    cosines: Array = np.cos(np.pi * np.arange(_FREQUENCIES)[:, None] * place) * fade
    return cosines.astype(np.float32)


_BASES = [
    (_basis(top, bottom), _basis(left, right).T) for left, top, right, bottom in VIEWS.tolist()
]


class Index:
    """Descriptions of thumbnails, addressed by their position."""

    def __init__(self, thumbnails: Sequence[Array]) -> None:
        count = len(thumbnails)
        self.thumbnails = thumbnails
        self.coarse = np.empty((count, _SIDE, _SIDE), np.float16)
        self._views = np.empty((len(VIEWS), count, len(_COLUMNS)), np.float16)
        parallel_map(self._describe, range(0, count, _BLOCK), "Describing")

    def _describe(self, start: int) -> None:
        span = slice(start, start + _BLOCK)
        size, method = (_SIDE, _SIDE), cv2.INTER_AREA
        small = [cv2.resize(grey, size, interpolation=method) for grey in self.thumbnails[span]]
        self.coarse[span] = coarse = np.stack([detail(grey, 2.5) for grey in small])
        for number, (down, across) in enumerate(_BASES):
            flat = (down @ coarse @ across * _WEIGHTS).reshape(len(coarse), -1)[:, _COLUMNS]
            self._views[number, span] = flat / (np.linalg.norm(flat, axis=1, keepdims=True) + 1e-3)

    def neighbours(self, asked: Array, groups: Array) -> Array:
        """For each image asked, its nearest outside its own group, best first; -1 fills gaps."""
        return nearest(Search(self._views, len(_EVEN), groups, NEIGHBOURS, _LEAST_SCORE), asked)[0]

    def best_views(self, first: Array, second: Array) -> tuple[Array, Array]:
        """The crop of each `first` that best fits its `second`, and whether that is mirrored."""
        products = self._views[:, first].astype(np.float32) * self._views[0, second].astype(
            np.float32
        )
        even, odd = (part.sum(axis=2) for part in np.split(products, [len(_EVEN)], axis=2))
        chosen = (even + np.abs(odd)).argmax(axis=0)
        return VIEWS[chosen], odd[chosen, np.arange(len(first))] < 0

    def likeness(self, image: int, others: Sequence[int] | Array) -> Array:
        """From -1 to 1, how like `image` each of `others` is, neither cropped nor mirrored."""
        whole = self._views[0]
        scores: Array = whole[others].astype(np.float32) @ whole[image].astype(np.float32)
        return scores
