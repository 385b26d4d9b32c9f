"""One contract for every generator, checked from the pixels."""

from functools import partial
from pathlib import Path
from random import Random

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import firedata
from firedata import Box
from firedata.imaging.planes import Planes, split_planes
from firedata.steps.augmenting.colour import ColourShift
from firedata.steps.augmenting.sampling import source_sets
from firedata.steps.augmenting.survival import crop_boxes
from painting import FIRE, PAINT, dataset, digests, encoded, paint_of, tree

SHAPES = [(320, 240), (240, 320), (700, 300), (1280, 720), (200, 200), (97, 131)]


def scattered(number):
    rng, (width, height) = Random(number), SHAPES[number % len(SHAPES)]
    cells = rng.sample([(x, y) for x in range(3) for y in range(2)], number % 5)
    boxes = []
    for column, row in cells:
        w, h = (round(rng.uniform(0.3, 0.85) * side) for side in (width / 3, height / 2))
        x = column * width // 3 + rng.randint(0, width // 3 - w - 4)
        y = row * height // 2 + rng.randint(0, height // 2 - h - 4)
        boxes.append((rng.choice(list(PAINT)), x, y, x + w, y + h))
    return "val" if number % 8 == 7 else "train", boxes


@pytest.fixture(scope="module")
def painted(tmp_path_factory):
    images = {f"i{number}": scattered(number) for number in range(32)}
    return dataset(
        images, tmp_path_factory.mktemp("painted"), size=lambda n: SHAPES[n % len(SHAPES)]
    )


def fuse(data):
    sprite = np.zeros((90, 70, 4), np.uint8)
    sprite[5:-5, 5:-5] = (*PAINT["fire"], 255)
    cutouts = tree({"flame.png": encoded(sprite, "PNG")}, "cutouts")
    return firedata.synth(data, count=30, cutouts=cutouts, foliage=0, size=320)


def add(**options):
    return partial(firedata.augment, size=320, **options)


GENERATORS = {
    "flip": add(flip=80, flip_ways="horizontal,vertical,turn"),
    "mosaic4": add(mosaic4=60, exposure=1.5, saturation=1.5, hue=0.05),
    "mosaic6": add(mosaic6=40, favour_rare=True),
    "mosaic9": add(mosaic9=30, zoom=3),
    "cutout": add(cutout=40, holes=12, hole_size=40, fill="mean"),
    "fused": fuse,
    "letterbox": partial(firedata.resize, size=256),
    "rectangle": partial(firedata.resize, size=256, rect=True),
    "tile": partial(firedata.tile, size=192),
    "chain": lambda data: add(mosaic4=30, use="fused")(fuse(data)),
}


@pytest.mark.parametrize("name", GENERATORS)
def test_contract(painted, name):
    before = digests(painted.inputs[0])
    result = GENERATORS[name](painted)
    made = [sample for sample in result.samples if sample not in painted.samples]
    assert len(made) >= 20
    shown = unlabelled = 0
    for sample in made:
        pixels = firedata.decode(sample.image)
        for label in PAINT:
            paint = paint_of(pixels, label)
            shown += paint.sum()
            bare = paint.copy()
            for box in (box for box in sample.boxes if box.label == label):
                x0, y0, x1, y1 = map(round, box.xyxy)
                assert 0 <= x0 < x1 <= sample.image.width
                assert 0 <= y0 < y1 <= sample.image.height
                inside = paint[y0 + 1 : y1 - 1, x0 + 1 : x1 - 1]
                assert inside.mean() > (0.65 if name == "cutout" else 0.85), (sample.name, box)
                bare[max(y0 - 1, 0) : y1 + 1, max(x0 - 1, 0) : x1 + 1] = False
            unlabelled += bare.sum()
        sources = {s.root.file: s.split for s in painted.samples}
        splits = {sources[leaf.file] for leaf in sample.origin.leaves() if leaf.step == "real"}
        assert splits == {"train" if sample.generated else sample.split}
    assert unlabelled < 0.002 * shown
    assert digests(painted.inputs[0]) == before
    with firedata.configure(workers=1):
        firedata.write(GENERATORS[name](painted), "again")
    firedata.write(result, "first")
    assert digests("again", ["data.yaml"]) == digests("first", ["data.yaml"])


def test_no_source_is_flipped_twice_the_same_way():
    data = firedata.augment(firedata.augment(dataset({"a": [FIRE], "b": []}), flip=1), flip=1)
    assert sorted(s.root.file for s in data.samples if s.generated) == ["a.png", "b.png"]
    with pytest.raises(firedata.FiredataError, match="allow only 0 different flips"):
        firedata.augment(data, flip=1)


def test_mosaic_tiles_fill_their_cells_undistorted(painted):
    for sample in firedata.augment(painted, mosaic6=40).samples[len(painted) :]:
        covered = 0
        for tile in sample.origin.drawn["tiles"]:
            (w, h), (crop_w, crop_h) = (
                np.subtract(tile[k][2:], tile[k][:2]) for k in ("cell", "crop")
            )
            assert w / h == pytest.approx(crop_w / crop_h, rel=0.025)
            covered += w * h
        assert covered == 640 * 640


@given(st.integers(6, 300), st.integers(1, 200), st.integers(0, 9))
def test_sources_are_used_evenly(sources, count, seed):
    dealt = source_sets([1] * sources, count, 4, Random(seed))
    assert np.ptp(np.bincount(np.ravel(dealt), minlength=sources)) <= 1


