from pathlib import Path

import cv2
import numpy as np
import pytest

import firedata
from firedata.steps.cleaning import copies
from painting import FIRE, FIRE_ROW, SAMPLES, boxes_of, encoded, kinds_of, picture, tree, voc


def with_copies():
    photo = firedata.decode(firedata.read(SAMPLES / "forest").samples[7].image)
    small = cv2.resize(photo, (224, 160), interpolation=cv2.INTER_AREA)
    images = {"train/best": photo, "val/small": small, "train/mirror": small[:, ::-1]}
    images["val/other"] = picture(size=(320, 240))
    rows = {"train/mirror": "0 0.6875 0.4 0.375 0.4", "val/small": ""}
    files = {f"images/{name}.jpg": encoded(pixels) for name, pixels in images.items()}
    files |= {f"labels/{name}.txt": rows.get(name, FIRE_ROW) for name in images}
    return tree(files | {"classes.txt": "fire"})


def test_copies_leaks_and_disagreeing_labels_are_found(cli):
    found = cli("audit", with_copies(), "--json")
    (group,) = [[Path(path).stem for path in group] for group in found["duplicate_groups"]]
    assert (group[0], sorted(group)) == ("best", ["best", "mirror", "small"])
    assert [Path(leak["image"]).stem for leak in found["leaks"]] == ["small"]
    disagreeing = [f["file"] for f in found["findings"] if f["kind"] == "labels-disagree"]
    assert [Path(file).stem for file in disagreeing] == ["small"]
    assert found["verdict"] == "not fit"


def test_dedupe_keeps_the_best_copy():
    data = firedata.dedupe(firedata.read(with_copies()))
    assert [sample.name for sample in data.samples] == ["best", "other"]
    assert kinds_of(data) == ["duplicate", "duplicate", "labels-disagree"]


def test_thinning_drops_like_frames_and_no_other_image(forest):
    assert len(firedata.dedupe(forest)) == 50
    assert 41 <= len(firedata.dedupe(forest, thin=0.6)) < 50


def test_audit_reads_through_bad_files_and_strict_is_a_gate(cli):
    source = tree({"a.jpg": None, "a.xml": voc(FIRE), "b.jpg": None, "b.xml": "<annotation>"})
    assert "b.xml: line 1" in cli("audit", source)
    cli("audit", source, "--strict", code=1)
    assert "Verdict: fit" in cli("audit", SAMPLES / "forest", "--strict")


def test_the_tables_add_up(forest):
    found = firedata.audit(forest)
    assert found.mix == {"train": {"fire": 17, "smoke": 7, "both": 20, "neither": 6}}
    assert {label: sum(row.values()) for label, row in found.sizes.items()} == found.splits[
        "train"
    ].boxes


@pytest.mark.parametrize("mirrored", [False, True])
def test_dedupe_keeps_an_object_that_only_the_smaller_copy_labels(forest, mirrored):
    photo = firedata.decode(forest.samples[7].image)
    small = cv2.resize(photo, (224, 160), interpolation=cv2.INTER_AREA)[:, :: -1 if mirrored else 1]
    smoke = ("smoke", 124, 20, 204, 60) if mirrored else ("smoke", 20, 20, 100, 60)
    fire = ("fire", 50, 100, 75, 125) if mirrored else ("fire", 149, 100, 174, 125)
    files = {"a.jpg": encoded(photo), "a.xml": voc(("fire", 300, 200, 350, 250), size=(448, 320))}
    files |= {"b.jpg": encoded(small), "b.xml": voc(fire, smoke, image="b.jpg", size=(224, 160))}
    ((own, taken),) = boxes_of(firedata.dedupe(firedata.read(tree(files)))).values()
    assert own == ("fire", 300, 200, 350, 250)
    assert taken == pytest.approx(("smoke", 40, 40, 200, 120), abs=2)


def test_thinning_compares_each_frame_with_few_others(monkeypatch):
    rng, base, files = np.random.default_rng(0), picture((), (160, 120)), {"classes.txt": "fire"}
    for n in range(300):
        files[f"{n}.jpg"] = encoded(
            (base + rng.normal(0, 3, base.shape)).clip(0, 255).astype("uint8")
        )
        files[f"{n}.txt"] = f"0 {n % 15 / 16 + 0.05} {n % 150 // 15 / 11 + 0.05} 0.02 0.02"
    module, calls = copies, []
    compare = module.labels_agree
    monkeypatch.setattr(module, "labels_agree", lambda *args: calls.append(1) or compare(*args))
    assert len(firedata.dedupe(firedata.read(tree(files)), thin=0.8)) == 150
    assert len(calls) < 600


def test_a_speck_of_a_box_does_not_stand_for_a_large_fire_around_it():
    files = {"a.jpg": None, "a.txt": "0 .5 .5 .1 .1", "b.jpg": None, "b.txt": "0 .5 .5 .8 .8"}
    (boxes,) = boxes_of(firedata.dedupe(firedata.read(tree(files), classes="fire"))).values()
    assert ("fire", 8, 6, 72, 54) in boxes
