"""Ways to alter a photo that leave it the same picture. Each takes RGB pixels and a `Random`."""

import cv2
import numpy as np


def cropped(pixels, rng):
    height, width = pixels.shape[:2]
    x0, y0, x1, y1 = (int(rng.uniform(0, 0.1) * side) for side in (width, height) * 2)
    return pixels[y0 : height - y1, x0 : width - x1]


def letterboxed(pixels, rng):
    gaps = [(max(pixels.shape) - side) // 2 for side in pixels.shape[:2]]
    pads = [(gap, gap) for gap in gaps] + [(0, 0)] * (pixels.ndim - 2)
    return np.pad(pixels, pads, constant_values=rng.choice([0, 114, 255]))


def resized(pixels, rng):
    scale = rng.uniform(0.4, 0.9)
    return cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def mirrored(pixels, rng):
    return pixels[:, ::-1]


def grey(pixels, rng):
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def _about_centre(pixels, matrix, border=cv2.BORDER_CONSTANT):
    size = pixels.shape[1::-1]
    centre = np.array(size) / 2
    return cv2.warpAffine(pixels, np.c_[matrix, centre - matrix @ centre], size, borderMode=border)


def _turn(degrees):
    return cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2]


def tilted(pixels, rng):
    return _about_centre(pixels, _turn(rng.choice([-1, 1]) * rng.uniform(5, 25)))


def quarter_turned(pixels, rng):
    return np.rot90(pixels, rng.choice([1, 3]))


def upside_down(pixels, rng):
    return rng.choice([pixels[::-1], pixels[::-1, ::-1]])


def sheared(pixels, rng):
    shear = np.array([[1, rng.choice([-1, 1]) * rng.uniform(0.1, 0.25)], [0, 1]])
    return _about_centre(pixels, rng.choice([shear, shear.T]))


def zoomed(pixels, rng):
    """A crop of 50 to 80% a side, enlarged to the photo's size."""
    height, width = pixels.shape[:2]
    share = rng.uniform(0.5, 0.8)
    x, y = (int(rng.uniform(0, 1 - share) * side) for side in (width, height))
    part = pixels[y : y + int(height * share), x : x + int(width * share)]
    return cv2.resize(part, (width, height))


def mirrored_and_tilted(pixels, rng):
    return tilted(pixels[:, ::-1], rng)


def tilted_with_reflected_corners(pixels, rng):
    return _about_centre(pixels, _turn(rng.uniform(-25, 25)), cv2.BORDER_REFLECT)


def tilted_on_white(pixels, rng):
    """Turned whole, on a canvas that grows to hold it."""
    from PIL import Image

    turned = Image.fromarray(pixels).rotate(rng.uniform(-25, 25), 2, True, fillcolor="white")
    return np.asarray(turned)


def cropped_unevenly(pixels, rng):
    height, width = pixels.shape[:2]
    across, down = (int(rng.uniform(0.5, 0.9) * side) for side in (width, height))
    x, y = rng.randint(0, width - across), rng.randint(0, height - down)
    return pixels[y : y + down, x : x + across]


def squared_and_augmented(pixels, rng):
    """Stretched to a square, then turned, sheared, zoomed and dimmed at once, as Roboflow can."""
    shear = np.array([[1, rng.uniform(-0.15, 0.15)], [rng.uniform(-0.15, 0.15), 1]])
    matrix = _turn(rng.uniform(-15, 15)) @ shear * rng.uniform(1, 1.25)
    square = _about_centre(cv2.resize(pixels, (640, 640)), matrix)
    return cv2.convertScaleAbs(square, alpha=rng.uniform(0.75, 1.25))


MILD = [cropped, resized, mirrored, grey, letterboxed]
WARPS = [tilted, quarter_turned, upside_down, sheared, zoomed]
OTHER_WARPS = [
    mirrored_and_tilted,
    tilted_with_reflected_corners,
    tilted_on_white,
    cropped_unevenly,
    squared_and_augmented,
]
