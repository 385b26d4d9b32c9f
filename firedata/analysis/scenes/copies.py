"""Tell copies of one picture from the other images of its scene.

Two frames of a fixed camera are as alike as two copies, except in one place: where something
happened. So copies must agree everywhere, to within what resampling and compression explain.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from firedata.analysis.scenes.aligning import refine, warp
from firedata.analysis.scenes.grouping import Partition, Scenes, members_by_label
from firedata.analysis.scenes.matching import Match, match
from firedata.analysis.scenes.search import detail
from firedata.analysis.scenes.thumbnails import Thumbnail, close_up
from firedata.core.boxes import Box, Rect, area, intersection, iou
from firedata.core.samples import ImageFile, Sample
from firedata.imaging.pixels import Array, decode, jpeg_table
from firedata.runtime.parallel import parallel_map

_LIKELY_COPY = 0.4
_CLOSE_LOOK = 160
_ROUNDS = 4


class Copies(NamedTuple):
    members: list[int]  # The best first.
    # The members whose labels differ from those of the best, with their boxes in its pixels.
    disagreeing: dict[int, list[Box]]


class _Verdict(NamedTuple):
    """For two copies: whether their labels agree, and each one's boxes in the other's pixels."""

    agree: bool
    first_on_second: list[Box]
    second_on_first: list[Box]


def find_copies(
    samples: Sequence[Sample], scenes: Scenes, rank: Callable[[Sample], int] = lambda _: 0
) -> list[Copies]:
    """Groups of copies. Each is checked against its group's best, so a slow pan cannot chain.

    The best has the lowest `rank`, and then the largest picture.
    """
    partition = Partition(len(samples))
    partition.join_by_keys([digest] for digest in scenes.digests)
    verdicts = _judge(samples, scenes, scenes.links)
    partition.join(list(verdicts))

    def quality(item: int) -> tuple[int, float, int]:
        image = samples[item].image
        # Trimming is a few pixels off either way, which must not decide.
        return (
            rank(samples[item]),
            -round(np.log(area(scenes.thumbnails[item].window)) * 10),
            -image.nbytes,
        )

    pending = [sorted(m, key=quality) for m in members_by_label(partition.labels()) if len(m) > 1]
    groups = []
    for _ in range(_ROUNDS):
        asked = [(best, other) for best, *others in pending for other in others]
        for a, b in asked:
            if scenes.digests[a] == scenes.digests[b]:
                frame = (0, 0, samples[a].image.width, samples[a].image.height)
                ours, theirs = list(samples[a].boxes), list(samples[b].boxes)
                verdicts[a, b] = _Verdict(labels_agree(ours, theirs, frame), ours, theirs)
            elif (b, a) in verdicts:
                agree, theirs, ours = verdicts[b, a]
                verdicts[a, b] = _Verdict(agree, ours, theirs)
        verdicts |= _judge(
            samples, scenes, match(scenes.index, [p for p in asked if p not in verdicts])
        )
        rest = []
        for best, *others in pending:
            copies = [other for other in others if (best, other) in verdicts]
            if copies:
                found = {c: verdicts[best, c] for c in copies}
                differ = {c: v.second_on_first for c, v in found.items() if not v.agree}
                groups.append(Copies([best, *copies], differ))
            rest.append([other for other in others if (best, other) not in verdicts])
        pending = [members for members in rest if len(members) > 1]
    for members in pending:  # Whatever else they are, equal files are copies.
        for part in members_by_label(scenes.digests[m] for m in members):
            if len(part) > 1:
                best, *others = (members[i] for i in part)
                boxes = {other: samples[other].boxes for other in others}
                differ = {o: list(own) for o, own in boxes.items() if own != samples[best].boxes}
                groups.append(Copies([best, *others], differ))
    return sorted(groups, key=lambda group: group.members)


def _judge(
    samples: Sequence[Sample], scenes: Scenes, matches: Sequence[Match]
) -> dict[tuple[int, int], _Verdict]:
    """The matches that are copies, each with whether the labels agree."""
    likely = [m for m in matches if m.score > _LIKELY_COPY]
    verdicts = parallel_map(
        partial(_verdict, samples, scenes.thumbnails), likely, "Checking copies"
    )
    return {(m.first, m.second): v for m, v in zip(likely, verdicts, strict=True) if v is not None}


def _verdict(
    samples: Sequence[Sample], thumbnails: Sequence[Thumbnail], m: Match
) -> _Verdict | None:
    a, b = thumbnails[m.first], thumbnails[m.second]
    pose = np.array([m.pose])
    facing = -1 if m.mirrored else 1
    first, second = samples[m.first], samples[m.second]
    unmoved = not m.mirrored and np.abs(pose - (1, 0, 1, 0)).max() < 0.02
    if unmoved and _taken_apart(first.image, second.image, a.grey, b.grey):
        return None
    if _worst_difference(a.grey, b.grey[:, ::facing], pose) > 1.7:
        return None
    side = int(min(_CLOSE_LOOK, *(w[2 + i] - w[i] for w in (a.window, b.window) for i in (0, 1))))
    if side > len(a.grey):
        near_a, near_b = (close_up(s.image, t.window, side) for s, t in ((first, a), (second, b)))
        near_b = near_b[:, ::facing]
        pose = refine(detail(near_a, 3)[None], detail(near_b, 3)[None], pose, 2)
        if _worst_difference(near_a, near_b, pose) > 1.4:
            return None
    # Both sets of boxes go into a frame of 1000 units over the second thumbnail.
    sx, dx, sy, dy = pose[0].tolist()
    onto = 1 / sx, 1 / sy, 500 - (500 + dx * 1000) / sx, 500 - (500 + dy * 1000) / sy
    ours = [_in_window(box, a.window).moved(*onto) for box in first.boxes]
    theirs = [
        _in_window(box, b.window).oriented(1 + m.mirrored, 1000, 1000) for box in second.boxes
    ]
    frame = Box("", (0, 0, 1000, 1000))
    back = sx, sy, -onto[2] * sx, -onto[3] * sy
    return _Verdict(
        labels_agree(ours, theirs, intersection(frame.moved(*onto).xyxy, frame.xyxy)),
        [_from_window(box.oriented(1 + m.mirrored, 1000, 1000), b.window) for box in ours],
        [_from_window(box.moved(*back), a.window) for box in theirs],
    )


def _taken_apart(first: ImageFile, second: ImageFile, *thumbnails: Array) -> bool:
    """Whether two files of one size and encoding differ, if only by noise, as two frames do.

    Saving a picture again with the same JPEG tables, or with no loss, barely changes it.
    """
    sizes = {(image.width, image.height, image.format) for image in (first, second)}
    if len(sizes) > 1 or jpeg_table(first) != jpeg_table(second):
        return False
    if cv2.mean(cv2.absdiff(*thumbnails))[0] > 0.4:
        return True
    a, b = (decode(image, grey=True) for image in (first, second))
    return bool(cv2.mean(cv2.absdiff(a, b))[0] > 0.7)


def _in_window(box: Box, window: Rect) -> Box:
    sx, sy = 1000 / (window[2] - window[0]), 1000 / (window[3] - window[1])
    return box.moved(sx, sy, -window[0] * sx, -window[1] * sy)


def _from_window(box: Box, window: Rect) -> Box:
    return box.moved((window[2] - window[0]) / 1000, (window[3] - window[1]) / 1000, *window[:2])


def _worst_difference(first: Array, second: Array, pose: Array) -> float:
    """The largest local difference, as a multiple of what copying explains at that place."""
    moved, overlap = warp(first[None].astype(np.float32), pose)
    rows, columns = (np.flatnonzero(overlap[0].any(axis=axis))[3:-3] for axis in (1, 0))
    if min(len(rows), len(columns)) < len(first) / 2:
        return np.inf
    part = slice(rows[0], rows[-1]), slice(columns[0], columns[-1])
    a, b = (cv2.GaussianBlur(p[part].astype(np.float32), (0, 0), 1) for p in (moved[0], second))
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
