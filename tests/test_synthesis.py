import shutil
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from PIL import Image

import firedata
from firedata.core.boxes import iou
from firedata.steps.synthesis.keyer import load_keyer
from firedata.steps.synthesis.matting import Rejected, lift_flame
from painting import FIRE, SAMPLES, dataset, encoded, kinds_of, picture, tree, voc


@pytest.fixture(scope="module")
def backgrounds():
    return firedata.read_backgrounds(SAMPLES / "backgrounds")


def flame_colours(pixels):
    red, green, blue = np.moveaxis(pixels.astype(int), -1, 0)
    return (red > 160) & (red - blue > 40) & (red >= green)


def made(data, kind):
    return [sample for sample in data.samples if sample.origin.kind == kind]


@pytest.mark.parametrize("keyer", ["learned", "rule"])
def test_masks_cover_the_flames_and_cutouts_are_soft(forest, keyer):
    keyed = firedata.key(forest, "cut", masks="masks", keyer=keyer)
    assert len(keyed.cutouts) + len(keyed.rejected) == forest.counts()["train"].boxes["fire"]
    shared = either = 0
    for sample in forest.samples:
        mask = np.asarray(Image.open(f"masks/{sample.name}.png")) > 127
        true = flame_colours(firedata.decode(sample.image)) & any(
            b.label == "fire" for b in sample.boxes
        )
        shared, either = shared + (mask & true).sum(), either + (mask | true).sum()
    assert shared / either > 0.7
    alpha = np.asarray(Image.open(keyed.cutouts[0].path))[..., 3]
    assert alpha.max() > 240
    assert len(np.unique(alpha)) > 20


@settings(max_examples=150)
@given(st.integers(0, 49), st.lists(st.floats(0, 1), min_size=4, max_size=4), st.integers(1, 3))
def test_any_box_gives_a_cutout_or_a_reason(forest, number, edges, zoom):
    pixels = cv2.resize(firedata.decode(forest.samples[number].image), None, fx=zoom, fy=zoom)
    (x0, x1), (y0, y1) = sorted(edges[:2]), sorted(edges[2:])
    box = firedata.Box("fire", (x0 * 447, y0 * 319, x1 * 447 + 1, y1 * 319 + 1)).moved(
        zoom, zoom, 0, 0
    )
    keyer = load_keyer("learned")
    assert keyer.mask(pixels, [box]).shape == pixels.shape[:2]
    with suppress(Rejected):
        assert lift_flame(pixels, box, keyer).rgba[..., 3].max() > 127


