"""Write anchor files, and patch copies of YOLOv5 and Darknet model files."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml
from msgspec.structs import replace

from firedata.core.dataset import Anchors, Dataset
from firedata.core.errors import FiredataError
from firedata.formats.anchor_files import anchor_files, pairs_text, yolov5_block
from firedata.formats.trainers import augmented_already
from firedata.imaging.plots import size_plot
from firedata.runtime.outputs import StrPath, staged
from firedata.steps.anchoring.anchors import AnchorReport, box_sizes

_HEADS = ("[yolo]", "[gaussian_yolo]")


def write_anchors(
    data: Dataset,
    report: AnchorReport,
    out: StrPath,
    *,
    models: Sequence[StrPath] = (),
    overwrite: bool = False,
) -> list[Path]:
    """Write the anchor files, a plot and a patched copy of each model file to the folder `out`."""
    fitted, classes = (
        Anchors(report.size, report.anchors, report.darknet_anchors),
        len(data.classes),
    )
    files = {name: text.encode() for name, text in anchor_files(fitted, classes).items()}
    files["anchors.png"] = size_plot(
        box_sizes(data.subset("train"), report.size), np.array(report.anchors)
    )
    for model in map(Path, models):
        if model.name in files:
            raise FiredataError(f"Two outputs would be called {model.name}. Rename the model file.")
        files[model.name] = patched_model(model, replace(data, anchors=fitted))
    with staged(out, (*data.inputs, *models), overwrite) as folder:
        for name, content in files.items():
            (folder / name).write_bytes(content)
    return [Path(out, name) for name in files]


def patched_model(model: Path, data: Dataset) -> bytes:
    """The content of a YOLOv5 `.yaml` or a Darknet `.cfg`, changed to suit a dataset's anchors."""
    text, classes = model.read_text("utf-8-sig", "surrogateescape"), len(data.classes)
    try:
        if data.anchors is None:
            raise FiredataError("there are no anchors to put in it. Make `anchors` the last step.")
        if model.suffix == ".cfg":
            text = with_schedule(patch_cfg(text, data.anchors, classes), data)
        else:
            text = patch_yaml(text, data.anchors, classes)
    except FiredataError as error:
        raise FiredataError(f"{model}: {error}") from None
    return text.encode(errors="surrogateescape")


def with_schedule(cfg: str, data: Dataset) -> str:
    """Set a Darknet model's length of training, and turn off what `data` has had already."""
    batches = max(2000 * len(data.classes), 6000, len(data.subset("train")))
    values: dict[str, object] = {"max_batches": batches, "policy": "steps", "scales": ".1,.1"}
    values["steps"] = f"{batches * 8 // 10},{batches * 9 // 10}"
    values |= {name.removesuffix("lr"): 0 for name in augmented_already(data)}
    net = r"(?ims)^[ \t]*\[net(work)?\].*?(?=^[ \t]*\[|\Z)"
    return re.sub(net, lambda section: _with_values(section[0], **values), cfg, count=1)


def _per_head(anchors: int, heads: int) -> int:
    if anchors % heads:
        raise FiredataError(
            f"its {heads} heads cannot share {anchors} anchors equally. Pass -k {heads * 3}."
        )
    return anchors // heads


def patch_yaml(text: str, anchors: Anchors, classes: int) -> str:
    """Replace `anchors` and `nc`, and leave every other line as it is."""
    try:
        model = yaml.safe_load(text)
        listed = model["anchors"]
        heads = len(listed) if isinstance(listed, list) else len(model["head"][-1][0])
    except yaml.YAMLError, KeyError, TypeError, IndexError:
        raise FiredataError(
            "not a YOLOv5 model with an `anchors` entry. Anchor-free models, such as those of "
            "Ultralytics, need none."
        ) from None
    _per_head(len(anchors.long_side), heads)
    block = yolov5_block(anchors.long_side, heads)
    text = re.sub(
        r"(?m)^anchors\s*:.*\n(?:\s*?(?:#.*\n)*^[ \t\-\]].*\n)*", block, text + "\n", count=1
    )[:-1]
    text, found = re.subn(r"(?m)^(nc\s*:\s*)\d+", rf"\g<1>{classes}", text)
    return text if found else f"nc: {classes}\n{text}"


def patch_cfg(text: str, anchors: Anchors, classes: int) -> str:
    """Set the size, and each head's anchors, mask, classes and preceding filters."""
    sections = re.split(r"(?m)^(?=[ \t]*\[)", text)
    names = [section.strip().partition("]")[0].lower() + "]" for section in sections]
    heads = [number for number, name in enumerate(names) if name in _HEADS]
    if not heads:
        raise FiredataError("not a Darknet model with a [yolo] section.")
    if anchors.size % 32:
        raise FiredataError(f"Darknet needs a size that 32 divides, and not {anchors.size}.")
    letterboxed = re.search(r"(?m)^[ \t]*letter_box[ \t]*=[ \t]*1", text)
    sizes, count = anchors.long_side if letterboxed else anchors.stretch, len(anchors.stretch)
    step = _per_head(count, len(heads))

    def old_mask(head: int) -> list[int]:
        mask = re.search(r"(?m)^\s*mask\s*=([\d, \t]*)", sections[head])
        return [int(index) for index in re.findall(r"\d+", mask[1])] if mask else []

    # Models list their heads in either order, and the old masks tell which is the finest.
    for rank, head in enumerate(sorted(heads, key=old_mask)):
        mask = ",".join(map(str, range(rank * step, rank * step + step)))
        values = {
            "mask": mask,
            "anchors": pairs_text(sizes),
            "classes": classes,
            "num": count,
        }
        sections[head] = _with_values(sections[head], **values)
        before = [n for n in range(head) if names[n] in ("[convolutional]", "[conv]")]
        if not before:
            raise FiredataError("a [yolo] section has no convolution before it.")
        outputs = classes + (5 if names[head] == "[yolo]" else 9)
        sections[before[-1]] = _with_values(sections[before[-1]], filters=outputs * step)
    for number in (n for n, name in enumerate(names) if name in ("[net]", "[network]")):
        sections[number] = _with_values(sections[number], width=anchors.size, height=anchors.size)
    return "".join(sections)


def _with_values(section: str, **values: object) -> str:
    for key, value in values.items():
        section, found = re.subn(rf"(?m)^([ \t]*{key}[ \t]*=[ \t]*).*", rf"\g<1>{value}", section)
        if not found:
            section = re.sub(r"\].*", rf"\g<0>\n{key}={value}", section, count=1)
    return section
