"""Share whole scenes among the splits or the folds."""

from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from firedata.analysis.leaks import BACKDROPS, without_leaks
from firedata.analysis.scenes.grouping import find_scenes
from firedata.analysis.scenes.links import members_by_label
from firedata.analysis.scenes.rulings import ruling_on, with_rulings
from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError
from firedata.core.findings import Finding, Kind
from firedata.core.randomness import rng_for
from firedata.core.samples import SPLITS, Sample, Split
from firedata.formats.classes import ClassRules
from firedata.formats.merging import merge
from firedata.imaging.digests import digest_of
from firedata.steps.splitting.balance import assign, quotas
from firedata.steps.splitting.doubts import cautious_labels
from firedata.steps.splitting.strata import scene_features

_SEARCHES = 4


class _Scene(NamedTuple):
    real: list[Sample]
    backdrops: list[Sample]  # Fused, background and unlabelled images of the same place.
    event: int  # Shared with the scenes that may be other shots of the same thing.


def split_by_scene(
    data: Dataset,
    shares: dict[Split, float],
    group_by: str | None,
    kept: Collection[Split],
    add: Dataset | None,
    rulings: Path | None,
    seed: int,
) -> Dataset:
    """The work of `firedata.split`.

    `shares` has the relative size of each split that is wanted. The images of the `kept` splits,
    val or test, stay where they are.
    """
    split = partial(
        _split, shares=shares, group_by=group_by, kept=kept, growing=add is not None, seed=seed
    )
    if add is not None:
        old = data.with_samples(replace(s, split=s.subset) for s in data.samples)
        new = add.with_samples(replace(s, split=None) for s in add.samples)
        data = merge([old, new], ClassRules.parse(None, None, None, None))
    result = split(data := with_rulings(data, rulings))
    # Each image is compared with its nearest alone, so leaving some out brings new links to light.
    for _ in range(_SEARCHES):
        if len(real := result.real()) == len(data.real()) or not (joined := _newly_joined(real)):
            break
        data = data.with_samples(
            replace(s, scene=joined.get(s.name, s.scene)) for s in data.samples
        )
        result = split(data)
    return _with_cost(data, result) if kept else result


def _newly_joined(samples: list[Sample]) -> dict[str, str]:
    """A name for each sample's scene if a fresh search joins recorded ones, and else nothing."""
    groups = [
        [samples[i] for i in g] for g in members_by_label(find_scenes(samples).labels.tolist())
    ]
    if all(len({sample.scene for sample in group}) == 1 for group in groups):
        return {}
    return {
        s.name: ruling_on(s) or group[0].scene or group[0].name for group in groups for s in group
    }


def _split(
    data: Dataset,
    shares: dict[Split, float],
    group_by: str | None,
    kept: Collection[Split],
    growing: bool,
    seed: int,
) -> Dataset:
    # Train gives up images only to fill a split that the source lacks, or one that is made anew.
    train_stays = growing or (bool(kept) and shares.keys() <= {"train", *kept})
    closed = [name for name in kept if name == "test" or not train_stays or name not in shares]
    shares = {name: share for name, share in shares.items() if name not in closed}

    def stays(sample: Sample) -> bool:
        return sample.split in kept or (train_stays and sample.split == "train")

    places: dict[str, Split] = {}
    findings: list[Finding] = []
    scenes, open_scenes, fixed = _scenes(data, group_by, list(shares.values())), [], []
    for scene in scenes:
        staying = [sample for sample in scene.real if stays(sample)]
        homes = sorted({sample.subset for sample in staying}, key=SPLITS.index)
        places |= {sample.name: sample.subset for sample in staying}
        if len(homes) > 1 or (homes and homes[0] in closed):
            kind = Kind.BRIDGE if len(homes) > 1 else Kind.NEAR_TEST
            detail = f"its scene has images in {' and '.join(homes)}"
            findings += [Finding(kind, s.image.shown, detail) for s in scene.real if not stays(s)]
            parts = {home: [s for s in staying if s.subset == home] for home in homes}
            findings += [
                Finding(Kind.VAL_NEAR_TEST, sample.image.shown, "--keep-test chooses val anew")
                for sample in parts.get("val", ())
                if "test" in parts
            ]
        else:
            parts = {homes[0]: scene.real} if homes else {}
            open_scenes += [] if homes else [scene]
        for home, members in parts.items():
            places |= {sample.name: home for sample in members}
            fixed += [(members, list(shares).index(home))] if home in shares else []
    names = list(shares)
    parts_found = _assign(fixed, open_scenes, list(shares.values()), seed)
    for scene, part in zip(open_scenes, parts_found, strict=True):
        places |= {sample.name: names[part] for sample in scene.real}
    findings += _doubt_findings(open_scenes)
    if open_scenes or growing:
        findings += _ratio_findings(places, shares, scenes, bool(fixed))
    else:
        findings += [Finding(Kind.KEPT_SPLIT, name, "--reshuffle chooses it anew") for name in kept]
    return _placed(data, scenes, places, findings)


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
    shares = [(1 - test) / k] * k + [test] * (test > 0)
    scenes = _scenes(data, group_by, shares)
    kept = {sample.name: SPLITS[2] for sample in data.real("test") if keep_test}
    free = [scene for scene in scenes if not any(s.name in kept for s in scene.real)]
    findings = [
        Finding(Kind.NEAR_TEST, sample.image.shown, "its scene has images in test")
        for scene in scenes
        if any(s.name in kept for s in scene.real)
        for sample in scene.real
        if sample.name not in kept
    ]
    findings += _doubt_findings(free)
    wanted: dict[Split, float] = {"train": 1 - test - shares[0], "val": shares[0]}
    wanted |= {"test": test} if test else {}
    parts = _assign([], free, shares, seed)
    result = []
    for fold in range(k):
        homes: dict[int, Split] = {fold: "val", k: "test"}
        places = kept | {
            sample.name: homes.get(part, "train")
            for scene, part in zip(free, parts, strict=True)
            for sample in scene.real
        }
        missed = _ratio_findings(places, wanted, scenes, False)
        placed = _placed(data, scenes, places, findings + missed)
        result.append(_with_cost(data, placed) if keep_test else placed)
    return result


