"""Learn an image's size, format and soundness from its two ends, without decoding it."""

import os
import struct
from typing import TYPE_CHECKING, BinaryIO

from firedata.core.errors import BadFile
from firedata.core.samples import ImageFile

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile as OpenImage

MAX_PIXELS = 170_000_000
MAX_BYTES = 1 << 30

JPEG_END = b"\xff\xd9"
_PNG_END = b"IEND\xaeB`\x82"
_PNG_TAIL = 70_000  # Bytes: room for the largest EXIF block after the pixels.
_FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_ORIENTATION_TAG = 0x0112

# The only Pillow plugins that ever see a user's file: some others run outside programs.
PILLOW_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF", "GIF", "PPM", "AVIF")

SUFFIXES = {
    ".jpg": "jpeg",
    ".jpeg": "jpeg",
    ".jpe": "jpeg",
    ".jfif": "jpeg",
    ".mpo": "jpeg",
    ".png": "png",
    ".bmp": "bmp",
    ".webp": "webp",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".gif": "gif",
    ".ppm": "ppm",
    ".pgm": "ppm",
    ".avif": "avif",
    ".heic": "heic",  # Listed so that it is refused by name instead of passed over.
}


class NotAnImage(BadFile):
    """The content is in no known image format."""


def probe(path: str) -> ImageFile:
    """Describe an image file. Raises `BadFile` if it is cut short, too large or not an image."""
    with open(path, "rb", buffering=4096) as file:
        nbytes = os.fstat(file.fileno()).st_size
        if nbytes > MAX_BYTES:
            raise BadFile(f"the file has {nbytes:,} bytes; the limit is {MAX_BYTES:,}")
        if file.read(2) == b"\xff\xd8":
            return _probe_jpeg(file, path, nbytes)
        return _probe_other(file, path, nbytes)


def _check_size(width: int, height: int) -> None:
    if not width or not height:
        raise BadFile("the header gives no image size")
    if width * height > MAX_PIXELS:
        raise BadFile(f"the image is {width}x{height}; the limit is {MAX_PIXELS:,} pixels")


def _probe_jpeg(file: BinaryIO, path: str, nbytes: int) -> ImageFile:
    # Walking the markers here takes a tenth of the time that opening the file in Pillow does.
    width = height = orientation = marker = 0
    position = 2
    while marker != 0xDA:
        file.seek(position)
        head = file.read(10)
        if len(head) < 10:
            raise BadFile("the JPEG is cut short inside its header")
        if head[0] != 0xFF or head[1] in (0x00, 0xFF):  # Padding between segments.
            position += 1
            if position > 1 << 24:
                raise BadFile("the JPEG header is damaged")
            continue
        marker, length = head[1], head[2] << 8 | head[3]
        if marker in _FRAME_MARKERS:
            height, width = head[5] << 8 | head[6], head[7] << 8 | head[8]
        elif marker == 0xE1 and head[4:] == b"Exif\0\0" and not orientation:
            orientation = _exif_orientation(file.read(max(length - 8, 0)))
        position += 2 + length
    _check_size(width, height)
    if orientation >= 5:
        width, height = height, width
    file.seek(-2, os.SEEK_END)
    end = None if file.read(2) == JPEG_END else _find_jpeg_end(file, position)
    return ImageFile(path, width, height, "jpeg", nbytes, orientation or 1, end)


def _find_jpeg_end(file: BinaryIO, scan_start: int) -> int:
    """Where the picture data ends, in a file that has bytes after its end marker or lacks it."""
    file.seek(0)
    data = file.read()
    if (end := data.find(JPEG_END, scan_start)) >= 0:
        return end
    import simplejpeg

    data = data.rstrip(b"\xff")
    try:
        # Zeros decode as picture data, so they must not stand in for the missing part.
        simplejpeg.decode_jpeg(data.rstrip(b"\0") + JPEG_END, "GRAY", min_width=1, strict=True)
    except ValueError:
        raise BadFile("the JPEG is truncated: its picture data stops before the end") from None
    return len(data)


def _exif_orientation(tiff: bytes) -> int:
    order = "<" if tiff[:2] == b"II" else ">"
    try:
        (start,) = struct.unpack_from(order + "I", tiff, 4)
        (entries,) = struct.unpack_from(order + "H", tiff, start)
        for offset in range(start + 2, start + 2 + 12 * entries, 12):
            tag, kind = struct.unpack_from(order + "HH", tiff, offset)
            if tag == _ORIENTATION_TAG:
                (value,) = struct.unpack_from(order + "HI"[kind == 4], tiff, offset + 8)
                return int(value) if 1 <= value <= 8 else 1
    except struct.error:
        pass  # Viewers and trainers ignore damaged EXIF too.
    return 1


def _probe_other(file: BinaryIO, path: str, nbytes: int) -> ImageFile:
    from PIL import Image, ImageOps, UnidentifiedImageError

    file.seek(max(nbytes - _PNG_TAIL, 0))
    tail = file.read()
    whole_png = tail.endswith(_PNG_END)
    try:
        with Image.open(file, formats=["PNG"] if whole_png else PILLOW_FORMATS) as image:
            _check_size(*image.size)
            deep = _is_deep(image)
            # A PNG's own getexif() decodes the whole picture to look for a late EXIF chunk.
            late = not whole_png or b"eXIf" in tail or b"Raw profile type exif" in tail
            exif = image.getexif() if late else Image.Image.getexif(image)
            orientation = exif.get(_ORIENTATION_TAG, 1)
            orientation = orientation if orientation in range(1, 9) else 1
            size = image.size
            if orientation != 1 or not whole_png:
                size = ImageOps.exif_transpose(image).size
            return ImageFile(path, *size, str(image.format).lower(), nbytes, orientation, deep=deep)
    except UnidentifiedImageError:
        cause = "the file is empty" if not nbytes else "not a JPEG, PNG, BMP, WebP, TIFF or GIF"
        file.seek(0)
        if file.read(4) in (b"II*\0", b"MM\0*"):
            cause = "a TIFF that is damaged, or has other samples than 8 or 16 bits or grey float32"
        raise NotAnImage(cause) from None
    except Image.DecompressionBombError:
        raise BadFile(f"the image is over the limit of {MAX_PIXELS:,} pixels") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise BadFile(f"the image is truncated or damaged ({error})") from None


def _is_deep(image: OpenImage) -> bool:
    """Whether samples have more than 8 bits. Pillow calls 16-bit colour RGB, and reads it so."""
    packing = str(image.tile[0].args) if image.tile and image.format in ("PNG", "TIFF") else ""
    return image.mode[0] in "IF" or ";16" in packing
