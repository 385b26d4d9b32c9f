"""Measure how an image's labels fit what a detector saw there.

Flames and smoke have no agreed extent, so one box or three may both be right. The measures
therefore rest on the evidence in and around each box, more than on matching boxes one to one.
"""

from typing import NamedTuple

import numpy as np

from firedata.analysis.labels.colours import FLAME
from firedata.core.sightings import Sighting, coverage, overlaps
from firedata.imaging.pixels import Array

_CANDIDATES = 8
_LEAST_CANDIDATE = 0.05


class Case(NamedTuple):
    labels: Array  # (n, 5) rows of class id and corners in shares.
    sighting: Sighting
    colours: Array  # From `colour_map`.
    checked: Array  # A boolean for each class.


class Clues:
    """The measures of one case."""

    def __init__(self, case: Case) -> None:
        self._case, (seen, self._evidence) = case, case.sighting
        self._boxes, self._seen, self._score = case.labels[:, 1:], seen[:, 1:5], seen[:, 5]
        self._own, self._seen_as = case.labels[:, 0].astype(int), seen[:, 0].astype(int)
        self._classes, self._grid = np.arange(len(self._evidence)), self._evidence.shape[1:]
        members, inside = self._own[:, None] == self._classes, coverage(self._boxes, self._grid)
        self._labelled = np.einsum("nc,nij->cij", members, inside).clip(0, 1)
        self._spare = self._evidence * (1 - self._labelled)  # What no label of its class explains.
        self._overlap, self._in_seen = overlaps(self._boxes, self._seen)
        self._in_label = overlaps(self._seen, self._boxes)[1].T
        self._same = same = self._own[:, None] == self._seen_as
        covered = (self._in_label * same).sum(axis=0).clip(0, 1)
        self._unexplained = self._score * (1 - _most(self._overlap * same, 0)) * (1 - covered * 0.7)
        self._counts, self._peaks = members.sum(axis=0), self._evidence.max(axis=(1, 2))

    def of_labels(self) -> Array:
        """(labels, measures)"""
        boxes, own, evidence, spare = self._boxes, self._own, self._evidence, self._spare
        same, overlap, score = self._same, self._overlap, self._score
        inside, core, ring = _zones(boxes, self._grid)
        within, mine = _means(inside, evidence), (np.arange(len(own)), own)
        held, rivals = (inside * evidence[own]).sum(axis=(1, 2)), own[:, None] != self._classes
        in_others = overlaps(boxes, boxes)[1] * (1 - np.eye(len(own)))
        at_origin = [np.hstack([b[:, :2] * 0, b[:, 2:] - b[:, :2]]) for b in (boxes, self._seen)]
        near = overlaps(_grown(boxes, 0.5), self._seen)[0] > 0.03
        chances = [
            within[mine],
            _means(core, evidence)[mine],
            (inside * evidence[own]).max(axis=(1, 2)),
            _most(within * rivals),
            _most(_means(inside, spare) * rivals),
            _means(ring, spare)[mine],
            held / (held + (ring * spare[own]).sum(axis=(1, 2)) + 0.05),
            self._peaks[own],
            spare.max(axis=(1, 2))[own],
        ]
        fits = (overlap, 0.25), (overlap**2, 1), (self._in_label, 1), (self._in_seen, 1)
        measures = [
            *map(_logit, chances),
            *(_most(fit * score**power * kind) for kind in (same, ~same) for fit, power in fits),
            _most(self._unexplained * same),
            _most(self._unexplained * same * (overlap > 0.02)),
            _most(self._unexplained * same * near * overlaps(*at_origin)[0] ** 2),
            _most(self._unexplained * ~same * overlap),
            _most(in_others * (own[:, None] == own)),
            _most(in_others * (own[:, None] != own)),
            *self._in_general(boxes, own),
        ]
        return np.array(measures, np.float32).T

    def candidates(self) -> Array:
        """The rows of the sighting that may be missing labels."""
        rows = np.flatnonzero((self._score > _LEAST_CANDIDATE) & self._case.checked[self._seen_as])
        best: Array = rows[np.argsort(-self._unexplained[rows], kind="stable")[:_CANDIDATES]]
        return best

    def of_sighted(self, rows: Array) -> Array:
        """(rows, measures), for those rows of the sighting."""
        score, kind, same = self._score[rows], self._seen_as[rows], self._same
        inside, mine = coverage(self._seen[rows], self._grid), (np.arange(len(rows)), kind)
        labelled = _means(inside, self._labelled)
        measures = [
            _logit(score),
            _logit(self._unexplained[rows]),
            _logit(_means(inside, self._evidence)[mine]),
            _logit(_means(inside, self._spare)[mine]),
            _logit(self._peaks[kind]),
            labelled[mine],
            _most(labelled * (kind[:, None] != self._classes)),
            *(
                _most(fit * which, 0)[rows]
                for which in (same, ~same)
                for fit in (self._overlap, self._in_seen)
            ),
            score / _most(self._score * (kind[:, None] == self._seen_as)).clip(1e-6),
            self._counts[kind] == 0,
            np.full(len(rows), not len(self._own)),
            *self._in_general(self._seen[rows], kind),
        ]
        return np.array(measures, np.float32).T

    def _in_general(self, boxes: Array, own: Array) -> list[Array]:
        """The measures of any boxes of these class ids: their company, shape, place and colours."""
        colours, sizes = self._case.colours / np.float32(255), boxes[:, 2:] - boxes[:, :2] + 0.005
        zones = _zones(boxes, colours.shape[1:])
        inside, core, ring = (_means(zone, colours) for zone in zones)
        held, _, beside = ((zone * colours[FLAME]).sum(axis=(1, 2)) for zone in zones)
        return [
            np.log1p(self._counts[own]),
            np.full(len(own), np.log1p(len(self._own))),
            np.log(sizes.prod(axis=1)),
            np.abs(np.log(sizes[:, 0] / sizes[:, 1])),
            boxes[:, 1],
            boxes[:, 3],
            np.minimum(boxes[:, 0], 1 - boxes[:, 2]) < 0.01,
            boxes[:, 1] < 0.01,
            boxes[:, 3] > 0.99,
            _logit(inside[:, FLAME]),
            _logit((zones[0] * colours[FLAME]).max(axis=(1, 2))),
            _logit((held + 0.05) / (held + beside + 0.2)),
            *inside.T,
            *(inside - ring).T,
            *(core - inside).T,
        ]


