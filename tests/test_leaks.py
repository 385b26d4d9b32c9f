"""Nothing in train shows, or descends from, a val or test scene."""

import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import firedata
from firedata import Box, Maker
from firedata.analysis.leaks import find_leaks, without_leaks
from firedata.core.identity import BySource
from painting import FIRE, SAMPLES, dataset, encoded, kinds_of, picture, splits_of, tree


def moved(data, **splits):
    return data.with_samples(replace(s, split=splits.get(s.name, s.split)) for s in data.samples)


def names(data):
    return {sample.name for sample in data.samples}


def files_in_train(data):
    return {leaf.file for sample in data.subset("train") for leaf in sample.origin.leaves()}


@pytest.fixture
def four():
    return dataset({name: ("train", [FIRE]) for name in "abcd"} | {"v": ("val", [FIRE])})


@pytest.mark.parametrize("parent", "abcd")
def test_every_parent_counts(four, parent):
    data = moved(firedata.augment(four, mosaic4=1, size=64), **{parent: "test"})
    assert names(data) - names(without_leaks(data)) == {"mosaic4_000000"}


def test_a_parent_that_is_gone_may_have_been_held_out(four):
    data = firedata.augment(four, flip=4)
    data = data.with_samples(s for s in data.samples if s.name != "a")
    assert files_in_train(without_leaks(data)) == {"b.png", "c.png", "d.png"}
    alone = data.with_samples(data.subset("train"))
    assert without_leaks(alone) == alone


@pytest.mark.parametrize(
    "save",
    [
        lambda d: firedata.write(d, "out"),
        lambda d: firedata.read(firedata.commit(d).id),
        firedata.exclude,
        lambda d: firedata.write_folds([d], "out")[0],
    ],
)
def test_a_recorded_scene_in_test_takes_its_train_images_and_their_children(four, save):
    data = firedata.augment(four, flip=4)
    data = data.with_samples(
        replace(s, scene="one" if s.name in "ab" else None) for s in data.samples
    )
    saved = save(moved(data, b="test"))
    assert files_in_train(saved) == {"c.png", "d.png"}
    assert splits_of(saved)["b"] == "test"


def test_val_and_test_that_share_a_scene_are_reported_and_kept(four):
    data = moved(
        four.with_samples(
            replace(s, scene=(s.name in "av" and "one") or None) for s in four.samples
        ),
        a="test",
    )
    assert [(leak.sample.name, leak.relatives[0].name) for leak in find_leaks(data)] == [("v", "a")]
    assert without_leaks(data) == data


def test_the_tiles_of_a_frame_stay_together():
    frames = dataset({name: [] for name in "abcd"}, size=(256, 128))
    tiles = firedata.tile(frames, 128, overlap=0, empty=1)
    for seed in range(4):
        data = firedata.split(tiles, "1:1", seed=seed)
        assert (len(data), len({(s.root.file, s.split) for s in data.samples})) == (8, 4)
    assert names(tiles) - names(without_leaks(moved(tiles, a_x0_y0="val"))) == {"a_x128_y0"}


def test_a_split_keeps_recorded_scenes_whole():
    data = dataset({f"i{n}": [] for n in range(12)})
    data = data.with_samples(replace(s, scene=f"s{n % 4}") for n, s in enumerate(data.samples))
    found = splits_of(firedata.split(data, "1:1"))
    assert len({(n % 4, found[f"i{n}"]) for n in range(12)}) == 4


def test_a_models_box_never_reaches_val_or_test(four):
    guessed = (Box("fire", FIRE[1:], maker=Maker("model", "m"), score=0.9),)
    data = firedata.write(four.with_samples(replace(s, boxes=guessed) for s in four.samples), "out")
    assert (names(data), kinds_of(data)) == (set("abcd"), ["unaccepted"])


def test_two_cameras_files_of_one_name_and_length_are_two_images():
    for number, split in enumerate(("train", "test")):
        tree({f"{split}/0001.bmp": encoded(picture(seed=number), "BMP")}, split + "-camera")
    data = firedata.read(["train-camera", "test-camera"], unlabelled="negative")
    data = data.with_samples(
        replace(s, origin=replace(s.origin, source="camera", file="0001.bmp")) for s in data.samples
    )
    firedata.write(firedata.augment(data, flip=1), "out")
    assert len(without_leaks(firedata.read("out"))) == 3


