"""Masks as they are read, carried through the generators, and written."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from PIL import Image
from pycocotools.coco import COCO

import firedata
from firedata.imaging.mask_images import class_map
from firedata.imaging.shapes import bitmap_in, one_outline, with_bitmap
from painting import (
    FIRE,
    PAINT,
    SAMPLES,
    boxes_of,
    dataset,
    encoded,
    kinds_of,
    paint_of,
    picture,
    tree,
)

SIZE = 320, 240


def ring(seed=0):
    """A ring, and a speck that is near enough to be part of it."""
    rng, bitmap = np.random.default_rng(seed), np.zeros(SIZE[::-1], np.uint8)
    x, y = rng.integers(60, (240, 180)).tolist()
    cv2.ellipse(bitmap, (x, y), (40, 30), int(rng.integers(180)), 0, 360, 1, 22)
    right = cv2.boundingRect(bitmap)
    row = int(bitmap[:, right[0] + right[2] - 1].argmax())
    bitmap[row : row + 4, right[0] + right[2] + 3 : right[0] + right[2] + 7] = 1
    return bitmap


def source(count=1, root="src"):
    files = {}
    for number in range(count):
        pixels = picture((), SIZE, number)
        pixels[ring(number) > 0] = PAINT["fire"]
        files |= {
            f"img/{number}.png": encoded(pixels, "PNG"),
            f"gt/{number}.png": encoded(ring(number), "PNG"),
        }
    return firedata.read(tree(files, root), classes="fire")


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


def painted(data, number=0):
    return class_map(data.samples[number], data.classes) > 0


def palette(indexes):
    image = Image.fromarray(indexes)
    image.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0, *[224] * 759])
    return image


def saved(image, kind="PNG"):
    image.save(file := Path(f"mask.{kind}"), kind)
    return file.read_bytes()


RED = np.array([255, 0, 0], np.uint8)
WAYS = {
    "gt/a.png": lambda m: encoded(m, "PNG"),
    "masks/a.png": lambda m: encoded(m * 255, "PNG"),
    "Masks/a.bmp": lambda m: saved(Image.fromarray(m > 0), "BMP"),
    "mask/a.jpg": lambda m: encoded(m * 255, quality=60),
    "img/a_mask.png": lambda m: encoded(cv2.GaussianBlur(m * 255, (5, 5), 1), "PNG"),
    "ground_truth/a.png": lambda m: encoded(m[..., None] * RED, "PNG"),
    "labels/a.jpg": lambda m: encoded(m[..., None] * RED),
    "SegmentationClass/a.png": lambda m: saved(palette(m)),
    "gt/a_gt.png": lambda m: encoded(np.dstack([m * 0] * 3 + [m * 255]), "PNG"),
    "gt/a.tif": lambda m: saved(Image.fromarray(m.astype(np.uint16) * 65535), "TIFF"),
    "annotations/a.png": lambda m: encoded(cv2.resize(m, None, fx=2, fy=2, interpolation=0), "PNG"),
}


@pytest.mark.parametrize("file", WAYS)
def test_a_mask_reads_alike_however_it_was_saved(file):
    files = {"img/a.jpg": encoded(picture((), SIZE)), file: WAYS[file](ring())}
    data = firedata.read(tree(files), classes="smoke")
    assert [[box.label for box in sample.boxes] for sample in data.samples] == [["smoke"]]
    assert overlap(painted(data), ring() > 0) > 0.97
    assert not data.findings


def test_an_empty_mask_is_a_negative_and_a_missing_one_is_unlabelled():
    blank, two = np.zeros((60, 80), np.uint8), np.zeros((60, 80), np.uint8)
    two[5:15, 5:15] = two[40:50, 50:70] = 1
    files = {f"train/images/{name}.jpg": None for name in "abc"}
    masks = {"train/masks/a.png": encoded(blank, "PNG"), "train/masks/b.png": encoded(two, "PNG")}
    data = firedata.read(tree(files | masks), classes="smoke")
    assert boxes_of(data) == {"a": [], "b": [("smoke", 5, 5, 15, 15), ("smoke", 50, 40, 70, 50)]}
    assert (kinds_of(data), data.samples[0].split) == (["no-annotation"], "train")


def test_several_classes_go_by_index_or_by_colour():
    indexes = np.zeros((60, 80), np.uint8)
    indexes[5:15, 5:15], indexes[40:50, 50:70], indexes[0] = 2, 1, 255
    expected = {("fire", 50, 40, 70, 50), ("smoke", 5, 5, 15, 15)}
    indexed = tree({"img/a.jpg": None, "gt/a.png": saved(palette(indexes))})
    assert set(boxes_of(firedata.read(indexed, classes="fire,smoke"))["a"]) == expected
    with pytest.raises(firedata.FiredataError, match="class id 1 has no name"):
        firedata.read(indexed, classes="fire")
    indexes[0] = 0
    coloured = tree({"img/a.jpg": None, "gt/a.png": saved(palette(indexes).convert("RGB"))}, "rgb")
    names = {"#800000": "fire", "#008000": "smoke"}
    assert set(boxes_of(firedata.read(coloured, rename=names))["a"]) == expected


def test_a_mask_of_another_shape_or_with_no_class_name_is_refused():
    with pytest.raises(firedata.FiredataError, match="the mask is 60x80, and its image 80x60"):
        firedata.read(
            tree({"img/a.jpg": None, "gt/a.png": encoded(np.ones((80, 60), np.uint8), "PNG")}),
            classes="a",
        )
    with pytest.raises(firedata.FiredataError, match="--classes"):
        firedata.read(
            tree({"img/a.jpg": encoded(picture((), SIZE)), "gt/a.png": encoded(ring(), "PNG")}, "b")
        )


@pytest.mark.parametrize("to", ["yolo-seg", "masks", "coco", "cvat", "label-studio"])
def test_holes_and_parts_survive_with_or_without_the_sidecar(to):
    data = firedata.augment(source(), flip=1)
    firedata.write(data, "out", to)
    again = firedata.read("out")
    assert (len(again), {b.maker.kind for s in again.samples for b in s.boxes}) == (2, {"source"})
    Path("out/firedata.jsonl").unlink()
    bare = firedata.read("out")
    assert len(bare.samples[0].boxes) == 1
    assert overlap(painted(bare), ring() > 0) > (
        0.92 if to in ("yolo-seg", "label-studio") else 0.9999
    )


def test_pycocotools_decodes_the_run_lengths():
    firedata.write(source(), "out", "coco")
    coco = COCO("out/annotations/instances_train2017.json")
    assert (coco.annToMask(coco.anns[1]) == ring()).all()
    assert (coco.anns[1]["area"], coco.anns[1]["iscrowd"]) == (ring().sum(), 0)


def test_what_a_format_loses_is_counted():
    data = dataset({"a": [FIRE, ("fire", 30, 20, 60, 50)]})
    assert kinds_of(firedata.write(data, "seg", "yolo-seg")) == ["no-shape"] * 2
    assert "merged-objects" in kinds_of(firedata.write(data, "masks", "masks"))


def test_an_oriented_box_lies_along_its_object():
    bitmap = cv2.line(np.zeros((60, 80), np.uint8), (15, 10), (60, 50), 1, 5)
    data = dataset({"a": [FIRE]})
    box = with_bitmap(data.samples[0].boxes[0], bitmap > 0)
    firedata.write(data.with_samples([replace(data.samples[0], boxes=(box,))]), "out", "yolo-obb")
    points = np.loadtxt("out/labels/train/a.txt")[1:].reshape(4, 2) * (80, 60)
    assert bitmap.sum() * 0.9 < cv2.contourArea(points.astype(np.float32)) < bitmap.sum() * 1.3


@given(st.integers(0, 10_000))
def test_one_outline_covers_any_mask(seed):
    noise = cv2.resize(
        np.random.default_rng(seed).random((5, 6)), (120, 100), interpolation=cv2.INTER_CUBIC
    )
    box = with_bitmap(firedata.Box("a", (0, 0, 1, 1)), bitmap := noise > np.median(noise))
    outlined = replace(box, mask=None, polygons=(one_outline(box),))
    assert overlap(bitmap_in(outlined, (0, 0, 120, 100)), bitmap) > 0.9


def fuse(data, seed):
    sprite = np.dstack([np.full((*SIZE[::-1], 3), PAINT["fire"], np.uint8), ring() * 255])
    backgrounds = firedata.read_backgrounds(
        tree({"b.png": encoded(picture((), SIZE, 99), "PNG")}, "back")
    )
    cutouts = tree({"ring.png": encoded(sprite, "PNG")}, "cutouts")
    return firedata.synth(
        data, backgrounds, count=3, cutouts=cutouts, foliage=0, small=0, flames=1, seed=seed
    )


GENERATORS = {
    "flip": partial(firedata.augment, flip=4, flip_ways="horizontal,vertical,turn"),
    "mosaic4": partial(firedata.augment, mosaic4=3, size=480),
    "mosaic9": partial(firedata.augment, mosaic9=2, size=480, zoom=2),
    "cutout": partial(firedata.augment, cutout=3, holes=30, hole_size=40),
    "tile": partial(firedata.tile, size=128),
    "resize": lambda data, seed: firedata.resize(data, 224 + 32 * (seed % 9)),
    "fused": fuse,
}


@pytest.mark.parametrize("name", GENERATORS)
@settings(max_examples=5)
@given(st.integers(0, 1000))
def test_masks_boxes_and_pixels_agree_after_every_generator(name, seed):
    made = [
        s for s in GENERATORS[name](source(4), seed=seed).samples if s.origin.parents and s.boxes
    ]
    assert made
    for sample in made:
        mask, paint = (
            class_map(sample, ["fire"]) > 0,
            paint_of(firedata.decode(sample.image), "fire"),
        )
        assert overlap(mask, paint) > 0.85
        for bitmap in (box.mask.bitmap() for box in sample.boxes):
            assert all(edge.any() for edge in (bitmap[0], bitmap[-1], bitmap[:, 0], bitmap[:, -1]))


def test_key_follows_a_mask_and_segment_makes_them():
    data = source()
    half = ring() > 0
    half[:, : int(data.samples[0].boxes[0].xyxy[0]) + 50] = False
    box = with_bitmap(data.samples[0].boxes[0], half)
    firedata.key(
        data.with_samples([replace(data.samples[0], boxes=(box,))]), "cutouts", masks="masks"
    )
    assert overlap(np.asarray(Image.open("masks/0.png")) > 127, half) > 0.98
    forest = firedata.split(firedata.read(SAMPLES / "forest"))
    bare = forest.with_samples(
        replace(s, boxes=tuple(replace(b, polygons=()) for b in s.boxes)) for s in forest.samples
    )
    keyed = firedata.segment(bare)
    assert keyed.subset("test") == bare.subset("test")
    flames = [
        (bitmap_in(true, (0, 0, 448, 320)), bitmap_in(box, (0, 0, 448, 320)), after.model_labelled)
        for before, after in zip(forest.subset("train"), keyed.subset("train"), strict=True)
        for true, box in zip(before.boxes, after.boxes, strict=True)
        if box.mask
    ]
    assert len(flames) > 20
    assert {maker for _, _, maker in flames} == {True}
    assert np.mean([overlap(true, found) for true, found, _ in flames]) > 0.7


def test_a_mask_goes_with_the_namesake_in_its_own_folder():
    files = {}
    for split, scale in (("train", 1), ("test", 2)):
        files[f"{split}/images/1.jpg"] = encoded(picture((), (80 * scale, 60 * scale), scale))
        files[f"{split}/masks/1.png"] = encoded(
            np.pad(np.ones((9, 9), np.uint8), ((0, 60 * scale - 9), (0, 80 * scale - 9))), "PNG"
        )
    assert (
        list(boxes_of(firedata.read(tree(files), classes="a")).values())
        == [[("a", 0, 0, 9, 9)]] * 2
    )


def test_photos_in_a_folder_with_a_masks_name_stay_photos():
    assert len(firedata.read_backgrounds(tree({"frames/a.jpg": None, "to-label/a.jpg": None}))) == 2
