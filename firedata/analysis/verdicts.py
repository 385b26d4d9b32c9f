"""Judge a dataset by its findings, and say what to do first."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from firedata.core.findings import Finding, by_kind
from firedata.core.names import counted

Verdict = Literal["fit", "needs cleaning", "not fit"]


class Advice(NamedTuple):
    problem: str
    remedy: str


def faults(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    return tuple(finding for finding in findings if finding.kind.severity != "none")


def verdict_on(findings: Sequence[Finding]) -> Verdict:
    found = {finding.kind.severity for finding in findings}
    return "not fit" if "grave" in found else "needs cleaning" if "lesser" in found else "fit"


def advice(findings: Sequence[Finding]) -> list[Advice]:
    """What to do about the faults among `findings`, the gravest first."""
    groups = by_kind(faults(findings))
    steps = [
        Advice(kind.counted(len(groups.pop(kind))), kind.remedy)
        for kind in sorted(groups, key=lambda kind: kind.severity != "grave")
        if kind.remedy
    ]
    if rest := sum(map(len, groups.values())):
        problem = counted(rest, "lesser fault{s} in files or boxes")
        steps.append(Advice(problem, "`firedata convert` writes a mended copy."))
    return steps
