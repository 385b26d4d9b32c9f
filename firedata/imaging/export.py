"""Put an image where a trainer will read it, in a form that the trainer has no cause to rewrite."""

import shutil
from pathlib import Path

from firedata.core.samples import ImageFile
from firedata.imaging.probe import JPEG_END

SUFFIX_OF = {"jpeg": ".jpg", "png": ".png", "bmp": ".bmp", "webp": ".webp", "tiff": ".tiff"}


def export_format(image: ImageFile, accepted: frozenset[str]) -> str:
    """The image's own format if it can stay in it, else a lossless one where that is accepted."""
    if image.format in accepted and (image.orientation == 1 or image.format == "jpeg"):
        return image.format
    return "png" if "png" in accepted else "jpeg"


def export_image(image: ImageFile, target: str, file_format: str, *, move: bool = False) -> None:
    """Write an upright, cleanly ended copy: byte for byte unless something must change."""
    if image.orientation != 1 or image.format != file_format:
        from firedata.imaging.encoding import encode_jpeg, encode_png
        from firedata.imaging.pixels import decode

        pixels = decode(image)
        jpeg = file_format == "jpeg"
        Path(target).write_bytes(
            encode_jpeg(pixels, full_colour=True) if jpeg else encode_png(pixels)
        )
    elif move and image.jpeg_end is None:
        shutil.move(image.path, target)
    else:
        # For files of a photo's size, shutil's checks cost more than its system call saves.
        with open(image.path, "rb", buffering=0) as source, open(target, "wb", 4096) as copy:
            content = source.readall()
            copy.write(content if image.jpeg_end is None else content[: image.jpeg_end] + JPEG_END)
