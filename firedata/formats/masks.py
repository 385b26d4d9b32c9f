"""Images beside mask images, as FLAME, SMOKE5K and Corsican come."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from firedata.core.boxes import Box
from firedata.core.errors import BadFile
from firedata.core.findings import Kind
from firedata.core.names import fold
from firedata.core.paths import folder_of, stem_of
from firedata.core.samples import ImageFile, Sample
from firedata.formats.annotation import Annotation, Note
from firedata.formats.declaration import Format, Layout, Parsed, Placed, class_list
from firedata.formats.discovery.pairing import affinity_of
from firedata.runtime.parallel import parallel_map

_TRIED = 8  # So many are looked at, to tell masks from photos in a folder with such a name.
_WORDS = r"masks?|gts?|ground[ _-]?truths?|labels?|annotations?|seg(?:mentation)?s?(?:class)?"
_FOLDER = re.compile(rf"(?i)(?:^|[/ _-])(?:{_WORDS})(?:$|[/ _-])")
_SUFFIX = re.compile(rf"(?i)[ _.-](?:{_WORDS})$")
_PHOTO_SUFFIX = re.compile(r"(?i)[ _.-](?:rgb|img|image)$")  # As in Corsican's 001_rgb and 001_gt.


def _find(images: Mapping[str, ImageFile]) -> Parsed:
    """The masks among the images: those named as one, where a photo has the rest of the name."""
    named = {f for f in images if _SUFFIX.search(stem_of(f))}
    named = named or {f for f in images if _FOLDER.search(folder_of(f))}
    photos = defaultdict(list)
    for file in sorted(images.keys() - named) if named else ():
        for stem in {fold(stem_of(file)), _PHOTO_SUFFIX.sub("", fold(stem_of(file)))}:
            photos[stem].append(file)

    def owner(mask: str) -> str | None:
        namesakes = photos.get(fold(_SUFFIX.sub("", stem_of(mask))), [])
        return max(
            namesakes, key=lambda f: affinity_of(folder_of(mask), folder_of(f)), default=None
        )

    owners = {file: owner(file) for file in sorted(named)}
    if sum(map(bool, owners.values())) <= len(owners) / 2:
        return Parsed([])
    from firedata.imaging.mask_images import is_flat

    tried = list(owners)[:: len(owners) // _TRIED + 1]
    if sum(is_flat(images[file]) for file in tried) <= len(tried) / 2:
        return Parsed([])
    jobs = [(f, images[f], stem_of(photo or f), images[photo or f]) for f, photo in owners.items()]
    annotations = parallel_map(_annotation, jobs, "Reading masks", bound="python")
    values = {box.label for annotation in annotations for box in annotation.boxes}
    if (len(values) == 1 and not min(values).isdigit()) or values == {"1", "#ffffff"}:
        ids = dict.fromkeys(values, "0")
    elif all(map(str.isdigit, values)):
        ids = {value: str(int(value) - 1) for value in values}
    else:  # Colours have no order, so they name their classes until the user does.
        return Parsed(annotations, tuple(sorted(values)))
    for annotation in annotations:
        annotation.boxes = tuple(replace(box, label=ids[box.label]) for box in annotation.boxes)
    return Parsed(annotations)


def _annotation(job: tuple[str, ImageFile, str, ImageFile]) -> Annotation:
    from firedata.imaging.mask_images import read_mask
    from firedata.imaging.shapes import objects_in

    file, mask, stem, photo = job
    size, sides = (mask.width, mask.height), (photo.width, photo.height)
    stored = photo.orientation >= 5 and size[::-1] == sides
    try:
        if not stored and abs(size[0] * sides[1] / (size[1] * sides[0]) - 1) > 0.02:
            raise BadFile("the mask is {}x{}, and its image {}x{}".format(*size, *sides))
        boxes = [
            box for value, bitmap in read_mask(mask).items() for box in objects_in(bitmap, value)
        ]
    except BadFile as error:
        return Annotation(file=file, stem=stem, error=str(error))
    if stored:
        return Annotation(file=file, stem=stem, size=size, boxes=tuple(boxes))
    scale = sides[0] / size[0], sides[1] / size[1]
    return Annotation(file=file, stem=stem, boxes=tuple(box.moved(*scale, 0, 0) for box in boxes))


def _fit(sample: Sample, classes: Sequence[str]) -> tuple[list[Box], list[Note]]:
    from firedata.imaging.mask_images import class_map
    from firedata.imaging.shapes import objects_in

    painted, boxes = class_map(sample, classes), []
    for label in dict.fromkeys(box.label for box in sample.boxes):
        makers = [box.maker for box in sample.boxes if box.label == label]
        maker = max(makers, key=lambda maker: maker.kind == "model")
        boxes += [
            replace(b, maker=maker) for b in objects_in(painted == classes.index(label) + 1, label)
        ]
    notes = [(Kind.NO_SHAPE, box.label) for box in sample.boxes if not (box.mask or box.polygons)]
    if len(boxes) != len(sample.boxes):
        notes.append((Kind.MERGED_OBJECTS, f"{len(sample.boxes)} become {len(boxes)}"))
    return boxes, notes


def _label_file(placed: Placed, classes: Sequence[str]) -> tuple[str, bytes]:
    from firedata.imaging.mask_images import class_map, encode_mask

    sample = placed.sample
    return f"masks/{sample.subset}/{sample.name}.png", encode_mask(class_map(sample, classes))


_MASKS = Layout(lambda sample: f"images/{sample.subset}", _label_file, class_list, fit=_fit)
FORMAT = Format(
    "masks", "", lambda file: None, {"masks": _MASKS}, numbered=True, among_images=_find
)
