import pytest

import firedata
from painting import FIRE, FIRE_ROW, boxes_of, encoded, kinds_of, splits_of, tree

NAMES = {"data.yaml": "names: [fire, smoke]\n"}


def read(row, **files):
    return firedata.read(tree({"images/a.jpg": None, "labels/a.txt": row, **NAMES, **files}))


@pytest.mark.parametrize(
    "row",
    [
        FIRE_ROW,
        f"\n  {FIRE_ROW.replace(' ', chr(9))}  \n\n",
        FIRE_ROW.replace(" ", ","),
        FIRE_ROW.replace(" ", ", "),
        FIRE_ROW.replace(".", ","),
        "0.0 3.125e-1 0.4 0.375 0.4 0.91",
        "0 0.125 0.2 0.5 0.2 0.5 0.6 0.2 0.6",
    ],
)
def test_each_spelling_of_a_row(row):
    assert boxes_of(read(row)) == {"a": [FIRE]}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("0 0.5 0.5 0.2", "4 values"),
        ("7 0.5 0.5 0.2 0.2", "class id 7 has no name"),
        ("0 25 24 30 24", "values must be shares"),
        ("0 0.5 nan 0.2 0.2", "'nan' is not a number"),
    ],
)
def test_a_bad_row_is_named_by_its_line(row, cause):
    with pytest.raises(firedata.BadInput, match=rf"a\.txt: line 2: {cause}"):
        read(f"{FIRE_ROW}\n{row}\n")


def test_edges_are_clipped_and_repeats_dropped():
    data = read(f"{FIRE_ROW}\n{FIRE_ROW}\n1 1 0.5 0.5 0.5\n")
    assert boxes_of(data) == {"a": [FIRE, ("smoke", 60, 15, 80, 45)]}
    assert kinds_of(data) == ["overhanging-box", "repeated-box"]


def test_a_missing_or_empty_label_is_a_negative():
    data = read(FIRE_ROW, **{"images/b.jpg": None, "images/c.jpg": None, "labels/c.txt": ""})
    assert boxes_of(data) == {"a": [FIRE], "b": [], "c": []}
    assert boxes_of(firedata.read("src", unlabelled="skip")) == {"a": [FIRE], "c": []}


def test_classes_txt_among_the_labels():
    source = tree({"a.jpg": None, "a.txt": FIRE_ROW, "classes.txt": "smoke\nfire\n\n"})
    assert firedata.read(source).classes == ("smoke", "fire")
    assert boxes_of(source) == {"a": [("smoke", *FIRE[1:])]}


def test_ids_with_no_class_list_need_names():
    source = tree({"a.jpg": None, "a.txt": FIRE_ROW})
    with pytest.raises(firedata.FiredataError, match="--classes"):
        firedata.read(source)
    assert boxes_of(firedata.read(source, classes="fire")) == {"a": [FIRE]}


@pytest.mark.parametrize("source", ["src", "src/data.yaml"])
def test_a_roboflow_export(source):
    files = {"data.yaml": "train: ../train/images\nval: ../valid/images\nnames: {0: fire, 1: no}\n"}
    for name, folder in (("a", "train"), ("b", "valid")):
        files |= {f"{folder}/images/{name}.jpg": None, f"{folder}/labels/{name}.txt": FIRE_ROW}
    tree(files)
    data = firedata.read(source)
    assert (data.classes, splits_of(data)) == (("fire", "no"), {"a": "train", "b": "val"})


def test_a_darknet_folder_from_another_machine():
    files = {
        "obj.data": "classes = 1\ntrain = data/train.txt\nvalid = data/list2.txt\n",
        "obj.names": "fire\n",
        "train.txt": "C:\\darknet\\data\\obj\\a.jpg\r\n",
        "list2.txt": "data/obj/b.jpg\n",
    }
    pairs = {
        f"obj/{name}{end}": v for name in "ab" for end, v in ((".jpg", None), (".txt", FIRE_ROW))
    }
    assert splits_of(firedata.read(tree(files | pairs))) == {"a": "train", "b": "val"}


def test_awkward_names_and_odd_image_files():
    images = {"a.b c.JPG": None, "été [1].jpeg": None, "x.jpg": encoded(kind="PNG")}
    images["y.jpg"] = encoded() + b"trailer"
    labels = {f"labels/{name.rpartition('.')[0]}.txt": FIRE_ROW for name in images}
    firedata.convert(tree({f"images/{n}": v for n, v in images.items()} | labels | NAMES), "out")
    assert boxes_of("out") == {name: [FIRE] for name in ("a.b c", "été [1]", "x", "y")}
    assert kinds_of(firedata.read("out")) == []


def test_a_class_list_among_the_labels_must_agree_with_the_yaml():
    assert read(FIRE_ROW, **{"labels/classes.txt": "Fire\n"}).classes == ("fire", "smoke")
    with pytest.raises(firedata.FiredataError, match="list different classes"):
        read(FIRE_ROW, **{"labels/classes.txt": "smoke\nfire\n"})
    assert boxes_of("src/data.yaml") == {"a": [FIRE]}
