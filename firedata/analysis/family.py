"""Which images of a dataset were made from which."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from firedata.core.identity import BySource
from firedata.core.samples import Origin, Sample


def picture_of(origin: Origin) -> Origin:
    """The step that generated an image, or its source file, under any resizing and relabelling."""
    while origin.kind != origin.step:
        origin = origin.parents[0]
    return origin


def ancestors(origin: Origin) -> Iterator[Origin]:
    """The `picture_of` each image that went into one, however far back."""
    for parent in picture_of(origin).parents:
        yield picture_of(parent)
        yield from ancestors(parent)


def parents_of(samples: Sequence[Sample]) -> dict[str, list[Sample | str]]:
    """By the name of each generated sample, its parents: samples, or files that are not there."""
    real = BySource((sample.root, sample) for sample in samples if not sample.generated)
    made = defaultdict(list)
    for sample in samples:
        if sample.generated:
            made[picture_of(sample.origin)].append(sample)

    def nearest(origin: Origin) -> Iterator[Sample | str]:
        for parent in map(picture_of, picture_of(origin).parents):
            if parent.parents:
                yield from made.get(parent) or nearest(parent)
            else:
                files: Sequence[Sample | str] = real.get(parent)
                yield from files or [parent.file]

    return {s.name: list(dict.fromkeys(nearest(s.origin))) for s in samples if s.generated}
