"""What a tower's operator buys: few false alarms, and an early one when there is a fire."""

import re
from collections.abc import Sequence
from itertools import dropwhile

from msgspec import Struct

from firedata.analysis.scenes.links import members_by_label
from firedata.core.samples import Sample
from firedata.imaging.pixels import Array

_NUMBER = re.compile(r"((?<=_)[+-]\d+|\d+)")  # Towers name frames by their seconds from ignition.


class Delay(Struct, frozen=True):
    """`frames` passed from `first`, a sequence's first with an object, to the first detection.

    It is None if there was none.
    """

    first: str
    frames: int | None


def delays(samples: Sequence[Sample], scenes: Array, detected: Array) -> list[Delay]:
    """One for each sequence: frames of a scene whose names differ in their numbers alone."""
    names = [_NUMBER.split(sample.root.file.partition(".rf.")[0]) for sample in samples]
    found = []
    for members in members_by_label(
        (scene, *name[::2]) for scene, name in zip(scenes, names, strict=True)
    ):
        members.sort(key=lambda item: [int(number[:30]) for number in names[item][1::2]])
        burning = list(dropwhile(lambda item: not samples[item].boxes, members))
        if burning and len(members) > 2:
            frames = next((count for count, item in enumerate(burning) if detected[item]), None)
            found.append(Delay(samples[burning[0]].name, frames))
    return found
