"""Carry predictions on tiles back to their whole frames, as one box for each object."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from msgspec.structs import replace

from firedata.core.boxes import Box, Rect, area, envelope, intersection, iou
from firedata.core.errors import FiredataError
from firedata.core.findings import Finding, Kind
from firedata.core.framing import framing_of
from firedata.core.identity import BySource
from firedata.core.samples import Sample
from firedata.imaging.digests import source_origin
from firedata.imaging.outlines import covered_share

_NEAR = 0.015  # Of a tile's side: a box that ends this near its border may go on beyond.
_MOST = 100  # The surest boxes of a class in each tile that are looked at.


class _Part(NamedTuple):
    """A prediction and its tile, in the frame's pixels."""

    box: Box
    window: Rect
    cut: bool


def tiles_by_frame(frames: Sequence[Sample], tiles: Sequence[Sample]) -> dict[str, list[Sample]]:
    """The tiles of each frame, by its name. A frame that was small is its own tile."""
    by_file = BySource((tile.root, tile) for tile in tiles)
    found = {frame.name: by_file.get(next(source_origin(frame).leaves())) for frame in frames}
    if not any(found.values()):
        raise FiredataError(
            f"--tiles has no tile of these images, such as {frames[0].image.shown}."
        )
    for frame in frames:
        if frame.subset != "train" and any(tile.subset == "train" for tile in found[frame.name]):
            raise FiredataError(
                f"{frame.image.shown} is in {frame.subset}, and its tiles are in train. Split the "
                "frames, and tile that result."
            )
    return found


def uncovered(frames: Sequence[Sample], tiles: Mapping[str, Sequence[Sample]]) -> list[Finding]:
    findings = []
    for frame in frames:
        whole = Box("", (0, 0, frame.image.width, frame.image.height))
        if (share := covered_share(whole, [_window(t, frame) for t in tiles[frame.name]])) < 0.9:
            findings.append(
                Finding(
                    Kind.PARTLY_TILED, frame.image.shown, f"{share:.0%}; `tile --empty 1` keeps all"
                )
            )
    return findings


def on_frame(
    frame: Sample, tiles: Sequence[Sample], found: Mapping[str, Sequence[Box]]
) -> list[Box]:
    """The boxes that were `found` in a frame's tiles, by each tile's name, as the frame's own."""
    parts, sides = defaultdict(list), (0, 0, frame.image.width, frame.image.height)
    for tile in tiles:
        window = _window(tile, frame)
        near = (window[2] - window[0]) * _NEAR
        for box in sorted(found.get(tile.name, ()), key=lambda box: -(box.score or 0))[:_MOST]:
            xyxy = _carried(box.xyxy, tile, frame)
            edges = zip(xyxy, window, sides, strict=True)
            cut = any(
                abs(edge - border) <= near < abs(border - side) for edge, border, side in edges
            )
            parts[box.label].append(_Part(replace(box, xyxy=xyxy), window, cut))
    return [_whole(group) for own in parts.values() for group in _objects(own)]


def _carried(xyxy: Rect, tile: Sample, frame: Sample) -> Rect:
    return framing_of(frame).in_sample(framing_of(tile).to_source(xyxy))


def _window(tile: Sample, frame: Sample) -> Rect:
    return _carried((0, 0, tile.image.width, tile.image.height), tile, frame)


def _objects(parts: Sequence[_Part]) -> list[list[_Part]]:
    """Group the parts that agree where their tiles meet. An object has one part in each tile."""
    links = [
        (min(parts[a].box.score or 0, parts[b].box.score or 0), agreement, a, b)
        for a, b in combinations(range(len(parts)), 2)
        if parts[a].window != parts[b].window
        and (agreement := _agreement(parts[a], parts[b])) > 0.5
    ]
    groups = [[number] for number in range(len(parts))]
    for _, _, a, b in sorted(links, reverse=True):
        if {parts[n].window for n in groups[a]}.isdisjoint(parts[n].window for n in groups[b]):
            joined = groups[a] + groups[b]
            for number in joined:
                groups[number] = joined
    return [[parts[n] for n in group] for first, group in enumerate(groups) if group[0] == first]


def _agreement(first: _Part, second: _Part) -> float:
    """The IoU of two parts in the region that both tiles show, or along the border between them."""
    x0, y0, x1, y1 = shared = intersection(first.window, second.window)
    near = (first.window[2] - first.window[0]) * _NEAR
    if x1 - x0 < -near or y1 - y0 < -near:
        return 0
    if min(x1 - x0, y1 - y0) > near * 2:
        return iou(*(intersection(part.box.xyxy, shared) for part in (first, second)))
    across = x1 - x0 < y1 - y0  # The border is upright, and the two must both reach it.
    spans = []
    for left, top, right, bottom in (first.box.xyxy, second.box.xyxy):
        if not area(
            intersection((left, top, right, bottom), (x0 - near, y0 - near, x1 + near, y1 + near))
        ):
            return 0
        spans.append(
            (0, max(top, y0), 1, min(bottom, y1))
            if across
            else (max(left, x0), 0, min(right, x1), 1)
        )
    return iou(*spans)


def _whole(group: Sequence[_Part]) -> Box:
    """A tile that saw all of the object is believed. Else the parts that are sure enough add up."""
    best = max(group, key=lambda part: (part.box.score or 0, not part.cut))
    sure = [part for part in group if (part.box.score or 0) >= (best.box.score or 0) / 3]
    whole = [part for part in sure if not part.cut]
    shown = [max(whole, key=lambda part: part.box.score or 0)] if whole else sure
    return replace(best.box, xyxy=envelope([edge for part in shown for edge in part.box.xyxy]))
