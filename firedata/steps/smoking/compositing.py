"""Root a plume in a view, in the light and the haze of its distance."""

from collections.abc import Sequence

import cv2
import numpy as np

from firedata.core.boxes import Box, area, intersection
from firedata.imaging.pixels import Array
from firedata.imaging.shapes import with_bitmap
from firedata.steps.smoking.landscape import Landscape
from firedata.steps.smoking.simulating import Plume

_VISIBLE, _LEAST_CONTRAST = 4, 18  # Grey levels.
_LEAST_SIDE = 12


def shaped(plume: Plume, width: float, height: float, rng: np.random.Generator) -> Plume:
    """The plume leant and perhaps mirrored, at about that area and between the two shapes."""
    rows, columns = plume.depth.shape
    aspect = (columns / rows) ** 0.6 * (width / height) ** 0.4
    across, down = (
        max(round((width * height * a) ** 0.5), _LEAST_SIDE) for a in (aspect, 1 / aspect)
    )
    lean, mirrored = rng.uniform(-0.3, 0.3), rng.random() < 0.5
    shear = np.array([[1, -lean, max(lean, 0) * down], [0, 1, 0]])

    def moved(plane: Array, border: float) -> Array:
        small = cv2.resize(plane, (across, down), interpolation=cv2.INTER_AREA)
        small = cv2.warpAffine(
            small, shear, (across + round(abs(lean) * down), down), borderValue=(border,)
        )
        return small[:, ::-1] if mirrored else small

    return Plume(moved(plume.depth, 0), moved(plume.shade, 1))


def add_plume(
    canvas: Array, view: Landscape, plume: Plume, boxes: Sequence[Box], rng: np.random.Generator
) -> Box | None:
    """Paint a plume at a random place, and return what shows of it as an unnamed box with a mask.

    Returns None, with the canvas as it was, if that place will not do.
    """
    (height, width), (rows, columns) = canvas.shape[:2], plume.depth.shape
    root_row, root_column = _root(plume.depth)
    x = int(rng.uniform(0.06, 0.94) * width)
    top = view.skyline[x]
    # Most of the ground that a camera watches lies just under its skyline.
    y = int(
        top + (height - top) * (0.015 + 0.4 * rng.random() ** 2)
        if top
        else rng.uniform(0.3, 0.9) * height
    )
    left, upper = x - root_column, y - root_row
    x0, y0, x1, y1 = map(
        int, intersection((left, upper, left + columns, upper + rows), (0, 0, width, height))
    )
    if area((x0, y0, x1, y1)) < 0.75 * rows * columns or any(
        area(intersection((x0, y0, x1, y1), b.xyxy)) for b in boxes
    ):
        return None
    part, around = (
        np.s_[y0 - upper : y1 - upper, x0 - left : x1 - left],
        np.s_[max(y - 4, 0) : y + 5, max(x - 8, 0) : x + 9],
    )
    ground, distance = np.median(canvas[around], axis=(0, 1)), float(np.median(view.haze[around]))
    if (
        distance > 0.85 * view.light[2] or distance < 0.12 * view.light[2]
    ):  # Cloud, or the lens's rim.
        return None
    beneath = np.median(view.haze[y : y + height // 6, max(x - 20, 0) : x + 21], axis=1)
    # Land gets darker towards the camera, and near things are too crisp to be far ground.
    if beneath.max() > distance * 1.2 + 5 or view.haze[around].std() > 14:
        return None
    # What is much less hazy than the root is nearer, and hides the plume: a ridge, or a mast.
    behind = ((view.haze[y0:y1, x0:x1] / (distance + 1) - 0.5) * 5).clip(0, 1).astype(np.float32)
    opacity = (1 - np.exp(-plume.depth[part] * np.exp(rng.uniform(-0.6, 0.8)))) * behind
    under = canvas[y0:y1, x0:x1].astype(np.float32)
    smoke = _colour(view.light, ground, rng) * plume.shade[part][..., None]
    smoke += rng.normal(0, 1.2, (*opacity.shape, 1))
    change = (smoke.clip(0, 255) - under) * opacity[..., None]
    strength = cv2.blur(np.abs(change).mean(axis=2).astype(np.float32), (3, 3))
    shown = (strength > _VISIBLE) & (opacity > 0.06)
    _, _, across, down = cv2.boundingRect(shown.view(np.uint8))
    if (
        min(across, down) < _LEAST_SIDE * 0.7
        or np.quantile(strength[shown], 0.85) < _LEAST_CONTRAST
    ):
        return None
    if (behind * plume.depth[part]).sum() < 0.7 * plume.depth.sum():
        return None
    canvas[y0:y1, x0:x1] = (under + change).round().clip(0, 255)
    return with_bitmap(Box("", (0, 0, 0, 0)), shown, x0, y0)


def _root(depth: Array) -> tuple[int, int]:
    """The row and the column at which a plume's dense part is lowest."""
    row = int(np.flatnonzero((depth >= depth.max() * 0.3).any(axis=1))[-1])
    return row, int(depth[row].argmax())


def _colour(light: Array, ground: Array, rng: np.random.Generator) -> Array:
    """White to brown smoke in that light, and seen through the haze that lies on that ground."""
    grey, colourful = light.mean(), min(np.ptp(light) + np.ptp(ground), 20) / 20
    warmth = np.array([1, 0.15, -1]) * rng.uniform(-0.02, 0.08) * colourful
    own = (grey * 0.7 + light * 0.3) * rng.uniform(0.6, 1.05) * (1 + warmth)
    haze = min(ground[2] / (light[2] + 1), 1) * rng.uniform(0.2, 0.6)
    colour: Array = own * (1 - haze) + (ground + light) / 2 * haze
    return colour.astype(np.float32)
