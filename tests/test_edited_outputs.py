"""An output that a user has changed by hand, read again."""

from pathlib import Path

import pytest

import firedata
from painting import FIRE, FIRE_ROW, dataset, kinds_of, labelme, splits_of, tree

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


def test_an_edited_list_row_is_reported():
    firedata.write(dataset(IMAGES), "out", "voc-list")
    assert kinds_of(firedata.read("out")) == []
    rows = Path("out/2007_train.txt")
    rows.write_text(rows.read_text().strip() + " 1,1,9,9,0\n")
    assert kinds_of(firedata.read("out")) == ["stale-row"]