@pytest.mark.parametrize("kind", ["PNG", "BMP"])
def test_renamed_files_keep_their_origins(kind):
    files = {f"{n}.{kind}": encoded(picture(seed=k), kind) for k, n in enumerate("ab")}
    firedata.write(
        firedata.augment(firedata.read(tree(files), unlabelled="negative"), flip=1), "out"
    )
    for path in Path("out").glob("*/train/*"):
        path.rename(path.with_stem({"a": "_b", "b": "_a"}.get(path.stem, "photo")))
    for path in list(Path("out").glob("*/train/_*")):
        path.rename(path.with_stem(path.stem[1:]))
    found = {s.name: (s.generated, s.origin.file) for s in firedata.read("out").samples}
    assert found == {"a": (False, f"b.{kind}"), "b": (False, f"a.{kind}"), "photo": (True, "")}


def test_a_recoded_parent_is_still_known():
    data = firedata.augment(dataset({"a": [FIRE]}), flip=1)
    firedata.write(data, "out", "voc")
    assert names(without_leaks(moved(firedata.read("out"), a="val"))) == {"a"}


def test_dedupe_leaves_nothing_of_a_test_picture_in_train():
    files = {
        "train/big.jpg": encoded(picture(size=(320, 240))),
        "train/other.jpg": encoded(picture(seed=5)),
    }
    files["test/small.jpg"] = encoded(
        cv2.resize(picture(size=(320, 240)), (240, 180), interpolation=cv2.INTER_AREA)
    )
    data = firedata.dedupe(
        firedata.augment(firedata.read(tree(files), unlabelled="negative"), flip=2)
    )
    assert (files_in_train(data), splits_of(data)["small"]) == ({"train/other.jpg"}, "test")


@pytest.fixture(scope="module")
def halves(forest):
    return firedata.split(forest, "2:1:1")


def held_out_stems(data):
    return {s.name for s in data.samples if s.subset != "train"}


def test_key_and_its_preview_take_train_alone(halves):
    keyed = firedata.key(halves, "cut")
    assert keyed.cutouts
    assert not {Path(c.path).stem.rpartition("_")[0] for c in keyed.cutouts} & held_out_stems(
        halves
    )


@pytest.mark.parametrize("change", ["moved", "resized"])
def test_a_cutout_of_a_held_out_photo_is_known_in_any_file_of_it(forest, halves, change):
    firedata.key(forest, "cut")
    files = {}
    for s in halves.samples:
        content, pixels = Path(s.image.path).read_bytes(), firedata.decode(s.image)
        files[f"{s.subset}/x{s.name}.jpg"] = (
            content if change == "moved" else encoded(cv2.resize(pixels, (400, 300)))
        )
    data = firedata.read(tree(files), unlabelled="negative", classes="fire")
    outside = firedata.read_backgrounds(SAMPLES / "backgrounds")
    fused = firedata.synth(data, outside, count=60, cutouts=Path("cut"), size=128)
    assert sum(s.origin.kind == "fused" for s in fused.samples) == 60
    assert not {file[:-4] for file in files_in_train(fused)} & held_out_stems(halves)
    later = firedata.split(fused, "1:1", seed=3)
    assert not {f"x{file[:-4]}" for file in files_in_train(later)} & held_out_stems(later)


@pytest.mark.parametrize("split", ["val", "test"])
def test_a_background_of_a_held_out_scene_is_in_no_image_and_no_preview(forest, split):
    place = firedata.read_backgrounds(SAMPLES / "backgrounds").samples[0]
    data = forest.with_samples([*forest.samples, replace(place, split=split)])
    copy = tree({"copy.jpg": encoded(firedata.decode(place.image)[8:, ::-1])})
    step = partial(firedata.synth, backgrounds=firedata.read_backgrounds(copy), count=2)
    for run in (step, lambda data: firedata.preview(data, step, "sheet.png")):
        with pytest.raises(firedata.FiredataError, match="matching a val or test scene"):
            run(data)


def test_a_later_split_drops_what_was_fused_onto_a_held_out_place(forest):
    place = firedata.read_backgrounds(SAMPLES / "backgrounds").samples[0]
    copy = firedata.read_backgrounds(tree({"copy.jpg": encoded(firedata.decode(place.image)[8:])}))
    sprite = np.pad(np.full((30, 30, 4), (255, 120, 0, 255), np.uint8), ((2, 2), (2, 2), (0, 0)))
    data = forest.with_samples([*forest.samples[:9], place])
    data = firedata.synth(
        data, copy, count=2, cutouts=tree({"a.png": encoded(sprite, "PNG")}, "cut")
    )
    data = firedata.augment(data, flip=2, use="fused")
    assert "copy.jpg" in files_in_train(data)
    assert "copy.jpg" not in files_in_train(
        firedata.split(moved(data, **{place.name: "test"}), keep_test=True)
    )


