"""Read one source into samples."""

from collections import Counter
from typing import Literal, NamedTuple

from msgspec.structs import replace

from firedata.core.boxes import Box
from firedata.core.errors import BadFile
from firedata.core.findings import Finding, Kind
from firedata.core.names import fold
from firedata.core.paths import ancestors, folder_of, is_within, printable, stem_of, suffix_of
from firedata.core.samples import SPLITS, ImageFile, Origin, Sample, Split
from firedata.formats.annotation import Annotation, split_of_folder
from firedata.formats.declaration import Format
from firedata.formats.discovery.class_ids import GivenIds
from firedata.formats.discovery.class_lists import posed_folders
from firedata.formats.discovery.embedded import embedded_images
from firedata.formats.discovery.labels import choose_labels
from firedata.formats.discovery.locating import Located, files_to_read
from firedata.formats.discovery.outputs import Outputs
from firedata.formats.discovery.pairing import Pairs, pair
from firedata.formats.discovery.split_lists import SplitLists
from firedata.formats.discovery.survey import survey, trainer_runs
from firedata.formats.discovery.unlabelled import doubts, namesakes, unread_labels
from firedata.formats.mending import mend
from firedata.formats.registry import FORMATS
from firedata.imaging.probe import SUFFIXES

Unlabelled = Literal["auto", "negative", "skip", "unchecked"]

_LOST_OBJECT = frozenset({Kind.EMPTY_BOX, Kind.NO_AREA})


class ReaderOptions(NamedTuple):
    format: Format | None
    unlabelled: Unlabelled
    one_based: bool
    ids: GivenIds


