"""Choose a frame's tiles, and cut them."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from firedata.core.boxes import Box, Rect, intersection
from firedata.core.dataset import Dataset
from firedata.core.findings import Finding, Kind
from firedata.core.names import unique_names
from firedata.core.randomness import rng_for
from firedata.core.samples import SPLITS, Origin, Sample
from firedata.imaging.digests import source_origin
from firedata.imaging.encoding import save_jpeg
from firedata.imaging.pixels import PAD_GREY, Array, decode
from firedata.runtime.parallel import parallel_map
from firedata.runtime.settings import scratch_folder
from firedata.steps.augmenting.survival import Cropped, crop_boxes

Window = tuple[int, int, int, int]


class _Tile(NamedTuple):
    window: Window
    cropped: Cropped


def cut_tiles(data: Dataset, plans: dict[str, list[_Tile]], findings: list[Finding]) -> Dataset:
    """The dataset with the planned tiles in the place of their frames."""
    jobs = [
        (number, s, plans[s.name]) for number, s in enumerate(data.samples) if plans.get(s.name)
    ]
    made = [
        s
        for part in parallel_map(partial(_cut, scratch_folder()), jobs, "Tiling", portable=True)
        for s in part
    ]
    small = [sample for sample in data.samples if sample.name not in plans]
    names = unique_names([sample.name for sample in made], [sample.name for sample in small])
    made = [replace(sample, name=name) for sample, name in zip(made, names, strict=True)]
    return data.with_samples(small + made, findings)


def plan_tiles(
    data: Dataset, size: int, overlap: float, empty: float, seed: int
) -> tuple[dict[str, list[_Tile]], list[Finding]]:
    """The tiles to cut from each image that is larger than `size`, by its name."""
    large = [s for s in data.samples if max(s.image.width, s.image.height) > size]
    plans = {sample.name: _plan(sample, size, overlap) for sample in large}
    findings = []
    for split in SPLITS:
        frames = [sample for sample in large if sample.subset == split]
        tiles = [(s.name, one) for s in frames for one in plans[s.name]]
        blank = [(name, one.window) for name, one in tiles if not one.cropped.kept]
        held = len(tiles) - len(blank)
        share = 1 if split == "test" else empty  # False alarms are counted on the empty ones.
        wanted = len(blank) * share if share == 1 or not held else held * share / (1 - share)
        chosen = set(rng_for(seed, "tile", split).sample(blank, min(math.ceil(wanted), len(blank))))
        for frame in frames:
            plan = plans[frame.name]
            plans[frame.name] = kept = [
                t for t in plan if t.cropped.kept or (frame.name, t.window) in chosen
            ]
            if len(kept) < len(plan):
                detail = f"{len(plan) - len(kept)} of its {len(plan)} tiles"
                findings.append(Finding(Kind.EMPTY_TILES, frame.image.shown, detail))
            findings += [
                Finding(Kind.BLANKED, frame.image.shown, str(t.window))
                for t in kept
                if t.cropped.slivers
            ]
    return plans, findings


def _plan(sample: Sample, size: int, overlap: float) -> list[_Tile]:
    extents = sample.image.width, sample.image.height
    sides = min(size, extents[0]), min(size, extents[1])

    def starts(axis: int) -> list[float]:
        spare = extents[axis] - sides[axis]
        steps = math.ceil(spare / (size * (1 - overlap)))
        return [spare * n / max(steps, 1) for n in range(steps + 1)]

    def tiles_near(x: float, y: float) -> Iterator[_Tile]:
        """The tile at a place, then the same tile nudged farther and farther."""
        nudges = [n * size / 16 for n in range(-4, 5)]
        for dx, dy in sorted(product(nudges, nudges), key=lambda d: math.hypot(*d)):
            x0 = min(max(round(x + dx), 0), extents[0] - sides[0])
            y0 = min(max(round(y + dy), 0), extents[1] - sides[1])
            window = x0, y0, x0 + sides[0], y0 + sides[1]
            yield _Tile(window, crop_boxes(sample.boxes, window))

    def cleanest(x: float, y: float, holding: Rect | None = None) -> _Tile:
        fitting = (
            t for t in tiles_near(x, y) if not holding or intersection(holding, t.window) == holding
        )
        return next((t for t in fitting if not t.cropped.slivers), None) or next(tiles_near(x, y))

    tiles = [cleanest(x, y) for y in starts(1) for x in starts(0)]

    def centred(rect: Rect) -> tuple[float, float]:
        return (rect[0] + rect[2] - sides[0]) / 2, (rect[1] + rect[3] - sides[1]) / 2

    def labels(one: _Tile, box: Box, part: Rect) -> bool:
        return intersection(part, one.window) == part and bool(crop_boxes([box], one.window).kept)

    for box in sample.boxes:
        if box.width < sides[0] and box.height < sides[1]:
            if not any(labels(one, box, box.xyxy) for one in tiles):
                tiles.append(cleanest(*centred(box.xyxy), box.xyxy))
            continue
        # Moving a tile off a sliver may have left part of a long object in none.
        steps = [math.ceil(side * 4 / size) for side in (box.width, box.height)]
        for column, row in product(range(steps[0] + 1), range(steps[1] + 1)):
            x, y = (
                box.xyxy[0] + box.width * column / steps[0],
                box.xyxy[1] + box.height * row / steps[1],
            )
            if not any(labels(one, box, (x, y, x, y)) for one in tiles):
                extra = next(tiles_near(*centred((x, y, x, y))))
                tiles += [extra] if labels(extra, box, (x, y, x, y)) else []
    return [
        t for t in {t.window: t for t in tiles}.values() if t.cropped.kept or not t.cropped.slivers
    ]


def _cut(folder: Path, job: tuple[int, Sample, Sequence[_Tile]]) -> list[Sample]:
    number, sample, tiles = job
    frame, origin = decode(sample.image), source_origin(sample)
    made = []
    for (x0, y0, x1, y1), cropped in tiles:
        source = _without_slivers(frame, cropped) if cropped.slivers else frame
        made.append(
            replace(
                sample,
                name=f"{sample.name}_x{x0}_y{y0}",
                image=save_jpeg(source[y0:y1, x0:x1], folder / f"{number}_{x0}_{y0}.jpg"),
                boxes=tuple(box.moved(1, 1, -x0, -y0) for box in cropped.kept),
                origin=Origin.made("tile", [origin], crop=(x0, y0, x1, y1)),
            )
        )
    return made


def _without_slivers(frame: Array, cropped: Cropped) -> Array:
    """Grey out what shows of objects that have no box, except inside the boxes that remain."""

    def pixels_of(rect: Rect) -> tuple[slice, slice]:
        return slice(int(rect[1]), math.ceil(rect[3])), slice(int(rect[0]), math.ceil(rect[2]))

    blanked = frame.copy()
    for sliver in cropped.slivers:
        blanked[pixels_of(sliver)] = PAD_GREY
    for box in cropped.kept:
        blanked[pixels_of(box.xyxy)] = frame[pixels_of(box.xyxy)]
    return blanked
