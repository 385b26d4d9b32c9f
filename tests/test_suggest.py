"""With predictions that are known to be right. test_quick_detector.py has the real model."""

import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

import firedata
from firedata.core.boxes import iou
from painting import fire_alone, kinds_of, predictions_of, relabelled, scattered

UNCHECKED = [f"painted{number}" for number in range(20, 40)]


@pytest.fixture
def true():
    return scattered(40)


def test_only_unchecked_classes_get_boxes_and_those_are_marked_through_a_write(true):
    firedata.write(firedata.suggest(fire_alone(true, UNCHECKED), predictions_of(true)), "out")
    found = {sample.name: sample for sample in firedata.read("out").samples}
    for sample in true.samples:
        boxes = found[sample.name].boxes
        assert found[sample.name].model_labelled == (sample.name in UNCHECKED)
        assert not found[sample.name].generated
        for box, right in zip(boxes, sample.boxes, strict=True):
            made = sample.name in UNCHECKED and right.label == "smoke"
            assert (box.maker.kind, box.score) == (("model", 0.9) if made else ("source", None))
            assert iou(box.xyxy, right.xyxy) > (0.8 if made else 0.999)


def test_the_checked_images_set_the_threshold_and_a_near_miss_is_left_out(true):
    scores = {"painted21": 0.35, "painted22": 0.05}
    predicted = predictions_of(true, score=lambda sample, box: scores.get(sample.name, 0.4))
    data = firedata.suggest(fire_alone(true, UNCHECKED), predicted)
    counts = {sample.name: len(sample.boxes) for sample in data.samples}
    assert [counts.get(f"painted{number}") for number in (21, 22, 23)] == [None, 1, 2]
    assert kinds_of(data).count("doubtful") == 1
    assert "0.40" in next(f.detail for f in data.findings if f.kind.value == "threshold")


def test_val_and_test_get_no_box_and_stay_unchecked(true):
    data = relabelled(
        fire_alone(true, UNCHECKED), {"painted21": {"split": "val"}, "painted22": {"split": "test"}}
    )
    result = firedata.suggest(data, predictions_of(true))
    for split in ("val", "test"):
        assert result.subset(split) == data.subset(split)
    assert "unscored-class" in kinds_of(firedata.write(result, "out"))


@pytest.mark.parametrize("words", ["split out -o x", "split out -o x --folds 3"])
def test_what_the_model_learnt_from_cannot_become_a_test_set(cli, true, words):
    firedata.write(firedata.suggest(fire_alone(true, UNCHECKED), predictions_of(true)), "out")
    assert "suggest --ratios" in cli(*words.split(), code=1)


def test_an_image_that_a_model_found_empty_never_reaches_test(true):
    data = firedata.suggest(fire_alone(true, UNCHECKED), predictions_of(true))
    data = data.with_samples(
        replace(s, split="test") if s.name == "painted20" else s for s in data.samples
    )
    assert not firedata.write(data, "out").subset("test")


def test_the_command_labels_a_bare_folder_and_splits_first(cli, true):
    firedata.write(true.with_samples(true.samples[:30]), "labelled")
    Path("bare").mkdir()
    for sample in true.samples[30:]:
        shutil.copy(sample.image.path, "bare")
    cli(
        "suggest",
        "labelled",
        "bare",
        "-o",
        "out",
        "--ratios",
        "2:1:1",
        "--predictions",
        predictions_of(true),
    )
    data = firedata.read("out")
    bare = [sample for sample in data.samples if sample.root.source == "bare"]
    assert [(s.subset, s.model_labelled, bool(s.boxes)) for s in bare] == [
        ("train", True, True)
    ] * 10
    assert data.subset("test")


def test_it_is_a_recipe_step(true):
    firedata.write(fire_alone(true, UNCHECKED), "data", "labelme")
    predictions_of(true)
    Path("r.yaml").write_text(
        "read: {source: data}\nsteps:\n- split\n- suggest: {predictions: predicted}\n"
    )
    data = firedata.run("r.yaml", "out").data
    assert {sample.subset for sample in data.samples if sample.model_labelled} == {"train"}


def test_predictions_that_leave_out_the_unchecked_images_are_refused(true):
    predicted = predictions_of(true.with_samples(true.samples[:20]))
    with pytest.raises(firedata.FiredataError, match="no box for any of the 20 images"):
        firedata.suggest(fire_alone(true, UNCHECKED), predicted)
