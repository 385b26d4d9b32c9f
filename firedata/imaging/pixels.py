"""Decode and scale pixels."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray

from firedata.core.boxes import ORIENTATIONS
from firedata.core.errors import BadFile
from firedata.core.samples import ImageFile
from firedata.imaging.probe import PILLOW_FORMATS

Array = NDArray[Any]

PAD_GREY = 114  # What YOLOv5 and Ultralytics pad with.


def decode(image: ImageFile, halvings: int = 0, *, grey: bool = False) -> Array:
    """The upright pixels, halved in size `halvings` times. JPEGs decode straight to that scale."""
    try:
        if image.format == "jpeg":
            direct = min(halvings, 3)
            pixels = _decode_jpeg(image, direct, grey)
            halvings -= direct
        else:
            pixels = open_with_pillow(image.path, "L" if grey else "RGB")
    except (ValueError, SyntaxError, OSError) as error:
        raise BadFile(f"{image.shown}: the image cannot be decoded ({error})") from None
    for _ in range(halvings):
        pixels = halve(pixels)
    return pixels


def _decode_jpeg(image: ImageFile, halvings: int, grey: bool) -> Array:
    data = Path(image.path).read_bytes()
    width, height = (-(-side >> halvings) for side in (image.width, image.height))
    stored = (height, width) if image.orientation >= 5 else (width, height)
    try:
        pixels: Array = simplejpeg.decode_jpeg(
            data, "GRAY" if grey else "RGB", min_width=stored[0], min_height=stored[1]
        )
        pixels = orient(pixels[..., 0] if grey else pixels, image.orientation)
    except ValueError as error:
        if "premature end" in str(error).lower() and image.jpeg_end is None:
            raise
        # Unusual chroma layouts and harmless stray bytes, which trainers read without complaint.
        flags = cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_COLOR
        found = cv2.imdecode(np.frombuffer(data + b"\xff\xd9", np.uint8), flags)
        if found is None:
            raise
        pixels = found if grey else cv2.cvtColor(found, cv2.COLOR_BGR2RGB)
    return scale_to(pixels, width, height)


def open_with_pillow(path: str, mode: str) -> Array:
    from PIL import Image, ImageOps

    with Image.open(path, formats=PILLOW_FORMATS) as file:
        image = ImageOps.exif_transpose(file)
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey instead of scaling it.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    elif image.mode == "P":
        image = image.convert("RGBA")
    return np.array(image.convert(mode))


def jpeg_table(image: ImageFile) -> list[int] | None:
    """How coarsely a JPEG's brightness was quantised."""
    from PIL import JpegImagePlugin

    if image.format != "jpeg":
        return None
    with JpegImagePlugin.JpegImageFile(image.path) as file:
        return file.quantization.get(0)


def orient(pixels: Array, orientation: int) -> Array:
    """Apply an EXIF orientation (1-8)."""
    transpose, mirror_x, mirror_y = ORIENTATIONS[orientation]
    if transpose:
        pixels = cv2.transpose(pixels)
    if mirror_x or mirror_y:
        pixels = cv2.flip(pixels, -1 if mirror_x and mirror_y else int(mirror_x))
    return pixels


def halve(pixels: Array) -> Array:
    """Average 2x2 blocks. An odd side rounds up, as it does in a JPEG decoded at half scale."""
    height, width = pixels.shape[:2]
    if height % 2 or width % 2:
        pixels = cv2.copyMakeBorder(pixels, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    return cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def halvings_for(scale: float) -> int:
    """How often an image can be halved and stay at or above `scale`."""
    return max(int(1 / scale + 1e-9).bit_length() - 1, 0)


def scale_to(pixels: Array, width: int, height: int) -> Array:
    """Resize with no aliasing."""
    if pixels.shape[:2] == (height, width):
        return pixels
    shrinking = width < pixels.shape[1] or height < pixels.shape[0]
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return cv2.resize(pixels, (width, height), interpolation=method)


def fitted_size(width: int, height: int, long_side: int) -> tuple[int, int]:
    scale = long_side / max(width, height)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def decode_to(image: ImageFile, width: int, height: int) -> Array:
    """The whole picture at the given size."""
    scale = max(width / image.width, height / image.height)
    return scale_to(decode(image, halvings_for(scale)), width, height)
