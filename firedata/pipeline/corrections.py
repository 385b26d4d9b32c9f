"""Send images out to a labelling tool, and record what was corrected there."""

from pathlib import Path

from msgspec.structs import replace

from firedata.analysis.labels.checking import load_doubts
from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError, check_range
from firedata.core.names import DEFAULT_DECISIONS, SIDECAR
from firedata.formats import sidecar
from firedata.formats.decisions import encode_decisions
from firedata.formats.writing import Style, write_dataset
from firedata.imaging.digests import digests_of
from firedata.pipeline.datasets import read
from firedata.review.states import Mark, revised, state_of
from firedata.review.syncing import decisions_in
from firedata.runtime.outputs import StrPath, check_output_file, write_file
from firedata.steps.deciding.applying import with_identities
from firedata.steps.deciding.record import Record


def hand_out(
    data: Dataset,
    doubts: StrPath,
    out: StrPath,
    to: str = "labelme",
    *,
    n: int = 100,
    rejects: StrPath = DEFAULT_DECISIONS,
    overwrite: bool = False,
) -> Dataset:
    """Write the `n` most doubted images that `rejects` has no decision on, with their labels."""
    check_range("-n", n, 1, 1_000_000)
    ranks = {digest: rank for rank, digest in enumerate(load_doubts(doubts))}
    record, real = Record(decisions_in(Path(rejects))), with_identities(data).real()
    waiting = {
        ranks[digest]: sample
        for sample, digest in zip(real, digests_of([s.image for s in real]), strict=True)
        if digest in ranks and not record.about(sample)
    }
    if not waiting:
        raise FiredataError(f"No image of the dataset is doubted in {doubts}, and not yet judged.")
    chosen = [replace(waiting[rank], split=None, checked=None) for rank in sorted(waiting)[:n]]
    return write_dataset(
        Dataset(chosen, data.classes, inputs=data.inputs), out, Style(to, False, 1), overwrite
    )


def take_back(
    sent: StrPath, corrected: Dataset | None = None, *, rejects: StrPath = DEFAULT_DECISIONS
) -> int:
    """Record the corrections to the images that `hand_out` wrote to `sent`. Returns their number.

    They are read from `sent` itself, or from `corrected`, such as a tool's export, by their names.
    """
    if not Path(sent, SIDECAR).is_file():
        raise FiredataError(f"{sent} has no {SIDECAR}. Give the folder that `hand-out` wrote.")
    header, written = sidecar.load(Path(sent, SIDECAR))
    data = read(sent) if corrected is None else corrected
    check_output_file(rejects, data.inputs, ".json")
    if not (known := [sample for sample in data.samples if sample.name in written]):
        raise FiredataError(f"No corrected image has the name of one in {sent}.")
    decisions, count = decisions_in(Path(rejects)), 0
    record, note = Record(decisions), f"corrected in {Path(sent).resolve().name}"
    for sample in known:
        entry = written[sample.name]
        if entry.size != (sample.image.width, sample.image.height):
            raise FiredataError(f"{sample.image.shown} has another size than it was sent in.")
        was = replace(
            sample, boxes=tuple(box.box() for box in entry.boxes), origin=entry.origin.origin()
        )
        before = state_of(was, (), header.classes)
        marks = {
            box.id: old
            if (old := before.marks.get(box.id))
            and old.label == box.label
            and sidecar.is_rounding(box, replace(box, xyxy=old.xyxy))
            else Mark(box.label, box.xyxy)
            for box in sidecar.restore(sample, entry).boxes
        }
        own = record.about(was)
        others = [d for d in own if d.note != note]  # What an earlier call recorded is replaced.
        new = [
            d if d in others else replace(d, note=note)
            for d in revised(was, others, before, replace(before, marks=marks))
        ]
        decisions, count = (
            [d for d in decisions if d not in own] + new,
            count + (marks != before.marks),
        )
    if set(decisions) != set(record.decisions):
        write_file(rejects, encode_decisions(decisions))
    return count
