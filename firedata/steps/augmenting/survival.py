"""The one rule for what a crop does to a box."""

from collections.abc import Sequence
from typing import NamedTuple

from firedata.core.boxes import (
    Box,
    Rect,
    area,
)
from firedata.imaging.outlines import cut_to, object_area

LEAST_SHARE = 0.4  # Of as much of the object as the crop could hold, for a cut one to keep its box.
LEAST_FILL = 0.25  # Of the crop, for an object that is too large to show that much.
LEAST_SIDE = 4  # Output pixels, for the box of a cut object.


class Cropped(NamedTuple):
    kept: list[Box]  # Cut to the window, in the source's coordinates.
    slivers: list[Rect]  # Visible, and too little to label: a crop with any must not be used as is.
    shown: float  # The least share that shows of a kept object.


def crop_boxes(boxes: Sequence[Box], window: Rect, scale: float = 1) -> Cropped:
    """Each object is wholly out, usefully visible, or a sliver. `scale` is the crop's zoom."""
    kept, slivers, shown = [], [], 1.0
    left, top, right, bottom = window
    for box in boxes:
        if (cut := cut_to(box, window)) is box:
            kept.append(box)
        if cut is box or cut is None:
            continue
        part, visible = cut.xyxy, object_area(cut)
        share = visible / object_area(box)
        across, down = (right - left) / box.width, (bottom - top) / box.height
        room = min(across, 1) * min(down, 1)  # Under 1 for a fire front longer than the crop.
        sides = (part[2] - part[0], box.width), (part[3] - part[1], box.height)
        thick = all(side * scale >= LEAST_SIDE or (room < 1 and side >= own) for side, own in sides)
        if thick and (share >= LEAST_SHARE * room or visible >= LEAST_FILL * area(window)):
            kept.append(cut)
            shown = min(shown, share)
        else:
            slivers.append(part)
    return Cropped(kept, slivers, shown)
