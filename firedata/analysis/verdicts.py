"""Judge a dataset by its findings, and say what to do first."""

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from firedata.core.findings import Finding, Kind, by_kind
from firedata.core.names import counted

if TYPE_CHECKING:
    from firedata.analysis.audit import Audit

Verdict = Literal["fit", "needs cleaning", "not fit"]


_COMMANDS = {
    None: "convert -o mended",
    Kind.BAD_ANNOTATION: "convert -o without-bad-labels",
    Kind.BAD_IMAGE: "convert -o without-bad-images",
    Kind.NO_ANNOTATION: "convert -o with-negatives --unlabelled negative",
    Kind.LEAK: "split -o without-leaks",
    Kind.TWO_SPLITS: "split -o listed-once",
    Kind.UNLISTED: "split -o all-split",
    Kind.COPY: "dedupe -o without-copies",
    Kind.LABELS_DISAGREE: "view",
    Kind.UNLABELLED_CLASS: "suggest -o suggested",
}


class Advice(NamedTuple):
    kind: Kind
    problem: str
    remedy: str
    command: str  # Whole, or empty where a person must act.


def faults(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    return tuple(finding for finding in findings if finding.kind.severity != "none")


def verdict_on(findings: Sequence[Finding]) -> Verdict:
    found = {finding.kind.severity for finding in findings}
    return "not fit" if "grave" in found else "needs cleaning" if "lesser" in found else "fit"


def advice(found: Audit, source: Sequence[str] = ()) -> list[Advice]:
    """What to do about an audit's faults, the gravest first.

    `source` are the words that read the dataset on a command line. With none, there is no command.
    """
    groups = by_kind(found.open_findings)
    needed = ["--skip-bad"] * any(kind.outcome == "bad" for kind in groups)
    split = ["--keep-test"] * any(leak.relative_split == "val" for leak in found.leaks)

    def command(kind: Kind | None) -> str:
        if not source or kind not in _COMMANDS:
            return ""
        name, *words = _COMMANDS[kind].split()
        unchecked = Kind.UNLABELLED_CLASS in groups and name not in ("suggest", "view")
        words += split * (name == "split") + needed + ["--unchecked", "skip"] * unchecked
        return shlex.join(["firedata", name, *source, *words])

    steps = [
        Advice(kind, kind.counted(len(groups[kind])), kind.remedy, command(kind))
        for kind in sorted(groups, key=lambda kind: kind.severity != "grave")
        if kind.remedy
    ]
    if rest := [finding for finding in found.open_findings if not finding.kind.remedy]:
        problem = counted(len(rest), "lesser fault{s} in files or boxes")
        steps.append(
            Advice(rest[0].kind, problem, "Converting writes a mended copy.", command(None))
        )
    return steps
