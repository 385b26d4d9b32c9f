"""Labels as particular tools export them."""

import json

import numpy as np
import pytest
from pycocotools import mask

import firedata
from painting import (
    FIRE,
    FIRE_ROW,
    bndbox,
    boxes_of,
    coco,
    encoded,
    kinds_of,
    labelme,
    picture,
    rectangle,
    splits_of,
    tree,
    voc,
)

CORNERS = [10, 12, 40, 12, 40, 36, 10, 36]
BITMAP = np.zeros((60, 80), np.uint8, order="F")
BITMAP[12:36, 10:40] = 1
PACKED = {"size": [60, 80], "counts": mask.encode(BITMAP)["counts"].decode()}
LISTED = {"size": [60, 80], "counts": [612, *[24, 36] * 29, 24, 2424]}


def read_coco(image=None, info=None, **fields):
    document = coco() | {"info": info}
    document["annotations"][0] |= fields
    return firedata.read(tree({"a.jpg": image, "labels.json": document}))


@pytest.mark.parametrize("bbox", [None, [], [0, 0, 0, 0]])
@pytest.mark.parametrize("segmentation", [[CORNERS], PACKED, LISTED])
def test_an_outline_or_a_mask_stands_in_for_a_missing_bbox(bbox, segmentation):
    assert boxes_of(read_coco(bbox=bbox, segmentation=segmentation)) == {"a": [FIRE]}


def test_run_lengths_of_another_size_are_refused():
    with pytest.raises(firedata.BadInput, match="run lengths"):
        read_coco(bbox=None, segmentation={"size": [60, 80], "counts": [5, 5]})


def test_cvats_iscrowd_on_a_painted_mask_is_no_crowd_and_cocos_own_is():
    cvat = read_coco(segmentation=LISTED, iscrowd=1, attributes={"occluded": False})
    assert not cvat.samples[0].boxes[0].crowd
    assert read_coco(segmentation=LISTED, iscrowd=1).samples[0].boxes[0].crowd


def test_cvats_turned_boxes():
    (box,) = read_coco(bbox=[20, 28, 40, 4], attributes={"rotation": 30}).samples[0].boxes
    assert box.xyxy == pytest.approx((21.68, 18.27, 58.32, 41.73), abs=0.01)
    assert box.polygons[0][:2] == pytest.approx((23.68, 18.27), abs=0.01)  # Clockwise.
    turn = (
        "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes>"
    )
    xml = voc(f"<name>fire</name>{bndbox(13, 9, 37, 39)}{turn}")
    assert boxes_of(tree({"a.jpg": None, "a.xml": xml}, "voc")) == {"a": [FIRE]}


def test_label_studio_draws_upright_whatever_size_it_declares():
    document = coco() | {"info": {"contributor": "Label Studio"}}
    document["images"][0] |= {"width": 60, "height": 80}
    stored = encoded(np.rot90(picture()), orientation=6)
    assert boxes_of(tree({"a.jpg": stored, "result.json": document})) == {"a": [FIRE]}


def test_label_studios_notes_give_the_ids():
    notes = {"categories": [{"id": 1, "name": "smoke"}, {"id": 0, "name": "fire"}]}
    files = {"images/a.jpg": None, "labels/a.txt": FIRE_ROW, "classes.txt": "smoke\nfire\n"}
    assert boxes_of(tree(files | {"notes.json": notes})) == {"a": [FIRE]}
    with pytest.raises(firedata.FiredataError, match=r"notes\.json: Label Studio"):
        firedata.read(tree({"notes.json": json.dumps(notes)[:-1]}))


@pytest.mark.parametrize(
    "files",
    [
        {"x.json": coco(categories={0: "_background_", 1: "fire"})},
        {"a.txt": "1" + FIRE_ROW[1:], "classes.txt": "__background__\nfire\n"},
        {"a.xml": voc(FIRE, ("_background_", 0, 0, 9, 9))},
    ],
)
def test_background_is_no_class(files):
    data = firedata.read(tree({"a.jpg": None, **files}))
    assert (data.classes, boxes_of(data)) == (("fire",), {"a": [FIRE]})


@pytest.mark.parametrize("kind", ["quadrilateral", "cuboid"])
def test_x_anylabelings_shapes(kind):
    shape = rectangle(*FIRE, shape_type=kind, points=np.reshape(CORNERS, (4, 2)).tolist())
    assert boxes_of(tree({"a.jpg": None, "a.json": labelme(shape)})) == {"a": [FIRE]}


@pytest.mark.parametrize(
    ("points", "settings"),
    [("0.2 0.3 0.9 0.9", "kpt_shape: [2, 2]"), ("0.2 0.3 2.0 0.9 0.9 1", "")],
)
def test_a_pose_row_is_a_box_and_keypoints(points, settings):
    files = {
        "a.jpg": None,
        "a.txt": f"{FIRE_ROW} {points}",
        "data.yaml": f"names: [fire]\n{settings}",
    }
    assert boxes_of(tree(files)) == {"a": [FIRE]}


