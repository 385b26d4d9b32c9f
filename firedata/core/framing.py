"""Carry boxes between a real image that was tiled or resized, and its source file."""

from typing import NamedTuple

from firedata.core.boxes import Box, Rect, area, intersection
from firedata.core.samples import Sample


class Framing(NamedTuple):
    """A point (x, y) of a sample lies at (x * sx + dx, y * sy + dy) of its source file.

    `window` is the part of that file which the sample shows, and None if that is all of it.
    """

    sx: float = 1
    sy: float = 1
    dx: float = 0
    dy: float = 0
    window: Rect | None = None

    def to_source(self, xyxy: Rect) -> Rect:
        return Box("", xyxy).moved(self.sx, self.sy, self.dx, self.dy).xyxy

    def in_sample(self, xyxy: Rect) -> Rect:
        move = 1 / self.sx, 1 / self.sy, -self.dx / self.sx, -self.dy / self.sy
        return Box("", xyxy).moved(*move).xyxy

    def from_source(self, xyxy: Rect, sample: Sample) -> Rect | None:
        """The part of a box that the sample shows, or None if that is next to nothing."""
        whole = self.in_sample(xyxy)
        frame = 0.0, 0.0, float(sample.image.width), float(sample.image.height)
        part = intersection(whole, frame)
        return part if area(part) > 0.2 * min(area(whole), area(frame)) else None


def framing_of(sample: Sample) -> Framing:
    """A generated image is its own source."""
    origin, framing, tiled = sample.origin, Framing(), False
    while origin.parents and not sample.generated:
        sx, sy, dx, dy = 1.0, 1.0, 0.0, 0.0
        if origin.step == "tile":
            (dx, dy), tiled = origin.drawn["crop"][:2], True
        elif origin.step == "resize":
            (width, height), (x0, y0, x1, y1) = origin.drawn["from"], origin.drawn["window"]
            sx, sy = width / (x1 - x0), height / (y1 - y0)
            dx, dy = -x0 * sx, -y0 * sy
        framing = Framing(
            framing.sx * sx, framing.sy * sy, framing.dx * sx + dx, framing.dy * sy + dy
        )
        origin = origin.parents[0]
    window = framing.to_source((0, 0, sample.image.width, sample.image.height))
    return framing._replace(window=window if tiled else None)
