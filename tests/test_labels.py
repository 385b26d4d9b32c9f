"""What a box and an image know of themselves: ids, makers, masks and checked classes."""

from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

import firedata
from firedata import Box, Maker, Mask
from firedata.formats.decisions import encode_decisions
from firedata.formats.registry import LAYOUTS
from firedata.imaging.digests import with_digest
from firedata.steps.deciding.record import decision_on
from painting import (
    FIRE,
    FIRE_ROW,
    dataset,
    encoded,
    labelme,
    paint_of,
    picture,
    rectangle,
    tree,
    voc,
)

SMOKE = ("smoke", 50, 5, 70, 25)
WEDGE = np.tri(24, 30, dtype=bool)
RICH = Box("fire", FIRE[1:], id="mine", maker=Maker("model", "m1"), score=0.75, mask=Mask.of(WEDGE))


def whole(box):
    return box, box.id, box.maker, box.score


def with_rich_box():
    data = dataset({"a": [FIRE]})
    return data.with_samples([replace(data.samples[0], boxes=(RICH,), checked=("fire",))])


@pytest.mark.parametrize("to", [*LAYOUTS, "store"])
def test_everything_survives_every_output(to):
    data = with_rich_box()
    source = (
        firedata.commit(data).id if to == "store" else firedata.write(data, "out", to) and "out"
    )
    (sample,) = firedata.read(source).samples
    assert (sample.boxes[0].maker, sample.checked) == (RICH.maker, ("fire",))
    if to == "store" or not LAYOUTS[to].fit:  # The others refit a box to the shape that they write.
        assert whole(sample.boxes[0]) == whole(RICH)
    elif to != "masks":
        assert whole(sample.boxes[0])[1:] == whole(RICH)[1:]


def test_an_edited_box_keeps_its_id_and_becomes_a_persons():
    data = firedata.write(dataset({"a": [FIRE, SMOKE]}), "out")
    label = Path("out/labels/train/a.txt")
    label.write_text(label.read_text().replace("0.312500", "0.35") + "0 0.1 0.9 0.1 0.1\n")
    again = firedata.read("out")
    fire, smoke, new = again.samples[0].boxes
    assert [fire.id, smoke.id] == [box.id for box in data.samples[0].boxes]
    assert [box.maker.kind for box in (fire, smoke, new)] == ["person", "source", "person"]
    assert [change.change for change in firedata.diff(data, again).boxes] == ["moved", "added"]


def test_ids_are_distinct_and_last_through_renames_resizing_and_tiling():
    source = tree({"a.jpg": None, "a.xml": voc(FIRE, ("smoke", *FIRE[1:]))})
    ids = [box.id for box in firedata.read(source).samples[0].boxes]
    data = firedata.tile(firedata.resize(firedata.read(source, rename="fire=flame"), 160), 128)
    assert len(set(ids)) == 2
    assert [box.id for box in data.samples[0].boxes] == ids


@pytest.mark.parametrize(
    "change",
    [
        lambda s: replace(s, boxes=(replace(RICH, maker=Maker("person")),)),
        lambda s: replace(s, boxes=(replace(RICH, score=0.5),)),
        lambda s: replace(s, boxes=(replace(RICH, mask=None),)),
        lambda s: replace(s, checked=None),
    ],
)
def test_each_change_makes_a_new_version_and_shows_in_the_diff(change):
    before = with_rich_box()
    after = before.with_samples(map(change, before.samples))
    assert firedata.commit(before).id != firedata.commit(after).id
    found = firedata.diff(before, after)
    assert found.boxes or found.checked_changed


def test_scenes_and_ancestry_are_part_of_a_version():
    data = firedata.augment(dataset({"a": [FIRE], "b": [FIRE]}), flip=1)
    a, b, flip = data.samples
    other = replace(flip, origin=replace(flip.origin, parents=(a.origin, b.origin)))
    variants = [(a, b, flip), (a, b, other), (replace(a, scene="s"), replace(b, scene="s"), flip)]
    assert len({firedata.commit(data.with_samples(samples)).id for samples in variants}) == 3


def test_an_edited_output_is_no_longer_its_version(cli):
    version = firedata.run("demo", "out", {"size": 128}).version.id
    cli("report", "out", "-o", "same.html")
    label = next(Path("out/labels").glob("*/photo_01.txt"))
    label.write_text(label.read_text().replace(" 0.", " 0.0", 1))
    cli("report", "out", "-o", "edited.html")
    assert [version in Path(f"{name}.html").read_text() for name in ("same", "edited")] == [
        True,
        False,
    ]


