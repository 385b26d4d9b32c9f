"""Name an image's likely label faults, and propose a fix for each."""

from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from firedata.analysis.labels.clues import Case, means_in
from firedata.analysis.labels.damage import MISPLACED, SOUND, WRONG_CLASS
from firedata.analysis.labels.judging import Doubts
from firedata.analysis.labels.sightings import box_of
from firedata.core.boxes import Box, iou
from firedata.core.samples import Sample
from firedata.core.sightings import overlaps

_LEAST_CHANCE = 0.03

FaultKind = Literal["missing-box", "not-negative", "box-on-nothing", "wrong-class", "misplaced-box"]


class Fault(Struct, frozen=True):
    """To mend it, remove `box` and add `fix`, where they are not None. `score` is from 0 to 1."""

    kind: FaultKind
    score: float
    box: Box | None
    fix: Box | None

    def told(self) -> str:
        """As in `wrong-class: fire > smoke`."""
        labels = dict.fromkeys(box.label for box in (self.box, self.fix) if box)
        return f"{self.kind}: {' > '.join(labels)}"


def faults_in(
    sample: Sample, case: Case, doubts: Doubts, classes: tuple[str, ...], model: str
) -> list[Fault]:
    """The faults of a sample whose boxes are the labels of `case`, the likeliest first."""
    faults, (seen, evidence) = [], case.sighting
    same = case.labels[:, :1] == seen[:, 0]
    overlap = overlaps(case.labels[:, 1:], seen[:, 1:5])[0] * same
    for number, (box, row, chances) in enumerate(
        zip(sample.boxes, case.labels, doubts.labels, strict=True)
    ):
        if (score := round(1 - float(chances[SOUND]), 4)) < _LEAST_CHANCE:
            continue
        verdict, sides = chances[1:].argmax() + 1, row[3:] - row[1:3]
        near = overlaps(seen[:, 1:5], (row[1:] + np.hstack([-sides, sides]))[None])[0][:, 0]
        taken = np.delete(overlap, number, axis=0).max(axis=0, initial=0)
        merit = same[number] * seen[:, 5] * near**0.5 * (taken < 0.5)
        if verdict == WRONG_CLASS:
            inside = means_in(row[None, 1:], evidence)[0]
            inside[int(row[0])] = -1
            faults.append(
                Fault("wrong-class", score, box, replace(box, label=classes[inside.argmax()]))
            )
        elif verdict == MISPLACED and merit.any():
            fix = box_of(seen[merit.argmax()], sample, classes, model)
            faults.append(Fault("misplaced-box", score, box, replace(fix, id=box.id)))
        else:
            faults.append(Fault("box-on-nothing", score, box, None))
    for number in np.argsort(-doubts.missing, kind="stable"):
        if (score := round(float(doubts.missing[number]), 4)) < _LEAST_CHANCE:
            break
        fix = box_of(seen[number], sample, classes, model)
        if all(
            iou(f.fix.xyxy, fix.xyxy) < 0.2 for f in faults if f.fix and f.fix.label == fix.label
        ):
            faults.append(
                Fault("missing-box" if sample.boxes else "not-negative", score, None, fix)
            )
    return sorted(faults, key=lambda fault: -fault.score)
