"""With given predictions. test_quick_detector.py has the real model."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import firedata
from firedata.steps.picking.covering import covering
from painting import encoded, kinds_of, predictions_of, relabelled, scattered, tree


def test_nothing_labelled_or_held_out_is_picked_and_no_label_is_written(cli):
    known = relabelled(
        scattered(6, "known"), {"known0": {"split": "val"}, "known1": {"split": "test"}}
    )
    pool = scattered(4, "pool", 1)
    firedata.write(known, "data")
    copies = {
        f"copy{n}.jpg": encoded(firedata.decode(known.samples[n].image)[:, ::-1]) for n in (0, 1)
    }
    tree(copies, "pool")
    shutil.copy(known.samples[2].image.path, "pool/again.png")
    found = cli(
        "pick",
        "pool",
        "--given",
        "data",
        "-n",
        9,
        "-o",
        "out",
        "--json",
        "--predictions",
        predictions_of(pool),
    )
    assert sorted(image["name"] for image in found["images"]) == [s.name for s in pool.samples]
    assert sorted(f["kind"] for f in found["findings"]) == ["already-there", *["held-out-pool"] * 2]
    assert sorted(path.name for path in Path("out").glob("[!.]*")) == [
        f"pool{n}.png" for n in range(4)
    ]


def test_the_uncertain_go_before_the_sure():
    pool, unsure = scattered(12, "pool", 1), {"pool2", "pool7"}
    predicted = predictions_of(pool, score=lambda sample, box: 0.5 if sample.name in unsure else 1)
    found = firedata.pick(pool, scattered(4, "known"), 2, predictions=predicted)
    assert {image.name for image in found.images} == unsure
    assert not kinds_of(found)


def test_a_pool_with_nothing_new_is_an_error():
    data = scattered(3)
    with pytest.raises(firedata.FiredataError, match="nothing to pick"):
        firedata.pick(data, data, 1, predictions=predictions_of(data))


def test_what_the_labels_lack_goes_first():
    rng = np.random.default_rng(0)
    pool = np.repeat(np.eye(4), (30, 30, 5, 5), axis=0) + rng.normal(0, 0.02, (70, 4))
    chosen = covering(pool, np.eye(4)[:2], np.ones(70), np.arange(70), 2, 0)
    assert sorted(pool[choice.item].argmax() for choice in chosen) == [2, 3]


@given(st.lists(st.integers(0, 5), min_size=1, max_size=30), st.integers(0, 9))
def test_picks_are_distinct_and_no_scene_repeats_while_another_waits(scenes, seed):
    rng, scenes = np.random.default_rng(seed), np.array(scenes)
    pool, worth = rng.normal(size=(len(scenes), 5)), rng.random(len(scenes)) + 0.1
    items = [choice.item for choice in covering(pool, pool[:0], worth, scenes, len(scenes), seed)]
    assert sorted(items) == list(range(len(scenes)))
    assert set(scenes[items[: len(set(scenes))]]) == set(scenes)
