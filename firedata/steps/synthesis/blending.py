"""Composite one cut-out onto a picture, in linear light."""

import math
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from firedata.imaging.pixels import Array
from firedata.steps.synthesis.cutouts import VISIBLE, visible_window
from firedata.steps.synthesis.ranks import quantile

_GAMMA = 2.2
_LEAST_COVERED, _LEAST_SOLID = 36, 30  # Pixels of height, and pixels of area.
_LINEAR = ((np.arange(256) / 255) ** _GAMMA).astype(np.float32)
_GRAIN = np.random.default_rng(0).standard_normal(100_003, np.float32)
_GLOW_COLOUR = np.array([1.0, 0.36, 0.08], np.float32)


class Blend(NamedTuple):
    """Drawn afresh for each image, so that no one artefact marks the fused ones."""

    opacity: float
    gain: float
    glow: float
    softness: float
    cover: float  # How far up the flame the foliage in front of it reaches.

    @classmethod
    def draw(cls, rng: Random, foliage: float) -> Blend:
        cover = rng.uniform(0.15, 0.45) if rng.random() < foliage else 0
        values = (
            rng.uniform(0.88, 1),
            rng.uniform(0.95, 1.25),
            rng.uniform(0.2, 1),
            rng.uniform(0, 0.3),
        )
        return cls(*(round(value, 3) for value in (*values, cover)))


def premultiplied(rgba: Array, glowing: bool) -> Array:
    """A cut-out as float32 linear light times alpha, and alpha: the form that scales cleanly.

    A flame from a darkly exposed photo is brought up to full brightness.
    """
    *colours, opacity = cv2.split(rgba)
    alpha = opacity / np.float32(255)
    light = [cv2.LUT(plane, _LINEAR) * alpha for plane in colours]
    peak = max(quantile(light[0][alpha >= VISIBLE], 0.8), 0.55) if glowing else 1
    return cv2.merge([*(plane / peak for plane in light), alpha])


