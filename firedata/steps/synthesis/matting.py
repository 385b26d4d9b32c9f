"""Turn a keyed box into a soft cut-out in the flame's own colour, or say why it is unfit."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from firedata.core.boxes import Box, intersection
from firedata.imaging.pixels import Array
from firedata.steps.synthesis.cutouts import VISIBLE, visible_window
from firedata.steps.synthesis.edges import has_straight_edge, ruled_share
from firedata.steps.synthesis.keyer import Keyer
from firedata.steps.synthesis.ranks import quantile

_GROWTH = 0.12  # Boxes often clip the tips of a flame, so the keyer looks this far past them.
_QUICK_SIDE = 128
_LEAST_SIDE, _LEAST_AREA = 14, 150


class Rejected(Exception):
    """The cut-out would teach a detector something false."""


class Matte(NamedTuple):
    rgba: Array
    score: float  # From 0 to 1: higher for a sure, clear flame with a ragged edge and no glow.


def lift_flame(pixels: Array, box: Box, keyer: Keyer) -> Matte:
    if min(box.width, box.height) < _LEAST_SIDE:
        raise Rejected("tiny")
    dx, dy = box.width * _GROWTH, box.height * _GROWTH
    x0, y0, x1, y1 = box.xyxy
    within = intersection(
        (x0 - dx, y0 - dy, x1 + dx, y1 + dy), (0, 0, pixels.shape[1], pixels.shape[0])
    )
    chances, (left, top, right, bottom) = keyer.key(pixels, box, within)
    limits = (
        round(within[0]) - left,
        round(within[1]) - top,
        round(within[2]) - left,
        round(within[3]) - top,
    )
    patch = pixels[top:bottom, left:right]
    if (step := round(math.sqrt(chances.size) / _QUICK_SIDE)) > 1:
        # Most flames are cut by an edge, which shows at a fraction of the size.
        rough = _soft_alpha(patch[::step, ::step] / np.float32(255), chances[::step, ::step].copy())
        _whole_flame(
            rough, [edge // step + gap for edge, gap in zip(limits, (-1, -1, 1, 1), strict=True)]
        )
    colour = patch / np.float32(255)
    alpha = _soft_alpha(colour, chances)
    alpha *= _whole_flame(alpha, limits)
    glow = _lit_smoke(colour, alpha)
    smoky = float((glow * alpha).sum() / alpha.sum())
    if quantile(colour[..., 1][alpha > 0.1], 0.97) > 0.8:  # Only beside a hot core is it sure.
        alpha *= 1 - _ramp(glow, 0.15, 0.6)
    score = round(_judge(colour, alpha, chances) * (1 - smoky), 3)
    x0, y0, x1, y1 = visible_window(alpha * 8) or (0, 0, 0, 0)
    pad = np.s_[max(y0 - 2, 0) : y1 + 2, max(x0 - 2, 0) : x1 + 2]
    rgba = cv2.merge([*_own_colour(colour[pad], alpha[pad]), alpha[pad]])
    return Matte(cv2.convertScaleAbs(rgba, alpha=255), score)


def _ramp(values: Array, low: float, high: float) -> Array:
    t = ((values - low) * (1 / (high - low))).clip(0, 1)
    smooth: Array = t * t * (3 - 2 * t)
    return smooth


def _blur(values: Array, reach: int) -> Array:
    return cv2.blur(values, (reach, reach))


def _heat(colour: Array) -> Array:
    heat: Array = colour.reshape(-1, 3) @ np.array([0.9, 0.45, -0.35], np.float32)
    return heat.reshape(colour.shape[:2])


def _soft_alpha(colour: Array, chances: Array) -> Array:
    """Snap the keyer's coarse edge to the picture (a guided filter), and thin what is dim.

    A flame gives light, so a dim part is a thin part with the old background showing through.
    """
    if not (chances > 0.5).any():
        raise Rejected("hardly flame")
    reach = max(round(math.sqrt(chances.size) / 64), 1) * 2 + 1
    guide = _heat(colour)
    mean_guide, mean_chance = _blur(guide, reach), _blur(chances, reach)
    slope = _blur(guide * chances, reach) - mean_guide * mean_chance
    slope /= _blur(guide * guide, reach) - mean_guide**2 + 1e-3
    snapped = _blur(slope, reach) * guide + _blur(mean_chance - slope * mean_guide, reach)
    brightest = quantile(colour[..., 0][chances > 0.5], 0.9) + 1e-3
    return _ramp(snapped, 0.25, 0.95) * _ramp(colour[..., 0] / brightest, 0.55, 0.95)


def _whole_flame(alpha: Array, limits: Sequence[int]) -> Array:
    """A 0/1 mask of the largest cluster of flame that the frame or the box does not cut."""
    reach = max(round(math.sqrt(alpha.size) / 40), 1) * 2 + 1
    shown = (alpha >= VISIBLE).astype(np.uint8)
    count, found = cv2.connectedComponents(cv2.dilate(shown, np.ones((reach, reach), np.uint8)))
    clusters = np.asarray(found, np.int32)
    areas = np.bincount(clusters[shown > 0], minlength=count)
    if areas.max() < _LEAST_AREA:
        raise Rejected("tiny" if shown.mean() > 0.05 else "hardly flame")
    x0, y0, x1, y1 = limits
    rim = np.ones_like(shown)
    rim[y0 + 2 : y1 - 2, x0 + 2 : x1 - 2] = 0
    touching = np.bincount(clusters[(shown & rim) > 0], minlength=count)
    whole = np.where(touching <= 2 + np.sqrt(areas) / 12, areas, 0)
    if whole.max() < max(_LEAST_AREA, areas.sum() * 0.15):
        raise Rejected("cut by the edge of its box or frame")
    chosen = (clusters == whole.argmax()).astype(np.float32)
    chosen[rim > 0] = 0
    return _blur(chosen, 3)


def _lit_smoke(colour: Array, alpha: Array) -> Array:
    """From 0 to 1: where the matte is smooth, much cooler than its core, and no pure orange."""
    green, reach = colour[..., 1].copy(), max(round(math.sqrt(alpha.sum()) / 13), 1) * 2 + 1
    weight = _blur(alpha, reach) + 1e-3
    around = _blur(green * alpha, reach) / weight
    grain = np.sqrt(np.abs(_blur((green - around) ** 2 * alpha, reach)) / weight)
    pure = _ramp(colour[..., 0] - colour[..., 2], 0.62, 0.74) * _ramp(green, 0.36, 0.46)
    cool = _ramp(around / (quantile(green[alpha > 0.1], 0.97) + 1e-3), 0.85, 0.68)
    smoke: Array = cool * _ramp(grain, 0.075, 0.035) * (1 - pure)
    return smoke


def _judge(colour: Array, alpha: Array, chances: Array) -> float:
    shown = (alpha >= VISIBLE).astype(np.uint8)
    x0, y0, x1, y1 = visible_window(alpha) or (0, 0, 0, 0)
    width, height = x1 - x0, y1 - y0
    if min(width, height) < _LEAST_SIDE or shown.sum() < _LEAST_AREA:
        raise Rejected("tiny")
    red, green, blue = cv2.mean(colour, shown)[:3]
    solid = float(alpha.sum() / shown.sum())
    if red < 0.72 or red - blue < 0.33 or green < 0.33 * red or solid < 0.6:
        raise Rejected("hardly flame")
    body = alpha >= min(0.5, alpha.max())
    reds, greens, blues = (plane[body] for plane in cv2.split(colour))
    if quantile((greens - blues) / (reds - blues + 1e-3).clip(1e-3), 0.75) < 0.345:
        raise Rejected("hardly flame")  # Pink or dull red throughout: lit smoke, or embers.
    fill = shown.sum() / (width * height)
    if fill * solid < 0.19 or max(width / height, height / width) > 4:
        raise Rejected("scattered")
    reach = max(round(math.sqrt(shown.sum()) / 12), 2) * 2 + 1
    around = cv2.dilate(shown, np.ones((reach, reach), np.uint8)) - shown
    heat = _heat(colour)
    contrast = cv2.mean(heat, shown)[0] - cv2.mean(heat, around)[0]
    flat = heat[shown > 0].std() < 0.07 or greens.std() < 0.06
    if fill > 0.69 or contrast < 0.2 or flat:
        raise Rejected("a patch of glow")
    if (ruled := ruled_share(shown)) > 0.5 or has_straight_edge(shown, math.hypot(width, height)):
        raise Rejected("cut in a straight line")
    return cv2.mean(chances, shown)[0] * min(contrast / 0.5, 1) * min(1.2 - 1.6 * ruled, 1)


def _own_colour(colour: Array, alpha: Array) -> list[Array]:
    """The flame's planes without the background that shows through its thin parts."""
    reach = max(round(math.sqrt(alpha.size) / 12), 3) * 2 + 1
    solid = alpha * alpha * alpha + 1e-5
    planes, total = cv2.split(colour), _blur(solid, reach)
    inner = [_blur(plane * solid, reach) / total for plane in planes]
    # Thin flame is cooler than the core: redder, and never bluer, whatever lay behind it.
    green, blue = (
        np.minimum(planes[i] / (planes[0] + 1e-3), inner[i] / (inner[0] + 1e-3)) for i in (1, 2)
    )
    red, green = np.maximum(inner[0], planes[0]).clip(0.9), green.clip(0.3)
    edges = red, green * red, np.minimum(blue, green * 0.45) * red
    own = _ramp(alpha, 0.5, 1)
    return [(p * own + e * (1 - own)).clip(0, 1) for p, e in zip(planes, edges, strict=True)]
