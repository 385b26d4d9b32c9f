"""The output formats, by the names that `--to` takes."""

from firedata.core.errors import BadOption, unknown
from firedata.formats import coco, labelme, voc, yolo
from firedata.formats.layout import Layout

LAYOUTS: dict[str, Layout] = {
    "yolo": yolo.YOLO,
    "darknet": yolo.DARKNET,
    "voc": voc.VOC,
    "voc-list": voc.VOC_LIST,
    "coco": coco.COCO,
    "rfdetr": coco.RFDETR,
    "labelme": labelme.LABELME,
}

# The formats whose labels can also be written to a subfolder of an output, and its name.
BESIDE = {"voc": "VOC2007", "coco": "coco"}


def layout_named(name: str) -> Layout:
    if name not in LAYOUTS:
        raise BadOption(unknown("format", name, LAYOUTS))
    return LAYOUTS[name]