def _zones(boxes: Array, grid: tuple[int, ...]) -> tuple[Array, Array, Array]:
    """(n, rows, columns) weights of each box, of its middle, and of a ring around it."""
    inside, core, around = (coverage(_grown(boxes, by), grid) for by in (0, -0.25, 0.35))
    return inside, core, around - inside


def _grown(boxes: Array, share: float) -> Array:
    sizes = boxes[:, 2:] - boxes[:, :2]
    grown: Array = boxes + np.hstack([-sizes, sizes]) * share
    return grown


def _most(values: Array, axis: int = 1) -> Array:
    most: Array = values.max(axis=axis, initial=0)
    return most


def means_in(boxes: Array, maps: Array) -> Array:
    """(n, maps) means of (maps, rows, columns) values inside (n, 4) corners."""
    return _means(coverage(boxes, maps.shape[1:]), maps)


def _means(weights: Array, maps: Array) -> Array:
    """(n, classes) means of (classes, rows, columns) maps under (n, rows, columns) weights."""
    means: Array = np.einsum("nij,cij->nc", weights, maps) / (
        weights.sum(axis=(1, 2))[:, None] + 1e-6
    )
    return means


def _logit(chances: Array) -> Array:
    logits: Array = np.log((chances + 0.005) / (1.005 - chances))
    return logits
