import cv2
import numpy as np
import pytest

import firedata
from firedata.analysis.scenes.grouping import find_scenes
from firedata.imaging.probe import probe
from painting import encoded, picture, tree

CHANGES = {
    "resized": lambda p: cv2.resize(p, (224, 224), interpolation=cv2.INTER_AREA),
    "mirrored": lambda p: p[:, ::-1],
    "grey": lambda p: cv2.cvtColor(p, cv2.COLOR_RGB2GRAY),
    "letterboxed": lambda p: np.pad(p, ((64, 64), (0, 0), (0, 0)), constant_values=114),
    "cropped": lambda p: p[30:-8, 12:-42],
    "dimmed": lambda p: (p * 0.6).astype(np.uint8),
}


def labels(pictures):
    source = tree({f"{n:03}.jpg": encoded(p, quality=70) for n, p in enumerate(pictures)})
    return find_scenes([probe(str(path)) for path in sorted(source.iterdir())]).labels.tolist()


@pytest.mark.parametrize("change", CHANGES)
def test_an_altered_copy_joins_its_original_and_nothing_else(forest, change):
    originals = [firedata.decode(sample.image) for sample in forest.samples[6:12]]
    assert labels([*originals, *map(CHANGES[change], originals)]) == [*range(6)] * 2


def test_the_clips_among_the_samples_are_found_from_pixels(forest):
    found = firedata.audit(forest)
    assert [len(group) for group in found.scene_groups] == [4, 4, 4]
    assert not found.duplicate_groups


def night_fire(seed):
    rng = np.random.default_rng(seed)
    heat = np.zeros((240, 320), np.float32)
    cv2.circle(heat, tuple(rng.integers(90, 170, 2).tolist()), int(rng.integers(20, 50)), 1, -1)
    heat = cv2.GaussianBlur(heat, (0, 0), 12) * cv2.resize(
        rng.uniform(0.3, 1.3, (30, 40)), (320, 240)
    )
    return (heat[..., None] * (255, 140, 30)).clip(0, 255).astype(np.uint8)


def flat_sky(seed):
    pixels = picture((), (320, 240), seed)
    pixels[:170] = np.linspace((90, 140, 210), (200, 215, 230), 170)[:, None]
    return pixels


def watermarked(seed):
    pixels = np.pad(picture((), (280, 180), seed), ((30, 30), (20, 20), (0, 0)))
    return cv2.putText(pixels, "FIRE NEWS 24", (24, 200), 0, 1.1, (255, 255, 255), 3)


@pytest.mark.parametrize("draw", [night_fire, flat_sky, watermarked])
def test_unrelated_lookalikes_do_not_chain(draw):
    assert np.bincount(labels(map(draw, range(120)))).max() <= 3
