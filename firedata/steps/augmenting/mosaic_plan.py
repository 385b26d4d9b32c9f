"""Choose a mosaic's seams and crops. Nothing here touches a pixel."""

from collections.abc import Sequence
from itertools import pairwise
from random import Random
from typing import NamedTuple

from firedata.core.boxes import Box
from firedata.core.samples import Sample
from firedata.imaging.pixels import halvings_for
from firedata.steps.augmenting.survival import LEAST_SIDE, Cropped, crop_boxes

Pixels = tuple[int, int, int, int]  # x0, y0, x1, y1

GRIDS = {4: (2, 2), 6: (3, 2), 9: (3, 3)}

_LAYOUT_TRIES, _CROP_TRIES, _CHOICES = 12, 24, 4


class Tile(NamedTuple):
    source: Sample
    cell: Pixels  # In the mosaic. Seams lie at even pixels, since chroma has half the size.
    crop: Pixels  # In the source, on the grid of its pixels once halved for the chroma.
    halvings: tuple[int, int]  # Of the source, for the luma and for the chroma.
    boxes: list[Box]  # In the source's coordinates.


def plan_mosaic(sources: Sequence[Sample], size: int, zoom: float, rng: Random) -> list[Tile]:
    """A tile for each source, with no sliver in any."""
    for attempt in range(_LAYOUT_TRIES):
        cells = _cells(len(sources), size, rng)
        if attempt % 2:  # Give the wide cells to the wide pictures, which then need the least crop.
            cells.sort(key=lambda c: (c[2] - c[0]) / (c[3] - c[1]))
            sources = sorted(sources, key=_aspect_of_objects)
        else:
            rng.shuffle(cells)
        tiles = []
        for source, cell in zip(sources, cells, strict=True):
            tile = _tile(source, cell, size, zoom, rng, keep_object=attempt < _LAYOUT_TRIES // 2)
            if tile is None and attempt < _LAYOUT_TRIES - 1:
                break
            tiles.append(tile or _stand_in(sources, source, cell, size, zoom, rng))
        else:
            break
    return tiles


def _cells(count: int, size: int, rng: Random) -> list[Pixels]:
    def seams(parts: int) -> list[tuple[int, int]]:
        sway = 0.2 if parts == 2 else 0.08
        shares = [n / parts + rng.uniform(-sway, sway) for n in range(1, parts)]
        return list(pairwise([0, *(_even(size * share) for share in shares), size]))

    across, down = GRIDS[count]
    cells = [(x0, y0, x1, y1) for y0, y1 in seams(down) for x0, x1 in seams(across)]
    return cells if rng.random() < 0.5 else [(y0, x0, y1, x1) for x0, y0, x1, y1 in cells]


def _even(length: float) -> int:
    return 2 * max(round(length / 2), 1)


def _aspect_of_objects(source: Sample) -> float:
    if not source.boxes:
        return 1
    xs, ys = ([v for box in source.boxes for v in box.xyxy[axis::2]] for axis in (0, 1))
    return (max(xs) - min(xs)) / (max(ys) - min(ys))


def _tile(
    source: Sample, cell: Pixels, size: int, zoom: float, rng: Random, keep_object: bool
) -> Tile | None:
    """The best of a few random crops that fill the cell and cut no object to a sliver."""
    width, height = source.image.width, source.image.height
    cell_width, cell_height = cell[2] - cell[0], cell[3] - cell[1]
    least = max(cell_width / width, cell_height / height)
    sharp = 0.5 ** halvings_for(size / max(width, height))  # Past this, a finer decode is needed.
    most = min(least * zoom, max(sharp, least * 1.2 if sharp == 1 else least))
    best: tuple[float, Tile] | None = None
    choices = 0
    for attempt in range(_CROP_TRIES):
        scale = least * (most / least) ** (rng.random() if attempt % 3 < 2 else 0)
        focus = rng.choice(source.boxes) if source.boxes and attempt % 4 < 3 else None
        if focus:  # A distant flame must not shrink to nothing.
            scale = max(scale, min(1.5 * LEAST_SIDE / min(focus.width, focus.height), 1))
        if attempt >= _CROP_TRIES * 2 // 3 and best is None:  # Crowded: look closer.
            scale *= rng.uniform(1, 2)
        halvings = halvings_for(scale), halvings_for(scale / 2)
        grid = 1 << halvings[1]
        x0, x1 = _span(width, cell_width / scale, grid, focus.xyxy[::2] if focus else (), rng)
        y0, y1 = _span(height, cell_height / scale, grid, focus.xyxy[1::2] if focus else (), rng)
        cropped = crop_boxes(source.boxes, (x0, y0, x1, y1), scale)
        if cropped.slivers or (keep_object and source.boxes and not cropped.kept):
            continue
        worth = _worth(cropped, len(source.boxes), scale)
        if best is None or worth > best[0]:
            best = worth, Tile(source, cell, (x0, y0, x1, y1), halvings, cropped.kept)
        choices += worth > 0
        if worth >= 2 or choices >= _CHOICES:
            break
    return best[1] if best else None


def _worth(cropped: Cropped, objects: int, scale: float) -> float:
    """2 for a crop that shows every object whole; under 0 if it shrinks one to a speck."""
    if any(min(box.width, box.height) * scale < LEAST_SIDE and scale < 1 for box in cropped.kept):
        return -1
    return cropped.shown * bool(cropped.kept) + len(cropped.kept) / objects if objects else 2


def _span(
    extent: int, length: float, grid: int, focus: Sequence[float], rng: Random
) -> tuple[int, int]:
    """A random stretch of one axis that holds the focus, or lies within it if it is longer."""
    steps = extent // grid or 1
    count = min(round(length / grid) or 1, steps)
    low, high = 0, steps - count
    if focus:
        first, last = int(focus[0] // grid), -int(-focus[1] // grid) - count
        first, last = (last, first) if last < first else (first, last)
        low, high = min(max(first, 0), high), min(max(last, 0), high)
    start = low + int(rng.random() * (high - low + 1))
    return start * grid, (start + count) * grid


def _stand_in(
    sources: Sequence[Sample], source: Sample, cell: Pixels, size: int, zoom: float, rng: Random
) -> Tile:
    """For a picture so crowded that every crop cuts something: a neighbour, or else all of it."""
    for other in sources:
        if tile := _tile(other, cell, size, zoom, rng, keep_object=False):
            return tile
    width, height = source.image.width, source.image.height
    scale = min((cell[2] - cell[0]) / width, (cell[3] - cell[1]) / height)
    x1, y1 = (
        min(cell[i] + _even(side * scale), cell[i + 2]) for i, side in enumerate((width, height))
    )
    return Tile(source, (*cell[:2], x1, y1), (0, 0, width, height), (0, 0), list(source.boxes))
