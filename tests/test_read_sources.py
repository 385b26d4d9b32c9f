import json
import shutil
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import firedata
from painting import (
    FIRE,
    FIRE_ROW,
    boxes_of,
    coco,
    encoded,
    kinds_of,
    labelme,
    picture,
    rectangle,
    tree,
    voc,
)

ACCENTED = ("fumée", *FIRE[1:])
TEXTS = {
    "labelme": {"a.json": json.dumps(labelme(rectangle(*ACCENTED)), indent=1, ensure_ascii=False)},
    "voc": {"a.xml": voc(ACCENTED)},
    "yolo": {"a.txt": FIRE_ROW + "\n", "data.yaml": "nc: 1\nnames:\n  - fumée\n"},
    "darknet": {"a.txt": FIRE_ROW + "\n", "obj.names": "fumée\n"},
    "coco": {"x.json": json.dumps(coco(categories={1: "fumée"}), indent=1, ensure_ascii=False)},
}
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "spaced": lambda text: text.replace("\n", "  \n").encode() + b"\n\n",
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("kind", TEXTS)
def test_files_as_people_save_them_give_the_clean_result(kind, saved):
    files = {name: SAVED[saved](text) for name, text in TEXTS[kind].items()}
    assert boxes_of(tree({"a.jpg": None, **files})) == {"a": [ACCENTED]}


def test_two_formats_in_one_folder_need_from():
    source = tree({"a.jpg": None, "a.json": labelme(), "a.xml": voc(("smoke", 1, 2, 3, 4))})
    with pytest.raises(firedata.FiredataError, match="--from"):
        firedata.read(source)
    assert boxes_of(firedata.read(source, source_format="labelme")) == {"a": [FIRE]}


@pytest.mark.parametrize("files", [{"notes.md": "x"}, {"a.jpg": None}, {"a.xml": voc(FIRE)}])
def test_reading_no_image_is_an_error(files):
    with pytest.raises(firedata.FiredataError, match="No labelled image"):
        firedata.read(tree(files))


def test_sources_merge_by_class_name_and_no_file_is_lost():
    first = tree({"a.jpg": None, "a.txt": FIRE_ROW, "classes.txt": "smoke\nFire\n"}, "one")
    second = tree({"A.jpg": None, "A.xml": voc(FIRE, image="A.jpg")}, "two")
    data = firedata.convert([first, second], "out", classes="fire,smoke", unchecked="negative")
    assert firedata.read("out").classes == ("fire", "smoke")
    assert boxes_of("out") == {"a": [("smoke", *FIRE[1:])], "A_2": [FIRE]}
    assert kinds_of(data).count("assumed-free") == 1


def test_dropping_a_class_makes_negatives_and_a_typo_is_caught():
    source = tree({"a.jpg": None, "a.xml": voc(("default", 0, 0, 80, 60))})
    assert boxes_of(firedata.read(source, drop="default")) == {"a": []}
    assert firedata.read(source, rename="default=fire").classes == ("fire",)
    with pytest.raises(firedata.FiredataError, match="Did you mean 'default'"):
        firedata.read(source, drop="defualt")


def test_a_zip_reads_like_its_folder():
    shutil.make_archive("set", "zip", tree({"in/a.jpg": None, "in/a.xml": voc(FIRE)}))
    assert boxes_of("set.zip") == {"a": [FIRE]}


def test_a_zip_cannot_write_outside_its_folder():
    with zipfile.ZipFile("set.zip", "w") as archive:
        archive.writestr("../escaped.txt", "x")
    with pytest.raises(firedata.FiredataError, match="outside the archive"):
        firedata.read("set.zip")


def test_input_past_a_limit_is_refused():
    huge = bytearray(encoded())
    struct.pack_into(">HH", huge, huge.index(b"\xff\xc0") + 5, 60000, 60000)
    files = {"a.jpg": bytes(huge), "a.json": labelme(), "b.jpg": None, "b.json": "[" * 100_000}
    with pytest.raises(firedata.BadInput) as caught:
        firedata.read(tree(files))
    assert "the limit is 170,000,000 pixels" in str(caught.value)
    assert "nested too deeply" in str(caught.value)
    with pytest.raises(firedata.FiredataError, match="folders deep"):
        firedata.read(tree({"d/" * 45 + "a.jpg": None}, "deep"))


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_exported_images_are_upright(kind, orientation):
    source = tree(
        {"a.jpg": encoded(picture(), kind, orientation), "a.txt": "", "classes.txt": "fire"}
    )
    firedata.convert(source, "out")
    (path,) = Path("out/images/train").iterdir()
    with Image.open(path) as written, Image.open(source / "a.jpg") as original:
        assert written.getexif().get(0x0112, 1) == 1
        difference = np.asarray(written).astype(int) - np.asarray(ImageOps.exif_transpose(original))
    assert np.abs(difference).mean() < 3


def test_labels_of_an_unknown_kind_are_not_taken_for_none():
    with pytest.raises(firedata.FiredataError, match=r"annotations\.xml holds the labels, export"):
        firedata.read(tree({"a.jpg": None, "annotations.xml": "<annotations/>"}))
