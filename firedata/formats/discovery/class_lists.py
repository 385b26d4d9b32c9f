"""The files that name class ids: data.yaml, Darknet's .data and .names, and plain lists."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from firedata.core.errors import BadFile, FiredataError
from firedata.core.names import fold
from firedata.core.paths import ancestors, folder_of, name_of, stem_of, suffix_of
from firedata.core.samples import Split
from firedata.formats.annotation import decode_text, split_named
from firedata.formats.discovery.tree import Tree

CONFIG_SUFFIXES = (".yaml", ".yml", ".data")
_NOTES = "notes.json"  # Label Studio's list of class ids.
_CLASS_LIST = re.compile(
    r"(?i).*\.(names|labels)|(\w*classes|class_?names|labels?|label_list|names)\.txt|notes\.json"
)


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
    if name_of(file) == _NOTES:
        return _parse_notes(text, file)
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
    names = {str(int(key)): names[key] for key in sorted(names, key=int) if names[key].strip()}
    path = document.get("path")
    path = path if isinstance(path, str) else ""
    return Config(file, names, _entries(document), path, "kpt_shape" in document)


class _Category(msgspec.Struct):
    id: int
    name: str


class _Notes(msgspec.Struct):
    categories: list[_Category]


def _parse_notes(text: str, file: str) -> Config | None:
    try:
        categories = msgspec.json.decode(text, type=_Notes, strict=False).categories
    except msgspec.DecodeError as error:
        if isinstance(error, msgspec.ValidationError) and '"categories"' not in text:
            return None
        raise BadFile(
            f"Label Studio keeps its class ids here, and they cannot be read: {error}"
        ) from None
    return Config(file, {str(one.id): one.name for one in sorted(categories, key=lambda c: c.id)})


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
    # Label Studio's classes.txt has the names of its notes, but need not be in the order of ids.
    notes = {
        (folder_of(c.file), *sorted(c.names.values()))
        for c in configs
        if c and name_of(c.file) == _NOTES
    }
    return [
        c
        for c in configs
        if c
        and not (
            name_of(c.file) == "classes.txt"
            and (folder_of(c.file), *sorted(c.names.values())) in notes
        )
    ]


def class_list_for(
    folder: str, configs: Sequence[Config], tree: Tree, others: set[str]
) -> Config | None:
    """The class list that governs a folder of labels: the nearest one, YAML first.

    `others` are the folders of the other datasets in the tree.
    """
    named = [config for config in configs if config.names]
    for above in ancestors(folder):
        near = [config for config in named if folder_of(config.file) == above]
        if near:
            break
    else:  # As in cfg/ or model_data/, but never the list of another dataset in the same heap.
        near = [c for c in named if others.isdisjoint(ancestors(folder_of(c.file)))]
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


def posed_folders(tree: Tree, given: Config | None) -> frozenset[str]:
    """The folders whose data.yaml says that keypoints follow each box."""
    if given:
        return frozenset([""] * given.keypoints)
    files = [file for file in tree.files if file.endswith((".yaml", ".yml"))]
    posed = [file for file in files if b"kpt_shape" in tree.read_bytes(file).replace(b"\0", b"")]
    return frozenset([""] * bool(posed) if posed == files else map(folder_of, posed))
