"""Shortlist, for each thumbnail, the few others that could show its scene.

A thumbnail is described by the low frequencies of its contrast-normalised detail. Mirroring only
flips the sign of the odd horizontal frequencies, so one product scores both handednesses. Scores
are made a block at a time, and memory grows in line with the number of images.
"""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from firedata.imaging.pixels import Array
from firedata.workers.parallel import parallel_map

NEIGHBOURS = 4

_SIDE = 32
_FREQUENCIES = 14
_BLOCK, _SPAN = 64, 1024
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


class Index:
    """Descriptions of thumbnails, addressed by their position."""

    def __init__(self, thumbnails: Sequence[Array]) -> None:
        count = len(thumbnails)
        self.thumbnails = thumbnails
        self.coarse = np.empty((count, _SIDE, _SIDE), np.float16)
        self._even = np.empty((len(VIEWS), count, len(_EVEN)), np.float32)
        self._odd = np.empty((len(VIEWS), count, len(_ODD)), np.float32)
        parallel_map(self._describe, range(0, count, _BLOCK), "Describing")

    def _describe(self, start: int) -> None:
        span = slice(start, start + _BLOCK)
        size, method = (_SIDE, _SIDE), cv2.INTER_AREA
        small = [cv2.resize(grey, size, interpolation=method) for grey in self.thumbnails[span]]
        self.coarse[span] = coarse = np.stack([detail(grey, 2.5) for grey in small])
        for number, (left, top, right, bottom) in enumerate(VIEWS):
            spectrum = _basis(top, bottom) @ coarse @ _basis(left, right).T * _WEIGHTS * _KEPT
            flat = spectrum.reshape(len(coarse), -1)
            flat /= np.linalg.norm(flat, axis=1, keepdims=True) + 1e-3
            self._even[number, span], self._odd[number, span] = flat[:, _EVEN], flat[:, _ODD]

    def neighbours(self, asked: Array, groups: Array) -> Array:
        """For each image asked, its nearest outside its own group, best first; -1 fills gaps."""
        blocks = [asked[start : start + _BLOCK] for start in range(0, len(asked), _BLOCK)]
        return np.concatenate(parallel_map(partial(self._neighbours, groups), blocks, "Searching"))

    def _neighbours(self, groups: Array, rows: Array) -> Array:
        best = np.empty((len(rows), len(groups)), np.float32)
        even, odd = (part[:, rows].reshape(-1, part.shape[2]) for part in (self._even, self._odd))
        for start in range(0, len(groups), _SPAN):
            span = slice(start, start + _SPAN)
            scores = odd @ self._odd[0, span].T
            np.abs(scores, out=scores)
            scores += even @ self._even[0, span].T
            scores.reshape(len(VIEWS), len(rows), -1).max(axis=0, out=best[:, span])
        best[groups[rows, None] == groups] = 0
        found = np.empty((len(rows), NEIGHBOURS), np.int64)
        for rank in range(NEIGHBOURS):
            place = np.arange(len(rows)), best.argmax(axis=1)
            found[:, rank] = np.where(best[place] > _LEAST_SCORE, place[1], -1)
            best[place] = 0
        return found

    def best_views(self, first: Array, second: Array) -> tuple[Array, Array, Array]:
        """The crop of each `first` that best fits its `second`, whether mirrored, and the score."""
        even, odd = (
            np.einsum("vnd,nd->nv", part[:, first], part[0, second])
            for part in (self._even, self._odd)
        )
        totals = even + np.abs(odd)
        chosen = np.arange(len(first)), totals.argmax(axis=1)
        return VIEWS[chosen[1]], odd[chosen] < 0, totals[chosen]

    def likeness(self, image: int, others: Sequence[int] | Array) -> Array:
        """From -1 to 1, how like `image` each of `others` is, neither cropped nor mirrored."""
        even, odd = self._even[0], self._odd[0]
        scores: Array = even[others] @ even[image] + odd[others] @ odd[image]
        return scores
