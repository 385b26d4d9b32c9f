"""What a reviewer sees of an image, and the decisions that a change to it amounts to."""

from collections.abc import Sequence, Set
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from firedata.core.boxes import Box, Rect, edge_gap, id_for
from firedata.core.framing import framing_of
from firedata.core.samples import Sample
from firedata.formats.decisions import Decision
from firedata.steps.deciding.correcting import box_meant, corrected
from firedata.steps.deciding.record import decision_on, in_classes, standing

REJECT, ACCEPT = "reject", "accept"


class Mark(Struct, frozen=True):
    """A box as it is shown, in the sample's pixels."""

    label: str
    xyxy: Rect
    tags: frozenset[str] = frozenset()

    def lies_as(self, other: Mark) -> bool:
        return self.label == other.label and edge_gap(self.xyxy, other.xyxy) <= 0.1


class State(Struct, frozen=True):
    """All that a reviewer can change of an image."""

    tags: frozenset[str]
    marks: dict[str, Mark]  # By the box's id.
    checked: frozenset[str]
    scene: str


def labels_shown(sample: Sample, decisions: Sequence[Decision]) -> Sample:
    """The sample under its standing decisions, but with its rejected boxes, to be taken back."""
    rejects = [d for d in decisions if d.action == REJECT]
    shown = corrected(sample, [d for d in decisions if d not in rejects])
    for decision in rejects:
        if (
            decision.box
            and not box_meant(shown, decision)
            and (xyxy := framing_of(sample).from_source(decision.box, sample))
        ):
            box = Box(decision.label, xyxy, id=decision.id or id_for(decision.box))
            shown = replace(shown, boxes=(*shown.boxes, box))
    return shown


def state_of(sample: Sample, decisions: Sequence[Decision], classes: tuple[str, ...]) -> State:
    decisions = standing(in_classes(decisions, classes))
    shown, tags = labels_shown(sample, decisions), {}
    for decision in decisions:
        if tag := _tag(decision):
            tags[_subject(shown, decision), tag] = True

    def tags_on(subject: str) -> frozenset[str]:
        return frozenset(tag for own, tag in tags if own == subject)

    marks = {box.id: Mark(box.label, box.xyxy, tags_on(box.id)) for box in shown.boxes}
    scenes = [sample.scene or "", *(d.name for d in decisions if d.action == "scene")]
    return State(tags_on(""), marks, frozenset(filter(shown.is_checked_for, classes)), scenes[-1])


def revised(
    sample: Sample, decisions: Sequence[Decision], before: State, after: State
) -> list[Decision]:
    """The decisions about a sample, once a reviewer has changed it from `before` to `after`."""
    revision = _Revision(sample, decisions)
    revision.retag("", None, before.tags, after.tags)
    for name in before.marks | after.marks:
        revision.change_box(name, before.marks.get(name), after.marks.get(name))
    for label in before.checked - after.checked:
        revision.undo("", "check", label=label)
    for label in sorted(after.checked - before.checked):
        revision.decide("", "check", label=label)
    if ACCEPT in after.tags - before.tags:
        revision.accept_suggestions(after)
    if after.scene != before.scene:
        revision.undo("", "scene")
        if after.scene not in ("", sample.scene):
            revision.decide("", "scene", name=after.scene)
    return revision.decisions


class _Revision:
    """Edits to one image's decisions. A subject is a box's id, or "" for the image."""

    def __init__(self, sample: Sample, decisions: Sequence[Decision]) -> None:
        self.decisions, self._sample, self._framing = list(decisions), sample, framing_of(sample)
        self._shown = labels_shown(sample, standing(decisions))

    def decide(self, subject: str, action: str, mark: Mark | None = None, **fields: Any) -> None:
        if mark:
            box = self._framing.to_source(mark.xyxy)
            fields |= {"label": mark.label, "box": box, "within": self._framing.window}
        new = decision_on(self._sample, action=action, id=subject, **fields)
        self.decisions = [*(d for d in self.decisions if d != new), new]

    def undo(self, subject: str, *actions: str, **fields: Any) -> None:
        self.decisions = [
            d
            for d in self.decisions
            if d.action not in actions
            or any(getattr(d, name) != value for name, value in fields.items())
            or _subject(self._shown, d) != subject
        ]

    def retag(self, subject: str, mark: Mark | None, had: Set[str], has: Set[str]) -> None:
        for tag in sorted(had ^ has):
            action, fields = (tag, {}) if tag in (REJECT, ACCEPT) else ("tag", {"name": tag})
            if tag in has:
                self.decide(subject, action, mark, **fields)
            else:
                self.undo(subject, action, **fields)

    def change_box(self, name: str, old: Mark | None, new: Mark | None) -> None:
        had = old.tags if old else frozenset()
        if new is None:
            self.undo(name, "set", ACCEPT, REJECT, "tag")
            self.decide(name, "delete", old)
            return
        if not (old and old.lies_as(new)):
            self.undo(name, "delete")
            self.undo(name, "set", ACCEPT, within=self._framing.window)
            self.decide(name, "set", new)
            had -= {ACCEPT}
        self.retag(name, new, had, new.tags)

    def accept_suggestions(self, state: State) -> None:
        """Record these very boxes, since another model may later suggest others."""
        for box in self._shown.boxes:
            mark = state.marks.get(box.id)
            if box.maker.kind == "model" and mark and not mark.tags & {REJECT, ACCEPT}:
                self.decide(box.id, ACCEPT, mark)
        for label in sorted(state.checked) if self._shown.model_labelled else ():
            self.decide("", "check", label=label)


def _tag(decision: Decision) -> str | None:
    """The tag that shows a decision."""
    return {REJECT: REJECT, ACCEPT: ACCEPT, "tag": decision.name}.get(decision.action)


def _subject(shown: Sample, decision: Decision) -> str | None:
    """The id of the box that a decision is about, or "" for the image."""
    if not decision.on_box:
        return ""
    return box.id if (box := box_meant(shown, decision)) else decision.id or None
