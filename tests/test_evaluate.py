import json
from pathlib import Path
from random import Random

import pytest
from msgspec.structs import replace
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import firedata
from painting import FIRE, FIRE_ROW, coco, dataset, kinds_of, tree


def random_case(seed):
    """A COCO dataset with crowds and small boxes, and noisy results with tied scores."""
    rng = Random(seed)

    def box():
        x, y, side = rng.uniform(0, 150), rng.uniform(0, 100), rng.choice([12, 30, 70])
        return rng.choice(["fire", "smoke"]), x, y, x + side * rng.uniform(0.7, 1.3), y + side

    data = dataset(
        {f"i{n:02}": ("test", [box() for _ in range(n % 5)]) for n in range(25)}, size=(256, 192)
    )
    samples = [
        replace(s, scene=s.name, boxes=tuple(replace(b, crowd=rng.random() < 0.1) for b in s.boxes))
        for s in data.samples
    ]
    firedata.write(data.with_samples(samples), "out", "coco")
    truth, results = COCO("out/annotations/instances_test2017.json"), []
    for number in truth.imgs:
        near = [(a["category_id"], a["bbox"]) for a in truth.imgToAnns[number] for _ in range(2)]
        far = [
            (rng.choice([1, 2]), [*box()[1:3], 25, 45]) for _ in range(130 if number == 3 else 2)
        ]
        for category, bbox in near + far:
            moved = [value + rng.gauss(0, 0.07) * bbox[3] for value in bbox]
            score = round(rng.random(), 2)
            results.append(
                {"image_id": number, "category_id": category, "bbox": moved, "score": score}
            )
    Path("results.json").write_text(json.dumps(results))
    return truth


@pytest.mark.parametrize("seed", range(5))
def test_ap_agrees_with_pycocotools(seed):
    truth = random_case(seed)
    theirs = COCOeval(truth, truth.loadRes("results.json"), "bbox")
    theirs.evaluate(), theirs.accumulate(), theirs.summarize()
    (ours,) = firedata.evaluate(firedata.read("out"), "results.json", resamples=50).results
    assert (ours.map50_95, ours.map50, ours.small_map50_95) == pytest.approx(
        theirs.stats[[0, 1, 3]], abs=1e-6
    )
    assert ours.map50_interval[0] < ours.map50 < ours.map50_interval[1]


@pytest.fixture
def small():
    images = {"a": ("test", [FIRE]), "b": ("test", [FIRE]), "c": ("test", []), "d": ("train", [])}
    firedata.write(dataset(images), "out")
    return "out"


def test_precision_recall_and_false_alarms(cli, small):
    rows = {"a.txt": f"{FIRE_ROW} 0.9", "c.txt": f"{FIRE_ROW} 0.4", "d.txt": f"{FIRE_ROW} 1"}
    found = cli("evaluate", small, "--predictions", tree(rows, "p"), "-o", "pictures", "--json")
    assert [found[key] for key in ("precision", "recall", "f1")] == pytest.approx([1, 0.5, 2 / 3])
    assert (found["map50"], found["other_images"]) == (pytest.approx(51 / 101), 1)
    given = found["at_confidence"]
    assert (given["precision"], given["false_alarms"], found["false_alarms"]) == (0.5, 1, 0)
    assert {"misses.png", "precision-recall.png"} <= {p.name for p in Path("pictures").iterdir()}


def test_sets_compare_side_by_side(cli, small):
    Path("none").mkdir()
    perfect = tree({f"{name}.txt": f"{FIRE_ROW} 0.9" for name in "ab"}, "perfect")
    first, second = firedata.evaluate(firedata.read(small), ["none", perfect]).results
    assert (first.map50, first.f1, second.map50, second.map50_gain_interval) == (0, 0, 1, (1, 1))
    assert "gain over the first" in cli(
        "evaluate", small, "--predictions", "none", "--predictions", perfect
    )


def test_results_by_stem_count_classes_from_0_or_1_and_doubt_is_refused(small):
    def score(category, **options):
        result = {"image_id": "a", "category_id": category, "bbox": [10, 12, 30, 24], "score": 1}
        path = tree({"r.json": [result]}, "p") / "r.json"
        return firedata.evaluate(firedata.read(small), path, **options).results[0].recall

    assert score(0) == score(1, first_id=1) == 0.5
    with pytest.raises(firedata.FiredataError, match="--first-id"):
        score(1)


