"""Anchors as each trainer spells them."""

import re
from pathlib import Path

from firedata.core.dataset import Anchors, Sizes
from firedata.core.errors import FiredataError
from firedata.formats.declaration import lines
from firedata.runtime.inventory import file_checksum, read_inventory


def pairs_text(sizes: Sizes) -> str:
    return ", ".join(f"{width:g},{height:g}" for width, height in sizes)


def per_head(count: int) -> int:
    """Anchors for each detection head: three where that divides them, as in the stock models."""
    return 3 if count % 3 == 0 and count > 3 else count // 3 if count % 3 == 0 else count


def yolov5_block(sizes: Sizes, heads: int) -> str:
    """The `anchors:` entry of a model's YAML, the finest head first."""
    step = len(sizes) // heads
    rows = [f"  - [{pairs_text(sizes[i : i + step])}]" for i in range(0, len(sizes), step)]
    return lines(["anchors:", *rows])


def anchor_files(anchors: Anchors, classes: int) -> dict[str, str]:
    count, size = len(anchors.long_side), anchors.size
    step = per_head(count)
    masks = [",".join(map(str, range(i, i + step))) for i in range(0, count, step)]
    darknet = [
        f"# For width={size} and height={size}. Put these lines in every [yolo] section.",
        f"# Masks, from the finest head to the coarsest: {' / '.join(masks)}",
        f"# The convolution before each section needs filters={(classes + 5) * step}.",
        f"anchors = {pairs_text(anchors.stretch)}",
        f"classes = {classes}",
        f"num = {count}",
    ]
    advice = f"# For the model's YAML at --imgsz {size}. Train with --cfg and --noautoanchor.\n"
    return {
        "yolo_anchors.txt": pairs_text(anchors.long_side) + "\n",
        "anchors.yaml": advice + yolov5_block(anchors.long_side, count // step),
        "anchors.cfg": lines(darknet),
    }


def read_anchor_files(folder: Path) -> Anchors | None:
    """The anchors in an output's three files, or None if they are not all there.

    Two of the files hold the same pairs. Where they differ, the one that was edited counts.
    """
    paths = [folder / name for name in ("yolo_anchors.txt", "anchors.yaml", "anchors.cfg")]
    if not all(path.is_file() for path in paths):
        return None
    plain, block, darknet = (path.read_text("utf-8-sig", "replace") for path in paths)
    size = re.search(r"width=(\d+)", darknet)
    stretch = re.search(r"(?m)^anchors *=(.*)", darknet)
    long_side, in_block = _pairs(plain), _pairs(re.sub(r"#.*", "", block))
    if long_side != in_block:
        written = read_inventory(folder) or {}
        edited = [p for p in paths[:2] if written.get(p.name) != file_checksum(str(p))]
        long_side = () if len(edited) != 1 else in_block if edited[0] == paths[1] else long_side
    if not (long_side and size and stretch and _pairs(stretch[1])):
        raise FiredataError(
            f"The anchors in {paths[0]}, {paths[1].name} and {paths[2].name} disagree or cannot "
            "be read. Correct them, or remove one of the files to go on without anchors."
        )
    return Anchors(int(size[1]), long_side, _pairs(stretch[1]))


def _pairs(text: str) -> Sizes:
    values = [float(value) for value in re.findall(r"\d+\.?\d*", text)]
    return (
        tuple(zip(values[::2], values[1::2], strict=True))
        if all(values) and not len(values) % 2
        else ()
    )
