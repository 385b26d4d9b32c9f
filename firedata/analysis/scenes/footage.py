"""Join the shots of one video or flight that share too few pixels, by what else their files tell.

Colour alone would chain unrelated photos: all night fires share a palette. So it counts only among
images of one size that are mostly footage, and only towards a scene whose camera is seen to move.
"""

import re
from collections.abc import Hashable, Sequence
from itertools import pairwise

import numpy as np

from firedata.analysis.scenes.linking import RELATED, Linker
from firedata.analysis.scenes.links import Forest, Link, members_by_label, some_of_each
from firedata.analysis.scenes.search import alike_in_palette, ranked
from firedata.core.paths import name_of
from firedata.core.samples import Sample
from firedata.imaging.pixels import Array

LEAST_DOUBT = 0.7  # The likeness in colour under which two shots count as unrelated.

_NUMBERED = re.compile(r"(.*?)(\d{1,12})\D*")
_REACH = 30  # Frame numbers over which a scene that returns was never left.
_SHOT = 8  # A scene of so few frames is likely part of a longer one.
_SECONDS, _METRES = 60, 100


def source_name(sample: Sample) -> str:
    """The name of a sample's file, less what Roboflow adds to each version of it."""
    return name_of(sample.root.file).partition(".rf.")[0]


def link_footage(samples: Sequence[Sample], linker: Linker) -> list[Link]:
    """Add the links that frame numbers, EXIF, and equal sizes with like colours give.

    Returns the doubts: links too weak to make a scene, between shots that may show one event.
    """
    sizes = [(s.image.width, s.image.height, s.image.format) for s in samples]
    _by_time_and_place(linker)
    runs = _numbered_runs(samples, sizes)
    nearby = [
        (run[i - gap][1], item)
        for run in runs
        for gap in (1, 2)
        for i, (_, item) in enumerate(run)
        if i >= gap
    ]
    ends = np.array(nearby, np.intp).reshape(-1, 2)
    linker.link(ends[_palette_likeness(linker.looks, ends) > 0.75], RELATED)
    doubts = [link for run in runs for link in _across_cuts(run, linker)]
    for members in (m for m in members_by_label(sizes) if len(m) > _SHOT):
        width, height, _ = sizes[members[0]]
        # Squares are the work of an exporter, which gives photos and footage the same size.
        doubts += _by_colour(np.array(members), linker, width == height)
        if width != height and len(members) <= len(samples) / 10:
            doubts += _by_rare_size(members, linker.forest)
    return doubts


def _by_rare_size(members: list[int], forest: Forest) -> list[Link]:
    """The faintest doubts between all images of a size, if that is the size of a video."""
    if _filmed(forest)[members].mean() < 0.2:
        return []
    return [Link(a, b, "footage", LEAST_DOUBT) for a, b in pairwise(members)]


def _by_time_and_place(linker: Linker) -> None:
    seconds, north, east = linker.looks["capture"].T
    timed = np.argsort(seconds, kind="stable")[: np.isfinite(seconds).sum()]
    pairs = np.vstack([np.column_stack([timed[:-gap], timed[gap:]]) for gap in (1, 2, 3)])
    a, b = pairs[np.diff(seconds[pairs])[:, 0] <= _SECONDS].T
    linker.link(np.column_stack([a, b]), RELATED)
    degrees = np.hypot(north[a] - north[b], (east[a] - east[b]) * np.cos(np.radians(north[a])))
    near = np.column_stack([a, b])[degrees * 111_000 <= _METRES].tolist()
    linker.forest.join([Link(first, second, "time and place") for first, second in near])


def _numbered_runs(
    samples: Sequence[Sample], sizes: Sequence[Hashable]
) -> list[list[tuple[int, int]]]:
    """Files of one size whose names differ in a number alone, as (number, position) in order."""
    runs: dict[Hashable, list[tuple[int, int]]] = {}
    for item, sample in enumerate(samples):
        if found := _NUMBERED.fullmatch(source_name(sample)):
            key = sample.root.source, found[1], sizes[item]
            runs.setdefault(key, []).append((int(found[2]), item))
    return [sorted(run) for run in runs.values() if len(run) > _SHOT]


