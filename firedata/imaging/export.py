"""Put an image where a trainer will read it, in a form that the trainer has no cause to rewrite."""

import shutil

from firedata.core.errors import BadInput
from firedata.core.samples import ImageFile
from firedata.imaging.damage import has_hole
from firedata.imaging.probe import JPEG_END

SUFFIX_OF = {"jpeg": ".jpg", "png": ".png", "bmp": ".bmp", "webp": ".webp", "tiff": ".tiff"}


def export_format(image: ImageFile, accepted: frozenset[str]) -> str:
    """The image's own format if it can stay in it, else a lossless one where that is accepted."""
    stays = not image.deep and (image.orientation == 1 or image.format == "jpeg")
    return (
        image.format
        if stays and image.format in accepted
        else "png"
        if "png" in accepted
        else "jpeg"
    )


def is_copied(image: ImageFile, accepted: frozenset[str]) -> bool:
    """Whether an export has the very bytes of the image."""
    return (
        image.format in accepted and image.orientation == 1 and not (image.deep or image.jpeg_end)
    )


def export_image(image: ImageFile, target: str, file_format: str, *, move: bool = False) -> bytes:
    """Write an upright, 8-bit, cleanly ended copy, and return its content.

    It is the same bytes unless something must change. With `move`, the source may be consumed.
    """
    if image.orientation != 1 or image.deep or image.format != file_format:
        from firedata.imaging.encoding import encode_jpeg, encode_png
        from firedata.imaging.pixels import decode

        pixels, jpeg = decode(image), file_format == "jpeg"
        content = encode_jpeg(pixels, full_colour=True) if jpeg else encode_png(pixels)
    else:
        # For files of a photo's size, shutil's checks cost more than its system call saves.
        with open(image.path, "rb", buffering=0) as source:
            content = source.readall()
        if image.jpeg_end is not None:
            content = content[: image.jpeg_end] + JPEG_END
        elif move:
            shutil.move(image.path, target)
            return content
        if file_format == "jpeg" and has_hole(content):
            from firedata.imaging.pixels import damage_in

            if finding := damage_in(image):
                raise BadInput([finding])
    with open(target, "wb", 4096) as copy:
        copy.write(content)
    return content
