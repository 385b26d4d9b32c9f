"""Choose the backgrounds that are safe and fit to burn."""

from collections.abc import Sequence
from functools import partial
from random import Random

import cv2
import numpy as np
from msgspec.structs import replace

from firedata.core.dataset import Dataset
from firedata.core.errors import NothingToFuse
from firedata.core.findings import Finding, Kind, by_kind
from firedata.core.identity import BySource
from firedata.core.names import fold
from firedata.core.samples import Origin, Sample
from firedata.imaging.digests import identified
from firedata.imaging.generating import Generator, Made
from firedata.imaging.pixels import Array
from firedata.runtime.parallel import parallel_map
from firedata.steps.synthesis.cutouts import fire_boxes
from firedata.steps.synthesis.fusion import Backdrop, scaled
from firedata.steps.synthesis.outside import admit
from firedata.steps.synthesis.terrain import read_terrain

_LEAST_LAND = 0.02
_LEAST_SIDE = 64


def choose_backdrops(
    data: Dataset, outside: Dataset | None, fire: frozenset[str], wanted: int, rng: Random
) -> tuple[list[Backdrop], list[Finding]]:
    """Up to `wanted` backgrounds: those of `outside`, or else the fire-free train images."""
    if outside is None:
        pool = [s for s in data.real("train") if not fire_boxes(s, fire)]
        findings: list[Finding] = []
        if not pool:
            raise NothingToFuse(
                "There is no background: every train image has fire in it. Name a folder of "
                "fire-free photos with --backgrounds."
            )
    else:
        pool, findings = admitted(data, outside)
    rng.shuffle(pool)
    backdrops: list[Backdrop] = []
    while pool and (needed := wanted - len(backdrops)):
        batch, pool = pool[:needed], pool[needed:]
        terrains = parallel_map(
            read_terrain, [sample.image for sample in batch], "Reading terrain", portable=True
        )
        for sample, terrain in zip(batch, terrains, strict=True):
            land = _free_land(sample, terrain.land)
            if terrain.burning and not fire_boxes(sample, fire):
                findings.append(Finding(Kind.BURNING_BACKGROUND, sample.image.shown))
            elif land.mean() < _LEAST_LAND or not _has_room(sample, land):
                findings.append(Finding(Kind.NO_LAND, sample.image.shown))
            else:
                backdrops.append(Backdrop(sample, land))
    if not backdrops:
        causes = "; ".join(kind.counted(len(group)) for kind, group in by_kind(findings).items())
        raise NothingToFuse(
            f"No background is usable ({causes}; such as {findings[0].file}). Name a folder of "
            "fire-free photos of forest or hills with --backgrounds."
        )
    return backdrops, findings


def _free_land(sample: Sample, land: Array) -> Array:
    sx, sy = land.shape[1] / sample.image.width, land.shape[0] / sample.image.height
    for x0, y0, x1, y1 in (box.moved(sx, sy, 0, 0).xyxy for box in sample.boxes):
        land[max(int(y0) - 2, 0) : int(y1) + 6, max(int(x0) - 2, 0) : int(x1) + 3] = 0
    return land


def _has_room(sample: Sample, land: Array) -> bool:
    """Whether the smallest flame surely fits somewhere."""
    room = (
        cv2.erode(land[4:], np.ones((5, 7), np.uint8), borderValue=(0,))
        if len(land) > 4
        else land * 0
    )
    return min(sample.image.width, sample.image.height) >= _LEAST_SIDE and bool(room.any())


def admitted(data: Dataset, outside: Dataset) -> tuple[list[Sample], list[Finding]]:
    """The outside backgrounds that show no val or test scene, and a finding for each other."""
    given = identified(outside).samples
    origins = list(
        zip(given, admit(data, given, [*data.real("val"), *data.real("test")]), strict=True)
    )
    return (
        [replace(sample, origin=origin) for sample, origin in origins if origin],
        [Finding(Kind.HELD_OUT_BACKGROUND, s.image.shown) for s, origin in origins if not origin],
    )


def add_unburnt(data: Dataset, used: Sequence[Sample], size: int, seed: int) -> Dataset:
    """Add each background that is not there yet, scaled and encoded as what was made on it."""
    present = BySource((s.root, s) for s in data.samples if s.origin.kind in ("real", "background"))
    new = [sample for sample in used if not present.get(sample.root)]
    made = Generator(data, "background", seed).run(partial(_unburnt, size), new)
    return data.with_samples((*data.samples, *made))


def _unburnt(size: int, sample: Sample, rng: Random) -> Made:
    return Made(
        *scaled(sample, size), Origin("background", parents=(sample.origin,)), sample.checked
    )


def with_shared_classes(data: Dataset, backgrounds: Dataset) -> tuple[Dataset, Dataset]:
    """Spell the backgrounds' classes as the dataset does, and add those that it lacks."""
    spelling = {fold(label): label for label in data.classes}
    for label in sorted({box.label for sample in backgrounds.samples for box in sample.boxes}):
        spelling.setdefault(fold(label), label)
    samples = [
        replace(
            s,
            boxes=tuple(replace(box, label=spelling[fold(box.label)]) for box in s.boxes),
            checked=None,
        )
        for s in backgrounds.samples
    ]
    data = replace(data.with_classes(spelling.values()), inputs=data.inputs + backgrounds.inputs)
    return data, backgrounds.with_samples(samples)
