"""Count a dataset, and find its label faults, copies and leaks."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from firedata.analysis.leaks import find_leaks
from firedata.analysis.scenes.copies import Copies, find_copies
from firedata.analysis.scenes.grouping import Scenes, find_scenes
from firedata.analysis.scenes.links import Link, Reason, members_by_label, nearest_along
from firedata.analysis.scenes.rulings import with_rulings
from firedata.analysis.verdicts import Verdict, faults, verdict_on
from firedata.core.dataset import Counts, Dataset
from firedata.core.errors import check_range
from firedata.core.findings import Finding, Kind
from firedata.core.kinds import MIXES, SIZES, mix, size_class
from firedata.core.samples import SPLITS, Sample, Split
from firedata.formats.unchecked import unchecked_findings
from firedata.imaging.pixels import damage_in
from firedata.runtime.parallel import parallel_map


class SceneLink(Struct, frozen=True):
    """Why two images are in one scene. `strength` runs from 0 to 1."""

    first: str
    second: str
    reason: Reason
    strength: float


class Leak(Struct, frozen=True):
    """A val or test image, and its closest relative in an earlier split.

    `reason` and `strength` are those of the link between them. Where it takes several links,
    `reason` is `chain`, `through` has the images between, and `strength` is that of the weakest.
    A generated image leaks by its `ancestry`.
    """

    image: str
    split: Split
    relative: str
    relative_split: Split
    reason: Reason | Literal["chain", "ancestry"] = "ancestry"
    strength: float = 1
    through: tuple[str, ...] = ()


class Audit(Struct, frozen=True):
    """Images are named by their paths. `sizes` counts each class's boxes at `size` pixels."""

    verdict: Verdict
    content_checked: bool  # Always False: whether boxes lie on objects is for `check_labels`.
    images: int
    classes: tuple[str, ...]
    splits: dict[Split, Counts]
    mix: dict[Split, dict[str, int]]
    size: int
    sizes: dict[str, dict[str, int]]
    scenes: int
    scene_groups: list[list[str]]  # The scenes that have more than one image.
    duplicate_groups: list[list[str]]  # The best copy first.
    links: list[SceneLink]  # The fewest that give those scenes, the weakest first.
    leaks: list[Leak]
    findings: tuple[Finding, ...]
    open_findings: tuple[Finding, ...]  # Those that the verdict rests on.


def audit(
    data: Dataset, *, size: int = 640, group_by: str | None = None, scenes: Path | None = None
) -> Audit:
    """Examine a dataset. Read it with `skip_bad=True` to have its bad files reported too.

    `group_by` and `scenes` are as for `split`.
    """
    check_range("--size", size, 32, 16384)
    data = with_rulings(data, scenes)
    made = [sample.image for sample in data.samples if sample.generated]
    damaged = filter(None, parallel_map(damage_in, made, "Checking images"))
    return _audit(data.with_samples(data.samples, damaged), size, group_by, set())


def _audit(data: Dataset, size: int, group_by: str | None, alone: Collection[str | None]) -> Audit:
    """The images of the scenes in `alone` are known to have no relative, and are not looked at."""
    real = [s for s in data.real() if s.scene not in alone]
    findings = [*data.findings, *unchecked_findings(data), *_file_findings(data.samples)]
    copies: list[Copies] = []
    groups: list[list[int]] = []
    links: list[Link] = []
    scenes = None
    if real:
        scenes = find_scenes(real, group_by, skip_bad=True)
        groups, copies = members_by_label(scenes.labels), find_copies(real, scenes)
        findings += scenes.undecodable.values()
        links = _with_copies_named(scenes.links, copies)
    leaks = _leaks(data, real, scenes, links)
    findings += copy_findings(real, copies, Kind.COPY)
    findings += [
        Finding(
            Kind.LEAK,
            leak.image,
            f"{leak.split}, like {leak.relative} in {leak.relative_split} ({leak.reason})",
        )
        for leak in leaks
    ]
    counts = data.counts()
    mixes = Counter((sample.subset, mix(sample)) for sample in data.samples)
    sizes = Counter((b.label, size_class(b, s, size)) for s in data.samples for b in s.boxes)
    return Audit(
        verdict=verdict_on(findings),
        content_checked=False,
        images=len(data),
        classes=data.classes,
        splits=counts,
        mix={split: {kind: mixes[split, kind] for kind in MIXES} for split in counts},
        size=size,
        sizes={label: {kind: sizes[label, kind] for kind in SIZES} for label in data.classes},
        scenes=len(groups) + len(alone),
        scene_groups=[[real[i].image.shown for i in group] for group in groups if len(group) > 1],
        duplicate_groups=[[real[i].image.shown for i in group.members] for group in copies],
        links=[
            SceneLink(real[k.first].image.shown, real[k.second].image.shown, k.reason, k.strength)
            for k in sorted(links, key=lambda link: link.strength)
        ],
        leaks=leaks,
        findings=tuple(findings),
        open_findings=faults(findings),
    )


