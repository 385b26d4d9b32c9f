"""The small record that stands for an image in every comparison."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from firedata.analysis.scenes import keypoints
from firedata.analysis.scenes.borders import content_window, corner_fill
from firedata.analysis.scenes.keypoints import KEYPOINT, QUOTAS, find_keypoints
from firedata.core.errors import BadInput
from firedata.core.findings import Finding
from firedata.core.samples import ImageFile
from firedata.imaging import pixels
from firedata.imaging.exif import capture_of
from firedata.imaging.pixels import Array, decode, halvings_for
from firedata.runtime.cache import key_of, recall, remember, stamp_of
from firedata.runtime.parallel import parallel_stream
from firedata.runtime.settings import report_progress

SIDE = 80

_FREQUENCIES = 14
_V, _U = np.mgrid[:_FREQUENCIES, :_FREQUENCIES]
_KEPT = (np.hypot(_U, _V) < _FREQUENCIES) & (np.hypot(_U, _V) > 2)
_WEIGHTS = np.array([0.3, 0.7, 1], np.float32)[_U.clip(0, 2)]  # All landscapes have level bands.
MIRRORED_LAYOUT = (1 - _U % 2 * 2)[_KEPT].astype(np.int8)  # Times a layout gives its mirror's.

_BINS = 6, 11, 11
# Chroma on a square-root scale, since most of any photo is close to grey.
_CHROMA = np.arange(256) - 128
_CHROMA = (128 + np.sign(_CHROMA) * np.sqrt(np.abs(_CHROMA)) * 14).clip(0, 255)
_PALETTE_SCALE = np.stack([np.arange(256), _CHROMA, _CHROMA], 1).astype(np.uint8)[None]

LOOK = np.dtype(
    [
        ("window", "f4", 4),  # The picture inside any bars: left, top, right, bottom in pixels.
        ("capture", "f8", 3),  # From EXIF: seconds, latitude and longitude, or NaN.
        ("count", "i4"),  # Of the keypoints in use.
        ("keypoints", KEYPOINT, sum(QUOTAS)),
        ("grey", "u1", (SIDE, SIDE)),  # The window, squeezed to a square.
        ("fill", "u1", SIDE * SIDE // 8),  # Packed bits: where `grey` is flat up to a corner.
        ("layout", "i1", _KEPT.sum()),  # Its coarse detail, as a vector of length 127.
        ("palette", "u1", math.prod(_BINS)),  # The roots of its colours' shares, times 255.
    ]
)


def looks_of(
    images: Sequence[ImageFile], digests: Sequence[str]
) -> tuple[Array, dict[int, Finding]]:
    """An array of `LOOK`, and why each damaged image has a blank one, by its position."""
    looks = np.zeros(len(images), LOOK)
    rows = looks.view(np.uint8).reshape(len(looks), LOOK.itemsize)
    keys = [key_of("look", stamp(), digest) for digest in digests]
    missing = dict.fromkeys(range(len(images)))
    for item, record in recall(keys):
        rows[item] = np.frombuffer(record, np.uint8)
        del missing[item]
    damaged, new = {}, {}
    with parallel_stream(
        _look_or_damage,
        [images[item] for item in missing],
        lambda done: report_progress("Looking", done, len(missing)),
        bound="mixed",
        portable=True,
    ) as results:
        for item, found in zip(missing, results, strict=True):
            if isinstance(found, Finding):
                damaged[item] = found
                looks["window"][item], looks["capture"][item] = (0, 0, 1, 1), np.nan
                continue
            rows[item], new[keys[item]] = np.frombuffer(found, np.uint8), found
            if len(new) == 256:
                remember(new)
                new.clear()
    remember(new)
    return looks, damaged


@cache
def stamp() -> bytes:
    """Changes with the code or the libraries that scenes are found by."""
    folders = (Path(file).parent for file in (__file__, pixels.__file__))
    code = stamp_of(file for folder in folders for file in folder.glob("*.py"))
    return key_of(code, cv2.__version__, np.__version__)


def detail(grey: Array, coarse: float) -> Array:
    """Band-pass a picture up to a blur of `coarse` pixels, and even out its contrast.

    So no one bright thing rules. Contrast under one grey level is not raised: a sky stays flat.
    """
    grey = grey.astype(np.float32)
    reach = int(coarse * 2) * 2 + 1
    band = cv2.GaussianBlur(grey, (5, 5), 0.7) - cv2.GaussianBlur(grey, (reach + 4,) * 2, coarse)
    evened: Array = band / np.sqrt(cv2.blur(band * band, (reach, reach)) + 1)
    return evened


def squared(grey: Array, side: int) -> Array:
    return cv2.resize(grey, (side, side), interpolation=cv2.INTER_AREA)


def _look_or_damage(image: ImageFile) -> bytes | Finding:
    halvings = halvings_for(0.9 * keypoints.SIDE / math.sqrt(image.width * image.height))
    try:
        colour = decode(image, halvings)
    except BadInput as error:
        return error.findings[0]
    grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
    x0, y0, x1, y1 = window = content_window(grey)
    found, small = find_keypoints(grey[y0:y1, x0:x1]), squared(grey[y0:y1, x0:x1], SIDE)
    look = np.zeros((), LOOK)
    look["window"] = [edge << halvings for edge in window]
    look["capture"] = capture_of(image)
    look["count"], look["keypoints"][: len(found)] = len(found), found
    look["grey"], look["fill"] = small, np.packbits(corner_fill(small))
    look["layout"], look["palette"] = _layout(small), _palette(colour[y0:y1, x0:x1])
    return look.tobytes()


def _layout(grey: Array) -> Array:
    waves = (cv2.dct(detail(squared(grey, 32), 2.5))[:_FREQUENCIES, :_FREQUENCIES] * _WEIGHTS)[
        _KEPT
    ]
    layout: Array = (waves * 127 / (np.linalg.norm(waves) + 1e-3)).round()
    return layout


def _palette(colour: Array) -> Array:
    small = cv2.LUT(cv2.cvtColor(cv2.resize(colour, (48, 48)), cv2.COLOR_RGB2YCrCb), _PALETTE_SCALE)
    counts = cv2.calcHist([small], [0, 1, 2], None, _BINS, [0, 256] * 3)
    palette: Array = (np.sqrt(counts.ravel()) * 255 / 48).round()
    return palette