class SourceReader:
    """Reads a source on construction. Class names stay as its files spell them."""

    def __init__(self, located: Located, options: ReaderOptions) -> None:
        self.findings: list[Finding] = []
        self._located, self._tree, self._options = located, located.tree, options
        self._samples: dict[str, Sample] = {}  # By the image's file.
        self._unchecked: set[str] = set()  # The images at which nobody has looked.
        self._in_several: dict[str, list[Split]] = {}
        tree, files = located.tree, files_to_read(located)
        if runs := trainer_runs(files):
            files = [file for file in files if runs.isdisjoint(ancestors(folder_of(file)))]
            for folder in sorted(runs):
                self._note(Kind.TRAINER_RUN, folder)
        self._found = found = survey(
            tree, files, options.one_based, posed_folders(tree, located.config)
        )
        self._outputs = outputs = Outputs(tree, self._note)
        self._labels = labels = choose_labels(
            located, found, outputs.headers, options.format, options.ids
        )
        self._images = {**dict.fromkeys(found.bad_images), **found.images}
        texts = outputs.own_lists(found.texts, labels)
        if located.config and located.config.names:  # Only the train set that it names is wanted.
            texts = [file for file in texts if "train" not in stem_of(file).lower()]
        self._lists = SplitLists(
            tree,
            self._images,
            labels.configs,
            texts,
            devkit_first=not (labels.format and labels.format.numbered),
        )
        for file, line in self._lists.missing:
            self._note(Kind.NO_IMAGE, file, line)
        self._add_samples(labels.annotations + outputs.added_to_copies(labels))
        self._settle_splits()
        self.samples = outputs.restored(self._samples, labels, found)
        self.class_lists, self.anchors = labels.class_lists, outputs.anchors()
        if not located.labels_in and not located.images_in and not located.config:
            self._note_unread(outputs)

    def _note(self, kind: Kind, file: str, detail: str = "") -> None:
        self.findings.append(Finding(kind, self._tree.show(file), detail))

    def _add_samples(self, annotations: list[Annotation]) -> None:
        found, images = self._found, dict(self._images)
        pairs = pair(annotations, images)
        for annotation, rivals in pairs.ambiguous:
            shown = " and ".join(map(self._tree.show, rivals))
            detail = f"it fits {shown} equally well; give the images different stems"
            self._note(Kind.BAD_ANNOTATION, annotation.file, detail)
            for rival in set(rivals) - pairs.by_image.keys():
                images.pop(rival, None)
        embedded = embedded_images(self._tree, self._labels.format, pairs, found.images)
        for file in embedded:
            self._note(Kind.EMBEDDED_IMAGE, file)
        for file in sorted(pairs.respelled):
            self._note(Kind.RESPELLED, pairs.by_image[file][0].file, f"it labels {printable(file)}")
        whole = not self._located.images_in and not self._located.config
        for annotation in pairs.orphans:
            if annotation.error:
                self._note(Kind.BAD_ANNOTATION, annotation.file, annotation.error)
            elif annotation.file in embedded:
                self._add(annotation.file, embedded[annotation.file], [annotation], False)
            elif whole or (split_of_folder(folder_of(annotation.file)) and self._located.config):
                self._note(Kind.NO_IMAGE, annotation.file, annotation.image)
        asked = [file for file in images if self._is_asked_for(file, file in pairs.by_image)]
        unlabelled = [file for file in asked if file not in pairs.by_image]
        negatives = self._negatives(unlabelled, pairs)
        if self._options.unlabelled == "unchecked":
            self._unchecked = set(unlabelled) - negatives
        for file in asked:
            labels, image = pairs.by_image.get(file, []), images[file]
            if not labels and file not in negatives and file not in self._unchecked:
                self._note(Kind.NO_ANNOTATION, file)
            elif image := embedded.get(labels[0].file, image) if labels else image:
                self._add(file, image, labels, file in pairs.respelled)
            else:
                self._note(Kind.BAD_IMAGE, file, found.bad_images[file])

    def _is_asked_for(self, file: str, labelled: bool) -> bool:
        located = self._located
        if located.config and self._lists.configured.splits:
            return self._lists.of(file) != set()
        return is_within(file, located.images_in) and (labelled or not located.labels_in)

    def _negatives(self, unlabelled: list[str], pairs: Pairs) -> set[str]:
        """Those of the images with no annotation that count as showing nothing."""
        declared, choice = self._labels.format, self._options.unlabelled
        labelled = {folder_of(image) for image in pairs.by_image}
        if choice == "unchecked":  # Only those beside labelled images can be YOLO's negatives.
            choice, unlabelled = "auto", [f for f in unlabelled if folder_of(f) in labelled]
        if choice == "auto" and declared and declared.absent_is_negative:
            # A stray picture, such as a plot, is not part of the dataset.
            unlabelled = [
                file
                for file in unlabelled
                if (folder := folder_of(file)) in labelled
                or "images" in folder.lower().split("/")
                or self._lists.of(file)
            ]
        elif choice != "negative":
            return set()
        if unlabelled and (file := unread_labels(self._tree, self._found.others, unlabelled)):
            detail = (
                "it holds labels in a form that cannot be read; export them as VOC, YOLO or COCO"
            )
            self._note(Kind.LOST_LABELS, file, detail)
            return set()
        negatives = set(unlabelled)
        if choice == "auto":
            strays = [annotation for annotation in pairs.orphans if annotation.boxes]
            for file, detail, images in doubts(self._tree, unlabelled, labelled, strays):
                self._note(Kind.LOST_LABELS, file, detail)
                negatives.difference_update(images)
            unread = [
                a
                for own in self._found.labels.values()
                if own is not self._labels.annotations
                for a in own
            ]
            beside = namesakes(negatives, unread, self._found.others)
            for image in sorted(negatives):
                if image in beside or self._outputs.had_boxes(image):
                    cause = (
                        f"{self._tree.show(beside[image])} is not read"
                        if image in beside
                        else "it was written with boxes"
                    )
                    self._note(
                        Kind.LOST_LABELS,
                        image,
                        f"it has no label file, and {cause}. Restore it, or make an empty one",
                    )
                    negatives.remove(image)
        return negatives

    def _add(self, file: str, image: ImageFile, labels: list[Annotation], respelled: bool) -> None:
        if (listed := self._lists.of(file)) is None and not any(a.split for a in labels):
            self._note(Kind.NOT_LISTED, file)
            return
        if (boxes := self._boxes(file, image, labels, respelled)) is None:
            return
        if not labels and file not in self._unchecked:
            self._note(Kind.ASSUMED_NEGATIVE, file)
        if SUFFIXES.get(suffix_of(file), image.format) != image.format:
            self._note(Kind.WRONG_SUFFIX, file, f"it is a {image.format.upper()}")
        shown = printable(file)
        if self._located.unpacked or shown != file or not image.path.endswith(file):
            image = replace(image, alias=self._tree.show(file))
        origin = Origin("real", self._located.name, shown, image.nbytes)
        split = self._split(file, listed or {a.split for a in labels if a.split}, labels)
        checked = () if file in self._unchecked else None
        scene = next((f"{self._located.name}/{a.scene}" for a in labels if a.scene), None)
        self._samples[file] = Sample(stem_of(shown), image, boxes, origin, split, scene, checked)

    def _boxes(
        self, file: str, image: ImageFile, labels: list[Annotation], respelled: bool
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
            if suffix_of(annotation.file) in SUFFIXES and self._labels.format is FORMATS["voc"]:
                self._note(Kind.WRONG_SUFFIX, annotation.file, "it is XML")
            named, stem = stem_of(annotation.image), stem_of(file)
            if named not in ("", stem) and fold(named) != fold(stem) and not respelled:
                self._note(Kind.STALE_FILENAME, annotation.file, f"it names {annotation.image}")
            if not boxes and any(kind in _LOST_OBJECT for kind, _ in notes):
                self._note(Kind.NO_USABLE_BOX, file)  # Something was marked: it is no negative.
                return None
            versions.append(boxes)
        return tuple(box for boxes in versions for box in boxes)

    def _split(self, file: str, listed: set[Split], labels: list[Annotation]) -> Split | None:
        """Lists come first, then a label file's name, then the folders."""
        if not listed:
            folders = [folder_of(file), *(folder_of(a.file) for a in labels)]
            return next(filter(None, map(split_of_folder, folders)), None)
        if len(listed) > 1:
            self._in_several[file] = sorted(listed, key=SPLITS.index)
            return None
        return next(iter(listed))

    def _settle_splits(self) -> None:
        """An image in several splits is held out, unless that leaves the earliest of them empty."""
        sizes = (
            Counter(sample.split for sample in self._samples.values()) if self._in_several else {}
        )
        for file, splits in self._in_several.items():
            split = splits[-1] if sizes.get(splits[0]) else splits[0]
            self._samples[file] = replace(self._samples[file], split=split)
            self._note(Kind.TWO_SPLITS, file, f"{' and '.join(splits)}; it is kept in {split}")

    def _note_unread(self, outputs: Outputs) -> None:
        found = self._found
        read = {annotation.file for annotation in self._labels.annotations} | self._lists.files
        unread = {a.file for labels in found.labels.values() for a in labels} - read
        texts = [file for file in found.texts if "imagesets/" not in file.lower()]
        for file in sorted({*found.others, *texts, *unread} - read):
            if folder_of(file) not in outputs.headers and not (outputs.headers and file in unread):
                self._note(Kind.OTHER_FILE, file)
