"""Tell copies of one picture from the other images of its scene.

Two frames of a fixed camera are as alike as two copies, except in one place: where something
happened. So copies must agree everywhere, to within what resampling and compression explain.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import msgpack

from firedata.analysis.scenes.grouping import Scenes
from firedata.analysis.scenes.linking import STRANGERS, link_between
from firedata.analysis.scenes.links import Forest, Link, members_by_label
from firedata.analysis.scenes.looks import SIDE, detail, squared, stamp
from firedata.analysis.scenes.poses import MIRRORED_FRAME, SAME_FRAME, in_pixels
from firedata.core.boxes import Box, Rect, area, intersection, iou
from firedata.core.samples import ImageFile, Sample
from firedata.imaging.pixels import Array, decode, halvings_for, jpeg_table
from firedata.runtime.cache import key_of, recall, remember
from firedata.runtime.parallel import parallel_map

_LIKELY_COPY = 0.45
_CLOSE_LOOK = 160
_ROUNDS = 4

# How one copy's pixels map to another's: (x, y) goes to (x * sx + dx, y * sy + dy).
_Move = tuple[float, float, float, float]  # sx, sy, dx, dy. A mirror has a negative sx.


class Copies(NamedTuple):
    members: list[int]  # The best first.
    # The members whose labels differ from those of the best, with their boxes in its pixels.
    disagreeing: dict[int, list[Box]]


def find_copies(
    samples: Sequence[Sample], scenes: Scenes, rank: Callable[[Sample], int] = lambda _: 0
) -> list[Copies]:
    """Groups of copies. Each is checked against its group's best, so a slow pan cannot chain.

    The best has the lowest `rank`, and then the largest picture.
    """
    likely = list(filter(_may_be_copies, scenes.seen))
    moves = _moves(samples, scenes, [(link.first, link.second) for link in likely])
    forest = Forest(len(samples))
    forest.join([link for link in likely if moves[link.first, link.second]])

    def quality(item: int) -> tuple[int, float, int]:
        # Trimming is a few pixels off either way, which must not decide.
        size = round(np.log(area(scenes.look(item)["window"].tolist())) * 10)
        return rank(samples[item]), -size, -samples[item].image.nbytes

    pending = [
        sorted(m, key=quality) for m in members_by_label(forest.labels.tolist()) if len(m) > 1
    ]
    groups = []
    for turn in range(_ROUNDS + 1):
        if turn == _ROUNDS:  # Whatever else they are, equal files are copies.
            parts = ((m, members_by_label(scenes.digests[i] for i in m)) for m in pending)
            pending = [[m[i] for i in part] for m, own in parts for part in own if len(part) > 1]
        asked = [(best, other) for best, *others in pending for other in others]
        moves |= _moves(samples, scenes, [pair for pair in asked if pair not in moves])
        rest = []
        for best, *others in pending:
            if copies := {other: move for other in others if (move := moves[other, best])}:
                found = {c: _differing(samples[c], samples[best], copies[c]) for c in copies}
                differ = {c: boxes for c, boxes in found.items() if boxes is not None}
                groups.append(Copies([best, *copies], differ))
            rest.append([other for other in others if other not in copies])
        pending = [members for members in rest if len(members) > 1]
    return sorted(groups, key=lambda group: group.members)


def _may_be_copies(link: Link) -> bool:
    """Whether a link's images are equal, or much alike and neither turned nor cropped by much."""
    if not link.pose or link.strength < _LIKELY_COPY:
        return link.reason == "same bytes"
    pose = np.reshape(link.pose, (2, 3))
    apart = min(np.abs(pose - frame[:2]).max() for frame in (SAME_FRAME, MIRRORED_FRAME))
    return bool(apart < 0.35 and max(abs(pose[0, 1]), abs(pose[1, 0])) < 0.03)


def _differing(copy: Sample, best: Sample, move: _Move) -> list[Box] | None:
    """A copy's boxes in the pixels of the best one, or None if they agree with that one's own."""
    sx, sy, dx, dy = move
    width, height = copy.image.width, copy.image.height
    *boxes, frame = (
        box.oriented(2, width, height).moved(-sx, sy, dx + sx * width, dy)
        if sx < 0
        else box.moved(*move)
        for box in (*copy.boxes, Box("", (0, 0, width, height)))
    )
    shared = intersection(frame.xyxy, (0, 0, best.image.width, best.image.height))
    return None if labels_agree(best.boxes, boxes, shared) else boxes


def _moves(
    samples: Sequence[Sample], scenes: Scenes, pairs: Sequence[tuple[int, int]]
) -> dict[tuple[int, int], _Move | None]:
    """For each pair, both ways round: how the first lies on the second, if they are copies."""
    digests = scenes.digests
    keys = [key_of("copy", stamp(), *sorted((digests[a], digests[b]))) for a, b in pairs]
    pairs = [(a, b) if digests[a] <= digests[b] else (b, a) for a, b in pairs]
    packed = dict(recall(keys))
    missing = [number for number in range(len(pairs)) if number not in packed]
    linked = {(link.first, link.second): link for link in scenes.seen if link.pose}
    jobs = [
        (linked.get(pair), [(samples[i].image, digests[i], scenes.look(i)) for i in pair])
        for pair in map(pairs.__getitem__, missing)
    ]
    found = parallel_map(_move_between, jobs, "Checking copies", bound="mixed")
    packed |= zip(missing, map(msgpack.encode, found), strict=True)
    remember({keys[number]: packed[number] for number in missing})
    moves: dict[tuple[int, int], _Move | None] = {}
    for number, (a, b) in enumerate(pairs):
        moves[a, b] = moves[b, a] = msgpack.decode(packed[number])
        if move := moves[a, b]:
            sx, sy, dx, dy = move
            moves[b, a] = 1 / sx, 1 / sy, -dx / sx, -dy / sy
    return moves


