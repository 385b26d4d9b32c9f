"""The value that every step takes and returns."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from firedata.core.findings import Finding
from firedata.core.samples import SPLITS, Sample, Split

Sizes = tuple[tuple[float, float], ...]


class Anchors(Struct, frozen=True):
    """Anchor sizes in network pixels, by rising area, for each way of scaling an image."""

    size: int
    long_side: Sizes  # YOLOv5 scales the long side to `size`.
    stretch: Sizes  # Darknet stretches both sides to `size`.


class Dataset(Struct, frozen=True):
    """Labelled images, with the account of how they were read and changed.

    `samples` is read-only. `classes` fixes the ids that formats write. `inputs` are the files and
    folders that were read, which no output may replace or lie in.
    """

    samples: Sequence[Sample]
    classes: tuple[str, ...]
    findings: tuple[Finding, ...] = ()
    inputs: tuple[str, ...] = ()
    anchors: Anchors | None = None

    def __len__(self) -> int:
        return len(self.samples)

    def __repr__(self) -> str:
        return f"<Dataset of {len(self)} images, classes {list(self.classes)}>"

    def subset(self, split: Split) -> Sequence[Sample]:
        """The images of one split. Unsplit images count as train."""
        return tuple(sample for sample in self.samples if sample.subset == split)

    def real(self, split: Split | None = None) -> list[Sample]:
        """The images that are not generated, of one split or of all."""
        return [s for s in self.samples if not s.generated and split in (None, s.subset)]

    def has_shapes(self) -> bool:
        """Whether any object has a mask or an outline."""
        return any(box.mask or box.polygons for sample in self.samples for box in sample.boxes)

    def with_samples(self, samples: Iterable[Sample], findings: Iterable[Finding] = ()) -> Dataset:
        """A copy that holds `samples` instead, with `findings` added to the account."""
        return replace(self, samples=tuple(samples), findings=(*self.findings, *findings))

    def with_classes(self, labels: Iterable[str]) -> Dataset:
        """A copy that also has these classes, for which none of its images was checked."""
        if not (new := tuple(label for label in labels if label not in self.classes)):
            return self
        own = tuple(sorted(self.classes))
        samples = (replace(s, checked=own) if s.checked is None else s for s in self.samples)
        return replace(self, samples=tuple(samples), classes=self.classes + new)

    def counts(self) -> dict[Split, Counts]:
        """What each split that has images holds."""
        subsets = {split: self.subset(split) for split in SPLITS}
        return {split: _count(part, self.classes) for split, part in subsets.items() if part}


class Counts(Struct, frozen=True):
    images: int
    negatives: int
    boxes: dict[str, int]
    origins: dict[str, int]


def _count(samples: Sequence[Sample], classes: tuple[str, ...]) -> Counts:
    boxes = Counter(box.label for sample in samples for box in sample.boxes)
    origins = Counter(sample.origin.kind for sample in samples)
    return Counts(
        images=len(samples),
        negatives=sum(not sample.boxes for sample in samples),
        boxes={label: boxes[label] for label in classes},
        origins=dict(sorted(origins.items(), key=lambda item: (item[0] != "real", item[0]))),
    )
