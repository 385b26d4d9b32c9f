"""Encode pictures, and save them."""

import zlib
from pathlib import Path

import cv2
import numpy as np
import simplejpeg

from firedata.core.samples import ImageFile
from firedata.imaging.pixels import Array
from firedata.imaging.planes import Planes

QUALITY = 95

_PNG_HEADER = 33  # Bytes.


def encode_jpeg(pixels: Array, *, full_colour: bool = False, quality: int = QUALITY) -> bytes:
    subsampling = "444" if full_colour else "420"
    data: bytes = simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), quality, "RGB", subsampling)
    return data


def encode_png(pixels: Array) -> bytes:
    """Encode grey, RGB or RGBA pixels."""
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(
            pixels, cv2.COLOR_RGB2BGR if pixels.shape[2] == 3 else cv2.COLOR_RGBA2BGRA
        )
    return cv2.imencode(".png", pixels)[1].tobytes()


def with_png_text(png: bytes, key: str, utf8: bytes) -> bytes:
    """Add a text chunk after the header. OpenCV, which cannot, encodes far faster than Pillow."""
    chunk = b"iTXt" + key.encode() + bytes(5) + utf8
    framed = (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    return png[:_PNG_HEADER] + framed + png[_PNG_HEADER:]


def save_jpeg(picture: Array | Planes, path: Path) -> ImageFile:
    if isinstance(picture, Planes):
        luma, (height, width) = picture.luma, picture.luma.shape
        if height % 2 or width % 2:  # The encoder reads as far as the next even row and column.
            luma = np.pad(luma, (0, 1), "edge")[:height, :width]
        data = simplejpeg.encode_jpeg_yuv_planes(luma, picture.blue, picture.red, QUALITY)
    else:
        data, (height, width) = encode_jpeg(picture), picture.shape[:2]
    return ImageFile(str(path), width, height, "jpeg", path.write_bytes(data))
