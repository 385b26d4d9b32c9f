import pytest

import firedata
from painting import FIRE, boxes_of, coco, kinds_of, splits_of, tree

BBOX = [10, 12, 30, 24]


def test_sparse_ids_give_classes_in_their_order():
    document = coco([(1, 90, BBOX)], categories={90: "fire", 7: "smoke"})
    data = firedata.read(tree({"a.jpg": None, "labels.json": document}))
    assert (data.classes, boxes_of(data)) == (("smoke", "fire"), {"a": [FIRE]})


def test_splits_whose_ids_differ_merge_by_name():
    files = {
        "annotations/instances_train.json": coco(categories={1: "fire", 2: "smoke"}),
        "annotations/instances_val.json": coco([(1, 2, BBOX)], ["b.jpg"], {1: "smoke", 2: "fire"}),
    }
    data = firedata.read(tree({"train/a.jpg": None, "val/b.jpg": None, **files}))
    assert boxes_of(data) == {"a": [FIRE], "b": [FIRE]}
    assert splits_of(data) == {"a": "train", "b": "val"}
    assert boxes_of("src/annotations/instances_val.json") == {"b": [FIRE]}


def test_roboflows_parent_category_is_no_class():
    document = coco(categories={0: "project", 1: "fire"})
    document["categories"][1]["supercategory"] = "project"
    data = firedata.read(tree({"valid/a.jpg": None, "valid/_annotations.coco.json": document}))
    assert (data.classes, splits_of(data)) == (("fire",), {"a": "val"})


def test_a_listed_image_is_a_negative_and_a_missing_one_is_counted():
    document = coco(images=["a.jpg", "b.jpg", "gone.jpg"])
    data = firedata.read(tree({"a.jpg": None, "b.jpg": None, "labels.json": document}))
    assert (boxes_of(data), kinds_of(data)) == ({"a": [FIRE], "b": []}, ["no-image"])


def test_a_windows_export_with_text_for_numbers():
    document = coco([("1", "1", ["10", "12", "30", "24"])], ["D:\\work\\photos\\a.jpg"])
    assert boxes_of(tree({"photos/a.jpg": None, "labels.json": document})) == {"a": [FIRE]}


def test_overhangs_and_repeats_are_mended_and_crowds_kept():
    document = coco([(1, 1, BBOX), (1, 1, BBOX), (1, 1, [70, 50, 30, 30])])
    document["annotations"][2]["iscrowd"] = 1
    data = firedata.read(tree({"a.jpg": None, "labels.json": document}))
    assert boxes_of(data) == {"a": [FIRE, ("fire", 70, 50, 80, 60)]}
    assert [box.crowd for box in data.samples[0].boxes] == [False, True]


def test_an_id_with_no_name_stops_the_read():
    source = tree({"a.jpg": None, "labels.json": coco([(1, 5, BBOX)])})
    with pytest.raises(firedata.BadInput, match="category_id 5 has no name"):
        firedata.read(source)


@pytest.mark.parametrize("whole", ["annotations.json", "trainval.json", "z.json"])
def test_a_file_of_the_whole_dataset_does_not_undo_the_split_files(whole):
    files = {"train.json": coco(), "val.json": coco(images=["b.jpg"])}
    files[whole] = coco([(1, 1, BBOX), (2, 1, BBOX)], ["a.jpg", "b.jpg"])
    data = firedata.read(tree({"images/a.jpg": None, "images/b.jpg": None, **files}))
    assert (splits_of(data), kinds_of(data)) == ({"a": "train", "b": "val"}, [])
    assert boxes_of(data) == {"a": [FIRE], "b": [FIRE]}
