"""Read and write pictures whose pixels say which class is there."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageOps

from firedata.core.errors import BadFile, FiredataError
from firedata.core.samples import ImageFile, Sample
from firedata.imaging.outlines import object_area
from firedata.imaging.pixels import Array, open_with_pillow
from firedata.imaging.probe import PILLOW_FORMATS
from firedata.imaging.shapes import bitmap_in, window_of
from firedata.imaging.sheets import class_colour

_VOID = 255  # In an indexed mask, as VOC draws around its objects.
_MOST_INDEX, _MOST_FLAT = 31, 8  # For a grey mask to be indexed, and for any to have flat colours.


def read_mask(file: ImageFile) -> dict[str, Array]:
    """(height, width) booleans for each value but the background: an index, or a `#rrggbb`."""
    try:
        with Image.open(file.path, formats=PILLOW_FORMATS) as opened:
            image = ImageOps.exif_transpose(opened)
    except (OSError, ValueError) as error:
        raise BadFile(f"the mask cannot be decoded: {error}") from None
    lossy = file.format == "jpeg"
    if image.mode in ("1", "L") and not lossy:  # Most masks are plain, and need none of the rest.
        levels = np.asarray(image := image.convert("L"))
        if not any(image.histogram()[1:255]):
            return {"#ffffff": levels > 0} if levels.any() else {}
    if image.mode.startswith(("I", "F")):
        levels = np.asarray(image)
        image = Image.fromarray((levels / max(levels.max() / 255, 1)).round().astype(np.uint8))
    rgba = np.asarray(image.convert("RGBA"))
    colours = (rgba[..., :3] * (rgba[..., 3:] > 127)).astype(np.int32)
    if not colours.any() and 0 < (rgba[..., 3] > 127).mean() < 1:  # It is drawn in alpha alone.
        return {"#ffffff": rgba[..., 3] > 127}
    grey = np.ptp(colours, axis=2).max() <= 40 * lossy
    if image.mode == "P" and not grey and not colours[np.asarray(image) == 0].any():
        return _by_index(np.asarray(image))
    present = np.unique(packed := colours @ (65536, 256, 1))
    levels = present[(present > 0) & (present < 0xFFFFFF)] & 255
    if grey and not lossy and len(levels) > 0 and levels.max() <= _MOST_INDEX:
        return _by_index(colours[..., 0])
    if lossy or len(present) > _MOST_FLAT:  # Its edges are soft, or noisy.
        half = max(colours.max() / 2, _MOST_INDEX)
        strong = colours[..., :1].repeat(3, axis=2) > half if grey else colours > half
        packed = (strong * 255) @ (65536, 256, 1)
        present, counts = np.unique(packed, return_counts=True)
        present = present[counts >= counts[present > 0].max(initial=0) / 20]  # Less their fringes.
    return {f"#{value:06x}": packed == value for value in present.tolist() if value}


def is_flat(file: ImageFile) -> bool:
    """Whether a picture can be a mask: it has few colours, or nearly all are black or full."""
    try:
        pixels = open_with_pillow(file.path, "RGB")
    except OSError, ValueError:
        return True  # Reading it as a mask then names the damage.
    extreme = ((pixels < 24) | (pixels > 231)).all(axis=2).mean()
    return bool(extreme > 0.85 or Image.fromarray(pixels).getcolors(_MOST_INDEX + 2))


def _by_index(indexes: Array) -> dict[str, Array]:
    return {str(v): indexes == v for v in np.unique(indexes).tolist() if v not in (0, _VOID)}


def class_map(sample: Sample, classes: Sequence[str]) -> Array:
    """(height, width) uint8: 0, or a class id plus 1. A smaller object lies over a larger."""
    if len(classes) >= _VOID:
        raise FiredataError(f"A mask holds at most {_VOID - 1} classes. Choose some with --only.")
    painted = np.zeros((sample.image.height, sample.image.width), np.uint8)
    for box in sorted(sample.boxes, key=object_area, reverse=True):
        x0, y0, x1, y1 = window = window_of(box.xyxy)
        painted[y0:y1, x0:x1][bitmap_in(box, window)] = classes.index(box.label) + 1
    return painted


def encode_mask(painted: Array) -> bytes:
    """An indexed PNG, with a colour for each class."""
    image, buffer = Image.fromarray(painted), io.BytesIO()
    image.putpalette([0, 0, 0, *(v for number in range(_VOID) for v in class_colour(number))])
    image.save(buffer, "PNG")
    return buffer.getvalue()
