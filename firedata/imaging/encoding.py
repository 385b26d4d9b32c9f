"""Encode pictures, and save them."""

from pathlib import Path

import cv2
import numpy as np
import simplejpeg

from firedata.core.samples import ImageFile
from firedata.imaging.pixels import Array
from firedata.imaging.planes import Planes

QUALITY = 95


def encode_jpeg(pixels: Array, *, full_colour: bool = False) -> bytes:
    subsampling = "444" if full_colour else "420"
    data: bytes = simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), QUALITY, "RGB", subsampling)
    return data


def encode_png(pixels: Array) -> bytes:
    """Encode grey, RGB or RGBA pixels."""
    if pixels.ndim == 3:
        pixels = pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
    return cv2.imencode(".png", pixels)[1].tobytes()


def save_jpeg(picture: Array | Planes, path: Path) -> ImageFile:
    if isinstance(picture, Planes):
        luma, (height, width) = picture.luma, picture.luma.shape
        if height % 2 or width % 2:  # The encoder reads as far as the next even row and column.
            luma = np.pad(luma, (0, 1), "edge")[:height, :width]
        data = simplejpeg.encode_jpeg_yuv_planes(luma, picture.blue, picture.red, QUALITY)
    else:
        data, (height, width) = encode_jpeg(picture), picture.shape[:2]
    return ImageFile(str(path), width, height, "jpeg", path.write_bytes(data))
