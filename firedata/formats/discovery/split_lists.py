"""The splits that a source's data.yaml, list files and ImageSets give to its images."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from firedata.core.names import fold
from firedata.core.paths import ancestors, folder_of, is_within, name_of, stem_of, suffix_of
from firedata.core.samples import Split
from firedata.formats.annotation import split_named, split_of_folder
from firedata.formats.discovery.class_lists import Config
from firedata.formats.discovery.tree import Tree
from firedata.imaging.probe import SUFFIXES

_DEVKIT_LIST = re.compile(r"(?i)(.*/|)ImageSets/(?:Main/)?[^/]+")
_TRAINVAL = re.compile(r"(?i)train_?val")
# A path, and whatever follows it: a label file, boxes, or whether the image has one class.
_LINE = re.compile(
    rf"""(?i)["']?(.*?)(?:({"|".join(map(re.escape, [*SUFFIXES, ".xml"]))})["']?(?:\s.*)?|["']?)"""
)
_PRESENCE = re.compile(r"\s+(-1|0|1)$")


class _List(NamedTuple):
    file: str
    split: Split
    with_val: bool  # It is `trainval`.
    for_class: bool  # Its name has another word, as `fire_train` does.


def _as_list(file: str) -> _List | None:
    stem, with_val = _TRAINVAL.subn("train", stem_of(file))
    split = split_named(stem, among_any_words=True)
    return _List(file, split, bool(with_val), not split_named(stem)) if split else None


class _Listing:
    """What one kind of list says. A folder with a listed image in it is wholly up to the lists."""

    def __init__(self) -> None:
        self.splits: dict[str, set[Split]] = defaultdict(set)  # By image, or by a folder of them.
        self.folders: set[str] = set()

    def add(self, image: str, split: Split) -> None:
        self.splits[image].add(split)
        self.folders.add(folder_of(image))


class SplitLists:
    """Reads the lists on construction. `missing` has each (list, line) that names no image.

    `texts` are the text files that may be lists. Where kinds of list overlap, `configs` come
    first, then ImageSets if `devkit_first`, then files named like `train.txt`.
    """

    def __init__(
        self,
        tree: Tree,
        images: Collection[str],
        configs: Sequence[Config],
        texts: Iterable[str],
        devkit_first: bool,
    ) -> None:
        self._tree, self._images = tree, images
        self.missing: list[tuple[str, str]] = []
        self.files: set[str] = set()
        self.configured, devkit, plain = _Listing(), _Listing(), _Listing()
        for config in configs:
            for split, entry in config.entries:
                place = tree.locate(f"{config.path}/{entry}", folder_of(config.file))
                if place is not None and suffix_of(place) == ".txt":
                    self._read(self.configured, place, split, folder_of(config.file))
                elif place is not None:
                    self.configured.splits[place].add(split)
        groups: dict[tuple[bool, str], list[_List]] = defaultdict(list)
        for file in texts:
            in_devkit = _DEVKIT_LIST.fullmatch(file)
            if file not in self.files and (in_devkit or "imagesets/" not in file.lower()):
                home = in_devkit[1].rstrip("/") if in_devkit else folder_of(file)
                groups[bool(in_devkit), home] += filter(None, [_as_list(file)])
        for (is_devkit, home), lists in groups.items():
            self._read_group(devkit if is_devkit else plain, home, lists)
        # A test.txt beside a configuration that names no test set still holds images out.
        named = {"train", *(split for config in configs for split, _ in config.entries)}
        for image, splits in plain.splits.items() if self.configured.splits else ():
            for split in splits - named:
                self.configured.splits[image].add(split)
        ordered = (self.configured, *((devkit, plain) if devkit_first else (plain, devkit)))
        self._listings = [listing for listing in ordered if listing.splits]

    def of(self, image: str) -> set[Split] | None:
        """An image's splits: none if no list covers its folder, and None if the lists omit it."""
        folder = folder_of(image)
        for listing in self._listings:
            places = (image, *ancestors(folder))
            if splits := {s for p in places if p in listing.splits for s in listing.splits[p]}:
                return splits
            if folder in listing.folders:
                return None
        return set()

    def _read_group(self, listing: _Listing, home: str, lists: list[_List]) -> None:
        """Lists for single classes count only where there are no others, as in VoTT's exports."""
        lists = [one for one in lists if not one.for_class] or lists
        has_train = any(one.split == "train" and not one.with_val for one in lists)
        for file, split, with_val, for_class in sorted(lists, key=lambda one: one.with_val):
            found = _Listing() if with_val else listing
            self._read(found, file, split, home, for_class)
            for image in found.splits.keys() - listing.splits.keys():
                listing.folders.add(folder_of(image))
                if not has_train:
                    listing.add(image, "train")

    def _read(
        self, listing: _Listing, file: str, split: Split, home: str, for_class: bool = False
    ) -> None:
        missing, is_list = [], not for_class  # `test_notes.txt` is one only if it names an image.
        for line in filter(None, map(str.strip, self._tree.read_text(file).splitlines())):
            images = self._meant(_PRESENCE.sub("", line) if for_class else line, home, split)
            is_list |= bool(images)
            if not images and not line.startswith("#"):
                missing.append((file, line[:200]))
            for image in images:
                listing.add(image, split)
        if is_list:
            self.files.add(file)
            self.missing += missing

    @cached_property
    def _by_stem(self) -> dict[str, dict[str, list[str]]]:
        """The images by folded stem, and then by the folded name of their folder."""
        found: dict[str, dict[str, list[str]]] = defaultdict(dict)
        for image in self._images:
            found[fold(stem_of(image))].setdefault(fold(name_of(folder_of(image))), []).append(
                image
            )
        return found

    def _meant(self, line: str, home: str, split: Split) -> list[str]:
        """The images that best fit a line, whose path may be that of another machine."""
        path, suffix = _parts(line)
        *folders, stem = path.split("/")
        by_folder = self._by_stem.get(stem, {})
        candidates = by_folder.get(folders[-1]) if folders else None
        if not candidates:
            written = split_of_folder("/".join(folders[-2:]))
            candidates = [
                image
                for images in by_folder.values()
                for image in images
                if (is_within(image, home) or home not in self._image_folders)
                and (not written or split_of_folder(folder_of(image)) in (None, written))
            ]
        if len(candidates) < 2:
            return candidates

        def fit(image: str) -> tuple[int, ...]:
            pairs = zip(folders[::-1], fold(image).split("/")[-2::-1], strict=False)
            tail = next((n for n, (a, b) in enumerate([*pairs, (0, 1)]) if a != b))
            own_split = split_of_folder(folder_of(image)) == split
            return is_within(image, home), tail, suffix_of(image) == suffix, own_split

        best = max(map(fit, candidates))
        return [image for image in candidates if fit(image) == best]

    @cached_property
    def _image_folders(self) -> set[str]:
        return {
            above for folder in set(map(folder_of, self._images)) for above in ancestors(folder)
        }


def _parts(line: str) -> tuple[str, str]:
    """The folded path on a line without its suffix, and that suffix."""
    line = fold(line.replace("\\", "/"))
    found = "." in line and _LINE.fullmatch(line)
    return (found[1], found[2] or "") if found else (line.strip("\"'"), "")
