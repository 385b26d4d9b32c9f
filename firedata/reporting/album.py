"""The photos of a page. Each is embedded once, and all share a budget of bytes."""

import base64
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import simplejpeg

from firedata.core.boxes import Box
from firedata.core.errors import BadInput
from firedata.core.samples import ImageFile, Sample
from firedata.imaging.pixels import decode_to, fitted_size
from firedata.imaging.sheets import css_colour
from firedata.runtime.parallel import parallel_map

_BUDGET, _MOST_BYTES = 2_000_000, 45_000  # Of JPEG: for the page, and for one photo.
_MOST_BOXES, _BOXES_IN_ALL = 60, 2500


class Drawn(NamedTuple):
    """A box and the place of its label, in the image's pixels."""

    label: str
    colour: str
    dashed: bool
    x: int
    y: int
    width: int
    height: int
    text_x: int
    text_y: int


class Picture(NamedTuple):
    key: str
    name: str  # As a decisions file takes it.
    split: str
    width: int
    height: int
    font: int
    boxes: list[Drawn]


class Photo(NamedTuple):
    key: str
    url: str  # Empty if the image cannot be decoded.
    width: int
    height: int


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def name_of(sample: Sample) -> str:
    """What a decisions file calls a sample."""
    return sample.name if sample.generated else sample.root.file


class Album:
    def __init__(self, classes: Sequence[str]) -> None:
        self._ids = {label: number for number, label in enumerate(classes)}
        self._keys: dict[ImageFile, str] = {}
        self._boxes_left = _BOXES_IN_ALL

    def picture(self, sample: Sample, dashed: Sequence[Box] = ()) -> Picture:
        """A sample with its boxes, and with others that are drawn dashed."""
        image, drawn = sample.image, []
        font = max(round(max(image.width, image.height) / 20), 1)
        boxes = [*((box, True) for box in dashed), *((box, False) for box in sample.boxes)]
        for box, is_dashed in boxes[: min(_MOST_BOXES, self._boxes_left)]:
            x0, y0, x1, y1 = map(round, box.xyxy)
            text_x = max(min(x0, image.width - round(font * 0.6 * len(box.label))), 0)
            text_y = (
                min(y1 + font, image.height - font // 4) if is_dashed else max(y0 - font // 4, font)
            )
            colour = css_colour(self._ids.setdefault(box.label, len(self._ids)))
            drawn.append(
                Drawn(box.label, colour, is_dashed, x0, y0, x1 - x0, y1 - y0, text_x, text_y)
            )
        self._boxes_left -= len(drawn)
        key = self._keys.setdefault(image, f"photo{len(self._keys)}")
        return Picture(key, name_of(sample), sample.subset, image.width, image.height, font, drawn)

    def photos(self) -> list[Photo]:
        most = min(_BUDGET // max(len(self._keys), 1), _MOST_BYTES)
        urls = parallel_map(partial(_url, most), list(self._keys), "Drawing")
        return [
            Photo(key, url, i.width, i.height)
            for (i, key), url in zip(self._keys.items(), urls, strict=True)
        ]


def _url(most_bytes: int, image: ImageFile) -> str:
    side = min(round(3.8 * most_bytes**0.5), max(image.width, image.height))
    try:
        while True:
            pixels = np.ascontiguousarray(
                decode_to(image, *fitted_size(image.width, image.height, side))
            )
            if len(jpeg := simplejpeg.encode_jpeg(pixels, 55, "RGB", "420")) <= most_bytes:
                return data_url(jpeg, "jpeg")
            side = round(side * 0.92 * (most_bytes / len(jpeg)) ** 0.5)
    except BadInput:
        return ""
