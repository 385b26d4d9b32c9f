"""Bring an annotation's boxes onto its image, and mend what is plainly wrong with them."""

from msgspec.structs import replace

from firedata.core.boxes import DECIMALS, Box, envelope, with_distinct_ids
from firedata.core.errors import BadFile
from firedata.core.findings import Kind
from firedata.core.samples import ImageFile
from firedata.formats.annotation import RESERVED_LABELS, Annotation, Note

_ROUNDING = 0.05  # An overhang of up to this many pixels is rounding, and is not counted.


def mend(annotation: Annotation, image: ImageFile) -> tuple[list[Box], list[Note]]:
    """The boxes in upright pixels, inside the image. Raises `BadFile` if they fit another size."""
    width, height = image.width, image.height
    notes = list(annotation.notes)
    orientation = _orientation_to_apply(annotation, image, notes)
    sx, sy = (width, height) if annotation.normalised else (1, 1)
    boxes = []
    for box in annotation.boxes:
        if box.label in RESERVED_LABELS:
            notes.append((Kind.RESERVED_LABEL, _describe(box)))
            continue
        x0, y0, x1, y1 = box.xyxy
        if x0 > x1 or y0 > y1:
            notes.append((Kind.REVERSED_BOX, _describe(box)))
            x0, y0, x1, y1 = envelope(box.xyxy)
        if orientation != 1 or box.polygons or box.mask:
            box = box.moved(sx, sy, 0, 0)
            box = box.oriented(orientation, width, height) if orientation != 1 else box
            x0, y0, x1, y1 = box.xyxy
        else:
            x0, y0, x1, y1 = x0 * sx, y0 * sy, x1 * sx, y1 * sy
        xyxy = (
            round(float(x0), DECIMALS) if x0 > 0 else 0.0,
            round(float(y0), DECIMALS) if y0 > 0 else 0.0,
            round(float(x1 if x1 < width else width), DECIMALS),
            round(float(y1 if y1 < height else height), DECIMALS),
        )
        if xyxy[0] >= xyxy[2] or xyxy[1] >= xyxy[3]:
            notes.append((Kind.EMPTY_BOX, _describe(box)))
            continue
        if max(-x0, -y0, x1 - width, y1 - height) > _ROUNDING:
            notes.append((Kind.OVERHANGING_BOX, _describe(box)))
        boxes.append(replace(box.clipped(xyxy) if box.mask else box, xyxy=xyxy, id=""))
    return boxes, notes


def _orientation_to_apply(annotation: Annotation, image: ImageFile, notes: list[Note]) -> int:
    """The image's EXIF orientation if the boxes were drawn before it applied, and else 1."""
    upright, declared = (image.width, image.height), annotation.size
    sideways = image.orientation >= 5 and declared == upright[::-1] != upright
    if sideways and annotation.upright_frame:
        return 1
    unturned = annotation.stored_frame and (
        declared is None or image.orientation < 5 or upright == upright[::-1]
    )
    if image.orientation != 1 and (sideways or unturned):
        notes.append((Kind.TURNED_BOXES, f"EXIF orientation {image.orientation}"))
        return image.orientation
    if declared and declared != upright:
        sizes = "declares {}x{}, and the image is {}x{}".format(*declared, *upright)
        right = max((max(box.xyxy[::2]) for box in annotation.boxes), default=0)
        bottom = max((max(box.xyxy[1::2]) for box in annotation.boxes), default=0)
        fits_declared = right <= declared[0] + 1 and bottom <= declared[1] + 1
        if fits_declared and (right > upright[0] * 1.05 + 2 or bottom > upright[1] * 1.05 + 2):
            raise BadFile(
                f"{sizes}, too small for its boxes: it was resized or turned after labelling"
            )
        notes.append((Kind.DECLARED_SIZE, sizes))
    return 1


def _describe(box: Box) -> str:
    return "{} at {:g}, {:g}, {:g}, {:g}".format(box.label, *box.xyxy)


def without_repeats(boxes: list[Box]) -> tuple[tuple[Box, ...], list[Note]]:
    """Keep the first of the boxes that have one class and one place."""
    first: dict[object, Box] = {}
    notes = []
    for box in boxes:
        if (box.label, box.xyxy) in first:
            notes.append((Kind.REPEATED_BOX, _describe(box)))
        else:
            first[box.label, box.xyxy] = box
    return with_distinct_ids(first.values()), notes
