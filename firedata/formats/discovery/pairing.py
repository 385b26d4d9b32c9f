"""Find the image that each annotation describes."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from firedata.core.names import fold
from firedata.core.paths import folder_of, is_within, name_of, stem_of
from firedata.core.samples import Split
from firedata.formats.annotation import Annotation, split_named, split_of_folder

# Folder names that tell what kind of file lies inside, and nothing of which picture it is.
ROLE = re.compile(
    r"(?i)(jpeg)?images?|imgs?|photos?|pictures?|labels?|annotations?|annots?|anns?|masks?|gts?|xmls?|jsons?|txts?"
)
_UPLOAD = re.compile(r"(?!\d{4}(?:0\d|1[0-2])[0-3]\d)([0-9a-f]{8})(?:-|__)(?=.)")  # Not a date.
_SAME_FOLDER, _TWIN_FOLDER = 1000, 500


class Pairs(NamedTuple):
    by_image: dict[str, list[Annotation]]  # More than one where several fit equally well.
    orphans: list[Annotation]
    ambiguous: list[tuple[Annotation, list[str]]]
    respelled: set[str]  # The images whose label file spells their name in another way.


class _Fit(NamedTuple):
    """How well an image fits an annotation. Earlier fields weigh more."""

    beside: bool  # It has the label file's stem, in the same folder or its twin.
    exact: bool  # The path written in the file leads to it.
    own_stem: bool
    tail: int  # How many folders of the written path match.
    affinity: int
    named: bool


@lru_cache(maxsize=65536)
def _topics(folder: str) -> tuple[str, ...]:
    """The parts of a path that tell pictures apart: `labels/valid/day` gives (val, day)."""
    parts = [part for part in folder.split("/") if part and not ROLE.fullmatch(part)]
    return tuple(split_named(part) or fold(part) for part in parts)


def affinity_of(label_folder: str, image_folder: str) -> int:
    """The higher, the likelier that the labels in one folder are for the images in the other."""
    if label_folder == image_folder:
        return _SAME_FOLDER
    ours, theirs = _topics(label_folder), _topics(image_folder)
    if ours == theirs:
        # The folder of images itself beats one above it that holds a stray picture.
        return _TWIN_FOLDER + bool(ROLE.search(image_folder))
    return (Counter(ours) & Counter(theirs)).total()


def _home(folder: str, split: Split | None) -> str:
    """An annotation's folder, with the split that a COCO file's name gives."""
    return f"{folder}/{split}" if split and split != split_of_folder(folder) else folder


class _Index:
    def __init__(self, images: Collection[str]) -> None:
        self.by_stem: dict[str, list[str]] = defaultdict(list)
        for image in images:
            self.by_stem[fold(stem_of(image))].append(image)
        self._by_folder: dict[str, dict[object, list[str]]] = {}

    def find(self, name: str, annotation: Annotation) -> list[str]:
        """The images that could be meant by a stem or a file name."""
        key = fold(name)
        if key in self.by_stem:
            return self._narrow(key, annotation)
        found = self._narrow(stem_of(key), annotation)
        # A written name may predate a change of file format; `a.jpg.txt` must match in full.
        return [i for i in found if name != annotation.stem or fold(name_of(i)) == key]

    def _narrow(self, key: str, annotation: Annotation) -> list[str]:
        """Skip most of the comparisons where many folders each hold a `0001.jpg`."""
        found = self.by_stem.get(key, [])
        if len(found) < 8:
            return found
        if key not in self._by_folder:
            self._by_folder[key] = {}
            for image in found:
                for place in (_topics(folder_of(image)), fold(name_of(folder_of(image)))):
                    self._by_folder[key].setdefault(place, []).append(image)
        groups = self._by_folder[key]
        twins = groups.get(_topics(_home(folder_of(annotation.file), annotation.split)), [])
        if annotation.stem and twins:
            return twins
        return groups.get(fold(name_of(folder_of(annotation.image)))) or found


def _fit(annotation: Annotation, image: str) -> _Fit | None:
    """None if only a written path could pair the two, and none does."""
    folder, _, name = image.rpartition("/")
    written_folder, slash, written = annotation.image.rpartition("/")
    stem = annotation.stem
    own = bool(stem) and (stem == stem_of(name) or fold(stem) in (fold(stem_of(name)), fold(name)))
    named = written == name or fold(written) == fold(name)
    affinity, leads, tail, crosses = _route(
        folder_of(annotation.file), annotation.split, written_folder + slash, folder
    )
    exact = leads and written == name
    if crosses and not exact:
        return None
    return _Fit(own and affinity >= _TWIN_FOLDER, exact, own, tail * named, affinity, named)


@lru_cache(maxsize=65536)
def _route(
    label_folder: str, split: Split | None, written_folder: str, image_folder: str
) -> tuple[int, bool, int, bool]:
    """The folders' affinity, whether the written one leads to the image's, how many of their last
    parts match, and whether the labels and the image lie in different splits."""
    leads = posixpath.normpath(posixpath.join(label_folder, written_folder)) == (
        image_folder or "."
    )
    tail = 0
    for ours, theirs in zip(
        written_folder.split("/")[-2::-1], image_folder.split("/")[::-1], strict=False
    ):
        if fold(ours) != fold(theirs):
            break
        tail += 1
    splits = split_of_folder(label_folder), split_of_folder(image_folder)
    crosses = None not in splits and splits[0] != splits[1]
    return affinity_of(_home(label_folder, split), image_folder), leads, tail, crosses


def _best_images(annotation: Annotation, index: _Index) -> tuple[_Fit, list[str]] | None:
    candidates = index.find(annotation.stem, annotation) if annotation.stem else []
    if annotation.image and stem_of(annotation.image) != annotation.stem:
        candidates = candidates + index.find(name_of(annotation.image), annotation)
    if len(candidates) == 1:
        return (fit, candidates) if (fit := _fit(annotation, candidates[0])) else None
    fits = {image: fit for image in candidates if (fit := _fit(annotation, image))}
    if not fits:
        return None
    best = max(fits.values())
    return best, [image for image, fit in fits.items() if fit == best]


def pair(annotations: Sequence[Annotation], images: Collection[str]) -> Pairs:
    """Match by the label file's own stem first, since files get renamed after labelling.

    A namesake in another folder never stands in for a missing image: each folder of labels
    settles for no worse a match than its other labels found.
    """
    index = _Index(images)
    matches = [_best_images(annotation, index) for annotation in annotations]
    usual: dict[str, int] = defaultdict(int)
    ranks = [
        _closeness(a, m[0]) if m else ("", 0) for a, m in zip(annotations, matches, strict=True)
    ]
    for group, closeness in set(ranks):
        usual[group] = max(usual[group], closeness)
    pairs = Pairs({}, [], [], set())
    best_fit: dict[str, _Fit] = {}
    for annotation, match, (group, closeness) in zip(annotations, matches, ranks, strict=True):
        if match is None:
            pairs.orphans.append(annotation)
            continue
        fit, (image, *rivals) = match
        if closeness < usual[group] and not fit.exact and not _lies_below(image, annotation):
            pairs.orphans.append(annotation)
        elif rivals:
            pairs.ambiguous.append((annotation, match[1]))
        elif (
            image not in best_fit
            or _same_picture(fit, best_fit[image], annotation)
            or _listed_again(annotation, pairs.by_image[image][0], image)
        ):
            best_fit.setdefault(image, fit)
            pairs.by_image.setdefault(image, []).append(annotation)
        elif fit > best_fit[image]:
            pairs.orphans.extend(pairs.by_image[image])
            best_fit[image], pairs.by_image[image] = fit, [annotation]
        else:
            pairs.orphans.append(annotation)
    if pairs.orphans and (bare := [image for image in images if image not in pairs.by_image]):
        _pair_respelled(pairs, bare)
    return pairs


def _pair_respelled(pairs: Pairs, bare: Sequence[str]) -> None:
    """Pair leftovers whose names an upload has changed, where each fits just the other."""
    by_spelling = defaultdict(list)
    for image in bare:
        upload, plain = _spelling(stem_of(image))
        by_spelling[plain].append((upload, image))
    claims = defaultdict(list)
    for annotation in pairs.orphans:
        upload, plain = _spelling(annotation.stem or stem_of(annotation.image))
        split = split_of_folder(folder_of(annotation.file))
        fitting = [
            image
            for other, image in by_spelling.get(plain, ())
            if (upload == other or not (upload and other))
            and (not split or split_of_folder(folder_of(image)) in (None, split))
            and fold(stem_of(image)) != fold(annotation.stem or stem_of(annotation.image))
        ]
        if len(fitting) == 1:
            claims[fitting[0]].append(annotation)
    sole = {image: found for image, found in claims.items() if len(found) == 1}
    paired = {id(annotation) for (annotation,) in sole.values()}
    pairs.orphans[:] = [annotation for annotation in pairs.orphans if id(annotation) not in paired]
    pairs.by_image.update(sole)
    pairs.respelled.update(sole)


def _spelling(stem: str) -> tuple[str, str]:
    """A stem's upload hash, and the rest with percent-encoding, spaces and punctuation evened."""
    from urllib.parse import unquote

    stem = fold(unquote(stem))
    upload = _UPLOAD.match(stem)
    plain = re.sub(r"[^\w.-]", "", re.sub(r"[ +]", "_", stem[upload.end() if upload else 0 :]))
    return upload[1] if upload else "", plain


def _closeness(annotation: Annotation, fit: _Fit) -> tuple[str, int]:
    """The group of annotations that should all match equally closely, and this one's closeness."""
    if annotation.stem:
        return folder_of(annotation.file), min(fit.affinity, _TWIN_FOLDER)
    return f"{annotation.file}/{annotation.image.count('/')}", min(fit.tail, 1)


def _lies_below(image: str, annotation: Annotation) -> bool:
    return bool(annotation.stem) and is_within(image, folder_of(annotation.file))


def _same_picture(fit: _Fit, other: _Fit, annotation: Annotation) -> bool:
    """Whether two claims on an image are equally good, so that both describe it."""
    if annotation.stem:
        return (fit.beside, fit.own_stem, fit.affinity) == (
            other.beside,
            other.own_stem,
            other.affinity,
        )
    return fit == other


def _listed_again(annotation: Annotation, earlier: Annotation, image: str) -> bool:
    """Whether a COCO file of the whole dataset and one of a split, side by side, both have it."""
    splits = {annotation.split, earlier.split, split_of_folder(folder_of(image))} - {None}
    beside = folder_of(annotation.file) == folder_of(earlier.file)
    return not annotation.stem and beside and annotation.file != earlier.file and len(splits) < 2
