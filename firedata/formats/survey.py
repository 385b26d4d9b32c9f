"""Look once at every file of a source, and tell which format its labels are in."""

import json
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import msgspec

from firedata.core.errors import BadFile, FiredataError
from firedata.core.names import SIDECAR, fold
from firedata.core.samples import ImageFile
from firedata.formats import coco, labelme, voc, yolo
from firedata.formats.annotation import MAX_JSON_BYTES, Annotation, decode_text
from firedata.formats.tree import Tree, folder_of, name_of, stem_of, suffix_of
from firedata.formats.yolo_config import CONFIG_SUFFIXES, is_class_list
from firedata.imaging.probe import SUFFIXES, NotAnImage, probe
from firedata.workers.parallel import parallel_map

READERS = ("labelme", "voc", "yolo", "coco")
_FORMAT_OF = {".xml": "voc", ".json": "labelme", ".txt": "yolo"}

# What a file turned out to be: a format's name or "image", and its content or its fault.
_Seen = tuple[str, ImageFile | Annotation | coco.CocoFile | str] | None


@dataclass
class Survey:
    images: dict[str, ImageFile] = field(default_factory=dict)
    bad_images: dict[str, str] = field(default_factory=dict)
    labels: dict[str, list[Annotation]] = field(default_factory=lambda: {r: [] for r in READERS})
    coco_classes: list[tuple[str, ...]] = field(default_factory=list)
    configs: list[str] = field(default_factory=list)  # YAML, .data and class lists.
    texts: list[str] = field(default_factory=list)  # Other text files that are not labels.
    others: list[str] = field(default_factory=list)


def survey(tree: Tree, files: list[str], one_based: bool, keypoints: bool) -> Survey:
    found = Survey()
    look = partial(_look, tree, one_based, keypoints)
    seen = parallel_map(look, files, "Reading", bound="python")
    for file, result in zip(files, seen, strict=True):
        kind, content = result or ("", None)
        if isinstance(content, ImageFile):
            found.images[file] = content
        elif isinstance(content, Annotation):
            found.labels[kind].append(content)
        elif isinstance(content, coco.CocoFile):
            faults = [Annotation(file=file, error=error) for error in content.errors]
            found.labels[kind] += content.annotations + faults
            found.coco_classes.append(content.classes)
        elif content:
            found.bad_images[file] = content
        elif suffix_of(file) in CONFIG_SUFFIXES or is_class_list(file):
            found.configs.append(file)
        elif name_of(file) != SIDECAR:
            found.others.append(file)
    _sort_out_doubtful(found)
    return found


def _look(tree: Tree, one_based: bool, keypoints: bool, file: str) -> _Seen:
    suffix = suffix_of(file)
    if suffix in SUFFIXES:
        try:
            return "image", probe(tree.path(file))
        except NotAnImage as error:
            with open(tree.path(file), "rb") as stream:
                head = stream.read(400).replace(b"\0", b"")
            if b"<annotation" not in head:  # Some scripts save the XML under the image's name.
                return "image", str(error)
            suffix = ".xml"
        except (BadFile, OSError) as error:
            return "image", _cause(error)
    kind = _FORMAT_OF.get(suffix)
    try:
        if kind == "yolo":
            text = decode_text(tree.read_bytes(file), tree.encoding)
            return kind, yolo.parse(text, file, keypoints)
        if kind == "voc":
            annotation = voc.parse(tree.read_bytes(file), file, tree.encoding, one_based)
            return (kind, annotation) if annotation else None
        if kind == "labelme":
            document = load_json(tree, file)
            if isinstance(document, dict) and labelme.recognises(document):
                return kind, labelme.parse(document, file)
            if isinstance(document, dict) and coco.recognises(document):
                return "coco", coco.parse(document, file)
    except (BadFile, OSError) as error:
        return str(kind), Annotation(file=file, stem=stem_of(file), error=_cause(error))
    return None


def _cause(error: Exception) -> str:
    return error.strerror or str(error) if isinstance(error, OSError) else str(error)


def load_json(tree: Tree, file: str) -> Any:
    text = decode_text(tree.read_bytes(file, MAX_JSON_BYTES), tree.encoding)
    try:
        try:
            return msgspec.json.decode(text)
        except msgspec.DecodeError, UnicodeError:
            return json.loads(text)  # Takes NaN, as Python writes it, and gives an error's line.
    except json.JSONDecodeError as error:
        raise BadFile(f"line {error.lineno}: malformed JSON: {error.msg}") from None
    except RecursionError, ValueError:
        raise BadFile("the JSON is nested too deeply or holds a huge number") from None


def _sort_out_doubtful(found: Survey) -> None:
    """Settle which text files are labels, and whether unreadable JSON was LabelMe or COCO."""
    stems: set[str] = set()
    if found.labels["yolo"] or any(a.error for a in found.labels["labelme"]):
        images = [*found.images, *found.bad_images]
        stems = {fold(name) for image in images for name in (stem_of(image), name_of(image))}
    label_folders = {folder_of(a.file) for a in found.labels["yolo"] if a.boxes}
    labels = []
    for annotation in found.labels["yolo"]:
        file, paired = annotation.file, fold(annotation.stem) in stems
        if annotation.boxes or (paired and not (annotation.error and is_class_list(file))):
            labels.append(annotation)
        elif is_class_list(file):
            found.configs.append(file)
        elif not annotation.error and folder_of(file) in label_folders - {""}:
            labels.append(annotation)
        else:
            found.texts.append(file)
    found.labels["yolo"] = labels
    if not any(not a.error or fold(a.stem) in stems for a in found.labels["labelme"]):
        found.labels["coco"] += [
            Annotation(file=a.file, error=a.error) for a in found.labels["labelme"]
        ]
        found.labels["labelme"] = []


def detect_format(found: Survey, tree: Tree) -> str | None:
    """The one format that the labels are in, or None if there are none."""
    for evidence in (lambda a: a.boxes or a.image, lambda a: a.stem, lambda a: True):
        examples = {
            name: example
            for name, labels in found.labels.items()
            if (example := next(filter(evidence, labels), None))
        }
        if len(examples) > 1:
            shown = " and ".join(f"{name} ({tree.show(a.file)})" for name, a in examples.items())
            raise FiredataError(
                f"{tree.shown} holds labels in more than one format: {shown}. "
                f"Choose one, as in --from {next(iter(examples))}."
            )
        if examples:
            return next(iter(examples))
    return None
