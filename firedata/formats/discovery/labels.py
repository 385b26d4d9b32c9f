"""Choose the labels of a source that are to be read, and name their classes."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from firedata.core.errors import FiredataError
from firedata.core.paths import folder_of, is_within, name_of, stem_of
from firedata.formats.annotation import RESERVED_LABELS, Annotation, split_named
from firedata.formats.declaration import Format
from firedata.formats.discovery.class_ids import GivenIds, name_ids, whole_dataset
from firedata.formats.discovery.class_lists import Config, find_configs
from firedata.formats.discovery.locating import Located
from firedata.formats.discovery.survey import Survey, detect_format
from firedata.formats.registry import BESIDE, FORMATS, LAYOUTS
from firedata.formats.sidecar import Header


class Labels(NamedTuple):
    format: Format | None
    annotations: list[Annotation]
    class_lists: list[tuple[str, ...]]
    configs: list[Config]
    second_copies: dict[str, list[Annotation]]  # By the folder of the output that has one.


def choose_labels(
    located: Located,
    found: Survey,
    headers: Mapping[str, Header],
    asked: Format | None,
    ids: GivenIds,
) -> Labels:
    """`headers` are those of the sidecars, by folder. `asked` is the format that the user named."""
    tree, given = located.tree, located.config
    for labels in found.labels.values() if located.labels_in else ():
        labels[:] = [a for a in labels if is_within(a.file, located.labels_in)]
    copies = {} if asked or located.labels_in else _take_second_copies(found, headers)
    if asked.among_images if asked else not any(found.labels.values()):
        _take_pictures(found)
    if asked and not found.labels[asked.name] and any(found.labels.values()):
        present = " and ".join(name for name, labels in found.labels.items() if labels)
        raise FiredataError(
            f"{tree.shown} has no {asked.name} labels, only {present}. Check --from."
        )
    declared = asked or (FORMATS["yolo"] if given else detect_format(found, tree))
    annotations = found.labels[declared.name] if declared else []
    recorded = headers[""].classes if "" in headers else ()
    source = Path(located.path)
    configs = [given] if given else []
    if declared and declared.numbered and not found.classes[declared.name]:
        if not (given and given.names):
            configs += find_configs(tree, found.configs)
        if not declared.file_per_image and not located.labels_in:
            annotations += _lists_of_negatives(located, found, annotations)
        lists = name_ids(annotations, configs, ids, recorded, tree, source)
    else:
        ids.datasets.add(whole_dataset(tree.root))
        files = [
            file for file in found.configs if declared and name_of(file) == declared.class_list
        ]
        lists = found.classes[declared.name] if declared else []
        lists = lists or [header.classes for header in headers.values()]
        lists = lists or [tuple(config.names.values()) for config in find_configs(tree, files)]
    for home, labels in copies.items():
        if numbered := [a for a in labels if a.file.endswith(".txt")]:
            own = find_configs(tree, [file for file in found.configs if folder_of(file) == home])
            name_ids(numbered, own, GivenIds((), {}), headers[home].classes, tree, source)
    lists = [tuple(name for name in names if name not in RESERVED_LABELS) for names in lists]
    return Labels(declared, annotations, lists, configs, copies)


def _take_pictures(found: Survey) -> None:
    """Move the pictures that are labels from a survey's images to its labels."""
    for declared in FORMATS.values():
        if declared.among_images:
            annotations, classes = declared.among_images(found.images)
            found.labels[declared.name] += annotations
            found.classes[declared.name] += [classes] if classes else []
            for annotation in annotations:
                del found.images[annotation.file]


def _take_second_copies(
    found: Survey, headers: Mapping[str, Header]
) -> dict[str, list[Annotation]]:
    """Remove from the survey the annotations that an output holds in addition to its main ones."""
    copies: dict[str, list[Annotation]] = {}
    for home, header in headers.items():
        beside = tuple(f"{home}/{name}/".lstrip("/") for name in BESIDE.values())
        repeated_as = LAYOUTS[header.layout].also_in if header.layout in LAYOUTS else ""
        for name, labels in found.labels.items():
            main = []
            for one in labels:
                if one.file.startswith(beside) or (
                    name == repeated_as and folder_of(one.file) == home
                ):
                    copies.setdefault(home, []).append(one)
                else:
                    main.append(one)
            labels[:] = main
    return copies


def _lists_of_negatives(
    located: Located, found: Survey, lists: list[Annotation]
) -> list[Annotation]:
    """A split's list that has no box at all is known by lying beside those of other splits."""
    folders = {folder_of(a.file) for a in lists}
    return [
        Annotation(file=file, image=line.strip().replace("\\", "/"), split=split)
        for file in found.texts
        if folder_of(file) in folders and (split := split_named(stem_of(file)))
        for line in located.tree.read_text(file).splitlines()
        if line.strip()
    ]
