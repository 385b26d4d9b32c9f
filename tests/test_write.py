import shutil
from pathlib import Path

import pytest
import yaml

import firedata
from painting import FIRE, boxes_of, dataset, digests, encoded, tree, voc

SPLIT = {"a": ("train", [FIRE]), "b": ("val", [("smoke", 1, 2, 30, 40)]), "c": ("test", [])}


@pytest.mark.parametrize(
    ("to", "files"),
    [
        ("yolo", "data.yaml images/val/b.png labels/val/b.txt labels/test/c.txt"),
        ("darknet", "obj.data obj.names train.txt valid.txt val/b.png val/b.txt"),
        ("voc", "Annotations/b.xml JPEGImages/b.jpg ImageSets/Main/trainval.txt"),
        ("voc-list", "2007_train.txt classes.txt VOCdevkit/VOC2007/JPEGImages/b.jpg"),
        ("coco", "annotations/instances_val2017.json val2017/b.png"),
        ("rfdetr", "valid/_annotations.coco.json valid/b.png"),
        ("labelme", "val/b.json val/b.png"),
    ],
)
def test_files_lie_where_each_trainer_looks(to, files):
    firedata.write(dataset(SPLIT), "out", to)
    assert set(files.split()) <= digests("out").keys()


def test_the_list_style_has_a_path_and_whole_pixels():
    firedata.write(dataset(SPLIT), "out", "voc-list")
    image = Path("out/VOCdevkit/VOC2007/JPEGImages/a.jpg").resolve()
    assert Path("out/2007_train.txt").read_text() == f"{image.as_posix()} 10,12,40,36,0\n"


def test_class_names_stay_text_in_ascii_yaml():
    classes = ("no", "1.0", 'a: "b" #c', "烟\\雾", "🔥")
    firedata.write(dataset({"a": []}, classes=classes), "out")
    assert yaml.safe_load(Path("out/data.yaml").read_text("ascii"))["names"] == list(classes)


def test_images_are_copies_and_sources_stay_untouched():
    source = tree({"a.jpg": None, "a.xml": voc(FIRE)})
    before = digests(source)
    firedata.convert(source, "out")
    copy = Path("out/images/train/a.jpg")
    assert copy.read_bytes() == encoded()
    copy.write_bytes(b"rewritten by a trainer")
    assert digests(source) == before


def test_overwrite_replaces_only_an_output_of_ours_that_holds_no_input():
    data = dataset(SPLIT)
    firedata.write(data, "out")
    with pytest.raises(firedata.FiredataError, match="--overwrite"):
        firedata.write(data, "out")
    firedata.write(data, "out", "coco", overwrite=True)
    assert not Path("out/data.yaml").exists()
    with pytest.raises(firedata.FiredataError, match="holds the input"):
        firedata.convert("out", "out", overwrite=True)
    with pytest.raises(firedata.FiredataError, match="did not write it"):
        firedata.write(data, tree({"thesis.tex": "x"}, "mine"), overwrite=True)
    with pytest.raises(firedata.FiredataError, match="inside the input"):
        firedata.write(data, "painted/out")


def test_a_failed_overwrite_keeps_the_old_output():
    data = dataset(SPLIT)
    firedata.write(data, "out")
    before = digests("out")
    Path("painted/c.png").unlink()
    with pytest.raises(FileNotFoundError):
        firedata.write(data, "out", overwrite=True)
    assert digests("out") == before
    assert sorted(path.name for path in Path().iterdir()) == ["out", "painted"]


@pytest.mark.parametrize("to", ["yolo", "darknet", "voc-list"])
def test_repointing_a_moved_output_equals_writing_it_there(to):
    data = dataset(SPLIT)
    firedata.write(data, "new", to)
    expected = digests("new")
    shutil.rmtree("new")
    firedata.write(data, "old", to)
    Path("old").rename("new")
    assert digests("new") != expected
    firedata.repoint("new")
    assert digests("new") == expected


def test_labels_only_copies_no_image():
    firedata.write(dataset(SPLIT), "out", labels_only=True)
    assert not list(Path("out").rglob("*.png"))
    assert Path("out/labels/train/a.txt").read_text() == "0 0.312500 0.400000 0.375000 0.400000\n"


def test_darknet_gets_plain_names_and_no_space_in_its_root():
    data = dataset({"é; rm": [FIRE], "___rm": []})
    firedata.write(data, "out", "darknet")
    assert boxes_of("out") == {"___rm": [], "___rm_2": [FIRE]}
    with pytest.raises(firedata.FiredataError, match="space"):
        firedata.write(data, "my out", "darknet")
