"""Draw a plume: puffs that rise from a point, drift with the wind, swell and thin out."""

from typing import NamedTuple

import cv2
import numpy as np

from firedata.imaging.pixels import Array

_SIDE, _PUFFS, _PARTICLES, _AGES = 192, 220, 40, 4


class Plume(NamedTuple):
    """(height, width) float32 maps, with no trace of what lay behind the smoke."""

    depth: Array  # Optical depth: the opacity is 1 - exp(-depth).
    shade: Array  # Brightness, about 1 on average.


def simulate(rng: np.random.Generator) -> Plume:
    """A plume that drifts to the right, cut to its extent."""
    age = rng.random(_PUFFS) ** rng.uniform(0.8, 1.4)
    wind, ceiling = rng.uniform(0, 1.6) ** 1.5, rng.uniform(0.3, 2.5)
    rise = ceiling * np.tanh(age**0.7 / ceiling)
    sway = np.sin(age * rng.uniform(3, 9) + rng.uniform(0, 6)) * age * rng.uniform(0, 0.12)
    radius = rng.uniform(0.015, 0.05) + age * rng.uniform(0.1, 0.3)
    centres = np.column_stack([wind * age**1.3 + sway, -rise])
    centres[:, 0] += rng.uniform(-1, 1, _PUFFS) * rng.uniform(0, 0.6) ** 3  # A line of fire.
    centres += rng.normal(0, 0.6, (_PUFFS, 2)) * radius[:, None]
    around = rng.normal(0, 0.3, (_PUFFS, _PARTICLES, 2)) * radius[:, None, None]
    points = centres[:, None] + around
    low = points.min(axis=(0, 1))
    scale = _SIDE * 0.76 / np.ptp(points, axis=(0, 1)).max()
    cells = ((points - low) * scale + _SIDE * 0.12).astype(int)
    mass = rng.lognormal(0, 0.3, _PUFFS) * radius ** rng.uniform(0.4, 1.2)
    depth, softness = np.zeros((_SIDE, _SIDE), np.float32), rng.uniform(0.1, 0.22)
    veil = rng.uniform(0.4, 0.8)  # The share that has spread out between the billows.
    for group in np.array_split(np.argsort(age), _AGES):
        places = (cells[group, :, 1] * _SIDE + cells[group, :, 0]).ravel()
        layer = np.bincount(places, np.repeat(mass[group], _PARTICLES), _SIDE**2).astype(np.float32)
        sigma = max(float(radius[group].mean() * scale * softness), 0.8)
        billows = cv2.GaussianBlur(layer.reshape(_SIDE, _SIDE), (0, 0), sigma)
        depth += billows * (1 - veil) + cv2.GaussianBlur(billows, (0, 0), min(sigma * 3, 7)) * veil
    rows, columns = np.indices(depth.shape, np.float32)
    depth[:] = cv2.remap(
        depth, columns + _eddies(rng) * 3, rows + _eddies(rng) * 3, cv2.INTER_LINEAR
    )
    depth *= np.exp(_eddies(rng) * rng.uniform(0.1, 0.3))
    depth /= np.quantile(depth[depth > depth.max() * 0.02], 0.8)
    # The side of each billow that faces the sun is brighter.
    sunward = np.roll(depth, (3, int(rng.integers(-3, 4))), axis=(0, 1))
    shade = 1 + (np.sqrt(depth) - np.sqrt(sunward)).clip(-0.5, 0.5) * rng.uniform(0.1, 0.5)
    x, y, width, height = cv2.boundingRect((depth > 0.02).view(np.uint8))
    window = np.s_[y : y + height, x : x + width]
    return Plume((depth[window] - 0.02).clip(0), shade[window].astype(np.float32))


def _eddies(rng: np.random.Generator) -> Array:
    """Noise of about unit size, with detail at several scales as turbulence has."""
    layers = (rng.standard_normal((n, n), np.float32) * (10 / n) ** 0.6 for n in (10, 20, 40, 80))
    noise: Array = np.sum(
        [cv2.resize(n, (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC) for n in layers], axis=0
    )
    return noise * 0.8
