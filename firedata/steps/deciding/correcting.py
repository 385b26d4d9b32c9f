"""Apply a person's decisions to the labels of one image."""

from collections.abc import Sequence

from msgspec.structs import replace

from firedata.core.boxes import PERSON, Box, area, edge_gap, id_for, intersection, iou
from firedata.core.framing import framing_of
from firedata.core.names import fold
from firedata.core.samples import Origin, Sample
from firedata.formats.decisions import Decision


def corrected(sample: Sample, decisions: Sequence[Decision]) -> Sample:
    """The sample under its standing decisions, with a step in its origin if they change it."""
    new, removals = sample, ("reject", "delete")
    for decision in sorted((d for d in decisions if d.on_box), key=lambda d: d.action in removals):
        old = box_meant(new, decision)
        if decision.action in removals:
            new = replace(new, boxes=tuple(box for box in new.boxes if box is not old))
        elif decision.action in ("set", "accept"):
            placed = _placed(new, old, decision)
            boxes = [placed if box is old else box for box in (*new.boxes, *[None] * (not old))]
            new = replace(new, boxes=tuple(filter(None, boxes)))
    checked = {decision.label for decision in decisions if decision.action == "check"}
    accepted = any(decision.action == "accept" and not decision.on_box for decision in decisions)
    kept = [
        replace(box, maker=PERSON, score=None) if accepted and box.maker.kind == "model" else box
        for box in new.boxes
        if box.maker.kind != "model" or box.label not in checked
    ]
    now_checked = None if sample.checked is None else tuple(sorted({*sample.checked, *checked}))
    new, accepted = (
        replace(new, boxes=tuple(kept), checked=now_checked),
        accepted and sample.model_labelled,
    )
    if not accepted and _labels(new) == _labels(sample):
        return sample
    told = [
        " ".join(filter(None, (d.action, d.label, d.id))) for d in decisions if d.action != "tag"
    ]
    origin = Origin.made(
        "accept" if accepted else "correct", [sample.origin], by="a person", decisions=told
    )
    return replace(new, origin=replace(origin, labels_only=True))


def _labels(sample: Sample) -> object:
    return [(box, box.maker) for box in sample.boxes], sample.checked


def box_meant(sample: Sample, decision: Decision) -> Box | None:
    """The box with a decision's id. Failing that, the one in its place, or the part a tile shows.

    A model's box moves with each new seed, so it need only overlap.
    """
    if named := next((box for box in sample.boxes if box.id == decision.id), None):
        return named
    listed, framing = decision.box or (0, 0, 0, 0), framing_of(sample)

    def margin(box: Box) -> float:
        ours = framing.to_source(box.xyxy)
        if box.maker.kind == "model":
            return iou(ours, listed) - 0.3
        cut = (
            framing.window
            and min(abs(a - b) for a, b in zip(ours, framing.window, strict=True)) < 0.1
        )
        return area(intersection(ours, listed)) / max(area(ours), 0 if cut else area(listed)) - 0.85

    rivals = (b for b in sample.boxes if fold(b.label) == fold(decision.label) and area(b.xyxy))
    best = max(
        (b for b in rivals if not (decision.id and b.maker == PERSON)), key=margin, default=None
    )
    return best if best and margin(best) > 0 else None


def _placed(sample: Sample, old: Box | None, decision: Decision) -> Box | None:
    """The box as the person left it, or None where the sample does not show it."""
    if decision.box is None or not decision.label:
        return old and replace(old, maker=PERSON, score=None)
    framing, (x0, y0, x1, y1) = framing_of(sample), decision.box
    if old and (seen := decision.within):  # What lay beyond the tile was not judged.
        was = framing.to_source(old.xyxy)
        x0, y0 = (min(v, was[i]) if v <= seen[i] + 0.1 else v for i, v in ((0, x0), (1, y0)))
        x1, y1 = (max(v, was[i]) if v >= seen[i] - 0.1 else v for i, v in ((2, x1), (3, y1)))
        if not area(intersection(was, seen)):  # So a part in another tile keeps its place.
            return replace(old, label=decision.label, maker=PERSON, score=None)
    if (xyxy := framing.from_source((x0, y0, x1, y1), sample)) is None:
        return None
    box = old or Box(decision.label, xyxy)
    if edge_gap(box.xyxy, xyxy) > 0.1:  # Its outline no longer fits.
        box = replace(box, xyxy=xyxy, polygons=(), mask=None)
    name = decision.id or (old.id if old else id_for(decision.box))
    return replace(box, label=decision.label, id=name, maker=PERSON, score=None)
