"""Lift a real plume from its box, with its transparency."""

from collections.abc import Sequence

import cv2
import numpy as np

from firedata.core.boxes import Box, area, intersection
from firedata.core.samples import Sample
from firedata.imaging.pixels import Array, decode_to, fitted_size
from firedata.imaging.shapes import bitmap_in
from firedata.steps.smoking.simulating import Plume

_SIDE = 640
_LEAST_SIDE, _MARGIN = 24, 8  # Pixels at that size.
_NOISE, _LEAST_CONTRAST, _MOST_UNEVEN = 2.5, 14, 22  # Grey levels.


def lift(job: tuple[Sample, Box, Sequence[Sample]]) -> Plume | None:
    """The plume in a sample's box, or None if it cannot be told from the terrain.

    The other samples are frames of its scene, and give the terrain behind it. Failing those, a box
    needs a mask or an outline, or else plain terrain that runs on behind it.
    """
    sample, box, others = job
    image = sample.image
    size = fitted_size(image.width, image.height, min(_SIDE, max(image.width, image.height)))
    box = box.moved(size[0] / image.width, size[1] / image.height, 0, 0)
    x0, y0, x1, y1 = (
        round(edge) + by * _MARGIN for edge, by in zip(box.xyxy, (-1, -1, 1, 1), strict=True)
    )
    if min(x0, y0, size[0] - x1, size[1] - y1) < 0 or min(box.width, box.height) < _LEAST_SIDE:
        return None

    def window(frame: Sample) -> Array:
        return cv2.GaussianBlur(
            decode_to(frame.image, *size)[y0:y1, x0:x1].astype(np.float32), (0, 0), 0.8
        )

    seen, rim = window(sample), np.ones((y1 - y0, x1 - x0), bool)
    rim[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN] = False
    plates = [window(other) for other in others] or [_across(seen)]
    plates = [plate + np.median((seen - plate)[rim], axis=0) for plate in plates]
    plate = np.median(plates, axis=0).astype(np.float32)
    change = np.linalg.norm(seen - plate, axis=2) / 3**0.5
    if np.quantile(change[~rim], 0.97) < max(_LEAST_CONTRAST, 3.5 * np.quantile(change[rim], 0.9)):
        return None
    # Across a skyline it shows on one side and not the other, and would keep that edge.
    behind, shares = plate.mean(axis=2)[~rim], change[~rim] / change[~rim].sum()
    if (shares @ (behind - shares @ behind) ** 2) ** 0.5 > _MOST_UNEVEN:
        return None
    # Opacity is the change over the contrast that smoke has with the terrain there. Where it has
    # none, the neighbours decide: so no terrain is printed into the plume.
    colour = np.quantile(seen[change > np.quantile(change, 0.95)], 0.75, axis=0)
    contrast = (np.linalg.norm(colour - plate, axis=2) / 3**0.5).astype(np.float32) + 4
    reach = max(min(seen.shape[:2]) / 45, 0.8)
    agreed = cv2.GaussianBlur((change - _NOISE).clip(0) * contrast, (0, 0), reach)
    opacity = agreed / (cv2.GaussianBlur(contrast**2, (0, 0), reach) + 60)
    depth = -np.log1p(-(opacity * _support(box, (x0, y0), rim)).clip(0, 0.95))
    if not depth.any():
        return None
    depth /= np.quantile(depth[depth > depth.max() * 0.05], 0.8)
    grey = seen.mean(axis=2)
    billows = (grey / (cv2.GaussianBlur(grey, (0, 0), reach * 4) + 1) - 1) * (opacity > 0.7)
    return Plume(
        depth.astype(np.float32), (1 + cv2.GaussianBlur(billows, (0, 0), 0.8)).astype(np.float32)
    )


def clean_frames(sample: Sample, box: Box, scene: Sequence[Sample]) -> list[Sample]:
    """Up to three frames of a sample's size in which other boxes cover little of this one."""

    def covered(other: Sample) -> float:
        return sum(area(intersection(box.xyxy, b.xyxy)) for b in other.boxes) / area(box.xyxy)

    size = sample.image.width, sample.image.height
    alike = (
        s for s in scene if (s.image.width, s.image.height) == size and s.is_checked_for(box.label)
    )
    return [other for other in sorted(alike, key=covered)[:3] if covered(other) < 0.3]


def _across(seen: Array) -> Array:
    """The terrain if each row ran evenly from the left margin to the right."""
    left, right = (
        cv2.blur(side, (1, 3)).mean(axis=1, keepdims=True)
        for side in (seen[:, :_MARGIN], seen[:, -_MARGIN:])
    )
    plate: Array = (
        left + (right - left) * np.linspace(0, 1, seen.shape[1], dtype=np.float32)[:, None]
    )
    return plate


def _support(box: Box, corner: tuple[int, int], rim: Array) -> Array:
    """From 0 to 1, where the smoke may be: in its mask, outline or box, with a soft edge."""
    window = *corner, corner[0] + rim.shape[1], corner[1] + rim.shape[0]
    inside = bitmap_in(box, window).view(np.uint8)
    reach = cv2.distanceTransform(inside, cv2.DIST_L2, 3) / (min(rim.shape) / 8)
    support: Array = cv2.GaussianBlur(reach.clip(0, 1), (0, 0), 2)
    return support
