"""Judge a dataset by its findings, and say what to do first."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from firedata.core.findings import Finding, Kind, by_kind
from firedata.core.names import counted

Verdict = Literal["fit", "needs cleaning", "not fit"]

# What spoils training or its scores, the gravest first.
_GRAVE = {
    Kind.BAD_ANNOTATION: "Repair these files, or convert with `--skip-bad`.",
    Kind.BAD_IMAGE: "Replace these files, or convert with `--skip-bad`.",
    Kind.LOST_LABELS: "Restore or rename the label files.",
    Kind.TWO_SPLITS: "Scores on them are inflated. Run `firedata split`.",
    Kind.LEAK: "Scores on them are inflated. Run `firedata split`.",
    Kind.UNLABELLED_CLASS: "Label the class there, or leave it out everywhere with `--drop`.",
}
_LESSER = {
    Kind.LABELS_DISAGREE: "Correct the labels, then run `firedata dedupe`.",
    Kind.TINY_IMAGE: "Remove these images.",
    Kind.NO_USABLE_BOX: "Draw boxes on them.",
    Kind.NO_IMAGE: "Find the images, or remove their labels.",
    Kind.NO_ANNOTATION: "Add labels, or pass `--unlabelled negative` if there is nothing to label.",
    Kind.NOT_LISTED: "List them, or move the lists away to read every image.",
    Kind.COPY: "Run `firedata dedupe`.",
    Kind.UNLISTED: "Run `firedata split`.",
}
_HARMLESS = frozenset(
    {
        Kind.OTHER_FILE,
        Kind.TRAINER_RUN,
        Kind.EDITED_COPY,
        Kind.ASSUMED_NEGATIVE,
        Kind.DROPPED_CLASS,
        Kind.RESERVED_LABEL,
        Kind.RENAMED,
        Kind.EMBEDDED_IMAGE,
        Kind.SPLIT_RATIOS,
        Kind.NO_FUSION,
        Kind.STALE_EXCLUSION,
        Kind.HELD_OUT_PARENT,
        Kind.EXCLUDED,
    }
)


class Advice(NamedTuple):
    problem: str
    remedy: str


def faults(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    return tuple(finding for finding in findings if finding.kind not in _HARMLESS)


def verdict_on(findings: Sequence[Finding]) -> Verdict:
    kinds = by_kind(faults(findings)).keys()
    return "not fit" if kinds & _GRAVE else "needs cleaning" if kinds else "fit"


def advice(findings: Sequence[Finding]) -> list[Advice]:
    groups = by_kind(faults(findings))
    steps = [
        Advice(kind.counted(len(groups.pop(kind))), remedy)
        for kind, remedy in (_GRAVE | _LESSER).items()
        if kind in groups
    ]
    if rest := sum(map(len, groups.values())):
        problem = counted(rest, "lesser fault{s} in files or boxes")
        steps.append(Advice(problem, "`firedata convert` writes a mended copy."))
    return steps