def test_a_keyer_learns_from_train_alone_and_is_refused_once_that_is_held_out():
    data = dataset({"a": ("train", [FIRE]), "b": ("train", [FIRE]), "t": ("test", [FIRE])})
    mask = np.zeros((60, 80), np.uint8)
    mask[16:30, 15:35] = 255
    tree({f"{name}.png": encoded(mask, "PNG") for name in "abt"}, "masks")
    keyer = firedata.fit_keyer(data, "masks", "keyer.json")
    assert [origin.file for origin in keyer.fitted_to] == ["a.png", "b.png"]
    for use in (partial(firedata.key, out="cut"), firedata.synth):
        with pytest.raises(firedata.FiredataError, match=r"fitted to b\.png"):
            use(moved(data, b="val"), keyer="keyer.json")


def through_files(data, number):
    firedata.write(data, out := Path(f"chain/{number}"), ["yolo", "voc", "coco"][number % 3])
    return firedata.read(out)


def with_one_moved(data, number):
    return firedata.exclude(moved(data, **{data.real()[number % len(data.real())].name: "test"}))


STEPS = [
    lambda data, n: firedata.split(data, "2:1:1", seed=n),
    lambda data, n: firedata.split(data, keep_test=True, seed=n),
    lambda data, n: firedata.folds(data, 3, seed=n)[n % 3],
    lambda data, n: firedata.dedupe(data, thin=0.6),
    lambda data, n: firedata.augment(data, flip=3, mosaic4=4, size=128, seed=n),
    lambda data, n: firedata.augment(data, cutout=3, use="real,flip,fused,mosaic4", seed=n),
    lambda data, n: firedata.synth(data, count=4, size=256, seed=n),
    lambda data, n: firedata.resize(data, 320, rect=True),
    lambda data, n: firedata.tile(data, 300, seed=n),
    lambda data, n: firedata.read(firedata.commit(data, "chain/store").id, store="chain/store"),
    through_files,
    with_one_moved,
]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from(STEPS), st.integers(0, 99)), min_size=2, max_size=6))
def test_no_chain_of_steps_puts_a_held_out_scene_in_train(forest, scene_of, chain):
    shutil.rmtree("chain", ignore_errors=True)
    data = firedata.split(
        forest.with_samples(forest.samples[::2] + forest.samples[1:16:2]), "2:1:1"
    )
    for place, (step, number) in enumerate(chain):
        with suppress(firedata.FiredataError):  # Too few scenes or flames may be left.
            data = step(data, number + 100 * place)
        held_out = {scene_of[s.root.file] for s in data.samples if s.subset != "train"}
        assert not held_out & {scene_of[file] for file in files_in_train(data)}
        assert all(s.subset == "train" for s in data.samples if s.generated)


@pytest.fixture(scope="module")
def scene_of(forest):
    found = {s.origin.file: s.origin.file for s in forest.samples}
    for group in firedata.audit(forest).scene_groups:
        found |= {Path(path).name: group[0] for path in group}
    return found


def test_a_cutout_that_an_editor_saved_again_is_known_by_its_name(forest):
    cutout = firedata.key(forest, "all").cutouts[0]
    tree(
        {Path(cutout.path).name: cv2.imencode(".png", cv2.imread(cutout.path, -1))[1].tobytes()},
        "cut",
    )
    with pytest.raises(firedata.FiredataError, match="comes from val or test"):
        firedata.synth(
            moved(forest, **{cutout.origin.parents[0].file[:-4]: "test"}), cutouts=Path("cut")
        )


def test_a_generated_image_in_val_is_related_to_its_parent_in_train(four):
    data = moved(firedata.augment(four, flip=1), flip_000000="val")
    (leak,) = find_leaks(data)
    assert [relative.origin for relative in leak.relatives] == list(leak.sample.origin.leaves())
    assert find_leaks(moved(data, **{leak.relatives[0].name: "val"}))[0].relatives == []


def test_a_parent_without_a_digest_is_found_by_its_path_and_then_by_its_name(four):
    leaf = replace(four.samples[0].origin, file="b/x.png", digest="")
    others = [replace(leaf, file=f"{folder}/x.png", digest=folder) for folder in "abc"]
    homes = BySource((other, other.digest) for other in others)
    assert homes.get(leaf) == ["b"]
    assert homes.get(replace(leaf, file="moved/x.png")) == ["a", "b", "c"]
    assert homes.get(replace(leaf, digest="another")) == []
    assert BySource([(leaf, "old")]).get(others[1]) == ["old"]
