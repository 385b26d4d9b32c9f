"""Decide what an image with no annotation is. It is a negative only where nothing suggests that
its labels were lost, misnamed or left unread.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches

from firedata.core.errors import BadFile
from firedata.core.names import counted, fold
from firedata.core.paths import folder_of, name_of, stem_of, suffix_of
from firedata.formats.annotation import MAX_JSON_BYTES, Annotation
from firedata.formats.discovery.tree import Tree

FOREIGN_SUFFIXES = (".xml", ".json", ".ndjson", ".jsonl", ".csv", ".tsv")

_NEGATIVES = re.compile(r"(?i)backgrounds?|negatives?|no[nt]?[ _-]?(fire|smoke)|empty")
_GEOMETRY = re.compile(rb"(?i)x_?min|xtl|box|points|polygon|rectanglelabels|region|\bx1\b")
_IF_EMPTY = "or pass --unlabelled negative if you have seen that they show no fire or smoke"


def unread_labels(tree: Tree, files: Collection[str], images: Sequence[str]) -> str | None:
    """A file of an unknown format that names one of `images`, and speaks of boxes or outlines."""
    names = [name_of(image).encode(errors="replace") for image in images[:: len(images) // 50 + 1]]
    for file in (file for file in files if suffix_of(file) in FOREIGN_SUFFIXES):
        with suppress(BadFile, OSError):
            content = tree.read_bytes(file, MAX_JSON_BYTES).replace(b"\0", b"")
            if any(name in content for name in names) and _GEOMETRY.search(content):
                return file
    return None


def doubts(
    tree: Tree, images: Sequence[str], labelled: Collection[str], strays: Sequence[Annotation]
) -> Iterator[tuple[str, str, list[str]]]:
    """Reasons not to take unlabelled `images` as negatives: a file, its fault and those images.

    `labelled` are the folders that have a labelled image, and `strays` the label files with boxes
    that fit no image. A single stray that resembles no image is the remains of a deleted one.
    """
    images = [image for image in images if not _NEGATIVES.fullmatch(name_of(folder_of(image)))]
    if images and strays:
        stems = {fold(stem_of(image)): image for image in images}
        alike = get_close_matches(stray := fold(strays[0].stem), list(stems)[:5000], 1, 0.7)
        alike += [stem for stem in stems if len(stem) > 2 and (stem in stray or stray in stem)]
        if alike or len(strays) > 1:
            example = tree.show(stems[alike[0]] if alike else images[0])
            yield (
                strays[0].file,
                f"it fits no image ({counted(len(strays), 'such file{s}')}), while "
                f"{counted(len(images), 'image{s} ha{s|ve}')} no label file, such as {example}. "
                f"Give each label file its image's stem, {_IF_EMPTY}",
                images,
            )
            return
    bare: dict[str, list[str]] = {}
    for image in images:
        if (folder := folder_of(image)) not in labelled:
            bare.setdefault(folder, []).append(image)
    for folder, members in bare.items():
        detail = f"no label file fits any of its {counted(len(members), 'image{s}')}"
        stray = f", and {tree.show(strays[0].file)} fits no image" if strays else ""
        yield folder, f"{detail}{stray}. Restore the labels, {_IF_EMPTY}", members


def namesakes(
    images: Collection[str], unread: Sequence[Annotation], others: Sequence[str]
) -> dict[str, str]:
    """For each of `images` that has one, a file of its stem that holds boxes or may be a backup."""
    if not images:
        return {}
    files = [annotation.file for annotation in unread if annotation.boxes and annotation.stem]
    files += [file for file in others if suffix_of(file) in ("", ".bak", ".old")]
    by_stem = {fold(stem_of(file)).removesuffix(".txt"): file for file in files}
    return {image: by_stem[stem] for image in images if (stem := fold(stem_of(image))) in by_stem}
