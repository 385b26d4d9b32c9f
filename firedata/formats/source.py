"""Read one source into samples."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Raw
from msgspec.structs import replace

from firedata.core.boxes import Box
from firedata.core.errors import BadFile, FiredataError
from firedata.core.findings import Finding, Kind
from firedata.core.names import fold
from firedata.core.samples import SPLITS, ImageFile, Origin, Sample, Split
from firedata.formats import sidecar, voc
from firedata.formats.annotation import Annotation, split_of_folder
from firedata.formats.embedded import embedded_images
from firedata.formats.layouts import BESIDE
from firedata.formats.locating import Located, files_to_read, sidecars
from firedata.formats.mending import mend
from firedata.formats.pairing import pair
from firedata.formats.survey import detect_format, survey
from firedata.formats.tree import (
    ancestors,
    folder_of,
    is_within,
    printable,
    stem_of,
    suffix_of,
    tails,
)
from firedata.formats.yolo_config import find_configs, listed_splits
from firedata.formats.yolo_ids import name_ids
from firedata.imaging.probe import SUFFIXES

Unlabelled = Literal["auto", "negative", "skip"]

_ADDED_BY_HAND = Raw(b'{"added":true}')
_LOST_OBJECT = frozenset({Kind.EMPTY_BOX, Kind.NO_AREA})


class ReadOptions(NamedTuple):
    reader: str | None
    unlabelled: Unlabelled
    one_based: bool
    classes: Sequence[str]  # Names the ids of YOLO labels that come with no class list.


class SourceReader:
    """Reads a source on construction. Class names stay as its files spell them."""

    def __init__(self, located: Located, options: ReadOptions) -> None:
        self.samples: list[Sample] = []
        self.findings: list[Finding] = []
        self.class_lists: list[tuple[str, ...]] = []
        self._located, self._tree, self._options = located, located.tree, options
        self._sidecars = {folder: sidecar.load(p) for folder, p in sidecars(self._tree).items()}
        self._listed: dict[str, set[Split]] = {}  # By image or folder, for YOLO.
        self._devkits: dict[str, dict[str, set[Split]]] = {}

        keypoints = bool(located.config and located.config.keypoints)
        self._found = survey(self._tree, files_to_read(located), options.one_based, keypoints)
        self._reader = self._choose_reader()
        annotations = self._annotations()
        self._add_samples(annotations)
        if "" in self._sidecars and (header := self._sidecars[""][0]).layout == "voc-list":
            for file, image in voc.stale_rows(self._tree, self.samples, header.classes):
                self._note(Kind.STALE_ROW, file, image)
        if not located.labels_in and not located.images_in and not located.config:
            self._note_unread()

    def _note(self, kind: Kind, file: str, detail: str = "") -> None:
        self.findings.append(Finding(kind, self._tree.show(file), detail))

    def _choose_reader(self) -> str | None:
        if self._located.labels_in:
            for labels in self._found.labels.values():
                labels[:] = [a for a in labels if is_within(a.file, self._located.labels_in)]
        if self._options.reader:
            if not self._found.labels[self._options.reader] and any(self._found.labels.values()):
                present = " and ".join(name for name, found in self._found.labels.items() if found)
                raise FiredataError(
                    f"{self._tree.shown} has no {self._options.reader} labels, only {present}. "
                    "Check --from."
                )
            return self._options.reader
        if self._located.config:
            return "yolo"
        beside = [
            f"{home}/{name}".lstrip("/") for home in self._sidecars for name in BESIDE.values()
        ]
        for labels in self._found.labels.values() if beside else ():
            labels[:] = [a for a in labels if not any(is_within(a.file, part) for part in beside)]
        return detect_format(self._found, self._tree)

    def _annotations(self) -> list[Annotation]:
        """The annotations of the chosen format, with that format's class and split lists read."""
        annotations = self._found.labels[self._reader] if self._reader else []
        if self._reader == "yolo":
            return self._name_ids(annotations)
        if self._reader == "coco":
            self.class_lists = self._found.coco_classes
        else:
            self.class_lists = [header.classes for header, _ in self._sidecars.values()]
        if self._reader == "voc":
            self._devkits = voc.split_lists(self._tree)
        return annotations

    def _name_ids(self, annotations: list[Annotation]) -> list[Annotation]:
        tree, given = self._tree, self._located.config
        configs = [given] if given else find_configs(tree, self._found.configs)
        if given and not given.names:
            configs += find_configs(tree, self._found.configs)
        lists = [] if given and given.names else self._found.texts
        self._listed, missing = listed_splits(tree, configs, lists)
        for file, line in missing:
            self._note(Kind.NO_IMAGE, file, line)
        fallback = {str(n): name for n, name in enumerate(self._options.classes)}
        if not fallback and "" in self._sidecars:
            fallback = {str(n): name for n, name in enumerate(self._sidecars[""][0].classes)}

        self.class_lists = name_ids(annotations, configs, fallback, tree)
        return annotations

    def _add_samples(self, annotations: list[Annotation]) -> None:
        found = self._found
        images = {**dict.fromkeys(found.bad_images), **found.images}
        pairs = pair(annotations, images)
        for annotation, rivals in pairs.ambiguous:
            shown = " and ".join(map(self._tree.show, rivals))
            detail = f"it fits {shown} equally well; give the images different stems"
            self._note(Kind.BAD_ANNOTATION, annotation.file, detail)
            for rival in set(rivals) - pairs.by_image.keys():
                images.pop(rival, None)
        embedded = embedded_images(self._tree, pairs, found.images)
        for file in embedded:
            self._note(Kind.EMBEDDED_IMAGE, file)
        whole = not self._located.images_in and not self._located.config
        for annotation in pairs.orphans:
            if annotation.error:
                self._note(Kind.BAD_ANNOTATION, annotation.file, annotation.error)
            elif annotation.file in embedded:
                self._add(annotation.file, embedded[annotation.file], [annotation])
            elif whole or (split_of_folder(folder_of(annotation.file)) and self._located.config):
                self._note(Kind.NO_IMAGE, annotation.file, annotation.image)
        labelled_folders = {folder_of(image) for image in pairs.by_image}
        for file, image in images.items():
            labels = pairs.by_image.get(file, [])
            if not self._is_asked_for(file, bool(labels)):
                continue
            if not labels and not self._is_negative(file, labelled_folders):
                self._note(Kind.NO_ANNOTATION, file)
            elif image := embedded.get(labels[0].file, image) if labels else image:
                self._add(file, image, labels)
            else:
                self._note(Kind.BAD_IMAGE, file, found.bad_images[file])

    def _is_asked_for(self, file: str, labelled: bool) -> bool:
        located = self._located
        if located.config and self._listed:
            return bool(self._listed_splits(file))
        return is_within(file, located.images_in) and (labelled or not located.labels_in)

    def _is_negative(self, file: str, labelled_folders: set[str]) -> bool:
        """In YOLO an unlabelled image is a negative, unless it is a stray such as a plot."""
        if self._options.unlabelled != "auto":
            return self._options.unlabelled == "negative"
        folder = folder_of(file)
        return self._reader == "yolo" and (
            folder in labelled_folders
            or "images" in folder.lower().split("/")
            or bool(self._listed_splits(file))
        )

    def _add(self, file: str, image: ImageFile, labels: list[Annotation]) -> None:
        boxes = self._boxes(file, image, labels)
        if boxes is None:
            return
        if not labels:
            self._note(Kind.ASSUMED_NEGATIVE, file)
        if SUFFIXES.get(suffix_of(file), image.format) != image.format:
            self._note(Kind.WRONG_SUFFIX, file, f"it is a {image.format.upper()}")
        shown = printable(file)
        if self._located.unpacked or shown != file or not image.path.endswith(file):
            image = replace(image, alias=self._tree.show(file))
        origin = Origin("real", self._located.name, shown, image.nbytes)
        sample = Sample(stem_of(shown), image, boxes, origin, self._split(file, labels))
        if self._sidecars:
            home = next((f for f in ancestors(folder_of(file)) if f in self._sidecars), None)
            if home is not None and (record := self._sidecars[home][1].get(sample.name)):
                sample = sidecar.restore(sample, record)
            elif home is not None and self._sidecars[home][1]:
                sample = replace(sample, origin=replace(origin, drawn_json=_ADDED_BY_HAND))
        self.samples.append(sample)

    def _boxes(
        self, file: str, image: ImageFile, labels: list[Annotation]
    ) -> tuple[Box, ...] | None:
        """The image's boxes, or None if it must be left out."""
        versions: list[list[Box]] = []
        for annotation in labels:
            try:
                if annotation.error:
                    raise BadFile(annotation.error)
                boxes, notes = mend(annotation, image)
                if versions and set(boxes) in map(set, versions):
                    continue
                if versions and annotation.stem:
                    other = self._tree.show(labels[0].file)
                    raise BadFile(f"{other} gives the same image other boxes; remove one of them")
            except BadFile as error:
                self._note(Kind.BAD_ANNOTATION, annotation.file, str(error))
                return None
            for kind, detail in notes:
                where = "" if annotation.stem else f" (image {annotation.image})"
                self._note(kind, annotation.file, detail + where)
            if annotation.stem and suffix_of(annotation.file) in SUFFIXES:
                self._note(Kind.WRONG_SUFFIX, annotation.file, "it is XML")
            named, stem = stem_of(annotation.image), stem_of(file)
            if named not in ("", stem) and fold(named) != fold(stem):
                self._note(Kind.STALE_FILENAME, annotation.file, f"it names {annotation.image}")
            if not boxes and any(kind in _LOST_OBJECT for kind, _ in notes):
                self._note(Kind.NO_USABLE_BOX, file)  # Something was marked: it is no negative.
                return None
            versions.append(boxes)
        return tuple(box for boxes in versions for box in boxes)

    def _listed_splits(self, file: str) -> set[Split]:
        if self._listed:
            for place in (file, *ancestors(folder_of(file))):
                if place in self._listed:
                    return self._listed[place]
        for folder in ancestors(folder_of(file)) if self._devkits else ():
            if folder in self._devkits:
                named = map(self._devkits[folder].get, tails(fold(file.rpartition(".")[0])))
                return next(filter(None, named), set())
        return set()

    def _split(self, file: str, labels: list[Annotation]) -> Split | None:
        """Lists come first, then a COCO file's name, then the folders."""
        splits = self._listed_splits(file) or {a.split for a in labels if a.split}
        if not splits:
            folders = [folder_of(file), *(folder_of(a.file) for a in labels)]
            return next(filter(None, map(split_of_folder, folders)), None)
        if len(splits) > 1:
            self._note(Kind.TWO_SPLITS, file, " and ".join(s for s in SPLITS if s in splits))
        return min(splits, key=SPLITS.index)

    def _note_unread(self) -> None:
        found = self._found
        unread = {
            a.file for name, labels in found.labels.items() if name != self._reader for a in labels
        }
        texts = [
            file
            for file in found.texts
            if "imagesets/" not in file.lower() and not split_of_folder(stem_of(file))
        ]
        for file in sorted({*found.others, *texts, *unread}):
            if folder_of(file) not in self._sidecars and not (self._sidecars and file in unread):
                self._note(Kind.OTHER_FILE, file)
