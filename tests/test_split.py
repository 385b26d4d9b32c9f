from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import firedata
from firedata.core.kinds import mix
from firedata.steps.splitting.balance import assign, quotas
from painting import FIRE, SAMPLES, dataset, kinds_of, splits_of

SMOKE = ("smoke", 50, 5, 70, 25)


def unrelated(count, name="i{}", **options):
    kinds = [[FIRE]] * 5 + [[SMOKE]] * 2 + [[FIRE, SMOKE]] + [[]] * 2

    def small(number, boxes):  # In other places, so that the paint makes no two images alike.
        x, y = number * 7 % 70, number * 11 % 50
        return [(box[0], x, y + n * 5, x + 5, y + n * 5 + 4) for n, box in enumerate(boxes)]

    return dataset({name.format(n): small(n, kinds[n % 10]) for n in range(count)}, **options)


def sizes(data):
    return [counts.images for counts in data.counts().values()]


def test_the_papers_sizes():
    assert quotas(1853, [8, 1, 1]) == [1483, 185, 185]
    assert quotas(1000, [81, 9, 10]) == [810, 90, 100]


def test_unrelated_images_get_exact_sizes_and_equal_mixes():
    data = firedata.split(unrelated(300))
    assert sizes(data) == [240, 30, 30]
    for split in ("val", "test"):
        assert Counter(map(mix, data.subset(split))) == {
            "fire": 15,
            "smoke": 6,
            "both": 3,
            "neither": 6,
        }


@given(st.lists(st.integers(1, 60), min_size=3, max_size=40), st.integers(0, 99))
def test_any_scenes_fill_every_part(scene_sizes, seed):
    features = np.array([[size, size % 3] for size in scene_sizes], float)
    parts = assign(features, np.ones(2), [8, 1, 1], np.full(len(features), -1), seed)
    assert set(parts.tolist()) == {0, 1, 2}


@pytest.mark.parametrize("seed", range(3))
def test_no_scene_is_broken(forest, seed):
    data = firedata.split(forest, "2:1:1", seed=seed)
    assert len(data) == len(forest)
    assert not firedata.audit(data.with_samples(replace(s, scene=None) for s in data.samples)).leaks


def test_the_seed_alone_decides(forest):
    with firedata.configure(workers=1):
        first = splits_of(firedata.split(forest))
    assert splits_of(firedata.split(forest)) == first
    assert splits_of(firedata.split(forest, seed=1)) != first


def test_too_few_scenes_are_refused_and_missed_ratios_explained():
    with pytest.raises(firedata.FiredataError, match="too few to fill 3 splits"):
        firedata.split(unrelated(9, "clip_mp4-{}"))
    data = firedata.split(unrelated(30, "cam{:02}", root="cameras"), group_by=r"cam(\d)")
    assert sizes(data) == [10, 10, 10]
    assert "scenes are never broken" in data.findings[0].detail


def test_names_that_prove_nothing_join_nothing():
    assert firedata.audit(unrelated(20, "img_jpg.rf.{:032x}")).scenes == 20


def test_each_scene_is_val_in_one_fold_and_test_stays(forest):
    folds = firedata.folds(forest, 4)
    assert len({frozenset(s.name for s in fold.subset("test")) for fold in folds}) == 1
    val = sorted(s.name for fold in folds for s in fold.subset("val"))
    assert val == sorted(s.name for s in folds[0].samples if s.split != "test")
    assert not any(firedata.audit(fold).leaks for fold in folds)


def test_a_kept_test_set_stays_and_its_relatives_leave(forest):
    clip = [Path(path).stem for path in firedata.audit(forest).scene_groups[0]]
    given = forest.with_samples(
        replace(s, split="test" if s.name == clip[0] else None) for s in forest.samples
    )
    for data in (firedata.split(given, keep_test=True), firedata.folds(given, keep_test=True)[0]):
        assert [sample.name for sample in data.subset("test")] == clip[:1]
        assert kinds_of(data).count("near-test") == 3


def test_added_images_join_their_scene_and_a_bridge_is_left_out(forest):
    joins, bridges, _ = ([Path(p).stem for p in g] for g in firedata.audit(forest).scene_groups)
    places = {joins[0]: "val", bridges[0]: "train", bridges[1]: "test"}
    old = forest.with_samples(
        replace(s, split=places[s.name]) for s in forest.samples if s.name in places
    )
    new = forest.with_samples(s for s in forest.samples if s.name not in places)
    data = firedata.split(old, add=new)
    found = splits_of(data)
    assert found.items() >= ({bridges[1]: "test"} | dict.fromkeys(joins, "val")).items()
    assert found.keys() & bridges == {bridges[1]}
    assert kinds_of(data).count("bridge") == 2


