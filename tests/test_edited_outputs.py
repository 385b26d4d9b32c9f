"""An output that a user has changed by hand, read again."""

from pathlib import Path

import pytest

import firedata
from painting import FIRE, FIRE_ROW, boxes_of, dataset, kinds_of, labelme, splits_of, tree

IMAGES = {"a": ("train", [FIRE]), "b": ("val", [("smoke", 1, 2, 30, 40)])}


@pytest.mark.parametrize("moved", ["a", "flip_000000"])
def test_a_move_to_val_is_a_leak_that_no_later_output_or_version_has(moved):
    firedata.write(firedata.augment(dataset(IMAGES), flip=1), "out")
    for path in Path("out").glob(f"*/train/{moved}.*"):
        path.rename(path.parents[1] / "val" / path.name)
    data = firedata.read("out")
    assert firedata.audit(data).verdict == "not fit"
    assert splits_of(firedata.write(data, "again")).keys() == {"a", "b"}
    assert firedata.commit(data).images == 2


def test_labels_added_in_another_format_are_not_passed_over():
    firedata.write(dataset(IMAGES), "out")
    tree({"images/train/a.json": labelme(image="a.png")}, "out")
    with pytest.raises(firedata.FiredataError, match="more than one format"):
        firedata.read("out")


def test_an_added_image_is_no_source_of_its_own():
    firedata.write(dataset(IMAGES), "out")
    tree({"images/train/new.jpg": None, "labels/train/new.txt": FIRE_ROW}, "out")
    data = firedata.read("out")
    assert (len(data), kinds_of(data)) == (3, [])


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


THREE = IMAGES | {"c": ("train", [FIRE])}
COPIES = {
    "list": ({"to": "voc-list"}, "2007_train.txt", "a.jpg 10,", "a.jpg 1,"),
    "voc": ({"also": "voc"}, "VOC2007/Annotations/a.xml", "<xmin>10", "<xmin>1"),
    "coco": (
        {"also": "coco"},
        "coco/annotations/instances_train2017.json",
        '"image_id":1,"category_id":1,"bbox":[10.0,12.0,30.0',
        '"image_id":1,"category_id":1,"bbox":[1,12.0,39.0',
    ),
}


@pytest.mark.parametrize("copy", COPIES)
def test_an_edit_to_the_second_copy_of_the_labels_is_followed(copy):
    options, file, old, new = COPIES[copy]
    firedata.write(dataset(THREE), "out", **options)
    assert kinds_of(firedata.read("out")) == []
    edit(f"out/{file}", old, new)
    data = firedata.read("out")
    assert (boxes_of(data)["a"], boxes_of(data)["c"]) == ([("fire", 1, 12, 40, 36)], [FIRE])
    assert kinds_of(data) == ["edited-copy"]


def test_an_edit_to_the_main_labels_wins_and_two_different_edits_are_refused():
    firedata.write(dataset(THREE), "out", "voc-list")
    edit("out/VOCdevkit/VOC2007/Annotations/a.xml", "<xmin>10", "<xmin>5")
    assert boxes_of("out")["a"] == [("fire", 5, 12, 40, 36)]
    edit("out/2007_train.txt", "a.jpg 10,", "a.jpg 1,")
    with pytest.raises(firedata.BadInput, match="edited in different ways"):
        firedata.read("out")


def test_list_rows_that_were_moved_deleted_or_added_are_followed():
    firedata.write(dataset(THREE), "out", "voc-list")
    first, _ = Path("out/2007_train.txt").read_text().splitlines()
    tree({"2007_test.txt": first, "2007_train.txt": first.replace("a.jpg", "new.jpg")}, "out")
    tree({"new.jpg": None}, "out/VOCdevkit/VOC2007/JPEGImages")
    assert splits_of(firedata.read("out")) == {"a": "test", "b": "val", "new": "train"}


def test_an_output_keeps_its_anchors_and_an_edit_to_them():
    done = firedata.run("demo", "out", {"size": 128})
    assert firedata.commit(firedata.read("out")).id == done.version.id
    width, height = done.data.anchors.long_side[0]
    edit("out/anchors.yaml", f"[{width:g},{height:g}", "[1,2")
    assert firedata.read("out").anchors.long_side[0] == (1, 2)


def test_a_deleted_label_file_makes_no_negative():
    firedata.write(dataset(THREE), "out")
    Path("out/labels/train/a.txt").unlink()
    with pytest.raises(firedata.BadInput, match=r"a\.png: it has no label file"):
        firedata.read("out")


def test_what_was_generated_from_corrected_labels_is_left_out():
    firedata.write(firedata.augment(dataset({"a": [], "b": [FIRE]}), flip=2), "out")
    Path("out/labels/train/a.txt").write_text(FIRE_ROW)
    data = firedata.read("out")
    assert [s.root.file for s in data.samples if s.generated] == ["b.png"]
    assert kinds_of(data) == ["stale-labels"]
