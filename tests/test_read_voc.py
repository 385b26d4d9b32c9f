from pathlib import Path

import numpy as np
import pytest

import firedata
from painting import FIRE, bndbox, boxes_of, encoded, kinds_of, picture, splits_of, tree, voc

SMOKE = ("smoke", 50, 5, 70, 25)


def read(xml, image=None, **options):
    return firedata.read(tree({"a.jpg": image, "a.xml": xml}), **options)


def test_values_are_taken_as_written_unless_one_based():
    assert boxes_of(read(voc(FIRE))) == {"a": [FIRE]}
    assert boxes_of(read(voc(FIRE), one_based=True)) == {"a": [("fire", 9, 11, 40, 36)]}


def test_a_terse_file_with_decimals():
    box = bndbox(10.5, " 12 ", "4e1", 36)
    xml = f"<annotation><object><name>fire</name>{box}</object></annotation>"
    assert boxes_of(read(xml)) == {"a": [("fire", 10.5, 12, 40, 36)]}


def test_a_part_is_not_an_object():
    part = f"<part><name>core</name>{bndbox(1, 1, 5, 5)}</part>"
    assert boxes_of(read(voc(f"{part}<name>fire</name>{bndbox(*FIRE[1:])}"))) == {"a": [FIRE]}


def test_each_box_of_one_object_is_kept():
    xml = voc(f"<name>fire</name>{bndbox(*FIRE[1:])}{bndbox(1, 2, 3, 4)}")
    assert boxes_of(read(xml)) == {"a": [FIRE, ("fire", 1, 2, 3, 4)]}


def test_plain_faults_are_mended_and_counted():
    data = read(voc(("fire", 40, 36, 10, 12), FIRE, ("fire", 60, -5, 99, 9), ("fire", 5, 5, 5, 9)))
    assert boxes_of(data) == {"a": [FIRE, ("fire", 60, 0, 80, 9)]}
    assert kinds_of(data) == ["empty-box", "overhanging-box", "repeated-box", "reversed-box"]


def test_spellings_of_one_class_merge():
    data = read(voc(FIRE, ("Fire", 1, 2, 3, 4), (" fire ", 2, 3, 4, 5)))
    assert (data.classes, kinds_of(data)) == (("fire",), ["class-spelling"] * 2)


@pytest.mark.parametrize("size", [(0, 0), (160, 120)])
def test_the_real_size_beats_the_declared_one(size):
    data = read(voc(FIRE, size=size))
    assert (data.samples[0].image.width, boxes_of(data)) == (80, {"a": [FIRE]})


def test_boxes_of_a_larger_original_are_refused():
    with pytest.raises(firedata.BadInput, match="resized"):
        read(voc(("fire", 100, 70, 150, 110), size=(160, 120)))


def test_boxes_drawn_before_the_exif_turn_are_turned():
    stored = encoded(np.rot90(picture()), orientation=6)
    assert boxes_of(read(voc(("fire", 12, 40, 36, 70), size=(60, 80)), stored)) == {"a": [FIRE]}


def test_a_declared_code_page_is_honoured():
    xml = '<?xml version="1.0" encoding="GBK"?>' + voc(("火焰", *FIRE[1:]))
    assert read(xml.encode("gbk")).classes == ("火焰",)


def test_the_files_own_stem_beats_a_stale_filename():
    files = {"a.xml": voc(FIRE, image="b.jpg"), "b.xml": voc(SMOKE, image="old.jpg")}
    assert boxes_of(tree({"a.jpg": None, "b.jpg": None, **files})) == {"a": [FIRE], "b": [SMOKE]}


def test_nested_images_xml_named_jpg_and_clutter():
    files = {"images/day/1/a.jpg": None, "annotations/a.jpg": voc(FIRE), "notes.docx": "x"}
    clutter = {"images/Thumbs.db": "x", "images/day/1/._a.jpg": "x", "__MACOSX/a.xml": "x"}
    data = firedata.read(tree(files | clutter))
    assert (boxes_of(data), kinds_of(data)) == ({"a": [FIRE]}, ["other-file", "wrong-suffix"])


def test_a_devkit_gives_splits_and_difficult_is_kept():
    base, files = "VOCdevkit/VOC2007/", {}
    for name in "abc":
        xml = voc(
            f"<name>fire</name><difficult>1</difficult>{bndbox(*FIRE[1:])}", image=f"{name}.jpg"
        )
        files |= {f"{base}JPEGImages/{name}.jpg": None, f"{base}Annotations/{name}.xml": xml}
    lists = {"trainval": "a\nb\n", "val": "b\n", "test": "c\r\n", "fire_train": "c -1\n"}
    data = firedata.read(
        tree(files | {f"{base}ImageSets/Main/{k}.txt": v for k, v in lists.items()})
    )
    assert splits_of(data) == {"a": "train", "b": "val", "c": "test"}
    assert all(sample.boxes[0].difficult for sample in data.samples)


def test_every_bad_file_is_listed_and_nothing_is_written():
    files = {"a.xml": voc(FIRE).replace("</object>", ""), "b.xml": voc(FIRE, image="b.jpg")}
    source = tree({"a.jpg": None, "b.jpg": encoded()[:-400], **files})
    with pytest.raises(firedata.BadInput) as caught:
        firedata.convert(source, "out")
    assert "a.xml: line 5: malformed XML" in str(caught.value)
    assert "b.jpg: the JPEG is truncated" in str(caught.value)
    assert list(Path().iterdir()) == [source]


def test_entities_are_never_expanded():
    secret = tree({"secret.txt": "hidden"}, "other").resolve() / "secret.txt"
    head = f'<!DOCTYPE annotation [<!ENTITY x SYSTEM "{secret.as_uri()}">]>'
    with pytest.raises(firedata.BadInput, match="entities"):
        read(head + voc(("a&x;", *FIRE[1:])))


def test_split_lists_tell_equal_stems_apart_by_their_folders():
    files = {"ImageSets/Main/train.txt": "cam1/a\n", "ImageSets/Main/test.txt": "cam2\\a\n"}
    for camera in ("cam1", "cam2"):
        files |= {f"JPEGImages/{camera}/a.jpg": None, f"Annotations/{camera}/a.xml": voc(FIRE)}
    assert splits_of(firedata.read(tree(files))) == {"a": "train", "a_2": "test"}
