"""Predictions on tiles, scored on whole frames; and what a tower's operator asks of a score."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import firedata
from painting import FIRE, FIRE_ROW, dataset, predictions_of, relabelled, tree

FRONT = ("fire", 60, 90, 560, 150)


def frames(boxes):
    return dataset({"a": ("test", boxes), "b": ("test", [])}, size=(640, 400))


@pytest.mark.parametrize("overlap", [0, 0.2, 0.5])
def test_perfect_tiles_score_one_beside_whole_frames(cli, overlap):
    data = frames([FRONT, ("fire", 100, 160, 130, 190), ("smoke", 190, 250, 260, 330)])
    tiles = firedata.tile(data, 224, overlap=overlap)
    assert (
        sum(any(box.id == data.samples[0].boxes[0].id for box in s.boxes) for s in tiles.samples)
        >= 3
    )
    firedata.write(data, "frames")
    firedata.write(tiles, "tiles")
    sets = "--predictions", predictions_of(tiles), "--predictions", predictions_of(data, "whole")
    found = cli("evaluate", "frames", "--tiles", "tiles", *sets, "--json")
    assert (found["images"], found["findings"]) == (2, [])
    assert [(r["map50"], r["precision"]) for r in found["results"]] == [(1, 1)] * 2
    assert "--tiles" in cli("evaluate", "frames", *sets, code=1)


@settings(max_examples=15)
@given(
    st.integers(0, 300),
    st.integers(0, 200),
    st.integers(30, 330),
    st.integers(30, 190),
    st.integers(0, 99),
)
def test_any_object_comes_back_as_one_box(x, y, width, height, seed):
    data = frames([("fire", x, y, x + width, y + height)])
    tiles = firedata.tile(data, 200)
    predicted = predictions_of(
        tiles,
        f"p{x}-{y}-{width}-{height}-{seed}",
        lambda s, _: 0.5 + (seed * len(s.name) + sum(s.name.encode())) % 5 / 10,
    )
    (scores,) = firedata.evaluate(data, predicted, tiles=tiles, resamples=0).results
    assert (scores.at_confidence.recall, scores.at_confidence.precision) == (1, 1)


def test_an_alarm_on_an_empty_tile_counts_and_a_missing_tile_is_named():
    data = frames([FRONT])
    tiles = firedata.tile(data, 224)
    predicted = tree({"b_x0_y0.txt": f"{FIRE_ROW} 0.95"}, predictions_of(tiles))
    assert firedata.evaluate(data, predicted, tiles=tiles).results[0].at_recall.false_alarms == 1
    some = tiles.with_samples(s for s in tiles.samples if s.boxes)
    assert "partly-tiled" in [
        f.kind.value for f in firedata.evaluate(data, predicted, tiles=some).results[0].findings
    ]


def test_false_alarms_at_a_recall_and_the_frames_until_the_first_detection(cli):
    seconds = {"-0120": 0.5, "-0060": 0, "+0000": 0, "+0060": 0.3, "+0120": 0.8, "+1000": 0.9}
    data = dataset({f"cam_{time}": [FIRE] * (time[0] == "+") for time in seconds})
    firedata.write(relabelled(data, {s.name: {"scene": "one"} for s in data.samples}), "data")
    tree(
        {f"cam_{time}.txt": f"{FIRE_ROW} {score}" for time, score in seconds.items() if score}, "p"
    )
    found = [
        cli("evaluate", "data", "--predictions", "p", "--recall", r, "--json")
        for r in (0.5, 0.75, 1)
    ]
    assert [f["at_recall"] and f["at_recall"]["false_alarms"] for f in found] == [0, 1, None]
    assert [f["delays"] for f in found[:2]] == [
        [{"first": "cam_+0000", "frames": n}] for n in (2, 1)
    ]
    assert "frames until then" in cli("evaluate", "data", "--predictions", "p")


def test_tiles_that_were_trained_on_are_refused():
    data = frames([FRONT])
    tiles = firedata.tile(relabelled(data, {"a": {"split": "train"}}), 224)
    with pytest.raises(firedata.FiredataError, match="its tiles are in train"):
        firedata.evaluate(data, predictions_of(tiles), tiles=tiles)
