"""The four commands that look at content, with the real backbone."""

import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

import firedata
from firedata.core.boxes import iou
from painting import encoded, fire_alone, picture, relabelled, scattered, tree

pytest.importorskip("torch", reason="the models extra is not installed")


@pytest.fixture
def true():
    return scattered(32)


def swapped(sample):
    other = {"fire": "smoke", "smoke": "fire"}
    return {"boxes": tuple(replace(box, label=other[box.label]) for box in sample.boxes)}


def test_check_labels_finds_planted_faults_and_a_second_run_reuses_the_features(
    cli, true, monkeypatch
):
    faults = {
        "painted1": {"boxes": true.samples[1].boxes[1:]},
        "painted2": swapped(true.samples[2]),
    }
    firedata.write(relabelled(true, faults), "data")
    stages = set()
    with firedata.configure(workers=1, progress=lambda label, *_: stages.add(label)):
        found = firedata.check_labels(firedata.read("data")).images
    assert {image.name for image in found[:2]} == faults.keys()
    assert {"Running the backbone", "Training"} < stages
    monkeypatch.setattr("firedata.models.backbone._network", None)
    again = cli("check-labels", "data", "--json", "--workers", 2)["images"]
    assert [(i["name"], i["score"]) for i in again] == [(i.name, i.score) for i in found]


def test_suggest_finds_the_smoke_that_nobody_labelled(cli, true, monkeypatch):
    monkeypatch.setattr("firedata.steps.suggesting.teaching._VIEWS", 1)  # Half the steps.
    names = [sample.name for sample in true.samples[20:]]
    firedata.write(fire_alone(true, names), "data", "labelme")
    cli("suggest", "data", "-o", "out")
    found = {
        s.name: [b for b in s.boxes if b.maker.kind == "model"]
        for s in firedata.read("out").samples
    }
    right = [
        [iou(box.xyxy, sample.boxes[-1].xyxy) > 0.5 for box in found[sample.name]]
        == [True] * (len(sample.boxes) - 1)
        for sample in true.samples[20:]
        if sample.name in found
    ]
    assert len(right) >= 9
    assert all(right)


def test_pick_takes_the_look_alike_that_the_labels_lack(cli, true):
    firedata.write(true.with_samples(true.samples[:20]), "data")
    odd = {
        f"odd{n}.png": encoded(
            picture([("fire", 20, 20, 70, 70), ("glow", 90, 30, 140, 80)], (160, 120), 90 + n)[
                ..., (1, 0, 2)
            ],
            "PNG",
        )
        for n in range(3)
    }
    for sample in true.samples[20:]:
        shutil.copy(sample.image.path, tree(odd, "pool"))
    cli("pick", "pool", "--given", "data", "-n", 3, "-o", "out")
    assert len(list(Path("out").glob("*.png"))) == 3
    assert list(Path("out").glob("odd*"))


def test_trial_tells_damage_from_no_change(cli, true):
    data = relabelled(true, {sample.name: {"split": "test"} for sample in true.samples[20:]})
    firedata.write(data, "clean")
    firedata.write(relabelled(data, {s.name: swapped(s) for s in true.samples[:14]}), "damaged")
    found = cli("trial", "clean", "damaged", "clean", "--steps", 60, "--json")
    assert [r["verdict"] for r in found["results"]] == [None, "worse", "no measurable difference"]
    assert found["map50"] > 0.7
    assert len(set(found["results"][1]["seed_map50"])) == 3


def test_a_backbone_may_be_a_folder_and_a_wrong_one_is_named(cli, true):
    from firedata.models.backbone import folder_of
    from firedata.models.lessons import DEFAULT_BACKBONE, quick_detector

    folder = str(folder_of(DEFAULT_BACKBONE))
    with quick_detector(folder, true.classes) as detector:
        assert detector.embeddings(true.samples[:2]).shape == (2, 384)
    firedata.write(true, "data")
    assert "holds no model" in cli("check-labels", "data", "--backbone", "data", code=1)
