"""Choose the backgrounds that are safe and fit to burn."""

from collections.abc import Sequence
from random import Random

import cv2
import numpy as np
from msgspec.structs import replace

from firedata.analysis.scenes.grouping import find_scenes
from firedata.analysis.scenes.known import known_keys
from firedata.core.dataset import Dataset
from firedata.core.errors import NothingToFuse
from firedata.core.findings import Finding, Kind, by_kind
from firedata.core.samples import Origin, Sample
from firedata.imaging.pixels import Array
from firedata.runtime.parallel import parallel_map
from firedata.steps.synthesis.cutouts import fire_boxes
from firedata.steps.synthesis.fusion import Backdrop
from firedata.steps.synthesis.terrain import read_terrain

_LEAST_LAND = 0.02
_LEAST_SIDE = 64


def adopt(origin: Origin) -> Origin:
    """Mark the source files of an origin as outside ones, which no split has to account for."""
    if origin.parents:
        return replace(origin, parents=tuple(map(adopt, origin.parents)))
    return replace(origin, step="outside")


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
        pool, findings = _apart_from_held_out(data, outside.samples)
        pool = [replace(sample, origin=adopt(sample.origin)) for sample in pool]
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


def _apart_from_held_out(
    data: Dataset, pool: Sequence[Sample]
) -> tuple[list[Sample], list[Finding]]:
    held_out = [*data.subset("val"), *data.subset("test")]
    if not held_out:
        return list(pool), []
    both = [*pool, *held_out]
    labels = find_scenes(
        [s.image for s in both], known_keys(both, None), asked=range(len(pool))
    ).labels
    unsafe = np.isin(labels[: len(pool)], labels[len(pool) :])
    findings = [
        Finding(Kind.HELD_OUT_BACKGROUND, pool[i].image.shown)
        for i in np.flatnonzero(unsafe).tolist()
    ]
    return [pool[i] for i in np.flatnonzero(~unsafe).tolist()], findings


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
