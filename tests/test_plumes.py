"""Smoke plumes, on drawn tower views."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import firedata
from firedata.steps.smoking.landscape import read_landscape
from firedata.steps.smoking.lifting import lift
from painting import encoded, kinds_of, relabelled, tree, voc

BOX = "smoke", 60, 130, 120, 190


def view(seed, horizon=110):
    """A blue sky over textured land that darkens towards the camera."""
    rng, rows = np.random.default_rng(seed), np.arange(240)[:, None, None]
    grain = sum(cv2.resize(rng.normal(0, 5, (n, n)), (320, 240)) for n in (12, 40, 90))[..., None]
    land = np.array([80, 90, 100]) * (1.4 - rows / 300) + grain
    return np.where(rows < horizon, np.array([170, 200, 240]), land).clip(0, 255).astype(np.uint8)


def opacity():
    return cv2.GaussianBlur(cv2.circle(np.zeros((240, 320)), (90, 160), 15, 0.8, -1), (0, 0), 5)


def towers(count=3):
    """Each tower has a frame with smoke, and one without."""
    files = {}
    for seed in range(count):
        smoky = view(seed) + (210 - view(seed).astype(float)) * opacity()[..., None]
        for name, pixels, boxes in ((f"s{seed}", smoky, [BOX]), (f"c{seed}", view(seed), [])):
            files[f"{name}.png"] = encoded(pixels.astype(np.uint8), "PNG")
            files[f"{name}.xml"] = voc(*boxes, image=f"{name}.png", size=(320, 240))
    return firedata.read(tree(files))


@given(st.integers(40, 190), st.integers(0, 99))
def test_the_skyline_is_found(horizon, seed):
    assert read_landscape(view(seed, horizon)).skyline == pytest.approx(horizon, abs=5)


def test_a_lifted_plume_has_its_shape_and_none_of_the_terrain():
    clean, smoky = towers(1).samples
    depth = lift((smoky, smoky.boxes[0], [clean])).depth
    true, terrain = (plane[122:198, 52:128] for plane in (opacity(), view(0)[..., 1]))
    assert np.corrcoef(depth.ravel(), -np.log1p(-true).ravel())[0, 1] > 0.97
    assert depth[true < 0.005].max() < 0.02
    details = [(p - cv2.blur(p, (5, 5)))[true > 0.1] for p in (depth, terrain.astype(np.float32))]
    assert abs(np.corrcoef(*details)[0, 1]) < 0.25
    assert lift((clean, smoky.boxes[0], [])) is None


def test_each_new_box_is_around_what_changed_and_is_rooted_on_land():
    data = towers()
    made = [s for s in firedata.synth(data, count=0, plumes=30).samples if s.generated]
    parents = {sample.root.file: sample for sample in data.samples}
    assert len(made) == 30
    assert {p["kind"] for s in made for p in s.origin.drawn["plumes"]} == {"lifted", "simulated"}
    for sample in made:
        parent = parents[sample.root.file]
        change = firedata.decode(sample.image).astype(np.float32) - firedata.decode(parent.image)
        change = cv2.blur(np.abs(change).mean(axis=2), (5, 5))
        assert sample.boxes[: len(parent.boxes)] == parent.boxes
        for x0, y0, x1, y1 in (map(int, box.xyxy) for box in sample.boxes[len(parent.boxes) :]):
            assert change[y0:y1, x0:x1].max() > 12
            assert y1 > 80
            change[max(y0 - 2, 0) : y1 + 2, max(x0 - 2, 0) : x1 + 2] = 0
        assert change.max() < 10


def test_nothing_comes_from_a_held_out_view_and_workers_change_nothing():
    data = relabelled(towers(), {name: {"split": "test"} for name in ("s0", "c0")})
    results = []
    for workers in (1, 2):
        with firedata.configure(workers=workers):
            results.append([s for s in firedata.synth(data, plumes=20).samples if s.generated])
    assert len(results[0]) == 20
    assert not {leaf.file for s in results[0] for leaf in s.origin.leaves()} & {"s0.png", "c0.png"}
    assert len({tuple(firedata.decode(s.image).tobytes() for s in made) for made in results}) == 1


def test_outside_backgrounds_also_enter_as_negatives(cli):
    towers(1)
    tree({"cloud.png": encoded(view(9), "PNG")}, "clouds")
    words = "synth", "src", "--count", 0, "--plumes", 4, "--backgrounds", "clouds", "-o", "out"
    assert cli(*words, "--json")["splits"]["train"]["origins"] == {
        "real": 2,
        "plume": 4,
        "background": 1,
    }


def test_it_needs_images_that_were_checked_for_smoke():
    data = towers(1)
    assert "no-fusion" in kinds_of(firedata.synth(data, plumes=1))
    with pytest.raises(firedata.FiredataError, match="checked for a class called smoke"):
        firedata.synth(data.with_samples(replace(s, checked=()) for s in data.samples), plumes=1)
