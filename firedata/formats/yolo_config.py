"""The files around YOLO labels that name the classes and the splits."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from firedata.core.errors import BadFile, FiredataError
from firedata.core.names import fold
from firedata.core.samples import Split
from firedata.formats.annotation import decode_text, split_named
from firedata.formats.tree import Tree, ancestors, folder_of, name_of, stem_of, suffix_of

CONFIG_SUFFIXES = (".yaml", ".yml", ".data")
_CLASS_LIST = re.compile(r"(?i).*\.(names|labels)|(\w*classes|class_?names|labels?|names)\.txt")


class Config(NamedTuple):
    """A data.yaml, a Darknet .data file or a bare list of classes."""

    file: str
    names: dict[str, str]  # By class id.
    entries: tuple[tuple[Split, str], ...] = ()  # Folders of images or list files, as written.
    path: str = ""
    keypoints: bool = False


def is_class_list(file: str) -> bool:
    return bool(_CLASS_LIST.fullmatch(name_of(file)))


def parse_config(text: str, file: str) -> Config | None:
    """The configuration in a file, or None if it is YAML of another kind."""
    if suffix_of(file) not in CONFIG_SUFFIXES:
        return Config(file, _numbered(text.rstrip().splitlines()))
    if suffix_of(file) == ".data":
        pairs = [line.partition("=") for line in text.splitlines()]
        return Config(file, {}, _entries({key.strip(): value.strip() for key, _, value in pairs}))
    if not re.search(r"""(?m)(^|[{,])\s*["']?(names|train)["']?\s*:""", text):
        return None
    import yaml

    try:
        document = yaml.load(text, yaml.BaseLoader)  # Builds strings alone, so `no` stays a name.
    except (yaml.YAMLError, RecursionError) as error:
        raise BadFile(f"malformed YAML: {' '.join(str(error).split())}") from None
    if not isinstance(document, dict) or not ("names" in document or "nc" in document):
        return None
    names = document.get("names") or []
    if isinstance(names, str):
        names = names.split(",")
    names = _numbered(names) if isinstance(names, list) else names
    if not all(key.isdecimal() and isinstance(name, str) for key, name in names.items()):
        raise BadFile("`names` must be a list of names, or a map from ids to names")
    names = {str(int(key)): names[key] for key in sorted(names, key=int)}
    path = document.get("path")
    path = path if isinstance(path, str) else ""
    return Config(file, names, _entries(document), path, "kpt_shape" in document)


def _numbered(names: list[Any]) -> dict[str, Any]:
    return {
        str(n): name for n, name in enumerate(names) if not isinstance(name, str) or name.strip()
    }


def _entries(settings: dict[str, Any]) -> tuple[tuple[Split, str], ...]:
    return tuple(
        (split, entry.replace("\\", "/"))
        for key, value in settings.items()
        if key.isalpha() and (split := split_named(key))
        for entry in (value if isinstance(value, list) else [value])
        if isinstance(entry, str) and entry not in ("", "null", "~")
    )


def load_config(path: Path, encoding: str | None) -> tuple[Config, Path]:
    """A configuration that the user named, and the folder that holds all of its data."""
    try:
        config = parse_config(decode_text(path.read_bytes(), encoding), path.name)
    except BadFile as error:
        raise FiredataError(f"{path}: {error}") from None
    if config is None:
        raise FiredataError(f"{path} is not a dataset's YAML: it has no `names`.")
    home = Path(os.path.abspath(path)).parent
    entries = [Path(entry) for _, entry in config.entries]
    # Data beside the file wins, as `path:` goes stale when a dataset is copied.
    tails = [Path(*e.parts[n:]) for e in entries for n in range(e.is_absolute(), len(e.parts))]
    if not entries or any(".." not in tail.parts and (home / tail).exists() for tail in tails):
        return config, home
    for base in (home / config.path, home.parent / config.path):  # YOLOv5 keeps them in data/.
        if found := [os.path.normpath(base / e) for e in entries if (base / e).exists()]:
            homes = [re.sub(r"[/\\]images([/\\].*)?$|[/\\][^/\\]*\.txt$", "", f) for f in found]
            return config, Path(os.path.commonpath(homes))
    raise FiredataError(f"{path} points to {entries[0]}, which does not exist. Correct its `path`.")


def find_configs(tree: Tree, files: Sequence[str]) -> list[Config]:
    configs = []
    for file in files:
        try:
            configs.append(parse_config(tree.read_text(file), file))
        except BadFile as error:
            raise FiredataError(f"{tree.show(file)}: {error}") from None
    return [config for config in configs if config]


def class_list_for(folder: str, configs: Sequence[Config], tree: Tree) -> Config | None:
    """The class list that governs a folder of labels: the nearest one, YAML first."""
    named = [config for config in configs if config.names]
    for above in ancestors(folder):
        near = [config for config in named if folder_of(config.file) == above]
        if near:
            break
    else:
        near = named
    near = [c for c in near if stem_of(c.file).lower() in ("data", "dataset")] or near
    near = [c for c in near if suffix_of(c.file) in CONFIG_SUFFIXES] or near
    if near and suffix_of(near[0].file) not in CONFIG_SUFFIXES:
        # A list that a labelling tool left among the labels must agree with the YAML above it.
        for outer in (c for c in named if folder_of(c.file) in ancestors(folder)):
            if stem_of(outer.file).lower() in ("data", "dataset"):
                shorter = _folded(near[0]).items() <= _folded(outer).items()
                near = [outer] if shorter else [near[0], outer]
    for other in near[1:]:
        if _folded(other) != _folded(near[0]):
            raise FiredataError(
                f"{tree.show(near[0].file)} and {tree.show(other.file)} list different classes. "
                "Remove one, or pass the right YAML file as the source."
            )
    return near[0] if near else None


def _folded(config: Config) -> dict[str, str]:
    return {class_id: fold(name) for class_id, name in config.names.items()}


def listed_splits(
    tree: Tree, configs: Sequence[Config], lists: Sequence[str]
) -> tuple[dict[str, set[Split]], list[tuple[str, str]]]:
    """The splits given to folders and images, and the (list, line) pairs that name no file.

    `lists` are text files that are not labels; those named like `train.txt` count unasked.
    """
    places: dict[str, set[Split]] = {}
    for config in configs:
        for split, entry in config.entries:
            place = tree.locate(f"{config.path}/{entry}", folder_of(config.file))
            if place is not None:
                places.setdefault(place, set()).add(split)
    for file in lists:
        named = None if "imagesets/" in file.lower() else split_named(stem_of(file))  # VOC's own.
        if named and file not in places:
            places[file] = {named}
    missing = []
    for file in [place for place in places if suffix_of(place) == ".txt"]:
        splits = places.pop(file)
        for line in filter(None, map(str.strip, tree.read_text(file).splitlines())):
            if image := tree.locate(line, folder_of(file)):
                places.setdefault(image, set()).update(splits)
            else:
                missing.append((file, line))
    return places, missing
