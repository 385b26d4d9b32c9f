"""When and where a photo was taken, by its EXIF."""

import math
from contextlib import suppress
from datetime import UTC, datetime

from firedata.core.samples import ImageFile
from firedata.imaging.probe import PILLOW_FORMATS

_UNUSABLE = LookupError, TypeError, ValueError, ZeroDivisionError, OSError, SyntaxError


def capture_of(image: ImageFile) -> tuple[float, float, float]:
    """Seconds since 1970 on the camera's clock, and degrees north and east. NaN where unknown."""
    seconds = north = east = math.nan
    with open(image.path, "rb", buffering=0) as raw:
        head = raw.read(8192)
        head = head + raw.read(1 << 16) if b"Exif\0" in head else b""
    if image.format == "jpeg" and b"\x90\x03" not in head and b"\x03\x90" not in head:
        return seconds, north, east  # It lacks the tag of the time, and parsing is slow.
    from PIL import ExifTags, Image

    with suppress(*_UNUSABLE), Image.open(image.path, formats=PILLOW_FORMATS) as file:
        if "exif" not in file.info and image.format != "tiff":
            return seconds, north, east
        exif = file.getexif()
        taken = exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal]
        seconds = datetime.strptime(taken, "%Y:%m:%d %H:%M:%S").replace(tzinfo=UTC).timestamp()
        gps = exif.get_ifd(ExifTags.IFD.GPSInfo)
        north, east = (
            sum(float(part) / 60**place for place, part in enumerate(gps[tag]))
            * (-1 if gps[tag - 1] in "SW" else 1)
            for tag in (ExifTags.GPS.GPSLatitude, ExifTags.GPS.GPSLongitude)
        )
    # A receiver with no fix writes zeros.
    return (seconds, north, east) if north or east else (seconds, math.nan, math.nan)