def paste(
    canvas: Array,
    sprite: Array,
    left: int,
    top: int,
    blend: Blend,
    glowing: bool,
    insist: bool,
    rng: Random,
) -> tuple[tuple[int, int, int, int], Array] | None:
    """Paste a premultiplied sprite that lies wholly inside the canvas.

    Returns the box and the opacity of what shows of it, without the glow. Returns None, with the
    canvas as it was, if nothing would, or if a flame would hardly show and `insist` is off.
    """
    height, width = sprite.shape[:2]
    under = canvas[top : top + height, left : left + width]
    blur, noise = _optics(under)
    if (sigma := blur + blend.softness) > 0.3:
        sprite = cv2.GaussianBlur(sprite, (5, 5), sigma, borderType=cv2.BORDER_CONSTANT)
    shown = np.full((height, width), blend.opacity, np.float32)
    if blend.cover and glowing and height > _LEAST_COVERED:
        shown *= _uncovered(under, blend.cover)
    alpha = sprite[..., 3] * shown
    if glowing and (kept := _without_strays(alpha)) is not None:
        shown *= kept
        alpha *= kept
    if not (window := visible_window(alpha)):
        return None
    if glowing and not insist and not _stands_out(sprite, alpha, under):
        return None
    if glowing:
        _add_glow(canvas, alpha, left, top, blend.glow)
    light: Array = cv2.cvtColor(sprite, cv2.COLOR_RGBA2RGB) * _three(
        shown * (blend.gain if glowing else 1)
    )
    light += cv2.LUT(under, _LINEAR) * _three(1 - alpha)
    result = cv2.pow(light, 1 / _GAMMA)
    grain = _GRAIN[rng.randrange(len(_GRAIN) // 2) :][: alpha.size]
    grain = (
        grain.reshape(alpha.shape) if grain.size == alpha.size else np.resize(grain, alpha.shape)
    )
    result += _three(grain * alpha * (noise / 255))
    cv2.convertScaleAbs(result, under, 255)
    x0, y0, x1, y1 = window
    return (left + x0, top + y0, left + x1, top + y1), alpha[y0:y1, x0:x1]


def _without_strays(alpha: Array) -> Array | None:
    """A mask that clears the specks which would stretch the box past the body of the flame.

    None if there are none.
    """
    shown = (alpha >= VISIBLE).view(np.uint8)
    count, parts, stats, _ = cv2.connectedComponentsWithStats(shown, ltype=cv2.CV_16U)
    if count <= 2:
        return None
    starts, areas = stats[1:, :2], stats[1:, 4]
    ends, main = starts + stats[1:, 2:4], areas >= min(areas.sum() * 0.04, areas.max())
    inside = (starts >= starts[main].min(axis=0)) & (ends <= ends[main].max(axis=0))
    if inside.all():
        return None
    kept = np.append(True, inside.all(axis=1)).view(np.uint8).take(np.asarray(parts, np.uint16))
    return cv2.erode(kept, np.ones((3, 3), np.uint8))


def _stands_out(sprite: Array, alpha: Array, under: Array) -> bool:
    """Whether enough of the flame is solid, and redder than the ground behind it."""
    solid = (alpha >= 0.55).view(np.uint8)
    if cv2.countNonZero(solid) < max(_LEAST_SOLID, 0.3 * np.count_nonzero(alpha >= VISIBLE)):
        return False
    red, _, _, opacity = cv2.mean(sprite, solid)
    return bool((red / opacity) ** (1 / _GAMMA) - cv2.mean(under, solid)[0] / 255 > 0.27)


def _three(plane: Array) -> Array:
    return cv2.cvtColor(plane, cv2.COLOR_GRAY2RGB)


def _optics(under: Array) -> tuple[float, float]:
    """The blur, in pixels, and the noise, in grey levels, of the picture where the flame goes."""
    grey = cv2.cvtColor(under[-96:, :96], cv2.COLOR_RGB2GRAY).astype(np.float32)
    smooth = cv2.blur(grey, (3, 3))
    fine, coarse = cv2.absdiff(grey, smooth), cv2.absdiff(smooth, cv2.blur(smooth, (5, 5)))
    crispness = cv2.mean(fine)[0] / (cv2.mean(coarse)[0] + 0.1)
    spots = np.sort(fine[::4, ::4], axis=None)
    return min(max(1.1 - crispness * 0.7, 0), 0.8), min(float(spots[len(spots) // 2]) * 0.6, 3)


def _uncovered(under: Array, cover: float) -> Array:
    """Let the background's own brighter leaves stand in front of the flame's base."""
    grey = cv2.cvtColor(under, cv2.COLOR_RGB2GRAY).astype(np.float32)
    reach = max(len(grey) // 12, 2) * 2 + 1
    leaves: Array = cv2.blur(grey, (2, 2)) - cv2.blur(grey, (reach, reach))
    leaves /= cv2.meanStdDev(leaves)[1].item() + 1.5
    rise = np.arange(len(grey), dtype=np.float32)[::-1, None] / ((len(grey) - 1) * cover)
    uncovered: Array = (rise * 4 - 1 - leaves * 1.5).clip(0, 1)
    return uncovered


def _add_glow(canvas: Array, alpha: Array, left: int, top: int, strength: float) -> None:
    """Light the surroundings in proportion to how much they reflect, and the more if it is dark."""
    height, width = alpha.shape
    spread = math.sqrt(float(alpha.sum())) * 0.35 + 2
    reach = int(spread * 2.2)
    step = max(int(spread / 3), 1)
    padded = cv2.copyMakeBorder(alpha, reach, reach, reach, reach, cv2.BORDER_CONSTANT)
    small = cv2.resize(padded, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    small = (
        cv2.GaussianBlur(small, (0, 0), spread / step, borderType=cv2.BORDER_CONSTANT) - 0.012
    ).clip(0)
    x0, y0 = max(left - reach, 0), max(top - reach, 0)
    lit = canvas[y0 : top + height + reach, x0 : left + width + reach]
    halo = cv2.resize(small, (padded.shape[1], padded.shape[0]))
    halo = halo[y0 - top + reach :, x0 - left + reach :][: lit.shape[0], : lit.shape[1]]
    light = cv2.multiply(lit, lit, scale=255**-2, dtype=cv2.CV_32F)  # Near enough to linear.
    ambient = cv2.mean(light)[1]
    reflected = (cv2.cvtColor(light, cv2.COLOR_RGB2GRAY) * (0.3 / (ambient + 0.05)) + 0.04) * halo
    light += cv2.merge([reflected * (strength * tint) for tint in _GLOW_COLOUR])
    cv2.convertScaleAbs(cv2.sqrt(light, light), lit, alpha=255)
