"""Readers that we did not write see the boxes that we meant."""

from pathlib import Path

import pytest
from globox import AnnotationSet
from pycocotools.coco import COCO

import firedata
from painting import boxes_of


def assert_same(found, data, tolerance):
    expected = boxes_of(data)
    assert found.keys() == expected.keys()
    for name, boxes in expected.items():
        assert found[name] == [pytest.approx(box, abs=tolerance) for box in boxes]


@pytest.mark.parametrize(
    ("to", "file"),
    [("coco", "annotations/instances_train2017.json"), ("rfdetr", "train/_annotations.coco.json")],
)
def test_pycocotools(forest, to, file):
    firedata.write(forest, "out", to)
    coco = COCO(f"out/{file}")

    def box(entry):
        x, y, width, height = entry["bbox"]
        assert coco.annToMask(entry).sum() == pytest.approx(entry["area"], rel=0.1)
        return coco.cats[entry["category_id"]]["name"], x, y, x + width, y + height

    found = {
        Path(i["file_name"]).stem: list(map(box, coco.imgToAnns[n])) for n, i in coco.imgs.items()
    }
    assert_same(found, forest, 0.01)


@pytest.mark.parametrize(
    ("to", "load"),
    [
        ("voc", lambda: AnnotationSet.from_pascal_voc("out/Annotations")),
        (
            "yolo",
            lambda: AnnotationSet.from_yolo_v5("out/labels/train", image_folder="out/images/train"),
        ),
        ("darknet", lambda: AnnotationSet.from_yolo_darknet("out/train", image_folder="out/train")),
        ("labelme", lambda: AnnotationSet.from_labelme("out/train", include_poly=True)),
    ],
)
def test_globox(forest, to, load):
    firedata.write(forest, "out", to)
    names = {str(number): name for number, name in enumerate(forest.classes)}
    found = {
        Path(image.image_id).stem: [(names.get(b.label, b.label), *b.ltrb) for b in image.boxes]
        for image in load()
    }
    assert_same(found, forest, 0.01)