def _with_cost(before: Dataset, after: Dataset) -> Dataset:
    """Say so if keeping val or test left out over a tenth of the others, and refuse if all."""
    others, lost = len(before.real("train")), len(before.real()) - len(after.real())
    detail = (
        f"{lost} of the {others} other images share a scene with val or test. --reshuffle splits "
        "all anew, but scores on the old test set then cannot be compared"
    )
    if not after.real("train"):
        raise FiredataError(f"Keeping val and test leaves nothing to train on: {detail}.")
    if lost <= others / 10:
        return after
    return after.with_samples(after.samples, [Finding(Kind.COSTLY_TEST, "train", detail)])


def _for_train_alone(sample: Sample) -> bool:
    """A generated image, or one that was checked for no class, can score nothing."""
    return sample.generated or sample.checked == ()


def _scenes(data: Dataset, group_by: str | None, shares: list[float]) -> list[_Scene]:
    real = [sample for sample in data.samples if not _for_train_alone(sample)]
    if not real:
        raise FiredataError("The dataset has no real image to split.")
    unlabelled = [sample for sample in data.real() if _for_train_alone(sample)]
    looked_at = real + unlabelled + [s for s in data.samples if s.origin.kind in BACKDROPS]
    found = find_scenes(looked_at, group_by)
    events = cautious_labels(looked_at, found, shares or [1]).tolist()
    scenes = [
        _Scene(
            [looked_at[i] for i in members if i < len(real)],
            [looked_at[i] for i in members if i >= len(real)],
            events[members[0]],
        )
        for members in members_by_label(found.labels.tolist())
    ]
    return [scene for scene in scenes if scene.real]


def _assign(
    fixed: list[tuple[list[Sample], int]], scenes: list[_Scene], shares: list[float], seed: int
) -> list[int]:
    """The part of each of the free `scenes`."""
    events = members_by_label(scene.event for scene in scenes)
    free = [[sample for number in event for sample in scenes[number].real] for event in events]
    unfilled = len(shares) - len({part for _, part in fixed})
    if len(free) < unfilled:
        images = sum(map(len, free))
        raise FiredataError(
            f"The {images} images to be shared out form {len(free)} scene(s), too few to fill "
            f"{unfilled} splits without a leak. Add images of other places or cameras, or ask for "
            "fewer splits, as in --ratios 8:2. If the source has a split, try --reshuffle."
        )
    if not free:
        return []
    features, weights = scene_features([members for members, _ in fixed] + free)
    given = np.array([part for _, part in fixed] + [-1] * len(free))
    parts = assign(features, weights, shares, given, rng_for(seed, "split").getrandbits(64))
    part_of = dict(zip((scenes[e[0]].event for e in events), parts[len(fixed) :], strict=True))
    return [int(part_of[scene.event]) for scene in scenes]


def _doubt_findings(scenes: list[_Scene]) -> list[Finding]:
    return [
        Finding(
            Kind.KEPT_TOGETHER,
            scenes[event[0]].real[0].image.shown,
            f"{sum(len(scenes[number].real) for number in event)} frames in {len(event)} scenes",
        )
        for event in members_by_label(scene.event for scene in scenes)
        if len(event) > 1
    ]


def _ratio_findings(
    places: dict[str, Split], shares: dict[Split, float], scenes: list[_Scene], some_stay: bool
) -> list[Finding]:
    reached = [sum(place == name for place in places.values()) for name in shares]
    total, largest = sum(reached), max(len(scene.real) for scene in scenes)
    cause = (
        "the images that were already split stay where they are; --reshuffle splits them anew"
        if some_stay
        else f"scenes are never broken, and the {len(scenes)} hold up to {largest} images each"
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
    if any(s.model_labelled and s.origin.parents for s in data.real()) and (
        moved := [
            s for s in data.real() if s.split == "train" and places.get(s.name, "train") != "train"
        ]
    ):
        raise FiredataError(
            f"A model has labelled train, so {moved[0].image.shown} cannot leave it to be tested "
            "on. Split before `suggest` or `segment`: run `firedata suggest --ratios 8:1:1` on the "
            "original sources, or put `split` first in the recipe."
        )
    scene_of: dict[str, str] = {}
    for scene in scenes:
        name = f"{scene.real[0].name}-{digest_of(scene.real[0].image)[:8]}"
        name = next(filter(None, map(ruling_on, scene.real)), name)
        scene_of |= {sample.name: name for sample in (*scene.real, *scene.backdrops)}
    samples = [
        replace(s, split="train")
        if _for_train_alone(s)
        else replace(s, split=places[s.name], scene=scene_of[s.name])
        for s in data.samples
        if _for_train_alone(s) or s.name in places
    ]
    data = replace(data, findings=tuple(f for f in data.findings if f.kind != Kind.UNLISTED))
    return without_leaks(data.with_samples(samples, findings), scene_of)