def _across_cuts(run: Sequence[tuple[int, int]], linker: Linker) -> list[Link]:
    """In a run that is footage, join like neighbours across a cutaway or next to a short shot.

    Returns the doubts about the other neighbours, which their numbers make stronger.
    """
    numbers, items = np.transpose(run)
    forest, steps = linker.forest, np.diff(numbers) > 0
    scenes = forest.labels[items]
    if not steps.any() or np.mean(np.diff(scenes)[steps] == 0) < 0.6:
        return []
    inside = np.zeros(len(run) - 1, bool)
    for places in members_by_label(scenes.tolist()):
        for before, after in pairwise(places):
            if after - before <= _REACH and numbers[after] - numbers[before] <= _REACH * np.median(
                np.diff(numbers)[steps]
            ):
                inside[before:after] = True
    pairs = np.column_stack([items[:-1], items[1:]])
    likeness = _palette_likeness(linker.looks, pairs)
    loose = (forest.sizes()[pairs].min(axis=1) <= _SHOT) & _moving(forest)[pairs].any(axis=1)
    chosen = (inside | loose) & (likeness > LEAST_DOUBT)
    forest.join(_links(pairs[chosen], likeness[chosen]))
    doubted = (np.diff(forest.labels[pairs])[:, 0] != 0) & _moving(forest)[pairs].any(axis=1)
    return _links(pairs[doubted], (likeness + np.where(loose, 0.3, 0.1))[doubted])


def _by_colour(members: Array, linker: Linker, square: bool) -> list[Link]:
    """Among images of one size, join the shots that look much alike. Returns the doubts."""
    forest = linker.forest
    if not _moving(forest)[members].any():
        return []
    shown = members[some_of_each(forest.labels[members], 2 * _SHOT, 0)]
    pairs, likeness = alike_in_palette(linker.looks, shown, 3 * _SHOT)
    order = np.argsort(-likeness, kind="stable")[: (likeness > LEAST_DOUBT).sum()]
    pairs, likeness = pairs[order], likeness[order]
    mostly = _is_footage(members, forest, 0.5)
    tried = (mostly | _moving(forest)[pairs].any(axis=1)) & (likeness > 0.78)
    linker.link(ranked(pairs[tried], likeness[tried]), RELATED)
    if square:
        return []
    short, moving = forest.sizes()[pairs[:, 0]] <= _SHOT, _moving(forest)[pairs]
    sure = mostly & short & moving[:, 1] & (likeness > 0.87)
    # Each short scene goes to its likest alone.
    best = np.flatnonzero(sure)[np.unique(forest.labels[pairs[sure, 0]], return_index=True)[1]]
    forest.join(_links(pairs[best], likeness[best]))
    if not _is_footage(members, forest, 0.7):
        loose = (moving & (forest.sizes()[pairs[:, ::-1]] <= _SHOT)).any(axis=1)
        pairs, likeness = pairs[loose], likeness[loose]
    doubts = Forest(len(forest.labels))
    doubts.labels = forest.labels
    doubts.join(_links(pairs, likeness))
    return doubts.links


def _is_footage(members: Array, forest: Forest, share: float) -> bool:
    """Whether over a `share` of the images are frames, and not just those of fixed cameras."""
    return bool(_filmed(forest)[members].mean() > share and _moving(forest)[members].mean() > 0.25)


def _filmed(forest: Forest) -> Array:
    """For each image, whether its scene is long or moving, as the copies of a photo are not."""
    filmed: Array = _moving(forest) | (forest.sizes() > _SHOT)
    return filmed


def _moving(forest: Forest) -> Array:
    """For each image, whether much changes across a fifth of its scene's links, and two or more."""
    moved = [
        link.first
        for link in forest.links
        if link.reason in ("overlapping views", "footage") or link.strength < 0.4
    ]
    counts = np.bincount(forest.labels[moved], minlength=len(forest.labels))[forest.labels]
    found: Array = counts >= np.maximum(forest.sizes() / 5, 2)
    return found


def _palette_likeness(looks: Array, pairs: Array) -> Array:
    first, second = (looks["palette"][side] for side in pairs.T)
    likeness: Array = np.einsum("ij,ij->i", first, second, dtype=np.int32) / 255**2
    return likeness


def _links(pairs: Array, likeness: Array) -> list[Link]:
    rows = zip(pairs.tolist(), likeness.clip(0, 1).round(3).tolist(), strict=True)
    return [Link(a, b, "footage", strength) for (a, b), strength in rows]
