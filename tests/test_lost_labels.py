"""A fire never becomes a negative, or another class, through the way its labels are filed."""

import re
import shlex
from pathlib import Path

import pytest

import firedata
from painting import FIRE, FIRE_ROW, boxes_of, tree, voc

GOOD = {"images/val/good.jpg": None, "labels/val/good.txt": FIRE_ROW, "classes.txt": "fire"}


@pytest.mark.parametrize(
    ("image", "label"),
    [
        ("barn", "3fa90c1e-barn"),
        ("3fa90c1e-barn", "barn"),
        ("barn", "3fa90c1e__barn"),
        ("caméra nord", "cam%C3%A9ra%20nord"),
        ("my barn (1)", "b07d22e4-my_barn_1"),
    ],
)
def test_a_name_that_an_upload_changed_is_paired(image, label):
    files = {f"images/val/{image}.jpg": None, f"labels/val/{label}.txt": FIRE_ROW}
    assert boxes_of(tree(GOOD | files))[image] == [FIRE]


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"images/train/a.jpg": None}, ["images/train"]),
        (
            {"images/val/barn.jpg": None, "labels/val/barn_final.txt": FIRE_ROW},
            ["barn_final.txt", "barn.jpg"],
        ),
        (
            {"images/val/barn.jpg": None, "labels/train/barn.txt": FIRE_ROW},
            ["barn.txt", "barn.jpg"],
        ),
        (
            {
                "images/val/0a1b2c3d-x.jpg": None,
                "labels/val/ffffffff-x.txt": FIRE_ROW,
                "labels/val/y.txt": FIRE_ROW,
            },
            ["ffffffff-x.txt", "0a1b2c3d-x.jpg"],
        ),
    ],
)
def test_signs_of_lost_labels_stop_the_read_and_make_no_negative(files, named):
    source = tree(GOOD | files)
    with pytest.raises(firedata.BadInput) as caught:
        firedata.read(source)
    assert all(name in str(caught.value) for name in named)
    data = firedata.read(source, skip_bad=True)
    assert (boxes_of(data), firedata.audit(data).verdict) == ({"good": [FIRE]}, "not fit")
    assert len(firedata.read(source, unlabelled="negative")) == 2


def test_a_folder_of_backgrounds_and_the_label_of_a_deleted_image_are_no_such_sign():
    files = {
        "images/background/a.jpg": None,
        "images/val/lamp.jpg": None,
        "labels/val/gone.txt": FIRE_ROW,
    }
    assert boxes_of(tree(GOOD | files)) == {"good": [FIRE], "a": [], "lamp": []}


@pytest.fixture
def opposite():
    for name, row in (("fasdd", FIRE_ROW), ("dfire", "1" + FIRE_ROW[1:])):
        tree({f"train/images/{name}.jpg": None, f"train/labels/{name}.txt": row}, f"heap/{name}")


@pytest.mark.parametrize("sources", [["heap/fasdd", "heap/dfire"], ["heap"]])
def test_each_dataset_takes_its_own_class_list_as_the_refusal_advises(cli, opposite, sources):
    said = cli("convert", *sources, "-o", "out", "--classes", "fire,smoke", code=1)
    advice = " ".join(re.findall(r"--classes \S+=NAME0,NAME1", said))
    advice = advice.replace("fasdd=NAME0,NAME1", "fasdd=fire,smoke").replace(
        "NAME0,NAME1", "smoke,fire"
    )
    cli("convert", *sources, "-o", "out", *shlex.split(advice), "--classes", "smoke,fire")
    data = firedata.read("out")
    assert (data.classes, boxes_of(data)) == (("smoke", "fire"), {"fasdd": [FIRE], "dfire": [FIRE]})


def test_a_recipe_gives_each_source_its_list(opposite):
    recipe = (
        "read:\n  source: [fasdd, dfire]\n  classes: {fasdd: [fire, smoke], dfire: 'smoke,fire'}"
    )
    data = firedata.run(tree({"r.yaml": recipe}, "heap") / "r.yaml", "out").data
    assert boxes_of(data) == {"fasdd": [FIRE], "dfire": [FIRE]}


def test_no_list_is_borrowed_or_given_to_no_source(opposite):
    Path("heap/fasdd/classes.txt").write_text("fire\nsmoke\n")
    with pytest.raises(firedata.FiredataError, match="heap/dfire=NAME0"):
        firedata.read("heap")
    other = tree({"a.jpg": None, "a.xml": voc(FIRE)})
    with pytest.raises(firedata.FiredataError, match="could swap"):
        firedata.read([other, "heap/dfire"], classes="fire,smoke")
    with pytest.raises(firedata.FiredataError, match="is called fasd"):
        firedata.read("heap/fasdd", classes={"fasd": "smoke,fire"})


def test_the_splits_of_one_dataset_share_a_list():
    sources = [
        tree({f"images/{n}.jpg": None, f"labels/{n}.txt": FIRE_ROW}, f"set/{n}")
        for n in ("train", "val")
    ]
    assert boxes_of(firedata.read(sources, classes="fire,smoke")) == {
        "train": [FIRE],
        "val": [FIRE],
    }


@pytest.mark.parametrize(
    ("name", "content"), [("a.xml", voc(FIRE)), ("a.txt.bak", FIRE_ROW), ("a", FIRE_ROW)]
)
def test_an_unread_file_of_an_images_stem_is_such_a_sign(name, content):
    source = tree(GOOD | {"images/val/a.jpg": None, f"labels/val/{name}": content})
    with pytest.raises(firedata.BadInput, match=f"{name} is not read"):
        firedata.read(source, source_format="yolo")
