"""Share whole scenes among the splits or the folds."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from firedata.analysis.leaks import without_leaks
from firedata.analysis.scenes.grouping import find_scenes, members_by_label
from firedata.analysis.scenes.known import known_keys
from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError
from firedata.core.findings import Finding, Kind
from firedata.core.randomness import rng_for
from firedata.core.samples import SPLITS, Sample, Split
from firedata.formats.classes import ClassRules
from firedata.formats.merging import merge
from firedata.imaging.digests import digest_of
from firedata.steps.splitting.balance import assign, quotas
from firedata.steps.splitting.strata import scene_features


class _Scene(NamedTuple):
    real: list[Sample]
    backdrops: list[Sample]  # Fused images and backgrounds that show the same place.


def split_by_scene(
    data: Dataset,
    shares: dict[Split, float],
    group_by: str | None,
    keep_test: bool,
    add: Dataset | None,
    seed: int,
) -> Dataset:
    """The work of `firedata.split`. `shares` has the relative size of each split that is wanted."""
    if keep_test:
        _test_names(data)
        shares.pop("test", None)
    if add is not None:
        old = data.with_samples(replace(s, split=s.subset) for s in data.samples)
        new = add.with_samples(replace(s, split=None) for s in add.samples)
        data = merge([old, new], ClassRules.parse(None, None, None, None))

    def stays(sample: Sample) -> bool:
        return bool(sample.split and add is not None) or (keep_test and sample.split == "test")

    places: dict[str, Split] = {}
    findings: list[Finding] = []
    scenes, open_scenes, fixed = _scenes(data, group_by), [], []
    for scene in scenes:
        staying = [sample for sample in scene.real if stays(sample)]
        homes = sorted({sample.subset for sample in staying}, key=SPLITS.index)
        places |= {sample.name: sample.subset for sample in staying}
        if len(homes) > 1 or (homes == ["test"] and keep_test):
            kind = Kind.BRIDGE if len(homes) > 1 else Kind.NEAR_TEST
            detail = f"its scene has images in {' and '.join(homes)}"
            findings += [Finding(kind, s.image.shown, detail) for s in scene.real if not stays(s)]
            parts = {home: [s for s in staying if s.subset == home] for home in homes}
        else:
            parts = {homes[0]: scene.real} if homes else {}
            open_scenes += [] if homes else [scene.real]
        for home, members in parts.items():
            places |= {sample.name: home for sample in members}
            fixed += [(members, list(shares).index(home))] if home in shares else []
    names = list(shares)
    parts_found = _assign(fixed, open_scenes, list(shares.values()), seed)
    for members, part in zip(open_scenes, parts_found, strict=True):
        places |= {sample.name: names[part] for sample in members}
    return _placed(data, scenes, places, [*findings, *_ratio_findings(places, shares, scenes)])


def folds_by_scene(
    data: Dataset,
    k: int,
    asked: dict[Split, float],
    group_by: str | None,
    keep_test: bool,
    seed: int,
) -> list[Dataset]:
    """The work of `firedata.folds`."""
    test = 0 if keep_test else asked.get("test", 0) / sum(asked.values())
    scenes = _scenes(data, group_by)
    kept = dict.fromkeys(_test_names(data) if keep_test else (), SPLITS[2])
    free = [scene.real for scene in scenes if not any(s.name in kept for s in scene.real)]
    findings = [
        Finding(Kind.NEAR_TEST, sample.image.shown, "its scene has images in test")
        for scene in scenes
        if any(s.name in kept for s in scene.real)
        for sample in scene.real
        if sample.name not in kept
    ]
    shares = [(1 - test) / k] * k + [test] * (test > 0)
    wanted: dict[Split, float] = {"train": 1 - test - shares[0], "val": shares[0]}
    wanted |= {"test": test} if test else {}
    parts = _assign([], free, shares, seed)
    result = []
    for fold in range(k):
        homes: dict[int, Split] = {fold: "val", k: "test"}
        places = kept | {
            sample.name: homes.get(part, "train")
            for members, part in zip(free, parts, strict=True)
            for sample in members
        }
        result.append(
            _placed(data, scenes, places, findings + _ratio_findings(places, wanted, scenes))
        )
    return result


def _test_names(data: Dataset) -> list[str]:
    if not (names := [s.name for s in data.real("test")]):
        raise FiredataError("--keep-test needs a test set, and the dataset has none.")
    return names


def _scenes(data: Dataset, group_by: str | None) -> list[_Scene]:
    real = data.real()
    known = known_keys(real, group_by)
    if not real:
        raise FiredataError("The dataset has no real image to split.")
    looked_at = real + [s for s in data.samples if s.origin.kind in ("fused", "background")]
    found = find_scenes([sample.image for sample in looked_at], known)
    groups = ([looked_at[i] for i in members] for members in members_by_label(found.labels))
    scenes = [
        _Scene([s for s in g if not s.generated], [s for s in g if s.generated]) for g in groups
    ]
    return [scene for scene in scenes if scene.real]


def _assign(
    fixed: list[tuple[list[Sample], int]], free: list[list[Sample]], shares: list[float], seed: int
) -> list[int]:
    """The part of each free scene."""
    unfilled = len(shares) - len({part for _, part in fixed})
    if len(free) < unfilled:
        images = sum(map(len, free))
        raise FiredataError(
            f"The {images} images to be shared out form {len(free)} scene(s), too few to fill "
            f"{unfilled} splits without a leak. Add images of other places or cameras, or ask for "
            "fewer splits, as in --ratios 8:2."
        )
    if not free:
        return []
    features, weights = scene_features([members for members, _ in fixed] + free)
    given = np.array([part for _, part in fixed] + [-1] * len(free))
    parts = assign(features, weights, shares, given, rng_for(seed, "split").getrandbits(64))
    return [int(part) for part in parts[len(fixed) :]]


def _ratio_findings(
    places: dict[str, Split], shares: dict[Split, float], scenes: list[_Scene]
) -> list[Finding]:
    reached = [sum(place == name for place in places.values()) for name in shares]
    total, largest = sum(reached), max(len(scene.real) for scene in scenes)
    cause = (
        f"scenes are never broken, and the {len(scenes)} scenes hold up to {largest} images each"
        if largest > 1
        else "the images that were already split stay where they are"
    )
    return [
        Finding(
            Kind.SPLIT_RATIOS,
            name,
            f"{got} images ({got / total:.1%}) instead of {want} ({want / total:.1%}): {cause}",
        )
        for name, got, want in zip(
            shares, reached, quotas(total, list(shares.values())), strict=True
        )
        if got != want
    ]


def _placed(
    data: Dataset, scenes: list[_Scene], places: dict[str, Split], findings: list[Finding]
) -> Dataset:
    """Apply the splits of the real images, and keep the generated ones that train may see."""
    scene_of: dict[str, str] = {}
    for scene in scenes:
        name = f"{scene.real[0].name}-{digest_of(scene.real[0].image)[:8]}"
        scene_of |= {sample.name: name for sample in (*scene.real, *scene.backdrops)}
    samples = [
        replace(s, split="train")
        if s.generated
        else replace(s, split=places[s.name], scene=scene_of[s.name])
        for s in data.samples
        if s.generated or s.name in places
    ]
    data = replace(data, findings=tuple(f for f in data.findings if f.kind != Kind.UNLISTED))
    return without_leaks(data.with_samples(samples, findings), scene_of)
