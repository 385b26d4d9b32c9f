"""Look once at every file of a source, and tell which format its labels are in."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial

from firedata.core.errors import BadFile, FiredataError
from firedata.core.names import SIDECAR, fold
from firedata.core.paths import ancestors, folder_of, name_of, stem_of, suffix_of
from firedata.core.samples import ImageFile
from firedata.formats.annotation import Annotation
from firedata.formats.declaration import Format, Parsed
from firedata.formats.discovery.class_lists import CONFIG_SUFFIXES, is_class_list
from firedata.formats.discovery.tree import Tree
from firedata.formats.label_file import LabelFile
from firedata.formats.registry import FORMATS
from firedata.imaging.probe import SUFFIXES, NotAnImage, probe
from firedata.runtime.parallel import parallel_map

_BY_SUFFIX = {
    f.suffix: [g for g in FORMATS.values() if g.suffix == f.suffix]
    for f in FORMATS.values()
    if f.suffix
}
LABEL_SUFFIXES = frozenset(_BY_SUFFIX)

_RUNS = re.compile(r"(.*/|)runs/(?=(detect|segment|pose|obb|classify)/|[\w-]+/exp\d*/)")

# What a file turned out to be: an image, why it is none, or a format's name and its labels.
_Seen = ImageFile | str | tuple[str, Parsed] | None


@dataclass
class Survey:
    """The files of a source by kind. Each goes by its path in the tree."""

    images: dict[str, ImageFile] = field(default_factory=dict)
    bad_images: dict[str, str] = field(default_factory=dict)  # With the cause.
    labels: dict[str, list[Annotation]] = field(default_factory=lambda: {f: [] for f in FORMATS})
    classes: dict[str, list[tuple[str, ...]]] = field(default_factory=lambda: defaultdict(list))
    configs: list[str] = field(default_factory=list)  # YAML, .data and class lists.
    texts: list[str] = field(default_factory=list)  # Other text files that are not labels.
    others: list[str] = field(default_factory=list)


def trainer_runs(files: list[str]) -> set[str]:
    """The folders in which YOLOv5 or Ultralytics left plots, predictions and drawn-on copies."""
    named = {
        found[1] + "runs" for file in files if "runs/" in file and (found := _RUNS.match(file))
    }
    marked = {folder_of(file) for file in files if file.endswith(("/args.yaml", "/opt.yaml"))}
    return named | {folder for folder in marked if named.isdisjoint(ancestors(folder))}


def survey(tree: Tree, files: list[str], one_based: bool, posed: frozenset[str]) -> Survey:
    """Sort `files` by kind, and parse the labels. Rows below the `posed` folders have keypoints."""
    found = Survey()
    seen = parallel_map(partial(_look, tree, one_based, posed), files, "Reading", bound="python")
    for file, result in zip(files, seen, strict=True):
        if isinstance(result, ImageFile):
            found.images[file] = result
        elif isinstance(result, str):
            found.bad_images[file] = result
        elif result:
            name, (annotations, classes) = result
            found.labels[name] += annotations
            found.classes[name] += [] if classes is None else [classes]
        elif suffix_of(file) in CONFIG_SUFFIXES or is_class_list(file):
            found.configs.append(file)
        elif name_of(file) != SIDECAR:
            found.others.append(file)
    for declared in FORMATS.values():
        if declared.suffix and declared.file_per_image and found.labels[declared.name]:
            _sort_out_doubtful(found, declared)
    return found


def _look(tree: Tree, one_based: bool, posed: frozenset[str], file: str) -> _Seen:
    suffix = suffix_of(file)
    if suffix in SUFFIXES:
        try:
            return probe(tree.path(file))
        except NotAnImage as error:
            with open(tree.path(file), "rb") as stream:
                head = stream.read(400).replace(b"\0", b"")
            if b"<annotation" not in head:  # Some scripts save the XML under the image's name.
                return str(error)
            suffix = ".xml"
        except (BadFile, OSError) as error:
            return _cause(error)
    if not (formats := _BY_SUFFIX.get(suffix)):
        return None
    declared = next((one for one in formats if one.file_per_image), formats[0])
    try:
        keypoints = bool(posed) and not posed.isdisjoint(ancestors(folder_of(file)))
        label_file = LabelFile(tree, file, one_based, keypoints)
        for declared in formats:
            if parsed := declared.parse(label_file):
                return declared.name, parsed
    except (BadFile, OSError) as error:
        if suffix != ".txt" and is_class_list(file):
            return None
        stem = stem_of(file) if declared.file_per_image else ""
        return declared.name, Parsed([Annotation(file=file, stem=stem, error=_cause(error))])
    return None


def _cause(error: Exception) -> str:
    return error.strerror or str(error) if isinstance(error, OSError) else str(error)


def _sort_out_doubtful(found: Survey, declared: Format) -> None:
    """Settle whether the empty and unreadable files with a format's suffix are its labels."""
    labels = found.labels[declared.name]
    if all(a.boxes or a.image for a in labels):
        return
    images = [*found.images, *found.bad_images]
    stems = {fold(name) for image in images for name in (stem_of(image), name_of(image))}
    if declared.suffix == ".txt":
        folders = {folder_of(a.file) for a in labels if a.boxes} - {""}
        found.labels[declared.name] = kept = []
        for annotation in labels:
            file, paired = annotation.file, fold(annotation.stem) in stems
            if annotation.boxes or (paired and not (annotation.error and is_class_list(file))):
                kept.append(annotation)
            elif is_class_list(file):
                found.configs.append(file)
            elif not annotation.error and folder_of(file) in folders:
                kept.append(annotation)
            else:
                found.texts.append(file)
    elif not any(not a.error or fold(a.stem) in stems for a in labels):
        # With no image of their name, they are more likely a whole dataset's labels.
        for other in (one for one in _BY_SUFFIX[declared.suffix] if not one.file_per_image):
            found.labels[other.name] += [Annotation(file=a.file, error=a.error) for a in labels]
            found.labels[declared.name], labels = [], []


def detect_format(found: Survey, tree: Tree) -> Format | None:
    """The one format that the labels are in, or None if there are none."""
    for evidence in (lambda a: a.boxes or a.image, lambda a: a.stem, lambda a: True):
        examples = {
            name: example
            for name, labels in found.labels.items()
            if (example := next(filter(evidence, labels), None))
        }
        examples = {n: a for n, a in examples.items() if not FORMATS[n].derived} or examples
        if len(examples) > 1:
            shown = " and ".join(f"{name} ({tree.show(a.file)})" for name, a in examples.items())
            raise FiredataError(
                f"{tree.shown} holds labels in more than one format: {shown}. "
                f"Choose one, as in --from {next(iter(examples))}."
            )
        if examples:
            return FORMATS[next(iter(examples))]
    return None