def test_a_flame_cut_by_the_frame_and_a_rectangle_are_rejected(forest):
    sample = forest.samples[19]
    x0, y0, x1, y1 = max((box.xyxy for box in sample.boxes), key=lambda b: b[2] - b[0])
    half = firedata.decode(sample.image)[:, : int(x0 + x1) // 2]
    glow = picture((), (200, 200))
    glow[50:150, 50:150] = 255, 150, 40
    files = {"a.jpg": encoded(half), "a.xml": voc(("fire", x0, y0, half.shape[1], y1), size=(0, 0))}
    files |= {"b.jpg": encoded(glow), "b.xml": voc(("fire", 40, 40, 160, 160), size=(0, 0))}
    with pytest.raises(firedata.FiredataError, match=r"1 cut by the edge.*1 a patch of glow"):
        firedata.key(firedata.read(tree(files)), "cut")


def test_flames_stand_on_land_apart_and_in_tight_boxes(forest):
    scene = picture((), (448, 320))
    scene[:150] = np.linspace((90, 140, 210), (200, 215, 230), 150)[:, None]
    scene[260:] = 60, 90, 130
    outside = firedata.read_backgrounds(tree({"lake.png": encoded(scene, "PNG")}))
    data = firedata.synth(forest, outside, count=40)
    assert [sample.boxes for sample in made(data, "background")] == [()]
    for sample in made(data, "fused"):
        flames = flame_colours(firedata.decode(sample.image))
        for box in sample.boxes:
            x0, y0, x1, y1 = map(int, box.xyxy)
            assert 150 < y1 <= 266
            assert sum(iou(box.xyxy, other.xyxy) > 0 for other in sample.boxes) == 1
            width, height = cv2.boundingRect(flames[y0:y1, x0:x1].astype(np.uint8))[2:]
            assert width >= box.width * 0.7 - 3
            assert height >= box.height * 0.6 - 3
            flames[y0:y1, x0:x1] = False
        assert flames.sum() < 10


def test_a_background_with_no_room_gives_way_to_another(forest, backgrounds):
    cramped = np.full((640, 640, 3), (120, 170, 230), np.uint8)
    cramped[-110:, :200] = firedata.decode(backgrounds.samples[0].image)[-110:, :200]
    shutil.copy(backgrounds.samples[1].image.path, tree({"cramped.jpg": encoded(cramped)}))
    sprite = np.pad(np.full((10, 70, 4), (255, 120, 0, 255), np.uint8), ((2, 2), (2, 2), (0, 0)))
    options = {"cutouts": tree({"wide.png": encoded(sprite, "PNG")}, "cut"), "size": 128}
    data = firedata.synth(forest, firedata.read_backgrounds("src"), count=6, **options)
    assert [sample.root.file for sample in made(data, "fused")] == ["forest_1.jpg"] * 6
    assert "no-land" not in kinds_of(data)


def test_labels_on_a_background_stay(forest):
    smoky = [s for s in forest.samples if {box.label for box in s.boxes} == {"smoke"}][:2]
    data = firedata.synth(forest, forest.with_samples(smoky), count=4)
    for sample in made(data, "fused"):
        assert sample.boxes[0].xyxy in [s.boxes[0].xyxy for s in smoky]


def test_backgrounds_that_burn_or_match_a_test_scene_are_not_used(forest):
    data = firedata.split(forest)
    shutil.copytree(SAMPLES / "backgrounds", "outside")
    held_out = firedata.decode(data.subset("test")[0].image)[10:, ::-1]
    burning = max(
        data.subset("train"), key=lambda s: sum(b.width for b in s.boxes if b.label == "fire")
    )
    tree(
        {"leak.jpg": encoded(held_out), "burning.jpg": Path(burning.image.path).read_bytes()},
        "outside",
    )
    result = firedata.synth(data, firedata.read_backgrounds("outside"), count=20)
    assert {"held-out-background", "burning-background"} <= set(kinds_of(result))
    assert not {s.root.file for s in result.samples} & {"leak.jpg", "burning.jpg"}


def test_pruned_cutouts_from_val_are_not_pasted_and_smoke_keeps_its_class(forest, backgrounds):
    firedata.key(forest, "cut")
    smoke = np.zeros((80, 80, 4), np.uint8)
    tree({"smoke/mine.png": encoded(cv2.circle(smoke, (40, 40), 30, (180,) * 4, -1), "PNG")}, "cut")
    data = firedata.split(forest, "1:1")
    fused = made(firedata.synth(data, backgrounds, count=60, cutouts=Path("cut")), "fused")
    used = {leaf.file for sample in fused for leaf in sample.origin.leaves()}
    assert not used & {sample.root.file for sample in data.subset("val")}
    assert {box.label for sample in fused for box in sample.boxes} == {"fire", "smoke"}


def test_with_no_flame_or_no_land_it_says_why(forest, backgrounds):
    with pytest.raises(firedata.FiredataError, match="no fire box"):
        firedata.synth(dataset({"a": [("smoke", *FIRE[1:])]}), backgrounds, count=1)
    sky = tree({"sky.png": encoded(np.full((200, 300, 3), (120, 170, 230), np.uint8), "PNG")})
    with pytest.raises(firedata.FiredataError, match="no ground for a flame"):
        firedata.synth(forest, firedata.read_backgrounds(sky), count=1)


def test_a_refitted_keyer_learns_the_users_masks():
    """These flames are blue, which the shipped keyer would never take."""
    images = {f"i{n}": [("smoke", 20 + n, 15, 50 + n, 45)] for n in range(4)}
    data = dataset(images)
    masks = {s.name: firedata.decode(s.image)[..., 2] > 250 for s in data.samples}
    tree({f"{name}.png": encoded(mask, "PNG") for name, mask in masks.items()}, "masks")
    loose = dataset({name: [("smoke", 12, 8, 64, 54)] for name in images}, "loose")
    pairs = zip(data.samples, loose.samples, strict=True)
    data = data.with_samples(replace(ours, boxes=theirs.boxes) for ours, theirs in pairs)
    firedata.fit_keyer(data, "masks", "keyer.json", fire="smoke")
    firedata.key(data, "cut", masks="found", keyer="keyer.json", fire="smoke")
    found = np.asarray(Image.open("found/i0.png")) > 127
    assert (found & masks["i0"]).sum() / (found | masks["i0"]).sum() > 0.9
