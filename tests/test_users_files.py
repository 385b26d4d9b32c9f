"""No command deletes or replaces a file that firedata did not write, or that has been changed."""

import os
import shutil
from pathlib import Path

import pytest

import firedata
from painting import FIRE, FIRE_ROW, SAMPLES, dataset, digests, encoded, labelme, tree

IMAGES = {"a": ("train", [FIRE]), "b": ("val", [FIRE])}


def edit_keeping_size_and_time():
    label = Path("out/labels/train/a.txt")
    stat = label.stat()
    label.write_text("1" + label.read_text()[1:])
    os.utime(label, ns=(stat.st_atime_ns, stat.st_mtime_ns))


WORK = {
    "labels/train/a.txt (changed)": edit_keeping_size_and_time,
    "images/val/b.png (changed)": lambda: tree({"images/val/b.png": encoded()}, "out"),
    "data.yaml": lambda: tree({"data.yaml": "#\n" + Path("out/data.yaml").read_text()}, "out"),
    "runs/ (2 files added)": lambda: tree({"runs/a/best.pt": "w", "runs/a/last.pt": "w"}, "out"),
    "labels/train/new.txt": lambda: tree({"labels/train/new.txt": FIRE_ROW}, "out"),
    ".firedata/": lambda: firedata.commit(firedata.read("out"), "out/.firedata"),
    "link (added)": lambda: Path("out/link").symlink_to(Path("painted").resolve()),
}


@pytest.mark.parametrize("named", WORK)
def test_overwrite_refuses_and_lists_the_users_work(named):
    firedata.write(data := dataset(IMAGES), "out")
    firedata.write(data, "out", overwrite=True)
    WORK[named]()
    before = digests("out")
    with pytest.raises(firedata.FiredataError) as caught:
        firedata.write(data, "out", overwrite=True)
    assert f"  {named}" in str(caught.value)
    assert digests("out") == before


def test_work_done_while_the_output_is_being_made_is_safe():
    firedata.write(data := dataset(IMAGES), "out")

    def meanwhile(label, done, total):
        if label == "Writing":
            edit_keeping_size_and_time()

    with (
        firedata.configure(progress=meanwhile),
        pytest.raises(firedata.FiredataError, match="changed"),
    ):
        firedata.write(data, "out", overwrite=True)
    assert Path("out/labels/train/a.txt").read_text().startswith("1")


@pytest.mark.parametrize("to", ["yolo", "darknet", "voc-list"])
def test_a_copied_repointed_and_trained_on_output_is_still_replaceable(to):
    firedata.write(data := dataset(IMAGES), "first", to)
    shutil.copytree("first", "out", copy_function=shutil.copyfile)
    firedata.repoint("out")
    tree({"labels/train.cache": "index", ".DS_Store": "x"}, "out")
    firedata.write(data, "out", "coco", overwrite=True)
    assert not Path("out/labels").exists()


@pytest.mark.parametrize("link", ["folder", "file"])
def test_an_input_reached_through_a_link_is_never_replaced(link):
    firedata.write(dataset({"a": [FIRE]}), "old")
    source = tree({"labels/a.txt": FIRE_ROW, "classes.txt": "fire"})
    if link == "folder":
        (source / "images").symlink_to(Path("old/images/train").resolve())
    else:
        (source / "images").mkdir()
        (source / "images/a.png").symlink_to(Path("old/images/train/a.png").resolve())
    with pytest.raises(firedata.FiredataError, match="holds the input"):
        firedata.convert(source, "old", labels_only=True, overwrite=True)
    assert (source / "images/a.png").is_file()


@pytest.mark.parametrize(
    ("words", "name"),
    [
        ("report {} -o", "page.html"),
        ("augment {} --flip 1 --preview", "sheet.png"),
        ("key {} --preview", "sheet.png"),
        ("init {} --overwrite -o", "recipe.yaml"),
    ],
)
def test_a_single_file_replaces_only_its_own_unchanged_predecessor(cli, words, name):
    command = [*(word.format(SAMPLES / "forest") for word in words.split()), name]
    cli(*command)
    cli(*command)
    edited = Path(name).read_bytes().replace(b"e", b"E", 1)
    Path(name).write_bytes(edited)
    assert "Choose another name" in cli(*command, code=1)
    assert Path(name).read_bytes() == edited


def test_a_keyer_or_a_list_of_rejects_never_replaces_a_label_file(cli):
    source = tree({"a.jpg": None, "a.json": labelme()})
    shutil.copytree(source, "other")
    before = digests("src"), digests("other")
    assert "inside the input" in cli("fit-keyer", "src", "--masks", "m", "-o", "src/a.json", code=1)
    assert "exists" in cli("fit-keyer", "src", "--masks", "m", "-o", "other/a.json", code=1)
    with pytest.raises(firedata.FiredataError, match="not a list of decisions"):
        firedata.save_rejects(None, "other/a.json")
    assert (digests("src"), digests("other")) == before


def test_a_single_file_is_never_written_in_place():
    firedata.init(SAMPLES / "forest", "recipe.yaml")
    os.link("recipe.yaml", "kept.yaml")
    before = Path("kept.yaml").read_bytes()
    firedata.init(SAMPLES / "forest", "recipe.yaml", overwrite=True, drop="smoke")
    assert Path("kept.yaml").read_bytes() == before != Path("recipe.yaml").read_bytes()


def test_a_dataset_is_never_replaced_by_an_output_of_another_kind(cli):
    firedata.write(dataset(IMAGES), "out")
    assert "holds a dataset" in cli(
        "anchors", SAMPLES / "forest", "-o", "out", "--overwrite", code=1
    )
    assert len(firedata.read("out")) == 2