def _move_between(job: tuple[Link | None, Sequence[tuple[ImageFile, str, Array]]]) -> _Move | None:
    link, ((first, our_digest, a), (second, their_digest, b)) = job
    if our_digest == their_digest:
        return 1, 1, 0, 0
    link = link or link_between(STRANGERS, (0, 1, a, b))
    if not link or not _may_be_copies(link):
        return None
    pose = np.reshape([*link.pose, 0, 0, 1], (3, 3))
    if np.abs(pose - SAME_FRAME).max() < 0.03 and _taken_apart(first, second, a["grey"], b["grey"]):
        return None
    ours, theirs = a["window"].reshape(2, 2), b["window"].reshape(2, 2)
    spans = np.diff(ours, axis=0)[0], np.diff(theirs, axis=0)[0]
    pose = _refined(a["grey"], b["grey"], pose)
    if _worst_difference(a["grey"], b["grey"], pose) > 2.2:
        return None
    side = int(min(_CLOSE_LOOK, np.min(spans)))
    near = _close_up(first, ours, side), _close_up(second, theirs, side)
    pose = _refined(*near, pose)
    if _worst_difference(*near, pose) > (1.4 if side > SIDE else 1.7):
        return None
    scale = pose.diagonal()[:2] * spans[1] / spans[0]
    centre = (pose @ (0.5, 0.5, 1))[:2] * spans[1] + theirs[0]
    sx, sy, dx, dy = np.append(scale, centre - scale * ours.mean(axis=0)).tolist()
    return sx, sy, dx, dy


def _close_up(image: ImageFile, window: Array, side: int) -> Array:
    halvings = halvings_for(side * 1.5 / min(image.width, image.height))
    x0, y0, x1, y1 = window.ravel().astype(int) >> halvings
    return squared(decode(image, halvings, grey=True)[y0:y1, x0:x1], side)


def _refined(first: Array, second: Array, pose: Array) -> Array:
    """The pose between two square pictures of one size, made exact to a part of a pixel."""
    side = len(first)
    matrix, stop = in_pixels(pose, side, side).astype(np.float32), (3, 5, 1e-3)
    with suppress(cv2.error):  # It gives up on a picture with no detail.
        matrix = cv2.findTransformECC(
            detail(first, 3), detail(second, 3), matrix, 2, stop, None, 1
        )[1]  # type: ignore[call-overload]
    shift = (matrix[:, 2] + 0.5 - matrix[:, :2].sum(axis=1) / 2) / side
    return np.vstack([np.column_stack([matrix[:, :2], shift]), (0, 0, 1)])


def _taken_apart(first: ImageFile, second: ImageFile, *thumbnails: Array) -> bool:
    """Whether two files of one size and encoding differ, if only by noise, as two frames do.

    Saving a picture again with the same JPEG tables, or with no loss, barely changes it.
    """
    sizes = {(image.width, image.height, image.format) for image in (first, second)}
    if len(sizes) > 1 or jpeg_table(first) != jpeg_table(second):
        return False
    if cv2.mean(cv2.absdiff(*thumbnails))[0] > 0.5:
        return True
    a, b = (decode(image, grey=True) for image in (first, second))
    return bool(cv2.mean(cv2.absdiff(a, b))[0] > 0.7)


def _worst_difference(first: Array, second: Array, pose: Array) -> float:
    """The largest local difference, as a multiple of what copying explains at that place."""
    matrix = in_pixels(pose, len(first), len(first))
    moved = cv2.warpAffine(first.astype(np.float32), matrix, first.shape)
    overlap = cv2.warpAffine(np.ones_like(first), matrix, first.shape)
    rows, columns = (np.flatnonzero(overlap.mean(axis=axis) > 0.5)[4:-3] for axis in (1, 0))
    if min(len(rows), len(columns)) < len(first) / 2:
        return np.inf
    part = slice(rows[0], rows[-1]), slice(columns[0], columns[-1])
    a, b = (cv2.GaussianBlur(p[part].astype(np.float32), (0, 0), 1) for p in (moved, second))
    gain = float(b.std() + 1) / float(a.std() + 1)  # Brightness and contrast may have changed.
    difference = np.abs((a - a.mean()) * gain + b.mean() - b)
    kernel = np.ones((5, 5), np.uint8)
    contrast = np.minimum(*(cv2.morphologyEx(p, cv2.MORPH_GRADIENT, kernel) for p in (a * gain, b)))
    return float((difference / (4 + 0.2 * contrast)).max())


def labels_agree(ours: Sequence[Box], theirs: Sequence[Box], shared: Rect) -> bool:
    """Whether each box that lies mostly in the `shared` part has a like one on the other side."""

    def covered(boxes: Sequence[Box], by: Sequence[Box]) -> bool:
        return all(
            any(
                other.label == box.label and iou(part, intersection(other.xyxy, shared)) >= 0.5
                for other in by
            )
            for box in boxes
            if area(part := intersection(box.xyxy, shared)) > area(box.xyxy) / 2
        )

    return covered(ours, theirs) and covered(theirs, ours)
