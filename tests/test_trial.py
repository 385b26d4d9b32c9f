"""What `trial` refuses, and its intervals. test_quick_detector.py trains for real."""

import numpy as np
import pytest

import firedata
from firedata.analysis.evaluation.trial import gain_interval
from painting import encoded, fire_alone, relabelled, scattered, tree


@pytest.fixture
def data():
    return relabelled(scattered(8), {"painted0": {"split": "test"}, "painted1": {"split": "test"}})


def test_a_set_that_trains_on_a_warped_test_image_is_refused(data):
    turned = encoded(np.rot90(firedata.decode(data.samples[0].image)))
    other = firedata.read(tree({"x.jpg": turned, "x.txt": "0 .5 .5 .2 .2", "classes.txt": "fire"}))
    with pytest.raises(firedata.FiredataError, match=r"b leaks .* 1 train image, such as .*x.jpg"):
        firedata.trial({"a": data, "b": other})


def test_a_set_that_was_split_otherwise_is_refused(data):
    with pytest.raises(firedata.FiredataError, match=r"b leaks .* 2 train images"):
        firedata.trial({"a": data, "b": relabelled(scattered(8), {"painted5": {"split": "test"}})})


def test_it_needs_a_test_set_and_checked_labels(data):
    with pytest.raises(firedata.FiredataError, match="no val or test set"):
        firedata.trial({"a": scattered(8)})
    with pytest.raises(firedata.FiredataError, match="never checked for smoke"):
        firedata.trial({"a": fire_alone(data, ["painted3"])})


@pytest.mark.parametrize(("of_seeds", "of_scenes"), [(1, 0), (0, 1), (1, 1)])
def test_the_interval_holds_the_true_gain_19_times_in_20(of_seeds, of_scenes):
    rng, held = np.random.default_rng(0), []
    for _ in range(1000):
        gains = rng.normal(0, of_scenes) + rng.normal(0, of_seeds, 3)
        low, high = gain_interval(gains, rng.normal(gains.mean(), of_scenes, 300))
        held.append(low <= 0 <= high)
    assert 0.925 < np.mean(held) < 0.975
