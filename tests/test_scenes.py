import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

import firedata
from firedata.analysis.scenes import search
from firedata.analysis.scenes.grouping import find_scenes
from painting import encoded, kinds_of, picture, splits_of, tree


def tilted(pixels, degrees=22):
    return np.asarray(Image.fromarray(pixels).rotate(degrees, Image.Resampling.BILINEAR))


CHANGES = {
    "resized": lambda p: cv2.resize(p, (224, 224), interpolation=cv2.INTER_AREA),
    "mirrored": lambda p: p[:, ::-1],
    "grey": lambda p: cv2.cvtColor(p, cv2.COLOR_RGB2GRAY),
    "letterboxed": lambda p: np.pad(p, ((64, 64), (0, 0), (0, 0)), constant_values=114),
    "cropped": lambda p: p[30:-8, 12:-42],
    "dimmed": lambda p: (p * 0.6).astype(np.uint8),
    "tilted": tilted,
    "mirrored and tilted": lambda p: tilted(p[:, ::-1], -15),
    "quarter turned": np.rot90,
    "upside down": lambda p: p[::-1],
    "sheared": lambda p: cv2.warpAffine(p, np.array([[1, 0.25, -40], [0, 1, 0]]), p.shape[1::-1]),
    "half a side": lambda p: p[len(p) // 2 :, : p.shape[1] // 2],
}


def read(pictures, root="src"):
    """From {file: pixels or bytes}, or from pixels alone, under names that tell nothing."""
    if not isinstance(pictures, dict):
        pictures = {f"{n:03}-{n % 7}.jpg": pixels for n, pixels in enumerate(pictures)}
    files = {n: p if isinstance(p, bytes) else encoded(p, quality=70) for n, p in pictures.items()}
    return firedata.read(tree(files, root), unlabelled="negative")


def labels(pictures):
    return find_scenes(read(pictures).samples).labels.tolist()


def reasons(pictures):
    return [link.reason for link in firedata.audit(read(pictures)).links]


def view(seed, size=(320, 240)):
    return picture((), size, seed)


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


def tilted_alike(seed):
    return tilted(view(seed), 25)


def captioned(seed):
    pixels = cv2.putText(view(seed), "CAM 2", (8, 24), 0, 0.8, (255, 255, 255), 2)
    return cv2.putText(pixels, "2021-07-14 12:00", (60, 228), 0, 0.8, (255, 255, 255), 2)


@pytest.mark.parametrize("draw", [night_fire, flat_sky, watermarked, tilted_alike, captioned])
def test_unrelated_lookalikes_do_not_chain(draw):
    assert np.bincount(labels(map(draw, range(120)))).max() <= 3


def test_the_graph_that_large_sets_use_finds_stretched_copies(monkeypatch):
    monkeypatch.setattr(search, "_EXACT_UP_TO", 0)
    photos = [view(seed + 500) for seed in range(20)]
    assert labels([*photos, *(cv2.resize(p, (110, 330)) for p in photos)]) == [*range(20)] * 2


def pan(frames=6, seed=0):
    """Frames that each share half of the last one."""
    land = np.hstack([view(seed + n) for n in range(frames)])
    return [land[:, n * 160 : n * 160 + 320] for n in range(frames)]


def test_a_leak_along_a_pan_names_the_frames_between(cli):
    folders = ["train", "val", "val", "val"]
    read({f"{split}/{n}.jpg": p for n, (split, p) in enumerate(zip(folders, pan(4), strict=True))})
    leaks = cli("audit", "src", "--unlabelled", "negative", "--json")["leaks"]
    assert [(leak["reason"], [name[-5] for name in leak["through"]]) for leak in leaks] == [
        ("warped copy", []),
        ("chain", ["1"]),
        ("chain", ["2", "1"]),
    ]
    assert all(leak["relative"].endswith("0.jpg") and 0.5 < leak["strength"] <= 1 for leak in leaks)


def blended(seed, other, share):
    return cv2.addWeighted(view(seed), 1 - share, view(other), share, 0)


@pytest.mark.parametrize(
    ("second", "reason"),
    [
        (view(0), "same bytes"),
        (cv2.resize(view(0), (240, 180), interpolation=cv2.INTER_AREA), "same picture"),
        (tilted(view(0)), "warped copy"),
        (blended(0, 1, 0.4), "fixed camera"),
        (blended(0, 1, 0.45)[20:, 50:], "overlapping views"),
    ],
)
def test_a_link_gives_its_reason(second, reason):
    assert reasons([view(0), second]) == [reason]


@pytest.mark.parametrize(("stem", "expected"), [("a", ["name"]), ("b", [])])
def test_a_roboflow_stem_lowers_the_bar_and_does_not_decide(stem, expected):
    names = ["a_jpg.rf.01.jpg", f"{stem}_jpg.rf.02.jpg", "a_jpg.rf.03.jpg"]
    assert (
        reasons(dict(zip(names, [view(0), blended(0, 1, 0.79), view(2)], strict=True))) == expected
    )


def taken(seed, clock, seconds_north):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"2024:07:01 {clock}"
    exif.get_ifd(ExifTags.IFD.GPSInfo).update(
        {1: "N", 2: (35, 1, seconds_north), 3: "W", 4: (111, 0, 0)}
    )
    return encoded(view(seed), exif=exif)


def test_photos_from_one_time_and_place_are_one_scene():
    shots = [("12:00:00", 0), ("12:00:20", 1), ("12:00:30", 40), ("15:00:00", 0)]
    assert labels([taken(seed, *shot) for seed, shot in enumerate(shots)]) == [0, 0, 2, 3]


@pytest.mark.parametrize(("name", "scenes"), [("frame{}.png", 1), ("{0}of{0}.png", 2)])
def test_a_cutaway_in_numbered_frames_belongs_to_the_shot_around_it(name, scenes):
    frames = [blended(0, seed, 0.3) for seed in range(1, 13)]
    frames[6] = view(99)
    assert (
        len(set(labels({name.format(n): encoded(p, "PNG") for n, p in enumerate(frames)})))
        == scenes
    )


def test_shots_in_doubt_stay_in_one_split_but_are_no_leak():
    shots = [
        cv2.addWeighted(frame, 0.62, view(900 + seed + n), 0.38, 0)
        for seed in (100, 200, 300)
        for n, frame in enumerate(view(seed, (440, 240))[:, x : x + 320] for x in range(0, 120, 12))
    ]
    data = read([*shots, *(view(seed, (300 + seed, 200)) for seed in range(70))])
    assert firedata.audit(data).scenes == 73
    for seed in range(4):
        done = firedata.split(data, "6:2:2", seed=seed)
        assert len(set(list(splits_of(done).values())[:30])) == 1
        assert "kept-together" in kinds_of(done)


def test_scenes_do_not_depend_on_the_order_of_the_files(forest):
    def links(samples):
        found = find_scenes(samples).links
        return {(samples[k.first].name, samples[k.second].name, k.strength) for k in found}

    assert links(forest.samples) == links(forest.samples[::-1]) != set()


def test_a_file_parts_and_joins_scenes_and_later_runs_honour_it(cli):
    read(
        {
            f"{name}.jpg": p
            for name, p in zip("abcdefgh", [*pan(4), *map(view, range(50, 54))], strict=True)
        }
    )
    tree({"scenes.yaml": "west: [a.jpg, src/e.jpg]\neast: [c, d.jpg, gone.jpg]\n"}, ".")
    told = cli("split", "src", "-o", "out", "--unlabelled", "negative", "--scenes", "scenes.yaml")
    assert "1 entry of the scenes file matching nothing" in told
    cli("split", "out", "-o", "again", "--reshuffle", "--seed", "3")
    found = cli("audit", "again", "--json")
    groups = sorted("".join(sorted(p[-5] for p in group)) for group in found["scene_groups"])
    assert groups in (["abe", "cd"], ["ae", "bcd"])
    assert not found["leaks"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("- a.jpg", "not a list of scenes"),
        ("x: [a.jpg]", "2 images are called a.jpg"),
        ("x: [p/a.jpg]\ny: [b.jpg]", "in both x and y"),
    ],
)
def test_a_faulty_scenes_file_is_refused(text, complaint):
    data = read({"p/a.jpg": view(0), "q/a.jpg": view(1), "b.jpg": view(0)})
    with pytest.raises(firedata.BadOption, match=complaint):
        firedata.audit(data, scenes=tree({"s.yaml": text}, ".") / "s.yaml")
