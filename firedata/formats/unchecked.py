"""Images that nobody checked for a class. A trainer would take them for free of it."""

from collections import Counter
from typing import Literal

from msgspec.structs import replace

from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError
from firedata.core.findings import Finding, Kind
from firedata.core.names import counted

Unchecked = Literal["stop", "skip", "negative"]


def gaps_in(data: Dataset) -> dict[str, list[str]]:
    """By the name of each sample that has some, the classes in use that it was not checked for."""
    if not (partial := [sample for sample in data.samples if sample.checked is not None]):
        return {}
    used = {box.label for sample in data.samples for box in sample.boxes} or set(data.classes)
    gaps = {
        s.name: [c for c in data.classes if c in used and not s.is_checked_for(c)] for s in partial
    }
    return {name: classes for name, classes in gaps.items() if classes}


def settled(data: Dataset, choice: Unchecked) -> Dataset:
    """The dataset less its unchecked images, or with them taken as free of the classes."""
    if choice == "stop" or not (gaps := gaps_in(data)):
        return data
    kind = Kind.UNCHECKED if choice == "skip" else Kind.ASSUMED_FREE
    if choice == "skip":  # Val and test stay as they are.
        gaps = {s.name: gaps[s.name] for s in data.subset("train") if s.name in gaps}
    found = [
        Finding(kind, s.image.shown, ", ".join(gaps[s.name]))
        for s in data.samples
        if s.name in gaps
    ]
    if choice == "skip":
        return data.with_samples((s for s in data.samples if s.name not in gaps), found)
    return data.with_samples((replace(s, checked=None) for s in data.samples), found)


def unchecked_findings(data: Dataset) -> list[Finding]:
    """One finding for each source and class, apart for train and for val and test."""
    gaps = gaps_in(data)
    counts = Counter(
        (sample.subset == "train", "generated" if sample.generated else sample.root.source, label)
        for sample in (data.samples if gaps else ())
        for label in gaps.get(sample.name, ())
    )
    return [
        Finding(
            Kind.UNLABELLED_CLASS if train else Kind.UNSCORED_CLASS,
            source,
            f"{counted(count, 'image{s}')} never checked for {label}",
        )
        for (train, source, label), count in sorted(counts.items())
    ]


def training_gaps(data: Dataset) -> list[Finding]:
    return [f for f in unchecked_findings(data) if f.kind == Kind.UNLABELLED_CLASS]


def check_trainable(data: Dataset) -> None:
    """Refuse a train set that would teach a detector that an unlabelled class is background."""
    if found := training_gaps(data):
        lines = "".join(f"  {finding.file}: {finding.detail}\n" for finding in found)
        raise FiredataError(
            f"A trainer would take unlabelled objects for background. Of the "
            f"{counted(len(data.subset('train')), 'train image{s}')}:\n{lines}"
            f"{Kind.UNLABELLED_CLASS.remedy}"
        )
