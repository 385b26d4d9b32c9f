"""Look at a dataset, and write a recipe to start from."""

import json
import os
import statistics
from pathlib import Path
from typing import Unpack

from firedata.core.errors import FiredataError
from firedata.core.kinds import is_fire, size_class
from firedata.pipeline.datasets import ReadOptions, Sources, paths_of, read
from firedata.runtime.outputs import StrPath, check_unclaimed, write_sealed

_RECIPE = """\
# A firedata recipe. Paths are relative to this file.
#   firedata run {name} --dry-run
#   firedata run {name} -o dataset
# The source has {images} images, {negatives} of them with no box. Boxes: {boxes}.

settings:  # Change any of these for one run with --set name=value.
  source: {source}
  backgrounds:  # A folder of fire-free photos.
  exclude:  # The decisions that `firedata view` writes.
  size: 640
  seed: 0

read:
  source: ${{source}}
{reading}
steps:
  - dedupe:  # Keep the best of each group of copies.
  - split:  # By whole scenes, so that no clip is in both train and test.
      ratios: "8:1:1"
{tile}{synth}\
  - augment:  # 0.25x is a quarter as many as there are real train images.
      flip: 0.25x
      mosaic4: 0.5x
      size: ${{size}}
  - exclude:
      file: ${{exclude}}
{anchors}
write:
  to: yolo  # Or darknet, voc, voc-list, coco, rfdetr or labelme.
"""
_CLASS_HINTS = """\
  # rename: {old_name: new_name}
  # drop: [unwanted_class]
"""
_TILE = """\
  - tile:  # Most boxes would be under 32 px if whole frames were scaled down.
      size: ${size}
"""
_SYNTH = """\
  - synth:  # Flames keyed from train, fused onto backgrounds.
      backgrounds: ${backgrounds}
      count: 0.25x
      size: ${size}
      optional: true  # With no usable flame or background, say why and go on.
"""
_ANCHORS = """\
  - anchors:
      k: 9
      size: ${size}
"""


def init(
    source: Sources,
    out: StrPath = "recipe.yaml",
    *,
    overwrite: bool = False,
    **options: Unpack[ReadOptions],
) -> Path:
    """Write a commented recipe that suits the dataset. It reads with the same `options`."""
    path = Path(out)
    check_unclaimed(path)
    if path.exists() and not overwrite:
        raise FiredataError(f"{out} exists. Pass --overwrite, or name another file with -o.")
    data = read(source, **options)
    boxes = [(box, sample) for sample in data.samples for box in sample.boxes]
    relative = [_seen_from(path.parent, p) if p.exists() else str(p) for p in paths_of(source)]
    given = {k: v for k, v in options.items() if v and v not in ("auto", "stop") and k != "store"}
    reading = "".join(f"  {name}: {_quoted(value)}\n" for name, value in given.items())
    counts = {label: sum(box.label == label for box, _ in boxes) for label in data.classes}
    small = sum(size_class(box, sample) in ("tiny", "small") for box, sample in boxes)
    side = statistics.median(max(s.image.width, s.image.height) for s in data.samples)
    text = _RECIPE.format(
        name=_quoted(path.name).strip('"'),
        images=len(data),
        negatives=sum(not sample.boxes for sample in data.samples),
        boxes=", ".join(f"{count} {label}" for label, count in counts.items()) or "none",
        source=_quoted(relative[0] if len(relative) == 1 else relative),
        reading=reading or _CLASS_HINTS,
        tile=_TILE if side > 1920 and small > len(boxes) / 2 else "",
        synth=_SYNTH if any(is_fire(box.label) for box, _ in boxes) else "",
        anchors=_ANCHORS if len({(b.width, b.height) for b, _ in boxes}) >= 30 else "",
    )
    write_sealed(path, text.encode(), "yaml")
    return path


def _seen_from(folder: Path, path: Path) -> str:
    """A relative path, unless the two lie on different drives."""
    same_drive = path.absolute().drive == folder.absolute().drive
    return (Path(os.path.relpath(path, folder)) if same_drive else path.absolute()).as_posix()


def _quoted(value: object) -> str:
    """JSON is YAML, and keeps any name a string."""
    return json.dumps(value, ensure_ascii=False)
