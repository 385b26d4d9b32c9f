"""A dataset's datasheet: its verdict and the evidence for it, on one page."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from firedata.analysis.audit import Audit, audit, audit_output
from firedata.analysis.evaluation.evaluate import Evaluation
from firedata.analysis.labels.checking import Doubted, load_doubts
from firedata.analysis.verdicts import advice
from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError
from firedata.core.findings import Finding, by_kind
from firedata.core.names import counted
from firedata.imaging.digests import digests_of
from firedata.imaging.plots import position_plot, shape_plot, size_plot
from firedata.reporting.album import Album, data_url, name_of
from firedata.reporting.pictures import Shown, galleries, pairs
from firedata.reporting.rendering import Listing, fitted, render
from firedata.runtime.outputs import StrPath, check_output_file, check_unclaimed, write_sealed
from firedata.steps.anchoring.anchors import STOCK, box_sizes, score
from firedata.store.manifest import Version

_DOUBTED = 30


def report(
    data: Dataset,
    out: StrPath,
    *,
    size: int = 640,
    group_by: str | None = None,
    scenes: Path | None = None,
    doubts: StrPath | None = None,
    scores: StrPath | None = None,
    version: Version | None = None,
    source: Sequence[str] | None = None,
) -> Audit:
    """Write the datasheet to the HTML file `out`, and return the audit that it shows.

    `doubts` is the output of `check-labels`, and `scores` the JSON of `evaluate` or `trial`.
    `source` are the words that read the dataset in the page's commands, and default to its inputs.
    """
    check_output_file(out, data.inputs, ".html", ".htm")
    check_unclaimed(out)
    doubted, scored = (
        load_doubts(doubts) if doubts else None,
        _load_scores(scores) if scores else None,
    )
    found = audit(
        data, size=data.anchors.size if data.anchors else size, group_by=group_by, scenes=scenes
    )
    page = _page(data, found, version, data.inputs if source is None else source, doubted, scored)
    write_sealed(out, page, "html")
    return found


def datasheet(data: Dataset, version: Version, just_split: bool, store: Path) -> bytes:
    """The datasheet of a recipe's result. `just_split` says that its scenes were found afresh."""
    found = audit_output(data, data.anchors.size if data.anchors else 640, just_split)
    return _page(data, found, version, [version.id, "--store", str(store)], None, None)


def _load_scores(file: StrPath) -> Evaluation:
    try:
        return msgspec.json.decode(Path(file).read_bytes(), type=Evaluation)
    except msgspec.DecodeError as error:
        raise FiredataError(f"{file} is not the --json of `evaluate` or `trial`: {error}") from None


def _page(
    data: Dataset,
    found: Audit,
    version: Version | None,
    source: Sequence[str],
    doubted: Mapping[str, Doubted] | None,
    scores: Evaluation | None,
) -> bytes:
    album, names = Album(data.classes), {s.image.shown: name_of(s) for s in data.samples}
    folders = [f"{folder}/" for folder in data.inputs]

    def listings(prefix: str, findings: Sequence[Finding]) -> list[Listing]:
        return [
            Listing(
                f"{prefix}-{kind.value}",
                kind.counted(len(group)),
                [
                    (names.get(f.file) or _relative(f.file, folders), _relative(f.detail, folders))
                    for f in group
                ],
            )
            for kind, group in by_kind(findings).items()
        ]

    open_findings = set(found.open_findings)
    pictured, doubts = _doubted(data, doubted, album) if doubted is not None else (None, [])
    faults, notes, doubts = fitted(
        listings("fault", found.open_findings),
        listings("note", [finding for finding in found.findings if finding not in open_findings]),
        doubts,
    )
    return render(
        "page.html",
        title=", ".join(dict.fromkeys(sample.root.source for sample in data.real())),
        audit=found,
        advice=advice(found, source),
        source=shlex.join(source),
        faults=faults,
        notes=notes,
        doubts=doubts,
        doubted=pictured,
        scores=scores,
        misses=_misses(data, scores, album) if scores and scores.results else [],
        version=version,
        plots=_plots(data, found.size),
        anchors=_anchors(data),
        together=pairs(data, found, album),
        galleries=galleries(data, album),
        album=album,
    )


def _relative(text: str, folders: Sequence[str]) -> str:
    """Less the folder of the one source, which tells its files apart no better."""
    return text.replace(folders[0], "") if len(folders) == 1 else text


def _doubted(
    data: Dataset, doubted: Mapping[str, Doubted], album: Album
) -> tuple[Shown, list[Listing]]:
    real = data.real()
    samples = dict(zip(digests_of([sample.image for sample in real]), real, strict=True))
    rows = [
        (samples[digest], image, f"{image.score:.2f} {'; '.join(f.told() for f in image.faults)}")
        for digest, image in doubted.items()
        if digest in samples
    ]
    pictures = [
        (album.picture(sample, [fault.fix for fault in image.faults if fault.fix]), note)
        for sample, image, note in rows[:_DOUBTED]
    ]
    named = [(name_of(sample), note) for sample, _, note in rows]
    return Shown(len(rows), pictures), [
        Listing("doubts", counted(len(rows), "doubted image{s}"), named)
    ]


def _misses(data: Dataset, scores: Evaluation, album: Album) -> list[Any]:
    samples = {sample.name: sample for sample in data.samples}
    return [
        (album.picture(samples[miss.name], miss.found), counted(miss.missed, "box{es} missed"))
        for miss in scores.results[-1].worst_misses
        if miss.name in samples
    ]


def _plots(data: Dataset, size: int) -> dict[str, str]:
    samples = data.subset("train") or data.samples
    sizes = box_sizes(samples, size)
    if not len(sizes):
        return {}
    centres = (
        (sum(box.xyxy[::2]) / 2 / sample.image.width, sum(box.xyxy[1::2]) / 2 / sample.image.height)
        for sample in samples
        for box in sample.boxes
    )
    anchors = np.array(data.anchors.long_side if data.anchors else STOCK)
    marks = "the fitted anchors" if data.anchors else "YOLOv5's stock anchors"
    plots = {
        f"Size at {size} px. Diamonds are {marks}.": size_plot(sizes, anchors),
        "Shape.": shape_plot(sizes),
        "Position of the centre.": position_plot(np.fromiter(centres, (float, 2))),
    }
    return {caption: data_url(png, "png") for caption, png in plots.items()}


def _anchors(data: Dataset) -> dict[str, object] | None:
    if not data.anchors or not len(sizes := box_sizes(data.subset("train"), data.anchors.size)):
        return None
    return {
        "pairs": ", ".join(f"{w:g}\N{MULTIPLICATION SIGN}{h:g}" for w, h in data.anchors.long_side),
        "fitted": score(sizes, data.anchors.long_side),
        "stock": score(sizes, STOCK),
    }
