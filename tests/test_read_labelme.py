import base64
import json

import numpy as np
import pytest

import firedata
from painting import FIRE, boxes_of, encoded, kinds_of, labelme, picture, rectangle, tree

CORNERS = [[10, 12], [40, 12], [40, 36], [10, 36]]


def mask_shape():
    patch = np.zeros((30, 40), np.uint8)
    patch[2:26, 5:35] = 255
    mask = base64.b64encode(encoded(patch, "PNG")).decode()
    return {"label": "fire", "points": [[5, 10], [44, 39]], "shape_type": "mask", "mask": mask}


@pytest.mark.parametrize(
    "shape",
    [
        rectangle(*FIRE),
        rectangle("fire", 40, 36, 10, 12),
        rectangle(*FIRE, shape_type="Rectangle"),
        rectangle(*FIRE, points=CORNERS),
        rectangle(*FIRE, points=CORNERS, shape_type="oriented_rectangle"),
        rectangle(*FIRE, points=[[10, 36], [25, 12], [40, 30]], shape_type="polygon"),
        {"label": "fire", "points": CORNERS},
        mask_shape(),
    ],
)
def test_each_shape_gives_its_box(shape):
    assert boxes_of(tree({"a.jpg": None, "a.json": labelme(shape)})) == {"a": [FIRE]}


def test_a_circle_is_its_centre_and_a_point_on_the_rim():
    shape = rectangle("fire", 30, 30, 36, 38, shape_type="circle")
    source = tree({"a.jpg": None, "a.json": labelme(shape)})
    assert boxes_of(source) == {"a": [("fire", 20, 20, 40, 40)]}


def test_points_and_lines_are_counted_and_never_make_a_negative():
    line = rectangle(*FIRE, shape_type="line")
    files = {"a.json": labelme(rectangle(*FIRE), line), "b.json": labelme(line, image="b.jpg")}
    data = firedata.read(tree({"a.jpg": None, "b.jpg": None, **files}))
    assert boxes_of(data) == {"a": [FIRE]}
    assert kinds_of(data) == ["no-area", "no-area", "no-usable-box"]


def test_a_group_of_one_label_is_one_object_that_keeps_its_parts():
    shapes = [
        rectangle("fire", 10, 12, 20, 20, group_id=0),
        rectangle("fire", 30, 30, 40, 36, group_id=0),
        rectangle("smoke", 50, 5, 70, 25, group_id=0),
    ]
    data = firedata.read(tree({"a.jpg": None, "a.json": labelme(*shapes)}))
    assert boxes_of(data) == {"a": [FIRE, ("smoke", 50, 5, 70, 25)]}
    assert len(data.samples[0].boxes[0].polygons) == 2


def test_a_windows_path_finds_its_image():
    source = tree({"photos/x.jpg": None, "labels/a.json": labelme(image="..\\photos\\x.jpg")})
    assert boxes_of(source) == {"x": [FIRE]}


def test_an_embedded_image_stands_in_for_a_missing_file():
    source = tree({"a.json": labelme(imageData=base64.b64encode(encoded()).decode())})
    firedata.convert(source, "out")
    assert boxes_of("out") == {"a": [FIRE]}
    assert (source.parent / "out/images/train/a.jpg").read_bytes() == encoded()


def test_boxes_on_a_turned_photo_are_upright_from_version_3_7():
    stored = encoded(np.rot90(picture()), orientation=6)
    old = labelme(rectangle("fire", 12, 40, 36, 70), image="b.jpg", version="3.6", lineColor=[])
    old |= {"imageWidth": 60, "imageHeight": 80}
    source = tree({"a.jpg": stored, "a.json": labelme(), "b.jpg": stored, "b.json": old})
    assert boxes_of(source) == {"a": [FIRE], "b": [FIRE]}


def test_equal_stems_in_two_folders_both_survive():
    other = labelme(rectangle("smoke", 1, 2, 3, 4))
    source = tree({"x/a.jpg": None, "x/a.json": labelme(), "y/a.jpg": None, "y/a.json": other})
    assert boxes_of(source) == {"a": [FIRE], "a_2": [("smoke", 1, 2, 3, 4)]}


def test_unpaired_files_are_counted_and_an_empty_annotation_is_a_negative():
    files = {"a.json": labelme(shapes=[]), "lost.json": labelme(image="lost.jpg")}
    source = tree({"a.jpg": None, "bare.jpg": None, **files})
    data = firedata.read(source)
    assert (boxes_of(data), kinds_of(data)) == ({"a": []}, ["no-annotation", "no-image"])
    assert boxes_of(firedata.read(source, unlabelled="negative")) == {"a": [], "bare": []}


def test_a_file_that_was_cut_off_stops_the_read_and_never_becomes_a_negative():
    cut = json.dumps(labelme(image="b.jpg"), indent=1)[:70]
    source = tree({"a.jpg": None, "a.json": labelme(), "b.jpg": None, "b.json": cut})
    with pytest.raises(firedata.BadInput, match=r"b\.json: line \d+: malformed JSON"):
        firedata.read(source)
    assert boxes_of(firedata.read(source, skip_bad=True, unlabelled="negative")) == {"a": [FIRE]}


def test_a_legacy_code_page_must_be_named():
    text = json.dumps(labelme(rectangle("火焰", *FIRE[1:])), ensure_ascii=False)
    source = tree({"a.jpg": None, "a.json": text.encode("gbk")})
    with pytest.raises(firedata.BadInput, match=r"a\.json.*--encoding"):
        firedata.read(source)
    assert firedata.read(source, encoding="gbk").classes == ("火焰",)