@pytest.mark.parametrize("run", ["runs/detect/predict", "runs/val/exp2", "mine/first"])
def test_a_trainers_results_are_not_data(run):
    files = {"images/a.jpg": None, "labels/a.txt": FIRE_ROW, "classes.txt": "fire"}
    files |= {f"{run}/b.jpg": None, f"{run}/labels/b.txt": f"{FIRE_ROW} 0.4"}
    files |= {f"{run}/args.yaml": "task: detect"} if run.startswith("mine") else {}
    data = firedata.read(tree(files))
    assert (boxes_of(data), kinds_of(data)) == ({"a": [FIRE]}, ["trainer-run"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_roboflows_lists(encoding):
    rows = "my a.jpg 10,12,40,36,1 1,2,3,4,0\r\nb.jpg\r\n\r\n".encode(encoding)
    files = {"train/my a.jpg": None, "train/b.jpg": None, "train/_annotations.txt": rows}
    files |= {"valid/c.jpg": None, "valid/_annotations.txt": "c.jpg \n"}
    data = firedata.read(
        tree(files | {f"{f}/_classes.txt": "smoke\nfire\n" for f in ("train", "valid")})
    )
    assert boxes_of(data) == {"my a": [FIRE, ("smoke", 1, 2, 3, 4)], "b": [], "c": []}
    assert (splits_of(data), kinds_of(data)) == ({"my a": "train", "b": "train", "c": "val"}, [])


def test_lists_from_another_machine():
    files = {
        "2007_train.txt": "D:\\VOC\\JPEGImages\\a.jpg 10,12,40,36,0\n",
        "2007_val.txt": "/x/JPEGImages/b.jpg\n",
    }
    files |= {
        "JPEGImages/a.jpg": None,
        "JPEGImages/b.jpg": None,
        "model_data/voc_classes.txt": "fire",
    }
    data = firedata.read(tree(files))
    assert (boxes_of(data), splits_of(data)) == ({"a": [FIRE], "b": []}, {"a": "train", "b": "val"})
    tree({"2007_train.txt": "a.jpg 10,12,40,36,0\na.jpg 1,2,3\n"})
    with pytest.raises(firedata.BadInput, match=r"2007_train\.txt: line 2: '1,2,3' is not"):
        firedata.read("src")


def devkit(lists):
    files = {f"JPEGImages/{n}.jpg": None for n in "abc"}
    files |= {f"Annotations/{n}.xml": voc(FIRE, image=f"{n}.jpg") for n in "abc"}
    return firedata.read(tree(files | lists))


MAIN = "ImageSets/Main/{}.txt".format


@pytest.mark.parametrize(
    ("lists", "splits"),
    [
        ({MAIN("fire_train"): "a.jpg 1\nb.jpg -1", MAIN("fire_val"): "c.jpg 1"}, "train train val"),
        (
            {
                "train.txt": "JPEGImages/a.jpg Annotations/a.xml",
                "valid.txt": "./JPEGImages/b.jpg x.xml\nc",
            },
            "train val val",
        ),
        ({MAIN("trainval"): "a\nb", MAIN("test"): "b\nc"}, "train test test"),
        ({MAIN("trainval"): "a\nb\nc", MAIN("train"): "a", MAIN("test"): "c"}, "train - test"),
        ({MAIN("train"): "a", MAIN("val"): "b", MAIN("test"): ""}, "train val -"),
        ({MAIN("train"): "a\nb\nc", MAIN("test"): "c"}, "train train test"),
    ],
)
def test_split_lists_never_put_an_omitted_or_held_out_name_in_train(lists, splits):
    found = splits_of(devkit(lists))
    assert [found.get(name, "-") for name in "abc"] == splits.split()


def test_paddles_label_list_gives_the_order():
    assert devkit({"label_list.txt": "smoke\nfire\n"}).classes == ("smoke", "fire")


def test_one_folder_as_train_and_val_is_not_fit():
    files = {"images/a.jpg": None, "labels/a.txt": FIRE_ROW}
    data = firedata.read(tree(files | {"data.yaml": "train: images\nval: images\nnames: [fire]"}))
    assert (splits_of(data), firedata.audit(data).verdict) == ({"a": "train"}, "not fit")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "annotations.xml",
            '<annotations><image name="a.jpg"><box xtl="1"/></image></annotations>',
        ),
        ("set.ndjson", json.dumps({"file": "a.jpg", "annotations": {"boxes": []}})),
        ("labels.csv", "filename,xmin\na.jpg,1"),
    ],
)
@pytest.mark.parametrize("unlabelled", ["auto", "negative"])
def test_labels_that_cannot_be_read_never_make_negatives(name, content, unlabelled):
    with pytest.raises(firedata.FiredataError, match=name):
        firedata.read(tree({"a.jpg": None, name: content}), unlabelled=unlabelled)


@pytest.mark.parametrize(
    "names",
    [
        "ImageSets/Main/train2020 ImageSets/Main/test2020",
        "ImageSets/train_list ImageSets/test_list",
        "fire_train fire_test",
        "trainval test",
    ],
)
def test_split_lists_by_their_usual_names(names):
    train, test = names.split()
    data = devkit({f"{train}.txt": "a\nb", f"{test}.txt": "c", "test_notes.txt": "sunny"})
    assert (splits_of(data), kinds_of(data)) == (
        {"a": "train", "b": "train", "c": "test"},
        ["other-file"],
    )


@pytest.mark.parametrize("train", ["a.jpg", "a.jpg\nb.jpg"])
@pytest.mark.parametrize("source", ["src", "src/data.yaml"])
def test_a_test_list_counts_beside_a_configuration_that_names_none(source, train):
    files = {f"{n}{end}": v for n in "ab" for end, v in ((".jpg", None), (".txt", FIRE_ROW))}
    tree(
        files
        | {"data.yaml": "train: train.txt\nnames: [fire]", "train.txt": train, "test.txt": "b.jpg"}
    )
    assert splits_of(firedata.read(source)) == {"a": "train", "b": "test"}
