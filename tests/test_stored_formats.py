"""What each stored format holds must open, whole, in every later release. Never edit `stored/`."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

import firedata
from firedata.imaging.encoding import encode_png, with_png_text
from painting import FIRE, boxes_of, dataset, paint_of, splits_of

MADE, RAW = "1a74c79e00458cc7", "bf39dd772ebe9c2a"


@pytest.fixture(autouse=True)
def format_1(in_own_folder):
    shutil.copytree(Path(__file__).with_name("stored") / "format-1", ".", dirs_exist_ok=True)


def test_the_store_keeps_its_history():
    made, raw = firedata.log("store")
    assert firedata.tags("store") == {"made": MADE, "raw": RAW}
    assert (made.id, made.settings, made.seed) == (MADE, {"size": "64"}, 0)
    assert (made.recipe, raw.message) == ("steps: [augment, anchors]\n", "as labelled")
    assert firedata.verify("store") == (2, 5, [])


def test_a_version_keeps_its_labels_pixels_and_lineage():
    data = firedata.export("made", "out", store="store")
    assert boxes_of("out").items() >= {"turned": [FIRE], "空": []}.items()
    assert splits_of(firedata.read("out"))["空"] == "val"
    assert Path("out/yolo_anchors.txt").read_text() == "9.2,8.9, 16,15.6, 21.8,18.6\n"
    samples = {sample.name: sample for sample in data.samples}
    assert paint_of(firedata.decode(samples["turned"].image), "fire")[13:35, 11:39].all()
    outlined = firedata.Box("smoke", (50, 5.5, 70, 25), ((50, 25, 60, 5.5, 70, 25),), True, True)
    assert samples["tail"].boxes == (outlined,)
    assert len(firedata.lineage("mosaic4_000000", "store").origin.drawn["tiles"]) == 4


def test_the_same_content_still_gets_the_same_id():
    assert firedata.commit(firedata.read("made", store="store"), "fresh").id == MADE


def test_an_outputs_sidecar_and_an_exclusion_list():
    data = firedata.read("output")
    assert data.counts()["train"].origins == {"real": 2, "flip": 1, "mosaic4": 1}
    left = boxes_of(firedata.exclude(data, file=Path("rejects.json")))
    assert (left["turned"], "mosaic4_000000" in left) == ([], False)


def test_a_split_version_keeps_its_id_its_scenes_and_its_thermal_image():
    (version,) = firedata.log("more/store")
    data = firedata.read("split", store="more/store", classes="fire")
    assert firedata.commit(data, "more/store").id == version.id == "1a6a1b8289dd8ea1"
    assert data.samples[2].scene == data.samples[3].scene is not None
    assert len(firedata.export("split", "out", store="more/store")) == 7
    assert np.ptp(cv2.imread("out/images/train/heat.png")) == 255


def test_a_store_takes_new_versions_beside_its_old_ones():
    newer = firedata.commit(
        firedata.augment(firedata.read("made", store="store"), cutout=1), "store"
    )
    assert (newer.format, firedata.verify("store")) == (2, (3, 6, []))
    assert json.loads(Path("store/store.json").read_text()) == {"format": 2}


def test_lineage_with_no_digests_still_guards_against_leaks():
    data = firedata.read("output")
    parent = next(s for s in data.samples if s.origin.kind == "flip").root.file
    data = data.with_samples(
        replace(s, split="test") if s.origin.file == parent else s for s in data.samples
    )
    assert "flip_000000" not in splits_of(firedata.write(data, "out"))


def test_cutouts_keep_their_source_and_a_keyer_its_weights(forest):
    data = forest.with_samples(
        replace(s, split="val" if s.name == "photo_17" else "train") for s in forest.samples
    )
    fused = firedata.synth(data, count=4, cutouts=Path("more/cutouts")).samples[len(data) :]
    assert {parent.parents[0].file for s in fused for parent in s.origin.parents[1:]} == {
        "photo_30.jpg"
    }
    blue = dataset({"a": [("smoke", 20, 15, 50, 45)]}, size=(56, 48))
    blue = blue.with_samples(
        [replace(blue.samples[0], boxes=(firedata.Box("smoke", (12, 8, 55, 47)),))]
    )
    firedata.key(blue, "cut", masks="masks", keyer="more/keyer.json", fire="smoke")
    assert (cv2.imread("masks/a.png", 0) > 127).sum() == pytest.approx(900, rel=0.1)


def edit(path, old, new):
    Path(path).write_bytes(Path(path).read_bytes().replace(old, new, 1))


def newer_cutout():
    png = with_png_text(
        encode_png(np.eye(8, dtype=np.uint8)[..., None].repeat(4, 2) * 255),
        "firedata",
        b'{"firedata":3,"label":[]}',
    )
    Path("more/cutouts/new.png").write_bytes(png)


NEWER = {
    "firedata.jsonl": (
        lambda: edit("output/firedata.jsonl", b'"firedata":1', b'"firedata":3'),
        lambda data: firedata.read("output"),
    ),
    MADE: (
        lambda: edit(f"store/versions/{MADE}.jsonl", b'"format":1', b'"format":3'),
        lambda data: firedata.read("made", store="store"),
    ),
    "keyer.json": (
        lambda: edit("more/keyer.json", b'keyer":1', b'keyer":3'),
        lambda data: firedata.key(data, "cut", keyer="more/keyer.json"),
    ),
    "rejects.json": (
        lambda: Path("rejects.json").write_text('{"firedata": 3}'),
        lambda data: firedata.exclude(data, file=Path("rejects.json")),
    ),
    "new.png": (
        newer_cutout,
        lambda data: firedata.synth(data, count=1, cutouts=Path("more/cutouts")),
    ),
}


@pytest.mark.parametrize("name", NEWER)
def test_a_newer_format_is_refused_by_name(forest, name):
    make, use = NEWER[name]
    make()
    with pytest.raises(firedata.FiredataError, match=f"{name} has format 3"):
        use(forest)
