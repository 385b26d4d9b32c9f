"""Hold backgrounds and cut-outs from outside a dataset to its leak rule."""

from collections.abc import Sequence

from msgspec.structs import replace

from firedata.analysis.leaks import find_leaks
from firedata.analysis.scenes.grouping import find_scenes
from firedata.core.dataset import Dataset
from firedata.core.samples import Origin, Sample
from firedata.imaging.digests import source_origin


def adopt(origin: Origin) -> Origin:
    """Mark the source files of an origin as outside ones, which no split has to account for."""
    if origin.parents:
        return replace(origin, parents=tuple(map(adopt, origin.parents)))
    return replace(origin, step="outside")


def admit(
    data: Dataset, pictures: Sequence[Sample], among: Sequence[Sample]
) -> list[Origin | None]:
    """The origin under which each outside picture may be used in train, or None if it would leak.

    Each is compared with the real images in `among`. One that it shares a scene with becomes its
    parent too, so that the rule still holds after another split.
    """
    origins = [adopt(picture.origin) for picture in pictures]
    if pictures and among:
        both = [*pictures, *among]
        labels = find_scenes(both).labels.tolist()
        # Of each scene, the member in the latest split.
        ranked = sorted(
            zip(among, labels[len(pictures) :], strict=True),
            key=lambda pair: pair[0].subset != "train",
        )
        relative = {label: sample for sample, label in ranked}
        origins = [
            Origin("alike", parents=(origin, source_origin(relative[label])))
            if label in relative
            else origin
            for origin, label in zip(origins, labels, strict=False)
        ]
    leaking = leaking_among(data, origins)
    return [None if number in leaking else origin for number, origin in enumerate(origins)]


def leaking_among(data: Dataset, origins: Sequence[Origin]) -> set[int]:
    """The positions of the origins from which nothing may be made for train."""
    if not data.samples:
        return set()
    candidates = [
        replace(
            data.samples[0],
            name=f"/{number}",
            origin=Origin("candidate", parents=(origin,)),
            split="train",
            scene=None,
        )
        for number, origin in enumerate(origins)
    ]
    names = {leak.sample.name for leak in find_leaks(data, None, candidates)}
    return {number for number, candidate in enumerate(candidates) if candidate.name in names}
