"""Tell, for each pixel in a box, how likely it is to be flame."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import msgspec
import numpy as np

from firedata.core.boxes import Box, Rect
from firedata.core.errors import BadOption
from firedata.core.samples import Origin
from firedata.formats.records import FORMAT, StoredOrigin, check_format
from firedata.imaging.pixels import Array
from firedata.imaging.shapes import bitmap_in
from firedata.runtime.outputs import StrPath
from firedata.steps.synthesis.patches import Measures, Patch, Window, cut_patch

Network = Sequence[tuple[Array, Array]]  # The weights and biases of each layer.


class _Formatted(msgspec.Struct):
    firedata_keyer: int


class _KeyerFile(msgspec.Struct):
    firedata_keyer: int
    credit: str
    networks: list[list[tuple[list[list[float]], list[float]]]]
    fitted_to: tuple[StoredOrigin, ...] = ()  # Absent in format 1.


class Keyer(NamedTuple):
    """Two small networks, of which the second corrects the first. With none, a colour rule."""

    networks: Sequence[Network] = ()
    fitted_to: Sequence[Origin] = ()  # The source files that it learnt from.

    def chances(self, patch: Patch) -> Array:
        """From 0 to 1 for each pixel of the patch; 0 outside its box."""
        left, top, right, bottom = patch.box
        chances = np.zeros(patch.pixels.shape[:2], np.float32)
        if self.networks:
            measures = Measures(patch)
            guess = predict(self.networks[0], measures.first)
            inside = predict(self.networks[1], measures.first, measures.context(guess))
            inside = inside.reshape(measures.shape)
        else:
            inside = colour_rule(patch.pixels[top:bottom, left:right]).astype(np.float32)
        chances[top:bottom, left:right] = inside
        return _with_cores(chances, patch.pixels) if self.networks else chances

    def key(self, pixels: Array, box: Box, within: Rect | None = None) -> tuple[Array, Window]:
        """The chances at the image's own scale, and the window of it that they cover."""
        patch = cut_patch(pixels, within or box.xyxy)
        x0, y0, x1, y1 = patch.window
        if box.mask:  # A person has keyed it already.
            drawn = bitmap_in(box, patch.window).astype(np.float32)
            return cv2.GaussianBlur(drawn, (3, 3), 0.5), patch.window
        chances = cv2.resize(self.chances(patch), (x1 - x0, y1 - y0))
        if box.polygons:
            outline = np.zeros(chances.shape, np.uint8)
            slack = max(round(min(box.width, box.height) * 0.08), 3)  # Outlines are drawn roughly.
            for polygon in box.polygons:
                points = (np.reshape(polygon, (-1, 2)) - (x0, y0)).astype(np.int32)
                cv2.fillPoly(outline, [points], (1,))
                cv2.polylines(outline, [points], True, (1,), slack)
            chances *= outline
        return chances, patch.window

    def mask(self, pixels: Array, boxes: Sequence[Box]) -> Array:
        """A full frame of uint8 in which flame is above 127."""
        mask = np.zeros(pixels.shape[:2], np.uint8)
        for box in boxes:
            chances, (x0, y0, x1, y1) = self.key(pixels, box)
            part = mask[y0:y1, x0:x1]
            np.maximum(part, cv2.convertScaleAbs(chances, alpha=255), out=part)
        return mask

    def encode(self, credit: str) -> bytes:
        def plain(array: Array) -> list:  # type: ignore[type-arg]
            return array.astype(float).round(4).tolist()  # type: ignore[no-any-return]

        networks = [[(plain(w), plain(b)) for w, b in network] for network in self.networks]
        return (
            msgspec.json.encode(
                _KeyerFile(FORMAT, credit, networks, tuple(map(StoredOrigin.of, self.fitted_to)))
            )
            + b"\n"
        )


def _with_cores(chances: Array, pixels: Array) -> Array:
    """White could be sky or a lamp. White with flame all round it is the flame's hottest part."""
    outside = cv2.copyMakeBorder((chances > 0.6).view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    cv2.floodFill(outside, np.zeros(np.add(outside.shape, 2), np.uint8), (0, 0), (2,))
    enclosed = cv2.erode((outside[1:-1, 1:-1] != 2).view(np.uint8), np.ones((3, 3), np.uint8))
    chances[(enclosed > 0) & (pixels[..., 0] > 234) & (pixels[..., 1] > 199)] = 1
    return chances


def predict(network: Network, *inputs: Array) -> Array:
    """The chances for rows of measures, which may come in several blocks of columns."""
    (weights, biases), (last_weights, last_bias) = network
    blocks = np.split(weights, np.cumsum([part.shape[1] for part in inputs[:-1]], dtype=int))
    hidden = inputs[0] @ blocks[0]
    for part, block in zip(inputs[1:], blocks[1:], strict=True):
        hidden += part @ block
    np.maximum(hidden, -biases, out=hidden)  # A ReLU whose bias is added after the next product.
    logits = hidden @ last_weights[:, 0] + (biases @ last_weights + last_bias)[0]
    chances: Array = 0.5 + 0.5 * np.tanh(logits / 2)
    return chances


def colour_rule(pixels: Array) -> Array:
    """Chen's rule: bright, red over green over blue, and saturated unless very bright."""
    red, green, blue = np.moveaxis(pixels.astype(np.float32), -1, 0)
    saturation = 1 - 3 * np.minimum(green, blue) / (red + green + blue + 1e-3)
    flame: Array = (
        (red > 135) & (red >= green) & (green > blue) & (saturation >= (255 - red) * 55 / 135 / 100)
    )
    return flame


def load_keyer(name: StrPath) -> Keyer:
    """`learned`, `rule`, or the path of a file written by `fit_keyer`."""
    if name == "rule":
        return Keyer()
    path = Path(__file__).with_name("keyer.json") if name == "learned" else Path(name)
    if not path.is_file():
        raise BadOption(f"--keyer takes learned, rule or a weights file; {name} is none of them.")
    try:
        check_format(msgspec.json.decode(path.read_bytes(), type=_Formatted).firedata_keyer, path)
        file = msgspec.json.decode(path.read_bytes(), type=_KeyerFile)
        first, second = (
            [(np.array(w, np.float32), np.array(b, np.float32)) for w, b in network]
            for network in file.networks
        )
        keyer = Keyer([first, second], [stored.origin() for stored in file.fitted_to])
        keyer.chances(cut_patch(np.zeros((8, 8, 3), np.uint8), (2, 2, 6, 6)))  # Do the shapes fit?
    except (ValueError, IndexError) as error:
        raise BadOption(f"{path} is not a keyer's weights file: {error}") from None
    return keyer
