"""Read what firedata's own outputs hold besides their labels: sidecars, anchors, second copies."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Raw
from msgspec.structs import replace

from firedata.core.boxes import PERSON
from firedata.core.dataset import Anchors
from firedata.core.errors import BadFile
from firedata.core.findings import Kind
from firedata.core.identity import BySource
from firedata.core.names import SIDECAR
from firedata.core.paths import ancestors, folder_of, name_of, stem_of
from firedata.core.samples import SPLITS, Sample, Split
from firedata.formats import sidecar
from firedata.formats.anchor_files import read_anchor_files
from firedata.formats.annotation import Annotation, split_named
from firedata.formats.discovery.labels import Labels
from firedata.formats.discovery.second_copies import Copy, reconciled, same_boxes
from firedata.formats.discovery.split_lists import SplitLists
from firedata.formats.discovery.survey import Survey
from firedata.formats.discovery.tree import Tree
from firedata.formats.mending import mend
from firedata.formats.registry import BESIDE

_TELLING = 100  # So many images with no box of a class were not checked for it.
_ADDED_BY_HAND = Raw(b'{"added":true}')


class Outputs:
    """The firedata outputs in a tree, or the one that holds the tree, by their folders."""

    def __init__(self, tree: Tree, note: Callable[[Kind, str, str], None]) -> None:
        self._tree, self._note = tree, note
        paths = {folder_of(f): Path(tree.path(f)) for f in tree.files if name_of(f) == SIDECAR}
        self._at_root = "" in paths
        for above in tree.root.parents[:3]:
            if (above / SIDECAR).is_file():
                paths.setdefault("", above / SIDECAR)
        loaded = {folder: sidecar.load(path) for folder, path in paths.items()}
        self.headers = {folder: header for folder, (header, _) in loaded.items()}
        self._records = {folder: records for folder, (_, records) in loaded.items()}

    def anchors(self) -> Anchors | None:
        return read_anchor_files(self._tree.root) if self._at_root else None

    def _home_of(self, file: str) -> str | None:
        return next((f for f in ancestors(folder_of(file)) if f in self.headers), None)

    def had_boxes(self, image: str) -> bool:
        """Whether an image was written to an output with boxes."""
        home = self._home_of(image)
        record = None if home is None else self._records[home].get(stem_of(image))
        return bool(record and record.boxes)

    def own_lists(self, texts: list[str], labels: Labels) -> list[str]:
        """The text files that may give the splits of the main labels."""
        beside = tuple(
            f"{home}/{name}/".lstrip("/")
            for home in labels.second_copies
            for name in BESIDE.values()
        )
        listed = {
            home for home, copy in labels.second_copies.items() if folder_of(copy[0].file) == home
        }
        return [f for f in texts if not f.startswith(beside) and folder_of(f) not in listed]

    def added_to_copies(self, labels: Labels) -> list[Annotation]:
        """The annotations of new images, which only a second copy has."""
        known = {_name(a) for a in labels.annotations} if labels.second_copies else set()
        return [
            annotation
            for home, copy in labels.second_copies.items()
            for annotation in copy
            if _name(annotation) not in known and _name(annotation) not in self._records[home]
        ]

    def restored(
        self, samples: Mapping[str, Sample], labels: Labels, found: Survey
    ) -> list[Sample]:
        """The samples, given by their files, with what the sidecars and second copies add."""
        copies, declared = labels.second_copies, {c for names in labels.class_lists for c in names}
        if not self.headers:
            return _checked_as_labelled(list(samples.values()), declared)
        by_home: dict[str | None, dict[str, Sample]] = {}
        for file, sample in samples.items():
            by_home.setdefault(self._home_of(file), {})[file] = sample
        unrecorded = list(by_home.pop(None, {}).values())
        result: list[Sample] = []
        relabelled: list[Sample] = []
        for home, members in by_home.items():
            assert home is not None
            if home in copies:
                members = self._with_edits(home, members, copies[home], found)
            own, records = list(members.values()), self._records[home]
            for sample, record in zip(own, sidecar.records_for(own, records), strict=True):
                if record:
                    sample = sidecar.restore(sample, record)
                    (result if record.split else unrecorded).append(sample)
                    makers = [box.maker == PERSON for box in sample.boxes]
                    if (
                        record.split
                        and (len(makers) != len(record.boxes) or any(makers))
                        and not same_boxes(sample.boxes, [b.box() for b in record.boxes])
                    ):
                        relabelled.append(sample)
                elif records:
                    origin = replace(sample.origin, drawn_json=_ADDED_BY_HAND)
                    boxes = tuple(replace(box, maker=PERSON) for box in sample.boxes)
                    result.append(replace(sample, boxes=boxes, origin=origin))
                else:
                    unrecorded.append(sample)
        return self._without_stale(result, relabelled) + _checked_as_labelled(unrecorded, declared)

    def _without_stale(self, samples: list[Sample], relabelled: list[Sample]) -> list[Sample]:
        """Leave out what was generated from labels that have since been corrected."""
        if not relabelled:
            return samples
        parents = BySource((s.root, s) for s in relabelled if not s.generated)
        own, kept = set(map(id, relabelled)), []
        for sample in samples:
            leaves = sample.origin.leaves() if sample.generated and id(sample) not in own else ()
            if parent := next((one for leaf in leaves for one in parents.get(leaf)), None):
                file = os.path.relpath(sample.image.path, self._tree.root)
                self._note(Kind.STALE_LABELS, file, f"the boxes of {parent.name} have changed")
            else:
                kept.append(sample)
        return kept

    def _with_edits(
        self, home: str, samples: dict[str, Sample], copy: list[Annotation], found: Survey
    ) -> dict[str, Sample]:
        """Apply the edits that a person made to the second copy alone."""
        by_name = {_name(annotation): annotation for annotation in copy if not annotation.error}
        for bad in (annotation for annotation in copy if annotation.error):
            self._note(Kind.BAD_ANNOTATION, bad.file, bad.error)
        splits, covered = self._splits_in_copy(home, copy, found)
        kept = {}
        for file, sample in samples.items():
            record, annotation = self._records[home].get(sample.name), by_name.get(sample.name)
            if record is None or (record.split or sample.subset) not in covered:
                kept[file] = sample
                continue
            where = annotation.file if annotation else covered[record.split or sample.subset]
            try:
                boxes = mend(annotation, sample.image)[0] if annotation else []
                said = Copy(where, boxes, splits.get(sample.name))
                if record.split:
                    edited = reconciled(sample, said, record)
                else:  # Format 1 does not record what was written.
                    edited = sample
                    if said.split != sample.subset or not same_boxes(boxes, sample.boxes):
                        self._note(Kind.STALE_ROW, where, sample.name)
            except BadFile as error:
                self._note(Kind.BAD_ANNOTATION, where, str(error))
                continue
            if edited is None:
                self._note(Kind.NOT_LISTED, file, f"it was removed from {name_of(where)}")
                continue
            if edited is not sample:
                self._note(Kind.EDITED_COPY, where, sample.name)
            kept[file] = edited
        return kept

    def _splits_in_copy(
        self, home: str, copy: list[Annotation], found: Survey
    ) -> tuple[dict[str, Split], dict[Split, str]]:
        """Each image's split by the second copy, and a file of that copy for each split it has."""
        place = folder_of(copy[0].file)
        if copy[0].stem:  # A file for each image, with lists beside their folder.
            texts = [file for file in found.texts if file.startswith(f"{folder_of(place)}/")]
            lists = SplitLists(self._tree, [a.file for a in copy], (), texts, devkit_first=True)
            listed = [(_name(a), split) for a in copy for split in lists.of(a.file) or ()]
        else:  # A file for each split. One with no box in it passes for plain text.
            texts = [file for file in found.texts if folder_of(file) == place == home]
            listed = [(_name(a), a.split) for a in copy if a.split]
            listed += [
                (stem_of(line.strip()), split)
                for file in texts
                if (split := split_named(stem_of(file)))
                for line in self._tree.read_text(file).splitlines()
            ]
            texts += dict.fromkeys(annotation.file for annotation in copy)
        covered = {
            split: f for f in texts if (split := split_named(stem_of(f), among_any_words=True))
        }
        return dict(sorted(listed, key=lambda pair: SPLITS.index(pair[1]))), covered


def _name(annotation: Annotation) -> str:
    return annotation.stem or stem_of(annotation.image)


def _checked_as_labelled(samples: list[Sample], declared: set[str]) -> list[Sample]:
    """With no record of it, an image was checked for the classes that its source ever labels.

    A source too small to tell by that is believed for the classes that it `declared` too. One with
    no box at all is one of negatives, for every class.
    """
    labelled: dict[str, set[str]] = {}
    for sample in samples:
        labelled.setdefault(sample.root.source, set()).update(box.label for box in sample.boxes)
    believed = declared if len(samples) < _TELLING else set()
    checked = {s: tuple(sorted(own | believed)) if own else None for s, own in labelled.items()}
    return [s if s.checked == () else replace(s, checked=checked[s.root.source]) for s in samples]
