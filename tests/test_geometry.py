"""Boxes, outlines and masks under moves, turns and crops."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from PIL import Image, ImageOps

from firedata import Box, Mask
from firedata.core import boxes
from firedata.imaging.outlines import covered_share, cut_to, object_area
from firedata.imaging.pixels import orient
from firedata.steps.augmenting.survival import crop_boxes
from painting import (
    FIRE,
)

WEDGE = np.tri(24, 30, dtype=bool)
MASKED = Box("fire", FIRE[1:], mask=Mask.of(WEDGE))


@given(st.integers(1, 8), st.integers(1, 20), st.integers(0, 20))
def test_a_mask_follows_its_box_through_turns_and_crops(orientation, left, top):
    canvas = np.zeros((60, 80), np.uint8)
    canvas[12:36, 10:40] = WEDGE
    canvas = orient(canvas, orientation)
    box = MASKED.oriented(orientation, *canvas.shape[::-1])
    x0, y0 = map(int, box.xyxy[:2])
    cut = cut_to(box, (x0 + left, y0 + top, 99, 99))
    canvas[: y0 + top], canvas[:, : x0 + left] = 0, 0
    assert bool(cut) == canvas.any()
    if cut:
        x, y, width, height = cv2.boundingRect(np.ascontiguousarray(canvas))
        assert cut.xyxy == (x, y, x + width, y + height)
        assert np.array_equal(cut.mask.bitmap(), canvas[y : y + height, x : x + width])


@pytest.mark.parametrize(
    ("xyxy", "scale", "kept"),
    [
        ((92, 0, 112, 20), 1, True),  # Two fifths show.
        ((93, 0, 113, 20), 1, False),
        ((0, 92, 20, 112), 1, True),
        ((96, 0, 102, 20), 1, True),  # Four pixels show.
        ((97, 0, 102, 20), 1, False),
        ((0, 97, 20, 102), 1, False),
        ((97, 0, 102, 20), 2, True),
        ((75, 0, 175, 100), 1, True),  # It fills a quarter of the crop.
        ((76, 0, 176, 100), 1, False),
        ((60, 10, 900, 20), 1, True),  # Two fifths of what the crop could hold.
        ((61, 10, 900, 20), 1, False),
        ((10, 61, 20, 900), 1, False),
        ((-50, 10, 900, 12), 1, True),  # It is no thicker anywhere.
    ],
)
def test_the_limits_of_survival(xyxy, scale, kept):
    cropped = crop_boxes([Box("fire", xyxy)], (0, 0, 100, 100), scale)
    assert (len(cropped.kept), len(cropped.slivers)) == (kept, not kept)


def test_cover_counts_overlapping_holes_once_and_follows_the_outline():
    box, holes = Box("fire", (10, 10, 30, 30)), [(0, 0, 20, 20), (15, 5, 25, 20)]
    assert covered_share(box, holes) == pytest.approx(150 / 400)
    assert covered_share(
        replace(box, polygons=((10, 10, 30, 10, 10, 30),)), holes
    ) == pytest.approx(137.5 / 200)


edges = st.lists(st.integers(0, 30), min_size=2, max_size=2, unique=True).map(sorted)
rects = st.tuples(edges, edges).map(lambda pair: (pair[0][0], pair[1][0], pair[0][1], pair[1][1]))


def raster(rect):
    pixels = np.zeros((30, 30), bool)
    pixels[rect[1] : rect[3], rect[0] : rect[2]] = True
    return pixels


@given(rects, rects)
def test_areas_and_overlaps_agree_with_counting_pixels(a, b):
    shared, either = (raster(a) & raster(b)).sum(), (raster(a) | raster(b)).sum()
    assert boxes.area(boxes.intersection(a, b)) == shared
    assert boxes.iou(a, b) == pytest.approx(shared / either)
    assert boxes.polygon_area(boxes.corners(a, 33)) == pytest.approx(raster(a).sum())
    assert boxes.envelope(boxes.corners(a)) == a
    assert boxes.edge_gap(a, b) == np.abs(np.subtract(a, b)).max()
    cut = cut_to(Box("fire", a, (boxes.corners(a),)), b)
    assert (cut.width * cut.height if cut else 0) == shared


def test_a_move_maps_the_box_and_its_outline_to_a_hundredth_of_a_pixel():
    box = Box("fire", (1, 2, 5, 8), ((1, 2, 5, 2, 3, 8),)).moved(-2, 1 / 3, 20, 1)
    assert (box.xyxy, box.polygons) == ((10, 1.67, 18, 3.67), ((18, 1.67, 10, 1.67, 14, 3.67),))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_box_turns_as_pillow_turns_its_picture(orientation):
    canvas = np.zeros((60, 80), np.uint8)
    canvas[12:36, 10:40] = 255
    image = Image.fromarray(canvas)
    image.getexif()[0x0112] = orientation
    upright = ImageOps.exif_transpose(image)
    assert (
        Box("fire", (10, 12, 40, 36)).oriented(orientation, *upright.size).xyxy == upright.getbbox()
    )


def test_a_rectangle_turns_about_its_centre():
    assert boxes.corners((10, 20, 50, 40)) == (10, 20, 50, 20, 50, 40, 10, 40)
    assert boxes.corners((10, 20, 50, 40), 90) == pytest.approx((40, 10, 40, 50, 20, 50, 20, 10))


def test_boxes_at_one_place_differ_by_class_and_get_two_ids():
    fire, smoke = Box("fire", (1, 2, 3, 4)), Box("smoke", (1, 2, 3, 4))
    assert fire != smoke
    assert len({box.id for box in boxes.with_distinct_ids([fire, smoke])}) == 2


def test_an_outline_decides_how_much_of_an_object_shows():
    pointed = Box("fire", (0, 0, 40, 40), polygons=((0, 0, 40, 0, 40, 1, 0, 40),))
    assert object_area(pointed) == 820
    assert not crop_boxes([pointed], (20, 0, 200, 200)).kept  # Half its box, a quarter of itself.


def test_a_plume_taller_than_the_crop_is_kept_at_any_height():
    plume = Box("smoke", (10, 0, 14, 1000))
    assert all(crop_boxes([plume], (0, top, 100, top + 100)).kept for top in range(0, 901, 100))
