from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import firedata
from firedata.steps.anchoring.anchors import euclidean, score
from firedata.steps.anchoring.fitting import fit_sizes
from firedata.steps.anchoring.models import patch_cfg, patch_yaml
from painting import FIRE, SAMPLES, dataset

NINE = tuple((n * 10, n * 11) for n in range(1, 10))
ANCHORS = firedata.Anchors(608, NINE, tuple((w, h + 1) for w, h in NINE))


def test_clear_clusters_are_recovered():
    centres = np.array([(12, 30), (60, 20), (200, 180)])
    sizes = np.repeat(centres, 300, 0) * np.random.default_rng(0).uniform(0.97, 1.03, (900, 2))
    assert fit_sizes(sizes, 3, 0) == pytest.approx(centres, rel=0.02)


@settings(max_examples=6)
@given(st.integers(0, 1000), st.integers(2, 12))
def test_the_fit_beats_euclidean_k_means_on_any_seed(seed, k):
    sizes = np.exp(np.random.default_rng(seed).normal(4, 0.8, (400, 2)))
    first, second = (score(sizes, fit_sizes(sizes, k, s)).mean_iou for s in (seed, seed + 1))
    assert first > score(sizes, euclidean(sizes, k)).mean_iou
    assert first == pytest.approx(second, abs=0.002)


def test_scores_follow_their_definitions():
    found = score(np.array([(10.0, 10), (39, 10), (40, 10)]), [(10, 10), (11, 3)])
    assert found.mean_iou == pytest.approx((1 + 10 / 39 + 10 / 40) / 3, abs=1e-5)
    assert (found.bpr, found.anchors_above_threshold) == pytest.approx((1, 5 / 3), abs=1e-5)


def test_only_train_is_fitted_and_darknet_is_stretched():
    data = dataset({"a": ("train", [FIRE]), "b": ("val", [("fire", 0, 0, 80, 60)])})
    found = firedata.anchors(data, 1)
    assert (found.anchors, found.darknet_anchors) == (((240, 192),), ((240, 256),))
    with pytest.raises(firedata.FiredataError, match="1 distinct box sizes, too few for 9"):
        firedata.anchors(data)


def test_the_command_writes_each_trainers_file(cli):
    found = cli("anchors", SAMPLES / "forest", "-o", "out", "--sweep", "--json")
    flat = [side for anchor in found["anchors"] for side in anchor]
    assert list(map(float, Path("out/yolo_anchors.txt").read_text().split(","))) == flat
    assert (
        np.ravel(yaml.safe_load(Path("out/anchors.yaml").read_text())["anchors"]).tolist() == flat
    )
    assert found["mean_iou"] > found["scores"]["stock"]["train"]["mean_iou"]
    assert found["sweep"]["3"]["mean_iou"] < found["sweep"]["12"]["mean_iou"]


@pytest.mark.parametrize(
    "block",
    [
        "anchors:\n  - [1,2, 3,4]  # P3\n\n  - [5,6, 7,8]\n  - [9,9, 9,9]\n",
        "anchors:\n- [1,2]\n# a note\n- [3,4]\n- [5,6]\n",
        "anchors: 3  # evolve\n",
    ],
)
def test_a_model_yaml_changes_only_in_anchors_and_classes(block):
    rest = "\n# The head\nhead:\n  [[[17, 20, 23], 1, Detect, [nc, anchors]]]\n"
    patched = patch_yaml(f"nc: 80  # classes\n{block}{rest}", ANCHORS, 2)
    assert patched.startswith("nc: 2  # classes\n")
    assert patched.endswith(rest)
    assert yaml.safe_load(patched)["anchors"] == np.reshape(NINE, (3, 6)).tolist()


@pytest.mark.parametrize("masks", [["6,7,8", "3,4,5", "0,1,2"], ["0,1,2", "3,4,5", "6,7,8"]])
def test_a_darknet_cfg_keeps_its_order_of_heads(masks):
    head = "[convolutional]\nfilters=64\n[convolutional]\nfilters={}\n[yolo]\nmask = {}\n"
    head += "anchors = {}\nclasses={}\nnum=9\n"

    def cfg(size, filters, anchors, classes):
        heads = "".join(head.format(filters, mask, anchors, classes) for mask in masks)
        return f"[net]\nwidth={size}\nheight={size}\n{heads}"

    pairs = ", ".join(f"{w},{h}" for w, h in ANCHORS.stretch)
    assert patch_cfg(cfg(416, 255, "1,2", 80), ANCHORS, 2) == cfg(608, 21, pairs, 2)
    with pytest.raises(firedata.FiredataError, match="-k 6"):
        patch_cfg(head.format(1, 1, 1, 1) * 2, ANCHORS, 2)
