import os
import shutil
from pathlib import Path

import pytest

import firedata
from firedata.formats.decisions import load_decisions
from firedata.pipeline.viewing import with_rejected
from firedata.store.folder import Store
from painting import FIRE_ROW, tree, voc

HAS_DATABASE = shutil.which("mongod") or os.environ.get("FIFTYONE_DATABASE_URI")

# This part of FiftyOne fails to import once Dask has, so it comes in before any test runs.
pytest.importorskip("eta", reason="the view extra is not installed")
pytestmark = pytest.mark.skipif(not HAS_DATABASE, reason="no mongod, and no FIFTYONE_DATABASE_URI")


def homes(folder):
    return {
        "FIFTYONE_DATABASE_DIR": str(folder / "database"),
        "FIFTYONE_DEFAULT_DATASET_DIR": str(folder / "datasets"),
    }


@pytest.fixture(scope="module", autouse=True)
def own_database(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in homes(tmp_path_factory.mktemp("fiftyone")).items():
            patch.setenv(name, value)
        yield


def test_samples_carry_boxes_splits_origins_and_predictions():
    data = firedata.run("demo", "out").data
    view = firedata.to_fiftyone(
        firedata.read("latest"), predictions=[tree({"photo_01.txt": f"{FIRE_ROW} 0.8"}, "p")]
    )
    assert view.count_sample_tags() == {split: c.images for split, c in data.counts().items()}
    assert len(view.load_saved_view("generated")) == sum(s.generated for s in data.samples)
    assert {"leaks", "duplicates", "findings"} <= set(view.list_saved_views())
    ours, theirs = firedata.read("out").samples[-49], view.match({"name": "photo_01"}).first()
    x, y, width, height = theirs.ground_truth.detections[0].bounding_box
    assert (x * 448, y * 320, (x + width) * 448, (y + height) * 320) == pytest.approx(
        ours.boxes[0].xyxy
    )
    assert len(theirs.outlines.polylines) == len(ours.boxes)
    assert theirs.predictions.detections[0].confidence == 0.8
    assert Path(theirs.filepath).read_bytes() == Path(ours.image.path).read_bytes()
    assert len(view.match({"origin": "mosaic4"}).first().parents) >= 4
    assert os.environ["FIFTYONE_DO_NOT_TRACK"] == "true"


def test_rejects_survive_reopening_and_reach_a_new_version():
    first = firedata.run("demo", "out")
    view = firedata.to_fiftyone(firedata.read("out"))
    view.match({"name": {"$in": ["photo_00", "fused_000003"]}}).tag_samples("reject")
    view.match({"name": "photo_07"}).tag_labels("reject", "ground_truth")
    view.match({"name": "photo_08"}).tag_samples("ask a colleague")
    view = firedata.to_fiftyone(firedata.read("out"))
    assert view.match_tags("ask a colleague").values("name") == ["photo_08"]
    assert firedata.save_rejects(view, "rejects.json") == 4
    second = firedata.run("demo", "out", {"exclude": "rejects.json"}, overwrite=True)
    changes = firedata.diff(first.data, second.data)
    assert {"photo_00", "fused_000003"} <= set(changes.removed)
    assert [(box.image, box.change) for box in changes.boxes] == [("photo_07", "removed")]
    assert firedata.save_rejects(firedata.to_fiftyone(firedata.read("out")), "rejects.json") == 4


def test_removing_the_tag_takes_the_entry_off_the_list(forest):
    Path("rejects.json").write_text('[{"file": "elsewhere.jpg"}]')
    view = firedata.to_fiftyone(forest, "untagging")
    view.limit(2).tag_samples("reject")
    assert firedata.save_rejects(view, "rejects.json") == 3
    view.limit(1).untag_samples("reject")
    firedata.save_rejects(view, "rejects.json")
    assert [e.file for e in load_decisions(Path("rejects.json"))] == [
        "elsewhere.jpg",
        "photo_01.jpg",
    ]


def test_a_hand_edit_and_an_edit_in_the_app_at_one_time_both_count(forest):
    view = firedata.to_fiftyone(forest, "both", rejects="rejects.json")
    view.limit(1).tag_samples("reject")
    Path("rejects.json").write_text('[{"file": "photo_05.jpg"}]')
    assert firedata.save_rejects(view, "rejects.json") == 2
    assert view.match_tags("reject").values("name") == ["photo_00", "photo_05"]
    assert view.load_saved_view("rejected").count_label_tags() == {}


def test_a_mosaics_parents_are_named_as_samples_and_include_the_fused_ones():
    view = firedata.to_fiftyone(firedata.run("demo", "out").data)
    parents = set(view.match({"origin": "mosaic4"}).distinct("parents"))
    assert parents <= set(view.values("name"))
    fused = next(name for name in sorted(parents) if name.startswith("fused"))
    assert view.match({"name": fused}).first().children


def test_a_version_shows_the_rejects_that_no_version_has():
    Path("rejects.json").write_text('[{"file": "photo_03.jpg"}]')
    done = firedata.run("demo", "out", {"exclude": "rejects.json"})
    shown = with_rejected(
        firedata.read("latest"), load_decisions(Path("rejects.json")), Store(), done.version
    )
    assert [sample.name for sample in shown.samples[len(done.data) :]] == ["photo_03"]


def test_rejecting_one_of_two_equal_files_spares_the_other():
    data = firedata.read(
        tree({"a.jpg": None, "a.xml": voc(), "b.jpg": None, "b.xml": voc(image="b.jpg")})
    )
    (view := firedata.to_fiftyone(data)).skip(1).tag_samples("reject")
    firedata.save_rejects(view, "rejects.json")
    assert view.match_tags("reject").values("name") == ["b"]
    assert [s.name for s in firedata.exclude(data, file=Path("rejects.json")).samples] == ["a"]


def test_a_reject_does_not_come_back_once_its_file_is_deleted(forest):
    view = firedata.to_fiftyone(forest, "deleting", rejects="rejects.json")
    view.limit(1).tag_samples("reject")
    assert firedata.save_rejects(view, "rejects.json") == 1
    Path("rejects.json").unlink()
    assert not firedata.to_fiftyone(forest, "deleting").match_tags("reject")
    assert not Path("rejects.json").exists()