@pytest.mark.parametrize(
    ("files", "cause"),
    [({"a.txt": FIRE_ROW}, "--save-conf"), ({"zz.txt": f"{FIRE_ROW} 1"}, "none for those asked")],
)
def test_predictions_that_cannot_be_scored_are_refused(small, files, cause):
    with pytest.raises(firedata.FiredataError, match=cause):
        firedata.evaluate(firedata.read(small), tree(files, "p"))


def test_ids_that_could_be_stems_are_not_guessed():
    document = coco([(1, 1, [10, 12, 30, 24])], ["2.jpg", "1.jpg"])
    data = firedata.read(tree({"1.jpg": None, "2.jpg": None, "val.json": document}))
    result = {"image_id": 2, "category_id": 1, "bbox": [10, 12, 30, 24], "score": 1}
    path = tree({"r.json": [result]}, "p") / "r.json"
    with pytest.raises(firedata.FiredataError, match="ids or the images' stems"):
        firedata.evaluate(data, path)
    assert firedata.evaluate(data, path, first_id=1).results[0].map50 == 1


def scored(source, rows, split=None):
    data = source if isinstance(source, firedata.Dataset) else firedata.read(source)
    (found,) = firedata.evaluate(data, tree(rows, "p"), split, resamples=0).results
    return found.map50, found.precision, kinds_of(found)


@pytest.mark.parametrize("score", [0.96, 0.4])
def test_a_confidence_in_the_second_column_is_read(small, score):
    rows = {f"{name}.txt": f"0 {score} {FIRE_ROW[2:]}" for name in "ab"}
    assert scored(small, rows) == (1, 1, ["score-second"])


def test_rows_that_a_second_run_appended_count_once(small):
    rows = {"a.txt": f"{FIRE_ROW} 0.9\n" * 2, "b.txt": f"{FIRE_ROW} 0.8"}
    assert scored(small, rows) == (1, 1, ["repeated-prediction"])


def test_predictions_for_no_image_or_off_it_are_named(small, cli):
    rows = {
        "a.txt": f"{FIRE_ROW} 0.9\n0 1 0.5 0.4 0.4 0.1",
        "b.jpg.txt": f"{FIRE_ROW} 1",
        "zz.txt": "",
    }
    assert scored(small, rows) == (1, 1, ["off-image", "stray-prediction"])
    assert "zz.txt" in cli("evaluate", small, "--predictions", "p")


OTHER_ROW = "0 0.8 0.8 0.2 0.2"


@pytest.fixture
def namesakes():
    files = {"images/train/a.jpg": None, "labels/train/a.txt": FIRE_ROW, "classes.txt": "fire"}
    source = tree(files | {"images/val/a.jpg": None, "labels/val/a.txt": OTHER_ROW})
    firedata.convert(source, "out")


@pytest.mark.parametrize("source", ["src", "out"])
def test_a_renamed_image_gets_its_own_predictions(namesakes, source):
    assert scored(source, {"a.txt": f"{OTHER_ROW} 1"}, "val") == (1, 1, ["shared-stem"])
    assert scored(source, {"a.txt": f"{FIRE_ROW} 1", "a_2.txt": f"{OTHER_ROW} 1"}, "val") == (
        1,
        1,
        [],
    )


def test_a_stem_that_two_scored_images_share_is_refused():
    files = {"images/test/a.jpg": None, "labels/test/a.txt": FIRE_ROW, "classes.txt": "fire"}
    with pytest.raises(firedata.FiredataError, match="cannot be told apart"):
        scored([tree(files, "one"), tree(files, "two")], {"a.txt": f"{FIRE_ROW} 1"})


@pytest.mark.parametrize("found", [0, 2])
def test_a_difficult_box_neither_counts_nor_penalises(found):
    data = dataset({"a": [FIRE], "b": [FIRE]})
    a, b = data.samples
    data = data.with_samples([a, replace(b, boxes=(replace(b.boxes[0], difficult=True),))])
    on_it = "".join(f"{FIRE_ROW} 0.9{n}\n" for n in range(found))
    assert scored(data, {"a.txt": f"{FIRE_ROW} 0.5", "b.txt": on_it}) == (1, 1, [])


def test_a_second_run_on_another_device_counts_once(small):
    rows = {"a.txt": f"{FIRE_ROW} 0.9\n{FIRE_ROW}01 0.90002", "b.txt": f"{FIRE_ROW} 0.8"}
    assert scored(small, rows) == (1, 1, ["repeated-prediction"])


def test_class_ids_in_another_order_are_named(small):
    assert scored(firedata.read(small, classes="smoke,fire"), {"a.txt": f"{FIRE_ROW} 1"}) == (
        0,
        0,
        ["class-ids"],
    )
