"""Split a dataset, or cut it into folds, without breaking a scene."""

import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from firedata.analysis.scenes.grouping import find_scenes, members_by_label
from firedata.analysis.scenes.known import known_keys
from firedata.core.dataset import Dataset
from firedata.core.errors import BadOption, FiredataError, check_range
from firedata.core.findings import Finding, Kind
from firedata.core.randomness import rng_for
from firedata.core.samples import SPLITS, Sample, Split
from firedata.formats.classes import ClassRules
from firedata.formats.merging import merge
from firedata.steps.splitting.balance import assign, quotas
from firedata.steps.splitting.strata import scene_features

Ratios = str | Sequence[float]


class _Scene(NamedTuple):
    real: list[Sample]
    backdrops: list[Sample]  # Fused images and backgrounds that show the same place.


def split(
    data: Dataset,
    ratios: Ratios = "8:1:1",
    *,
    group_by: str | None = None,
    keep_test: bool = False,
    add: Dataset | None = None,
    seed: int = 0,
) -> Dataset:
    """Give every real image a split, by whole scenes, balancing classes, box sizes and sources.

    `ratios` is train:val:test or train:val. `group_by` is `folder`, or a regular expression whose
    match in a file's path names its scene. `keep_test` leaves the test set as it is. `add` joins
    new images to `data`, whose own images then stay where they are. Generated images stay in
    train, or are left out if a parent of theirs is not there.
    """
    shares = _parse_ratios(ratios)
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


def folds(
    data: Dataset,
    k: int = 5,
    ratios: Ratios = "8:1:1",
    *,
    group_by: str | None = None,
    keep_test: bool = False,
    seed: int = 0,
) -> list[Dataset]:
    """`k` splits of `data` in which each scene outside test is val once.

    All have one test set: the share that `ratios` gives it, or with `keep_test` the present one.
    """
    check_range("--folds", k, 2, 50)
    asked = _parse_ratios(ratios)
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


def _parse_ratios(ratios: Ratios) -> dict[Split, float]:
    try:
        values = list(map(float, re.split("[:,/]", ratios) if isinstance(ratios, str) else ratios))
    except ValueError:
        values = []
    if (
        len(values) not in (2, 3)
        or not all(v == 0 or 1e-9 <= v <= 1e12 for v in values)
        or not values[0]
    ):
        raise BadOption(f"--ratios is {ratios!r}. Give train:val:test or train:val, as in 8:1:1.")
    return {name: value for name, value in zip(SPLITS, values, strict=False) if value}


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
    in_train: set[tuple[str, int]] = set()
    held_out: set[tuple[str, int]] = set()
    for scene in scenes:
        first = scene.real[0]
        name = f"{first.name}-{zlib.crc32(repr(first.root.key).encode()):08x}"
        scene_of |= {sample.name: name for sample in scene.real}
        for sample in scene.real:
            (in_train if places.get(sample.name) == "train" else held_out).add(sample.root.key)
        if any(places.get(sample.name) != "train" for sample in scene.real):
            held_out |= {sample.root.key for sample in scene.backdrops}
    samples, findings = [], list(findings)
    for sample in data.samples:
        if not sample.generated:
            if sample.name in places:
                samples.append(
                    replace(sample, split=places[sample.name], scene=scene_of[sample.name])
                )
        elif unsafe := [
            leaf
            for leaf in sample.origin.leaves()
            if leaf.key in held_out or (leaf.step == "real" and leaf.key not in in_train)
        ]:
            findings.append(
                Finding(Kind.HELD_OUT_PARENT, sample.image.shown, f"made from {unsafe[0].file}")
            )
        else:
            samples.append(replace(sample, split="train"))
    data = replace(
        data, anchors=None, findings=tuple(f for f in data.findings if f.kind != Kind.UNLISTED)
    )
    return data.with_samples(samples, findings)
