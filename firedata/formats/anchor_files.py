"""Anchors as each trainer spells them."""

from firedata.core.dataset import Anchors, Sizes
from firedata.formats.layout import lines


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