def shifted(colour, *shift):
    stack = split_planes(np.full((2, 2, 3), colour, np.uint8))
    result = np.empty_like(stack)
    ColourShift(*shift).apply(Planes(*stack), Planes(*result))
    return cv2.cvtColor(cv2.merge(list(result)), cv2.COLOR_YCrCb2RGB)[0, 0].astype(int)


def test_each_colour_shift_does_its_own_job():
    leaf = np.array((60, 140, 50))
    assert shifted(leaf, 1.5, 1, 0) == pytest.approx(leaf * 1.5, abs=3)
    assert np.ptp(shifted(leaf, 1, 0.5, 0)) == pytest.approx(45, abs=3)
    red, _, blue = shifted(leaf, 1, 1, 0.05) - shifted(leaf, 1, 1, -0.05)
    assert red > 20 > -20 > blue


@pytest.mark.parametrize("bright", [(255, 250, 200), (255, 230, 100), (200, 220, 255)])
def test_highlights_clip_as_they_would_in_rgb(bright):
    assert shifted(bright, 1.3, 1, 0) == pytest.approx(np.multiply(bright, 1.3).clip(0, 255), abs=8)


@pytest.mark.parametrize("size", [33, 320, 641])
def test_a_mosaic_keeps_its_sources_colours(size):
    colour = (200, 120, 40)
    flat = {
        f"{n}.png": encoded(np.full((n, 2 * n + 1, 3), colour, np.uint8), "PNG") for n in (9, 501)
    }
    data = firedata.read(tree(flat), unlabelled="negative")
    made = firedata.augment(data, mosaic6=3, size=size, exposure=1, saturation=1, hue=0)
    for sample in made.samples[2:]:
        pixels = firedata.decode(sample.image)
        assert pixels.shape == (size, size, 3)
        assert np.abs(pixels - np.array(colour)).max() <= 3


@pytest.mark.parametrize("hue", [-0.05, 0.05])
@pytest.mark.parametrize("flame", [(255, 90, 10), (255, 160, 30), (255, 220, 90)])
def test_flames_keep_flame_colours(flame, hue):
    red, green, blue = shifted(flame, 1 / 1.5, 1.5, hue)
    assert red >= green >= blue


def test_the_one_rule_of_survival():
    box, window = Box("fire", (80, 0, 120, 40)), (0, 0, 100, 100)
    assert crop_boxes([box], window).kept == [Box("fire", (80, 0, 100, 40))]
    assert crop_boxes([box], (0, 0, 85, 100))[:2] == ([], [(80, 0, 85, 40)])
    assert crop_boxes([box], (0, 0, 80, 100))[:2] == ([], [])
    wedge = replace(box, polygons=((80, 10, 80, 30, 110, 40, 120, 20, 110, 0),))
    assert crop_boxes([wedge], (0, 0, 104, 100)).kept[0].xyxy == pytest.approx((80, 2, 104, 38))


def test_a_rectangular_letterbox_pads_least():
    (sample,) = firedata.resize(dataset({"a": [FIRE]}, size=(1920, 1080)), 608, rect=True).samples
    assert (sample.image.width, sample.image.height) == (608, 352)


def test_strong_reductions_do_not_alias():
    """These stripes have a spread of 120, which sampling with no filter would keep."""
    stripes = np.tile(np.array([0, 0, 255], np.uint8), (1500, 1000))
    source = tree({"a.png": encoded(cv2.cvtColor(stripes, cv2.COLOR_GRAY2RGB), "PNG")})
    data = firedata.read(source, unlabelled="negative")
    mosaic = firedata.augment(data, mosaic4=1, size=256, exposure=1).samples[-1]
    assert firedata.decode(mosaic.image).std() < 15
    assert firedata.decode(firedata.resize(data, 256, rect=True).samples[0].image).std() < 15


def test_tiles_hold_each_object_whole_and_a_set_share_is_empty():
    boxes = [("fire", x, x // 2, x + 30, x // 2 + 20) for x in range(100, 3700, 300)]
    data = firedata.tile(dataset({"a": ("val", boxes)}, size=(3840, 2160)), empty=0.25)
    whole = {
        box.xyxy[0] + s.origin.drawn["crop"][0]
        for s in data.samples
        for box in s.boxes
        if (box.width, box.height) == (30, 20)
    }
    assert whole == {box[1] for box in boxes}
    assert data.counts()["val"].negatives / len(data) == pytest.approx(0.25, abs=0.05)
    assert all(Path(sample.image.path).is_file() for sample in data.samples)


@pytest.mark.parametrize(
    "front", [(420, 1030, 3420, 1130), (1900, 100, 1960, 2100), (50, 900, 3800, 903)]
)
@pytest.mark.parametrize("overlap", [0, 0.2])
def test_an_object_longer_than_a_tile_has_a_box_wherever_it_shows(front, overlap):
    data = firedata.tile(
        dataset({"a": [("fire", *front)]}, size=(3840, 2160)), overlap=overlap, empty=1
    )
    covered = np.zeros((2160, 3840), bool)
    for sample in data.samples:
        assert sample.boxes or not paint_of(firedata.decode(sample.image), "fire").any()
        for box in sample.boxes:
            x0, y0, x1, y1 = map(round, box.moved(1, 1, *sample.origin.drawn["crop"][:2]).xyxy)
            covered[y0:y1, x0:x1] = True
    assert covered[front[1] : front[3], front[0] : front[2]].mean() > 0.85
