"""The one rule that decides what train may hold: nothing that shows a val or test scene."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from firedata.core.dataset import Dataset
from firedata.core.findings import Finding, Kind
from firedata.core.identity import BySource
from firedata.core.samples import SPLITS, Sample
from firedata.imaging.digests import identified

BACKDROPS = "fused", "plume", "background"  # Generated images that show their background's place.

SceneMap = Mapping[str, Hashable]  # A label for each sample's scene, by its name.


class Leaking(NamedTuple):
    """An image that may not be where it is, and why.

    `relatives` are the real images, in another split, of the scene that it shows or descends from.
    There are none if its parent is missing, or if it is generated and not in train.
    """

    sample: Sample
    relatives: Sequence[Sample]
    cause: str


def find_leaks(
    data: Dataset, scenes: SceneMap | None = None, candidates: Iterable[Sample] = ()
) -> list[Leaking]:
    """The images of `data`, and the `candidates` for its train set, that break the rule.

    A real image leaks if a later split (train, val, test) has an image of its scene, or a tile of
    its frame. A generated image leaks if it is outside train; if any source file in its ancestry
    leaks, is held out, or shows a held-out scene; or if something is held out and one of its real
    parents is no longer there to be checked.

    `scenes` are those found from pixels, and default to the recorded ones. They may include
    generated images, each of which then stands for the background that it was made on.
    """
    candidates = list(candidates)
    if all(sample.subset == "train" for sample in data.samples):
        return []
    made = [*(sample for sample in data.samples if sample.generated), *candidates]
    # Only a file of a parent's length can be that parent, so few need hashing.
    lengths = {leaf.nbytes for sample in made for leaf in sample.origin.leaves() if leaf.digest}
    real = data.real()
    known = identified(Dataset(real, ()), (s for s in real if s.origin.nbytes in lengths)).samples

    def groups_of(sample: Sample) -> list[Hashable]:
        scene = sample.scene if scenes is None else scenes.get(sample.name)
        frame = sample.root if sample.origin.parents and not sample.generated else None
        return [group for group in (scene, frame) if group is not None]

    members: dict[Hashable, dict[str, list[Sample]]] = defaultdict(dict)
    for sample in real:
        for group in groups_of(sample) if sample.subset != "train" else ():
            members[group].setdefault(sample.subset, []).append(sample)

    def held_out_relatives(sample: Sample) -> Sequence[Sample]:
        later = SPLITS[SPLITS.index(sample.subset) + 1 :]
        found = (
            members[g].get(split) for g in groups_of(sample) if g in members for split in later
        )
        return next(filter(None, found), ())

    leaks = [
        Leaking(sample, relatives, f"its scene has images in {relatives[0].subset}")
        for sample in real
        if members and (relatives := held_out_relatives(sample))
    ]
    backdrops = [sample for sample in made if scenes and sample.name in scenes]
    homes = (
        BySource(zip((s.root for s in (*known, *backdrops)), (*real, *backdrops), strict=True))
        if made
        else BySource(())
    )
    for sample in made:
        if leak := _through_ancestry(sample, homes, held_out_relatives):
            leaks.append(leak)
    return leaks


def _through_ancestry(
    sample: Sample,
    homes: BySource[Sample],
    held_out_relatives: Callable[[Sample], Sequence[Sample]],
) -> Leaking | None:
    if sample.subset != "train":
        parents = (home for leaf in sample.origin.leaves() for home in homes.get(leaf))
        apart = [home for home in parents if home.subset != sample.subset and not home.generated]
        return Leaking(sample, apart, f"it is generated, and in {sample.subset}")
    missing = None
    for leaf in sample.origin.leaves():
        found = homes.get(leaf)
        for home in found:
            held_out = home.subset != "train" and not home.generated
            if relatives := [home] if held_out else held_out_relatives(home):
                return Leaking(
                    sample, relatives, f"made from {leaf.file}, of a {relatives[0].subset} scene"
                )
        if leaf.step == "real" and all(home.generated for home in found):
            missing = Leaking(sample, (), f"made from {leaf.file}, which is not in train")
    return missing


def without_leaks(data: Dataset, scenes: SceneMap | None = None) -> Dataset:
    """The dataset less what leaks into train, and the val and test images that a model labelled.

    Val and test stay as they are where they share a scene with each other alone.
    """
    dropped = {
        sample.name: Finding(
            Kind.HELD_OUT_PARENT if sample.generated else Kind.HELD_OUT_SCENE,
            sample.image.shown,
            cause,
        )
        for sample, _, cause in find_leaks(data, scenes)
        if sample.generated or sample.subset == "train"
    }
    for sample in data.samples:
        if sample.subset != "train" and sample.model_labelled:
            dropped.setdefault(sample.name, Finding(Kind.UNACCEPTED, sample.image.shown))
    if not dropped:
        return data
    return data.with_samples((s for s in data.samples if s.name not in dropped), dropped.values())
