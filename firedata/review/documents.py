"""An image's state as the fields of a FiftyOne sample, and back."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from firedata.core.boxes import Box, Rect, area, intersection
from firedata.core.samples import SPLITS, ImageFile, Sample
from firedata.formats.decisions import Decision
from firedata.review.database import fiftyone
from firedata.review.states import ACCEPT, REJECT, Mark, State, labels_shown
from firedata.steps.deciding.record import standing

TRUTH, OUTLINES, PROPOSED = "ground_truth", "outlines", "proposed"
FIX = "fix"  # As a sample's tag, it accepts all that is proposed for it.

Document = Mapping[str, Any]  # A sample or a label, as MongoDB holds it.


def detection(box: Box, image: ImageFile, **fields: Any) -> Any:
    x0, y0, x1, y1 = box.xyxy
    shares = [
        x0 / image.width,
        y0 / image.height,
        (x1 - x0) / image.width,
        (y1 - y0) / image.height,
    ]
    return fiftyone().Detection(
        **{"label": box.label, "bounding_box": shares, "confidence": box.score} | fields
    )


def fields_for(
    sample: Sample, decisions: Sequence[Decision], state: State, earlier: Document
) -> dict[str, Any]:
    """The fields that show a state. A box keeps the FiftyOne id that it had in `earlier`."""
    fo, image, boxes = (
        fiftyone(),
        sample.image,
        [box for box in labels_shown(sample, standing(decisions)).boxes if box.id in state.marks],
    )
    ids = {name: {"id": str(label["_id"])} for name, label in _by_id(earlier).items()}
    truth = [
        detection(
            box,
            image,
            label=state.marks[box.id].label,
            tags=sorted(state.marks[box.id].tags),
            box_id=box.id,
            maker=box.maker.kind,
            iscrowd=box.crowd,
            difficult=box.difficult,
            **ids.get(box.id, {}),
        )
        for box in boxes
    ]
    judged = any(decision.action != "tag" for decision in decisions)
    return {
        "tags": [sample.subset, *sorted(state.tags)],
        TRUTH: fo.Detections(detections=truth),
        OUTLINES: fo.Polylines(polylines=[_outline(box, image) for box in boxes if box.polygons]),
        "checked": sorted(state.checked),
        "scene": state.scene,
        "judged": judged,
    } | ({PROPOSED: fo.Detections(), "faults": []} if judged else {})


def state_in(document: Document, image: ImageFile) -> tuple[State, bool]:
    """The state that a sample is in, and whether it got there by tags that must now be cleared.

    An outline's tags go to its box, and an accepted proposal is carried out.
    """
    marks = {
        name: mark for name, label in _by_id(document).items() if (mark := _mark(label, image))
    }
    tags, carried = _tags(document) - set(SPLITS), False
    for outline in _labels(document, OUTLINES, "polylines"):
        if (mark := marks.get(outline.get("box_id", ""))) and _tags(outline):
            marks[outline["box_id"]], carried = replace(mark, tags=mark.tags | _tags(outline)), True
    for proposal in _labels(document, PROPOSED):
        if (FIX in tags or ACCEPT in _tags(proposal)) and (mark := _mark(proposal, image)):
            name, fault, carried = proposal["box_id"], proposal["fault"], True
            if fault == "box-on-nothing":
                marks.pop(name, None)
            elif fault != "wrong-class":
                marks[name] = Mark(mark.label, mark.xyxy)
            elif name in marks:
                marks[name] = replace(marks[name], label=mark.label)
        elif REJECT in _tags(proposal):
            tags, carried = tags | {ACCEPT}, True
    if FIX in tags:
        tags, carried = tags - {FIX} | {ACCEPT}, True
    checked = frozenset(document.get("checked") or ())
    return State(tags, marks, checked, (document.get("scene") or "").strip()), carried


def _labels(document: Document, field: str, part: str = "detections") -> Iterable[Document]:
    return (document.get(field) or {}).get(part) or ()


def _by_id(document: Document) -> dict[str, Document]:
    """A box that was drawn or pasted in the App is named after FiftyOne's id for it."""
    found: dict[str, Document] = {}
    for label in _labels(document, TRUTH):
        name = label.get("box_id")
        found[name if name and name not in found else str(label["_id"])[-12:]] = label
    return found


def _mark(label: Document, image: ImageFile) -> Mark | None:
    """None for a box that has no class or no area yet."""
    x, y, width, height = label.get("bounding_box") or (0, 0, 0, 0)
    edges: Rect = x, y, x + width, y + height
    xyxy = Box("", intersection(edges, (0, 0, 1, 1))).moved(image.width, image.height, 0, 0).xyxy
    usable = label.get("label") and min(width, height) > 0 and area(xyxy)
    return Mark(label["label"], xyxy, _tags(label)) if usable else None


def _tags(document: Document) -> frozenset[str]:
    tags = filter(None, map(str.strip, document.get("tags") or ()))
    return frozenset(t.lower() if t.lower() in (REJECT, ACCEPT, FIX) else t for t in tags)


def _outline(box: Box, image: ImageFile) -> Any:
    points = [
        [(x / image.width, y / image.height) for x, y in zip(part[::2], part[1::2], strict=True)]
        for part in box.polygons
    ]
    return fiftyone().Polyline(label=box.label, points=points, closed=True, box_id=box.id)