def audit_output(data: Dataset, size: int, just_split: bool) -> Audit:
    """The audit of a dataset as `write` leaves it: what was mended or left out counts no more."""
    members = Counter(s.scene for s in data.real() if just_split and s.scene)
    alone = {scene for scene, count in members.items() if count == 1}
    found = _audit(replace(data, findings=()), size, None, alone)
    remaining = [f for f in found.open_findings if f.kind.outcome != "mended"]
    return replace(
        found,
        verdict=verdict_on(remaining),
        findings=tuple(dict.fromkeys((*data.findings, *found.findings))),
        open_findings=tuple(remaining),
    )


def _file_findings(samples: Sequence[Sample]) -> list[Finding]:
    """Faults that make a trainer drop or rewrite an image."""
    findings = []
    for image in (sample.image for sample in samples):
        if image.deep:
            findings.append(Finding(Kind.STRETCHED, image.shown))
        elif image.orientation != 1:
            findings.append(Finding(Kind.EXIF_ROTATION, image.shown))
        elif image.jpeg_end is not None:
            findings.append(Finding(Kind.JPEG_TAIL, image.shown))
        if min(image.width, image.height) < 10:
            findings.append(Finding(Kind.TINY_IMAGE, image.shown, f"{image.width}x{image.height}"))
    return findings


def copy_findings(samples: Sequence[Sample], groups: Sequence[Copies], kind: Kind) -> list[Finding]:
    findings = []
    for (best, *others), disagreeing in groups:
        detail = f"a copy of {samples[best].image.shown}"
        findings += [Finding(kind, samples[i].image.shown, detail) for i in others]
        findings += [
            Finding(Kind.LABELS_DISAGREE, samples[i].image.shown, detail) for i in disagreeing
        ]
    return findings


def _with_copies_named(links: Sequence[Link], copies: Sequence[Copies]) -> list[Link]:
    group = {item: number for number, found in enumerate(copies) for item in found.members}
    return [
        replace(link, reason="same picture")
        if link.pose and group.get(link.first, -1) == group.get(link.second)
        else link
        for link in links
    ]


def _leaks(
    data: Dataset, real: Sequence[Sample], scenes: Scenes | None, links: Sequence[Link]
) -> list[Leak]:
    """Each val or test image that the leak rule names, with its closest relative elsewhere."""
    labels = scenes.labels.tolist() if scenes else []
    place = {sample.name: number for number, sample in enumerate(real)}
    by_scene: dict[int, tuple[Sequence[Sample], list[Sample]]] = {}
    for sample, relatives, _ in find_leaks(data, dict(zip(place, labels, strict=True))):
        by_scene.setdefault(id(relatives), (relatives, []))[1].append(sample)
    towards = {
        split: nearest_along(links, [i for i, s in enumerate(real) if s.subset == split])
        for split in SPLITS[: 2 * bool(by_scene)]
    }
    leaks: dict[str, Leak] = {}
    for relatives, leaking in by_scene.values():
        for held_out in relatives or leaking:
            closest = next((s for s in leaking if s.name in place), leaking[0])
            chain: list[Link] = []
            passed = [place[held_out.name]] if held_out.name in place else []
            while (
                passed
                and closest.name in place
                and (link := towards[closest.subset].get(passed[-1]))
            ):
                chain.append(link)
                passed.append(link.first + link.second - passed[-1])
            closest = real[passed[-1]] if chain else closest
            later, earlier = sorted((held_out, closest), key=lambda s: -SPLITS.index(s.subset))
            leak = Leak(later.image.shown, later.subset, earlier.image.shown, earlier.subset)
            if chain:
                leak = replace(
                    leak,
                    reason="chain" if len(chain) > 1 else chain[0].reason,
                    strength=min(link.strength for link in chain),
                    through=tuple(real[item].image.shown for item in passed[1:-1]),
                )
            if later.subset != "train":
                leaks.setdefault(leak.image, leak)
    return list(leaks.values())
