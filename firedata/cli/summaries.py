"""What commands print about a dataset."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from firedata.cli.terminal import print_json, say, table
from firedata.core.dataset import Counts, Dataset
from firedata.core.findings import Finding, Kind, by_kind
from firedata.core.names import counted
from firedata.core.samples import Split

if TYPE_CHECKING:
    from firedata.store.sharing import Moved

_LISTED_IN_FULL = (
    Kind.SPLIT_RATIOS,
    Kind.NO_FUSION,
    Kind.DAMAGED_VIDEO,
    Kind.UNLABELLED_CLASS,
    Kind.SWAPPED_CLASSES,
    Kind.THRESHOLD,
    Kind.BURNING_BACKGROUND,
)


def show_written(data: Dataset, out: Path, to: str, as_json: bool) -> None:
    if as_json:
        print_json(written(data, out, to))
        return
    say(f"Wrote {counted(len(data), 'image{s}')} to {out} ({to})", "bold green")
    show_counts(counts := data.counts())
    show_findings(data.findings)
    if not counts.keys() - {"train"}:
        say("\nEverything is in train. `firedata split` makes val and test sets.")


def written(data: Dataset, out: Path, to: str) -> dict[str, Any]:
    return {
        "out": out,
        "format": to,
        "images": len(data),
        "classes": data.classes,
        "splits": data.counts(),
        "findings": data.findings,
    }


def show_moved(verb: str, moved: Moved, as_json: bool) -> None:
    if as_json:
        print_json(moved._asdict())
        return
    versions, tags = counted(len(moved.versions), "version{s}"), counted(len(moved.tags), "tag{s}")
    images = f"{counted(moved.images, 'image{s}')} ({moved.bytes / 1e6:,.1f} MB)"
    say(f"{verb} {versions}, {tags} and {images}", "bold green")


def show_counts(counts: Mapping[Split, Counts]) -> None:
    parts = list(counts.values())
    total = sum(part.images for part in parts)
    rows: list[Sequence[object]] = [["images", *(part.images for part in parts)]]
    origins = dict.fromkeys(kind for part in parts for kind in part.origins)
    if set(origins) - {"real"}:
        rows += [[f"  {kind}", *(part.origins.get(kind, 0) for part in parts)] for kind in origins]
    elif len(parts) > 1:
        rows.append(["  share", *(f"{part.images / total:.1%}" for part in parts)])
    rows.append(["negatives", *(part.negatives for part in parts)])
    for label in parts[0].boxes if parts else ():
        rows.append([f"{label} boxes", *(part.boxes[label] for part in parts)])
    table(["", *counts], rows)


def show_findings(findings: Sequence[Finding]) -> None:
    """A line for each kind, with some of its files. `--json` has them all."""
    outcome = None
    groups = by_kind(findings)
    for kind, group in groups.items():
        if kind.outcome != outcome:
            outcome = kind.outcome
            say(f"\n{outcome.capitalize()}:", "bold")
        say(f"  {kind.counted(len(group))}")
        shown = group[: 20 if kind.outcome == "bad" or kind in _LISTED_IN_FULL else 1]
        for finding in shown:
            say(f"      {finding.file}{': ' if finding.detail else ''}{finding.detail}", "dim")
    if any(len(group) > 1 for group in groups.values()):
        say("--json lists every file.", "dim")