def test_an_image_is_checked_for_what_its_source_labels():
    fires = tree({"a.jpg": None, "a.txt": FIRE_ROW, "classes.txt": "fire"}, "fires")
    both = tree({"b.jpg": None, "b.xml": voc(FIRE, SMOKE), "c.jpg": None, "c.xml": voc()}, "both")
    none = tree({"d.jpg": None, "d.xml": voc()}, "none")
    data = firedata.augment(firedata.read([fires, both, none]), mosaic4=1, size=64)
    expected = {"a": ("fire",), "b": None, "c": None, "d": None, "mosaic4_000000": ("fire",)}
    assert {s.name: s.checked for s in data.samples} == expected
    firedata.write(data, "out", "labelme")
    assert {s.name: s.checked for s in firedata.read("out").samples} == expected
    assert firedata.read("out", rename="fire=flame").samples[0].checked == ("flame",)
    assert firedata.read("out", drop="smoke").samples[0].checked is None


@pytest.mark.parametrize(("images", "checked"), [(99, None), (100, ("fire",))])
def test_only_a_small_source_is_believed_for_a_class_that_it_lists_and_never_labels(
    images, checked
):
    files = {
        f"{n}.{end}": text
        for n in range(images)
        for end, text in (("jpg", None), ("txt", FIRE_ROW))
    }
    data = firedata.read(tree(files | {"classes.txt": "fire\nsmoke"}))
    assert data.samples[0].checked == checked


def test_a_prediction_of_a_class_that_nobody_looked_for_is_no_false_alarm():
    data = dataset({"a": [FIRE], "b": []})
    data = data.with_samples([data.samples[0], replace(data.samples[1], checked=("smoke",))])
    rows = tree({"a.txt": f"{FIRE_ROW} 0.5", "b.txt": f"{FIRE_ROW} 0.9"}, "p")
    assert firedata.evaluate(data, rows).results[0].map50 == 1


def test_a_step_that_only_changes_labels_keeps_test_images_real():
    data = dataset({"a": ("train", []), "t": ("test", [])})
    data = data.with_samples(
        firedata.derive(s, "fix", None, [Box("fire", FIRE[1:])]) for s in data.samples
    )
    firedata.write(data, "out")
    assert firedata.read("out").counts()["test"].origins == {"real": 1}


def test_boxes_on_a_half_turned_photo_are_turned_for_a_tool_that_ignored_exif():
    old = labelme(rectangle("fire", 40, 24, 70, 48), version="3.6", lineColor=[])
    (sample,) = firedata.read(
        tree({"a.jpg": encoded(np.rot90(picture(), 2), orientation=3), "a.json": old})
    ).samples
    assert sample.boxes[0].xyxy == FIRE[1:]
    assert paint_of(firedata.decode(sample.image), "fire")[13:35, 11:39].all()


@pytest.mark.parametrize("steps", ["resize", "tile", "resize tile"])
def test_a_rejected_box_is_found_after_resizing_tiling_and_renaming(steps):
    boxes = [("fire", 210, 150, 260, 190), ("fire", 20, 20, 60, 50)]
    original = dataset({"a": boxes}, size=(320, 240)).samples[0]
    Path("rejects.json").write_bytes(
        encode_decisions(
            [decision_on(with_digest(original), label="fire", box=original.boxes[0].xyxy)]
        )
    )
    data = dataset({"renamed": boxes}, size=(320, 240))
    data = firedata.resize(data, 640) if "resize" in steps else data
    data = firedata.tile(data, 200) if "tile" in steps else data
    left = firedata.exclude(data, file=Path("rejects.json"))
    assert {box.id for s in left.samples for box in s.boxes} == {original.boxes[1].id}


def test_a_reject_spares_another_picture_of_that_name_and_length():
    first, second = (
        firedata.read(
            tree({"0001.bmp": encoded(picture(seed=n), "BMP")}, f"camera{n}"), unlabelled="negative"
        )
        for n in range(2)
    )
    Path("rejects.json").write_bytes(encode_decisions([decision_on(with_digest(first.samples[0]))]))
    assert [len(firedata.exclude(d, file=Path("rejects.json"))) for d in (first, second)] == [0, 1]