def given_split(**counts):
    return dataset(
        {
            f"{split}{n}": (None if split == "none" else split, [FIRE])
            for split, count in counts.items()
            for n in range(count)
        }
    )


def members(data, split):
    return {sample.name for sample in data.subset(split)}


@pytest.mark.parametrize(
    ("counts", "sizes"),
    [
        ({"train": 10, "val": 5, "test": 5}, [10, 5, 5]),
        ({"train": 18, "val": 5}, [16, 5, 2]),
        ({"train": 18, "test": 5}, [16, 2, 5]),
        ({"train": 4, "val": 1, "test": 1, "none": 22}, [24, 3, 1]),
        ({"train": 20}, [16, 2, 2]),
    ],
)
def test_a_sources_val_and_test_stay(counts, sizes):
    given = given_split(**counts)
    data = firedata.split(given)
    assert [len(data.subset(split)) for split in ("train", "val", "test")] == sizes
    assert all(members(given, split) <= members(data, split) for split in ("val", "test"))


def test_reshuffle_splits_anew_and_folds_keep_test():
    given = given_split(train=10, val=5, test=5)
    assert len(firedata.split(given, reshuffle=True).subset("test")) == 2
    assert len(firedata.folds(given, 3, reshuffle=True)[0].subset("test")) == 2
    assert members(firedata.folds(given, 3)[0], "test") == members(given, "test")
    for other in ({"keep_test": True}, {"add": given}):
        with pytest.raises(firedata.BadOption, match="cannot go with"):
            firedata.split(given, reshuffle=True, **other)


def test_relatives_of_a_kept_split_leave_train_and_their_cost_is_told():
    given = given_split(train=4, val=1, test=1)

    def sharing(*names):
        return given.with_samples(
            replace(s, scene="one" if s.name in names else None) for s in given.samples
        )

    data = firedata.split(sharing("train0", "val0", "test0"))
    assert members(data, "train") == {"train1", "train2", "train3"}
    assert {"held-out-scene", "val-near-test"} <= set(kinds_of(data))
    assert any("1 of the 4" in f.detail and "--reshuffle" in f.detail for f in data.findings)
    with pytest.raises(firedata.FiredataError, match="nothing to train on"):
        firedata.split(sharing(*members(given, "train"), "test0"))


def test_added_images_never_join_test():
    old = given_split(train=8, val=1, test=1)
    new = dataset({f"new{n}": (None, [FIRE]) for n in range(30)}, seed=99)
    copy = replace(old.subset("test")[0], name="copy", split=None)
    data = firedata.split(old, add=new.with_samples([*new.samples, copy]))
    assert members(data, "test") == {"test0"}
    assert len(data) == 40


def test_a_recipe_keeps_the_test_set_unless_told(forest):
    given = firedata.write(firedata.split(forest, "2:1:1"), "given")
    settings = {"source": "given", "size": 64}
    assert members(firedata.run("flame-uav", "a", settings).data, "test") == members(given, "test")
    again = firedata.run("flame-uav", "b", settings | {"reshuffle": "true"}).data
    assert len(again.subset("test")) == 5


def test_augmenting_before_splitting_leaks_nothing(cli):
    cli(
        "augment",
        SAMPLES / "forest",
        "-o",
        "a",
        "--flip",
        50,
        "--mosaic4",
        20,
        "--size",
        128,
        "--to",
        "voc",
    )
    cli("synth", "a", "-o", "b", "--count", 20, "--size", 256)
    cli("split", "b", "-o", "c", "--ratios", "2:1:1")
    data = firedata.read("c")
    train = {s.root.file for s in data.subset("train") if not s.generated}
    generated = [sample for sample in data.samples if sample.generated]
    assert len(data) - len(generated) == 50
    assert generated
    for sample in generated:
        assert sample.split == "train"
        assert {leaf.file for leaf in sample.origin.leaves()} <= train


def test_a_split_drops_anchors_that_were_fitted_before_it(forest):
    fitted = firedata.with_anchors(forest, 3)
    assert [firedata.split(fitted).anchors, firedata.folds(fitted, 2)[0].anchors] == [None, None]


def test_a_scene_too_large_for_val_or_test_goes_to_train():
    features = np.array([[460.0, 150], *([1, n % 8 == 0] for n in range(2400))])
    free = np.full(len(features), -1)
    assert {assign(features, np.ones(2), [8, 1, 1], free, seed)[0] for seed in range(25)} == {0}
