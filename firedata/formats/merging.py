"""Join datasets by class name."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

from msgspec.structs import replace

from firedata.core.dataset import Dataset
from firedata.core.findings import Finding, Kind
from firedata.core.names import unique_names
from firedata.core.samples import Sample
from firedata.formats.classes import ClassRules, Resolved, resolve
from firedata.formats.mending import without_repeats


def merge(sources: Sequence[Dataset], rules: ClassRules) -> Dataset:
    """Join datasets by class name, giving every image a name of its own."""
    findings = [f for source in sources for f in source.findings if f.kind != Kind.UNLISTED]
    samples = [sample for source in sources for sample in source.samples]
    # A source's own classes are all that it can have been checked for, unless it has none.
    own = [source.classes or None for source in sources for _ in source.samples]
    used = Counter(box.label for sample in samples for box in sample.boxes)
    resolved = resolve(used, [source.classes for source in sources], rules)
    findings += [
        Finding(Kind.CLASS_SPELLING, repr(old), f"read as {new!r} in {used[old]} boxes")
        for old, new in resolved.respelled.items()
    ]
    names = unique_names([sample.name for sample in samples])

    @cache
    def renamed(checked: tuple[str, ...] | None) -> tuple[str, ...] | None:
        kept = {resolved.new_name.get(label) for label in checked or ()}
        whole = checked is None or kept.issuperset(resolved.classes)
        return None if whole else tuple(sorted(c for c in resolved.classes if c in kept))

    merged = [
        _settled(s, name, renamed(classes if s.checked is None else s.checked), resolved, findings)
        for s, name, classes in zip(samples, names, own, strict=True)
    ]
    if any(sample.split in ("val", "test") for sample in merged):
        findings += [Finding(Kind.UNLISTED, s.image.shown) for s in merged if s.split is None]
    merged.sort(key=lambda sample: sample.name)
    inputs = tuple(path for source in sources for path in source.inputs)
    unchanged = len(sources) == 1 and None not in resolved.new_name.values()
    anchors = sources[0].anchors if unchanged else None
    return Dataset(tuple(merged), resolved.classes, tuple(findings), inputs, anchors)


def _settled(
    sample: Sample,
    name: str,
    checked: tuple[str, ...] | None,
    resolved: Resolved,
    findings: list[Finding],
) -> Sample:
    """The sample under its final name, with its final classes and no repeated box."""
    file, boxes, changed = sample.image.shown, [], name != sample.name
    if changed:
        findings.append(Finding(Kind.RENAMED, file, f"now {name}: another image has its stem"))
    for box in sample.boxes:
        label = resolved.new_name[box.label]
        changed |= label != box.label
        if label is None:
            findings.append(Finding(Kind.DROPPED_CLASS, file, box.label))
        else:
            boxes.append(box if label == box.label else replace(box, label=label))
    kept, repeats = without_repeats(boxes) if len(boxes) > 1 else (tuple(boxes), [])
    findings += [Finding(kind, file, detail) for kind, detail in repeats]
    same = not (changed or repeats) and checked == sample.checked
    return sample if same else replace(sample, name=name, boxes=kept, checked=checked)
