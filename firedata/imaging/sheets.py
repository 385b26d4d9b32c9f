"""Pictures with their boxes drawn on, alone or as a contact sheet."""

import colorsys
import math
from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from firedata.core.boxes import Box
from firedata.core.samples import ImageFile, Sample
from firedata.imaging.encoding import encode_png
from firedata.imaging.pixels import Array, decode_to, fitted_size, scale_to
from firedata.runtime.parallel import parallel_map

# Colours that fire, smoke and forest do not have.
_FIRST_COLOURS = ((0, 240, 255), (255, 70, 255), (150, 255, 40), (90, 130, 255))

_CELL = 300
_PAPER = (36, 38, 42)


def class_colour(number: int) -> tuple[int, ...]:
    """The RGB colour of a class id. Past the first few, hues go round by the golden angle."""
    if number < len(_FIRST_COLOURS):
        return _FIRST_COLOURS[number]
    rgb = colorsys.hls_to_rgb(number * 0.381966 % 1, (0.6, 0.8, 0.7)[number % 3], 1)
    return tuple(round(255 * value) for value in rgb)


def css_colour(number: int) -> str:
    return f"#{bytes(class_colour(number)).hex()}"


def boxed(
    image: ImageFile, boxes: Sequence[Box], classes: Sequence[str], side: int, line: int = 1
) -> Array:
    """The image with its long side at `side`, and each box in its class's colour."""
    width, height = fitted_size(image.width, image.height, side)
    pixels = np.array(decode_to(image, width, height))
    for box in boxes:
        x0, y0, x1, y1 = map(
            round, box.moved(width / image.width, height / image.height, 0, 0).xyxy
        )
        colour = class_colour(classes.index(box.label))
        for gap in range(line):  # Outside the box, so that a small flame still shows.
            first = max(x0 - 1 - gap, 0), max(y0 - 1 - gap, 0)
            cv2.rectangle(
                pixels, first, (min(x1 + gap, width - 1), min(y1 + gap, height - 1)), colour
            )
    return pixels


def sample_picture(classes: Sequence[str], side: int, sample: Sample) -> Array:
    return boxed(sample.image, sample.boxes, classes, side)


def contact_sheet(samples: Sequence[Sample], classes: Sequence[str], columns: int = 4) -> bytes:
    """A PNG of the samples with their boxes, each captioned with its origin."""
    pictures = parallel_map(partial(sample_picture, classes, _CELL), samples, "Drawing")
    return sheet(pictures, [sample.origin.kind for sample in samples], columns)


def sheet(
    pictures: Sequence[Array], captions: Sequence[str], columns: int, side: int = _CELL
) -> bytes:
    """Lay RGB or RGBA pictures out in rows, shrunk to `side` at most."""
    columns = max(min(columns, len(pictures)), 1)
    rows = []
    for start in range(0, len(pictures), columns):
        fitted = [_on_paper(picture, side) for picture in pictures[start : start + columns]]
        row = np.full((max(map(len, fitted)) + 24, columns * (side + 6) + 6, 3), _PAPER, np.uint8)
        for number, picture in enumerate(fitted):
            left = 6 + number * (side + 6)
            row[20 : 20 + len(picture), left : left + picture.shape[1]] = picture
            caption = captions[start + number].encode("ascii", "replace").decode()
            font = cv2.FONT_HERSHEY_SIMPLEX
            cv2.putText(row, caption, (left, 14), font, 0.45, (220,) * 3, 1, cv2.LINE_AA)
        rows.append(row)
    return encode_png(np.concatenate(rows))


def _on_paper(picture: Array, side: int) -> Array:
    if picture.shape[2] == 4:
        alpha = picture[..., 3:] / 255
        picture = (picture[..., :3] * alpha + np.multiply((84, 122, 92), 1 - alpha)).astype(
            np.uint8
        )
    height, width = picture.shape[:2]
    return scale_to(
        picture, *fitted_size(width, height, min(side, math.ceil(max(width, height) * 2)))
    )
