"""With predictions that are known to be right. test_quick_detector.py has the real model."""

from pathlib import Path

import pytest
from msgspec.structs import replace

import firedata
from firedata import Box
from firedata.core.boxes import iou
from painting import PAINT, digests, fire_alone, predictions_of, relabelled, scattered


@pytest.fixture
def true():
    return scattered(60)


def test_each_planted_fault_is_named_ranked_first_and_mended_by_its_fix(true):
    boxes = [sample.boxes for sample in true.samples]
    moved = boxes[3][0].moved(1, 1, 0, 45 if boxes[3][0].xyxy[1] < 30 else -30)
    planted = {
        "painted1": ("missing-box", boxes[1][:1]),
        "painted2": ("wrong-class", (replace(boxes[2][0], label="smoke"), boxes[2][1])),
        "painted3": (
            "misplaced-box",
            (
                moved.clipped(
                    tuple(
                        min(max(v, 0), m) for v, m in zip(moved.xyxy, (160, 120) * 2, strict=True)
                    )
                ),
                boxes[3][1],
            ),
        ),
        "painted4": ("not-negative", ()),
        "painted8": ("box-on-nothing", (*boxes[8], Box("smoke", (70, 90, 90, 118)))),
    }
    data = relabelled(true, {name: {"boxes": bad} for name, (_, bad) in planted.items()})
    found = firedata.check_labels(data, predictions_of(true)).images
    assert len(found) == len(true)
    assert {i.name: [f.kind for f in i.faults] for i in found[:5]} == {
        name: [kind] for name, (kind, _) in planted.items()
    }
    for image in found[:5]:
        fault, right = image.faults[0], boxes[int(image.name.removeprefix("painted"))]
        mended = [box for box in (*planted[image.name][1], fault.fix) if box and box != fault.box]
        assert len(mended) == len(right)
        assert all(
            any(a.label == b.label and iou(a.xyxy, b.xyxy) > 0.8 for a in mended) for b in right
        )
    assert found[5].score < found[4].score / 2


def test_a_class_that_a_source_never_labels_is_one_finding_and_not_many_faults(true):
    names = [sample.name for sample in true.samples[:20]]
    moved = {s.name: {"origin": replace(s.origin, source="other")} for s in true.samples[:20]}
    found = firedata.check_labels(relabelled(fire_alone(true, names), moved), predictions_of(true))
    assert [(f.kind.value, f.file, f.detail) for f in found.findings] == [
        ("unlabelled-class", "other", "it has no smoke box, and 15 of its 20 images show some")
    ]
    assert not any(fault.kind == "missing-box" for image in found.images for fault in image.faults)


@pytest.mark.parametrize("classes", [("fire", "smoke"), ("red", "blue")])
@pytest.mark.parametrize("swapped", [0, 20])
def test_swapped_classes_are_found_for_their_source_alone(true, classes, swapped):
    def named(sample, order, source):
        names = dict(zip(PAINT, order, strict=True))
        boxes = tuple(replace(box, label=names[box.label]) for box in sample.boxes)
        return replace(sample, boxes=boxes, origin=replace(sample.origin, source=source))

    samples = [named(s, classes[::-1], "bad") for s in true.samples[:swapped]]
    samples += [named(s, classes, "good") for s in true.samples[swapped:]]
    found = firedata.check_labels(firedata.Dataset(samples, classes), predictions_of(true))
    assert [(f.kind.value, f.file) for f in found.findings] == [("swapped-classes", "bad")][
        :swapped
    ]


def test_the_command_draws_the_worst_and_changes_nothing_with_any_worker_count(cli, true):
    firedata.write(relabelled(true, {"painted1": {"boxes": ()}}), "data")
    before, words = digests("data"), ("check-labels", "data", "--predictions", predictions_of(true))
    found = cli(*words, "--json", "-o", "sheets", "--workers", 1)
    assert found["images"][0]["name"] == "painted1"
    assert found == cli(*words, "--json", "--workers", 2)
    assert Path("sheets/doubted-1.png").exists()
    assert "not-negative" in cli(*words)
    assert digests("data") == before


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_handful_of_negatives_is_judged_by_confidence(count):
    true = scattered(count)
    data = relabelled(true, {sample.name: {"boxes": ()} for sample in true.samples})
    found = firedata.check_labels(data, predictions_of(true)).images
    assert [image.faults[0].kind for image in found] == ["not-negative"] * count


def test_without_the_extra_one_line_says_what_to_install(cli, true, monkeypatch):
    monkeypatch.setattr("firedata.models.lessons.find_spec", lambda name: None)
    firedata.write(true, "data")
    assert cli("check-labels", "data", code=1).strip().endswith('".[models]"` in the checkout.')
