"""Decode and scale pixels."""

import io
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray

from firedata.core.boxes import ORIENTATIONS
from firedata.core.errors import BadInput
from firedata.core.findings import Finding, Kind
from firedata.core.samples import ImageFile
from firedata.imaging.damage import damage
from firedata.imaging.probe import JPEG_END, PILLOW_FORMATS

Array = NDArray[Any]

PAD_GREY = 114  # What YOLOv5 and Ultralytics pad with.


def decode(image: ImageFile, halvings: int = 0, *, grey: bool = False) -> Array:
    """The upright pixels as uint8: (height, width, 3) in RGB, or (height, width) if `grey`.

    Each side is halved `halvings` times, rounding up. Raises `BadInput` for a damaged file.
    """
    try:
        if image.format == "jpeg":
            direct = min(halvings, 3)
            pixels = _decode_jpeg(image, direct, grey)
            halvings -= direct
        elif image.deep:
            pixels = _decode_deep(image, grey)
        else:
            pixels = open_with_pillow(image.path, "L" if grey else "RGB")
    except (ValueError, SyntaxError, OSError) as error:
        detail = f"the image is damaged ({error})"
        raise BadInput([Finding(Kind.BAD_IMAGE, image.shown, detail)]) from None
    for _ in range(halvings):
        pixels = halve(pixels)
    return pixels


def damage_in(image: ImageFile) -> Finding | None:
    """Decode an image as cheaply as can be, to learn whether it is damaged."""
    try:
        decode(image, 3, grey=True)
    except BadInput as error:
        return error.findings[0]
    return None


def _decode_jpeg(image: ImageFile, halvings: int, grey: bool) -> Array:
    data = Path(image.path).read_bytes()
    if image.jpeg_end is not None:
        data = data[: image.jpeg_end] + JPEG_END
    width, height = (-(-side >> halvings) for side in (image.width, image.height))
    stored = (height, width) if image.orientation >= 5 else (width, height)
    try:
        pixels: Array = simplejpeg.decode_jpeg(
            data, "GRAY" if grey else "RGB", min_width=stored[0], min_height=stored[1]
        )
        warning = ""
    except ValueError as error:
        warning = str(error).rpartition("(): ")[2]
    if cause := damage(data, warning):
        raise ValueError(cause)
    if warning:  # Unusual chroma layouts and stray bytes, which trainers read without complaint.
        pixels = open_with_pillow(io.BytesIO(data), "L" if grey else "RGB")
    else:
        pixels = orient(pixels[..., 0] if grey else pixels, image.orientation)
    return scale_to(pixels, width, height)


def _decode_deep(image: ImageFile, grey: bool) -> Array:
    from PIL import Image, ImageOps

    with Image.open(image.path, formats=PILLOW_FORMATS) as file:
        if len(file.getbands()) == 1:
            levels = stretched(np.asarray(ImageOps.exif_transpose(file)))
            return levels if grey else cv2.cvtColor(levels, cv2.COLOR_GRAY2RGB)
    # Pillow keeps only the high byte of a colour image.
    found = cv2.imdecode(np.fromfile(image.path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if found is None:
        raise ValueError("its pixels cannot be read")
    return cv2.cvtColor(stretched(found), cv2.COLOR_BGR2GRAY if grey else cv2.COLOR_BGR2RGB)


def stretched(values: Array) -> Array:
    """Map an image of any depth linearly to uint8, its lowest value to 0 and its highest to 255.

    Both are taken after a 3x3 median, so that dead pixels do not set them. Nor does an extreme
    value that fills a quarter of the image's rim, as a map's "no data" does. Values that are not
    finite count as the lowest.
    """
    values = values.astype(np.float32)
    real = np.isfinite(values) & (np.abs(values) < 1e30)  # Maps mark gaps with the least float.
    values[~real] = values[real].min() if real.any() else 0
    smooth = cv2.medianBlur(values, 3)
    rim = np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])
    scene = smooth
    for extreme in (values.min(), values.max()):
        rest = scene[scene != extreme] if np.mean(rim == extreme) >= 0.25 else scene
        if rest.size and np.ptp(rest):
            scene = rest
    low, high = float(scene.min()), float(scene.max())
    high = high if high > low else float(values.max())
    levels: Array = ((values - low) * (255 / (high - low or 1))).clip(0, 255).round()
    return levels.astype(np.uint8)


def open_with_pillow(source: str | BinaryIO, mode: str) -> Array:
    """The upright pixels of a file, as uint8 in one of Pillow's modes."""
    from PIL import Image, ImageOps

    with Image.open(source, formats=PILLOW_FORMATS) as file:
        image = ImageOps.exif_transpose(file)
    return np.array((image.convert("RGBA") if image.mode == "P" else image).convert(mode))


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
