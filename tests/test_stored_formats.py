"""What each stored format holds must open, whole, in every later release. Never edit `stored/`."""

import shutil
from pathlib import Path

import pytest

import firedata
from painting import FIRE, boxes_of, paint_of, splits_of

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
