"""The images that label files carry inside them."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from firedata.core.errors import BadFile
from firedata.core.samples import ImageFile
from firedata.formats.annotation import Annotation
from firedata.formats.declaration import Format
from firedata.formats.discovery.pairing import Pairs
from firedata.formats.discovery.tree import Tree
from firedata.formats.label_file import LabelFile
from firedata.imaging.probe import probe
from firedata.runtime.parallel import parallel_map
from firedata.runtime.settings import scratch_folder


def embedded_images(
    tree: Tree, declared: Format | None, pairs: Pairs, images: Mapping[str, ImageFile]
) -> dict[str, ImageFile]:
    """By label file, the images to take from inside: those with no sound file of the same size."""
    doubtful: list[tuple[Annotation, ImageFile | None]] = [
        (annotation, None) for annotation in pairs.orphans if annotation.embedded
    ]
    for file, (annotation, *_) in pairs.by_image.items():
        image = images.get(file)
        if annotation.embedded and not (image and annotation.size == (image.width, image.height)):
            doubtful.append((annotation, image))
    if not (doubtful and declared and declared.embedded_image):
        return {}
    numbered = [(number, annotation.file) for number, (annotation, _) in enumerate(doubtful)]
    extract = partial(_extract, declared.embedded_image, tree, scratch_folder())
    copies = parallel_map(extract, numbered, "Unpacking", bound="python")
    taken = {}
    for (annotation, image), copy in zip(doubtful, copies, strict=True):
        if isinstance(copy, str):
            annotation.error = "" if image else copy
            continue
        # LabelMe shows embedded data as stored, whatever its EXIF says.
        annotation.stored_frame |= copy.orientation != 1
        annotation.size = _stored_size(copy)
        if not image or annotation.size not in ((image.width, image.height), _stored_size(image)):
            taken[annotation.file] = copy
    return taken


def _stored_size(image: ImageFile) -> tuple[int, int]:
    return (image.height, image.width) if image.orientation >= 5 else (image.width, image.height)


def _extract(
    unpack: Callable[[LabelFile], bytes], tree: Tree, folder: Path, job: tuple[int, str]
) -> ImageFile | str:
    path = folder / str(job[0])
    try:
        path.write_bytes(unpack(LabelFile(tree, job[1])))
        return probe(str(path))
    except BadFile as error:
        return f"its embedded image cannot be used: {error}"
