"""The decisions file, and what reaches the next version from it."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import firedata
from firedata.formats.decisions import encode_decisions, load_decisions
from firedata.review.states import Mark, revised, state_of
from firedata.steps.deciding.applying import with_identities
from firedata.steps.deciding.record import decision_on
from painting import (
    FIRE,
    SAMPLES,
    boxes_of,
    dataset,
    fire_alone,
    kinds_of,
    predictions_of,
    relabelled,
    scattered,
    tree,
)

FILE = Path("rejects.json")


def named(data, name):
    return next(sample for sample in with_identities(data).samples if sample.name == name)


def review(data, name, **changes):
    """Change an image as a reviewer would. Each change maps the old value of a field to the new."""
    sample, earlier = named(data, name), load_decisions(FILE) if FILE.exists() else []
    own = [d for d in earlier if d.sha256 == decision_on(sample).sha256]
    before = state_of(sample, own, data.classes)
    after = replace(
        before, **{key: change(getattr(before, key)) for key, change in changes.items()}
    )
    others = [decision for decision in earlier if decision not in own]
    FILE.write_bytes(encode_decisions(others + revised(sample, own, before, after)))


def applied(data):
    return firedata.exclude(data, file=FILE)


def tagged(tag):
    return lambda tags: tags | {tag}


def test_a_correction_outlasts_a_rename_and_is_told_as_a_persons(cli):
    data = dataset({"a": [FIRE, ("smoke", 50, 5, 70, 30), ("fire", 50, 40, 60, 50)], "b": [FIRE]})
    firedata.write(data, "before")
    first, second, _ = (box.id for box in data.samples[0].boxes)
    marks = {first: Mark("fire", (12, 12, 44, 36)), second: Mark("fire", (50, 5, 70, 30))}
    review(data, "a", marks=lambda _: marks | {"new": Mark("smoke", (1, 1, 9, 9))})
    Path("before/images/train/a.png").rename("before/images/train/z.png")
    Path("before/labels/train/a.txt").rename("before/labels/train/z.txt")
    cli("exclude", "before", "--file", FILE, "-o", "after")
    assert boxes_of("after")["z"] == [
        ("fire", 12, 12, 44, 36),
        ("fire", 50, 5, 70, 30),
        ("smoke", 1, 1, 9, 9),
    ]
    assert {box.maker.kind for box in named(firedata.read("after"), "z").boxes} == {"person"}
    assert cli("diff", "before", "after").count("by a person") == 4
    assert "by: a person" in cli("lineage", "after/images/train/z.png")
    again = firedata.read("after")
    assert applied(again).samples == with_identities(again).samples


@pytest.mark.parametrize("kind", ["fused", "background"])
def test_a_rejected_generated_image_takes_its_mosaics_along(forest, kind):
    backgrounds = firedata.read_backgrounds(SAMPLES / "backgrounds")
    data = firedata.resize(
        firedata.augment(firedata.synth(forest, backgrounds, count=10), mosaic4=60), 320
    )
    mosaics = [s for s in data.samples if s.origin.kind == "mosaic4"]
    held = {s.name: s.origin.parents[0].parents for s in mosaics}
    target = next(
        s
        for s in data.samples
        if s.origin.kind == kind and any(s.origin.parents[0] in p for p in held.values())
    )
    review(data, target.name, tags=tagged("reject"))
    gone = {s.name for s in data.samples} - {s.name for s in applied(data).samples}
    assert gone == {target.name, *(name for name in held if target.origin.parents[0] in held[name])}


def test_rejecting_a_box_takes_that_box_and_what_was_made_from_its_image():
    data = firedata.augment(scattered(2), flip=2)
    for name in (
        "painted1",
        next(s.name for s in data.samples if s.generated and s.root.file == "painted0.png"),
    ):
        review(
            data,
            name,
            marks=lambda m: (
                m | {k: replace(v, tags={"reject"}) for k, v in m.items() if v.label == "fire"}
            ),
        )
    left = {(s.origin.kind, s.root.file): [b.label for b in s.boxes] for s in applied(data).samples}
    assert left == {
        ("real", "painted0.png"): ["fire"],
        ("real", "painted1.png"): ["smoke"],
        ("flip", "painted0.png"): [],
    }


def test_accepted_suggestions_are_a_persons_whatever_a_later_model_says():
    true = scattered(12)
    partly = fire_alone(true, ["painted1", "painted2"])
    suggested = firedata.suggest(partly, predictions_of(true))
    review(suggested, "painted1", tags=tagged("accept"))
    extra = firedata.Box("smoke", (0, 0, 9, 9))
    other = relabelled(
        true,
        {"painted1": {"boxes": (*(b.moved(1, 1, 3, 0) for b in true.samples[1].boxes), extra)}},
    )
    for data in (suggested, partly, firedata.suggest(partly, predictions_of(other, "other"))):
        sample = named(applied(data), "painted1")
        assert sample.boxes == named(suggested, "painted1").boxes
        assert sample.is_checked_for("smoke")
        assert not sample.model_labelled
    assert named(applied(suggested), "painted2").model_labelled


def test_a_box_that_is_moved_in_one_tile_keeps_what_lies_beyond_it():
    data = dataset({"a": [("fire", 100, 40, 300, 120)]}, size=(400, 200))
    tiles = firedata.tile(data, 200, overlap=0)
    review(
        tiles,
        tiles.samples[0].name,
        marks=lambda m: dict.fromkeys(m, Mark("fire", (80, 40, 200, 120))),
    )
    assert boxes_of(applied(data)) == {"a": [("fire", 80, 40, 300, 120)]}
    assert list(boxes_of(applied(tiles)).values()) == [
        [("fire", 80, 40, 200, 120)],
        [("fire", 0, 40, 100, 120)],
    ]
    assert boxes_of(applied(firedata.resize(data, 200, rect=True, stride=4))) == {
        "a": [("fire", 40, 20, 150, 60)]
    }


def test_joining_a_train_image_to_a_test_scene_takes_it_out_of_train():
    data = dataset({"a": ("train", [FIRE]), "b": ("test", [FIRE]), "c": ("train", [FIRE])})
    data = relabelled(data, {name: {"scene": name} for name in "abc"})
    review(data, "a", scene=lambda _: "b")
    assert list(boxes_of(applied(data))) == ["b", "c"]


boxes = st.builds(
    lambda label, x, y, tags: Mark(label, (x, y, x + 9, y + 9), tags),
    st.sampled_from(["fire", "smoke"]),
    st.integers(0, 70),
    st.integers(0, 50),
    st.frozensets(st.sampled_from(["reject", "accept", "ask"])),
)


@given(
    st.lists(
        st.tuples(
            st.dictionaries(st.sampled_from("wxy"), boxes),
            st.frozensets(st.sampled_from(["reject", "accept", "ask"])),
        ),
        max_size=5,
    )
)
def test_the_decisions_always_show_the_last_state(edits):
    image = firedata.ImageFile("a.png", 80, 60, "png", 1)
    own = firedata.Box("fire", (1, 1, 30, 30), id="w")
    sample = firedata.Sample(
        "a", image, (own,), firedata.Origin("real", "s", "a.png", 1, digest="0")
    )
    decisions, classes = [], ("fire", "smoke")
    for marks, tags in edits:
        before = state_of(sample, decisions, classes)
        decisions = revised(
            sample, decisions, before, after := replace(before, marks=marks, tags=tags)
        )
        assert state_of(sample, decisions, classes) == after


def test_a_file_written_by_hand():
    text = """[
      {"file": "a.png"}, {"file": "a.png", "action": "restore"},
      {"file": "b", "note": "blurred, [see, ]",},
      {"file": "c.png", "action": "set", "label": "smoke", "box": [1, 2, 30, 40]},
      {"file": "c.png", "label": "fire", "box": [60, 50, 70, 55]},
    ]"""
    FILE.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    result = applied(dataset({"a": [FIRE], "b": [FIRE], "c": [FIRE]}))
    assert boxes_of(result) == {"a": [FIRE], "c": [FIRE, ("smoke", 1, 2, 30, 40)]}
    assert kinds_of(result) == ["corrected", "excluded", "stale-exclusion"]
    assert load_decisions(FILE)[2].note == "blurred, [see, ]"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[\n<<<<<<< HEAD\n{"file": "a"}]', "line 2"),
        ('[{"file": "a", "action": "set", "label": "fire"}]', "needs `box`"),
        ('[{"file": "a", "action": "rejet"}]', "rejet"),
        ('[{"file": "a", "label": "fire", "box": [9, 9, 5, 5]}]', "left, top, right, bottom"),
        ('[{"file": "a", "label": "fire"}]', "needs `id` or `box`"),
        ("[{}]", "needs `file`"),
    ],
)
def test_a_faulty_file_is_named_with_its_cause(text, message):
    FILE.write_text(text)
    with pytest.raises(firedata.BadOption, match=f"rejects.json .*{message}"):
        load_decisions(FILE)


@pytest.mark.parametrize("recipe", ["iffdm", "own.yaml"])
def test_rerun_keeps_every_setting_from_any_folder(cli, monkeypatch, recipe):
    shutil.copytree(SAMPLES, "samples")
    Path("own.yaml").write_text(
        "settings: {source: , backgrounds: , size: }\n"
        "read:\n  source: ${source}\nsteps: [split, anchors]"
    )
    sets = (
        "--set",
        "source=samples/forest",
        "--set",
        "backgrounds=samples/backgrounds",
        "--set",
        "size=320",
    )
    first = cli(
        "run", recipe, *sets, "--seed", 5, "--to", "voc", "--store", "store", "-o", "out", "--json"
    )
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    data = firedata.read(first["id"], store="../store")
    review(data, name := data.real("test")[0].name, tags=tagged("reject"))
    second = cli("rerun", "--store", "../store", "--json")
    changes = firedata.diff(data, firedata.read("../out"))
    assert (changes.removed, changes.added, second["format"]) == ([name], [], "voc")
    FILE.write_text("[]")
    assert cli("rerun", "--store", "../store", "--json")["id"] == first["id"]


@pytest.mark.parametrize("to", ["labelme", "voc", "coco"])
def test_corrections_come_back_from_a_labelling_tool(cli, to):
    true = scattered(30)
    faults = {f"painted{n}": {"boxes": true.samples[n].boxes[:1]} for n in (1, 2)}
    firedata.write(relabelled(true, faults), "data")
    cli("check-labels", "data", "--predictions", predictions_of(true), "-o", "doubts")
    cli("hand-out", "data", "--doubts", "doubts", "-n", 2, "--to", to, "-o", "sent")
    assert boxes_of("sent").keys() == faults.keys()
    assert cli("take-back", "sent", "--json")["corrected"] == 0
    if to == "labelme":
        document = json.loads((file := next(Path("sent").rglob("painted1.json"))).read_text())
        x0, y0, x1, y1 = true.samples[1].boxes[1].xyxy
        document["shapes"].append(
            {"label": "smoke", "points": [[x0, y0], [x1, y1]], "shape_type": "rectangle"}
        )
        tree({file: document}, ".")
    else:
        firedata.write(true.with_samples(true.samples[1:2]), "export", to)
        Path("export/firedata.jsonl").unlink()
    for _ in range(2):
        cli("take-back", "sent", *["export"] * (to != "labelme"))
        assert len(load_decisions(FILE)) == 1
    assert boxes_of(applied(firedata.read("data")))["painted1"] == boxes_of(true)["painted1"]
    cli("hand-out", "data", "--doubts", "doubts", "-n", 1, "-o", "next")
    assert list(boxes_of("next")) == ["painted2"]


def test_a_second_take_back_replaces_the_first(cli):
    true = scattered(30)
    data = relabelled(true, {"painted1": {"boxes": true.samples[1].boxes[:1]}})
    firedata.check_labels(data, predictions_of(true), out="doubts")
    firedata.hand_out(data, "doubts", "sent", "yolo", n=1)
    sent = (label := Path("sent/labels/train/painted1.txt")).read_text()
    for row, count in (("1 .5 .5 .2 .2", 1), ("1 .5 .6 .2 .2", 1), ("", 0)):
        label.write_text(sent + row)
        assert firedata.take_back("sent") == len(load_decisions(FILE)) == count


def test_decisions_follow_the_datasets_classes():
    data = dataset({"a": [FIRE], "b": [FIRE]}, classes=("fire",))
    entries = [
        {
            "file": "a",
            "action": "set",
            "label": "smoke",
            "id": data.samples[0].boxes[0].id,
            "box": FIRE[1:],
        },
        {"file": "b", "action": "set", "label": "Fire", "box": [50, 5, 60, 15]},
        {"file": "b", "action": "set", "label": "fire", "box": [500, 5, 600, 15]},
    ]
    tree({FILE: entries}, ".")
    assert boxes_of(result := applied(data)) == {"a": [], "b": [FIRE, ("fire", 50, 5, 60, 15)]}
    assert (result.classes, kinds_of(result).count("stale-exclusion")) == (("fire",), 2)


def test_a_check_spares_a_persons_box_that_has_a_keyed_mask():
    data = firedata.segment(dataset({"a": [FIRE]}), keyer="rule")
    tree({FILE: [{"file": "a", "action": "check", "label": "fire"}]}, ".")
    assert data.samples[0].boxes[0].mask
    assert boxes_of(applied(data)) == {"a": [FIRE]}
