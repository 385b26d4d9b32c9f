"""The real App in a real browser. Each result is read from the next version."""

import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

import firedata
from painting import boxes_of, dataset, fire_alone, predictions_of, relabelled, scattered
from viewer import Viewer, saved, until

psutil = pytest.importorskip("psutil", reason="the view extra is not installed")
pytestmark = pytest.mark.skipif(not shutil.which("mongod"), reason="no mongod")

slow = pytest.mark.skipif(not os.environ.get("FIREDATA_SLOW"), reason="FIREDATA_SLOW is not set")

RECIPE = "settings: {flips: 0}\nread: {source: data}\nsteps:\n- augment:\n    flip: ${flips}\n"
BOXES = [("fire", 20, 30, 60, 70), ("smoke", 100, 20, 140, 60)]


@pytest.fixture
def view(page, tmp_path):
    """Starts a viewer. FiftyOne's folders are the test's own."""
    page.set_default_timeout(60_000)
    outside = {name: value for name, value in os.environ.items() if not name.startswith("FIFTYONE")}
    homes = {"FIFTYONE_DATABASE_DIR": "database", "FIFTYONE_DEFAULT_DATASET_DIR": "datasets"}
    outside |= {name: str(tmp_path / folder) for name, folder in homes.items()}
    return lambda *words, environment=(): Viewer(page, words, outside | dict(environment))


def mongods():
    commands = (" ".join(p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"]))
    return [command for command in commands if "mongod" in command and str(Path.cwd()) in command]


def next_version(cli, viewer):
    """Stop the viewer, and run the command that it prints."""
    cli(*shlex.split(viewer.stop(signal.SIGINT).rpartition("To apply them: firedata")[2]))
    return firedata.read("latest")


def test_edits_outlast_a_kill_and_rejects_can_be_taken_back(cli, view, page):
    firedata.write(dataset(dict.fromkeys("abc", BOXES), size=(160, 120)), "data")
    Path("r.yaml").write_text(RECIPE)
    cli("run", "r.yaml", "--set", "flips=3", "--tag", "v1")
    with view("v1") as app:
        assert app.show() == 6
        assert "version v1" in app.part("selector-dataset").input_value()
        app.open(1)
        app.tag("Reject")
        until(lambda: saved() == [("b.png", "reject", "")])
        app.show()
        app.open(0, "annotate")
        page.mouse.click(*app.spot(40, 50))
        app.part("root_label_container").wait_for()
        app.drag((40, 50), (50, 60))
        until(lambda: len(saved()) == 2)
        app.part("annotate-edit-back").click()
        app.process.send_signal(signal.SIGSTOP)  # It is killed before it has seen the next edit.
        app.part("detection-mode").click()
        with page.expect_response(lambda answer: answer.request.method == "PATCH" and answer.ok):
            app.drag((90, 80), (130, 110))
        app.stop(signal.SIGKILL)
    assert len(saved()) == 2
    with view("v1") as app:
        assert app.show("rejected") == 1
        second = next_version(cli, app)
    moved, same, drawn = boxes_of(second)["a"]
    assert (moved[1:], same, drawn[1:]) == (
        pytest.approx((30, 40, 70, 80), abs=2),
        BOXES[1],
        pytest.approx((90, 80, 130, 110), abs=2),
    )
    assert [(s.origin.kind, s.root.file[-5]) for s in second.samples] == [
        ("real", "a"),
        ("real", "c"),
        ("flip", "c"),
    ]
    with view("latest") as app:
        assert app.show("rejected") == 1
        app.open(0)
        app.tag("reject", remove=True)
        until(lambda: len(saved()) == 2)
        entries = Path("rejects.json").read_text()
        Path("rejects.json").write_text("[{")
        until(lambda: "is not a list of decisions" in app.log.read_text())
        Path("rejects.json").write_text(
            entries.replace(
                "[", '[{"file": "c"}, {"file": "flip_000000", "action": "tag", "name": "ask"},', 1
            ).replace("\n]", ",]")
        )
        until(lambda: app.show("rejected") == 1)
        assert [s.name for s in firedata.rerun().data.real()] == ["a", "b"]
        Path("rejects.json").unlink()
        until(lambda: app.show("rejected") == 0)
    assert not saved()


@slow
def test_queues_outlines_families_and_saved_views(cli, view, page):
    true = scattered(24)
    outlined = firedata.Box(
        "fire", (box := true.samples[0].boxes[0]).xyxy, (firedata.core.boxes.corners(box.xyxy),)
    )
    data = relabelled(
        true, {"painted0": {"boxes": (outlined,)}, "painted2": {"boxes": true.samples[2].boxes[1:]}}
    )
    data = firedata.suggest(fire_alone(data, ["painted3"]), predictions_of(true))
    firedata.write(data, "data")
    Path("r.yaml").write_text(RECIPE)
    cli("run", "r.yaml", "--set", "flips=24")
    cli("check-labels", "latest", "--predictions", "predicted", "-o", "doubts")
    with view("latest", "--doubts", "doubts") as app:
        for queue, tag in (("doubted", "fix"), ("suggested", "accept")):
            waiting = app.show(queue)
            app.open(0)
            app.tag(tag)
            until(lambda: app.show(queue) == waiting - 1)  # noqa: B023
        app.show("generated")
        app.open(0)
        app.part("modal").locator("[data-cy=sidebar-entry-parents]").click()
        page.get_by_text("painted").first.wait_for()
        app.part("saved-views-btn-selection-clear").dispatch_event("click")
        app.show()
        page.locator("[data-cy=sidebar-field-arrow-enabled-children]").click()
        page.locator("[data-cy^=selector-sidebar-search-children]").fill(
            child := next(
                s.name
                for s in firedata.read("latest").samples
                if s.generated and s.root.file == "painted0.png"
            )
        )
        page.keyboard.press("Enter")
        until(lambda: app.part("entry-counts").inner_text().startswith("1 "))
        app.part("saved-views-selection").click()
        app.part("saved-views-create-new").click()
        app.part("saved-views-input-name").fill("mine")
        app.part("saved-views-btn-save").click()
        page.wait_for_url("**view=mine*")
        app.open(0)
        for field in ("ground_truth", "outlines"):
            app.part("modal").locator(f"[data-cy=checkbox-{field}]").click()
        app.tag("reject", "label")
        until(lambda: ("painted0.png", "reject", "fire") in saved())
        second = next_version(cli, app)
    found = {sample.name: sample for sample in second.samples}
    assert (found["painted0"].boxes, child in found) == ((), False)
    assert sorted(box.label for box in found["painted2"].boxes) == ["fire", "smoke"]
    assert not found["painted3"].model_labelled
    with view("latest", "--doubts", "doubts") as app:
        assert app.show("suggested") == 0
        app.show()
        app.part("saved-views-selection").click()
        page.get_by_text("mine").wait_for()


@slow
def test_mongod_lives_as_long_as_any_viewer(view):
    firedata.write(scattered(2), "data")
    first, second = view("data"), view("data", "--name", "other")
    with first, second:
        first.stop(signal.SIGINT)
        second.show()
        second.open(0)
        second.tag("reject")
        until(saved)
        assert mongods()
        second.stop(signal.SIGHUP)
    until(lambda: not mongods())


@slow
@pytest.mark.parametrize("database", ["FiftyOne's own", "a server"])
def test_other_databases_serve_too(view, database, request):
    firedata.write(scattered(2), "data")
    if database == "a server":
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        Path("server").mkdir()
        server = subprocess.Popen(
            ["mongod", "--dbpath", "server", "--port", str(port), "--nounixsocket"],
            stdout=subprocess.DEVNULL,
        )
        request.addfinalizer(server.wait)
        request.addfinalizer(server.terminate)
        options = {"environment": {"FIFTYONE_DATABASE_URI": f"mongodb://127.0.0.1:{port}"}}
    else:  # Its Linux wheel has none, so it is shown the one on PATH as its own.
        folder = json.dumps(str(Path(shutil.which("mongod")).parent))
        module = f"types.SimpleNamespace(FIFTYONE_DB_BIN_DIR={folder})"
        hook = f"import sys, types; sys.modules['fiftyone.db'] = {module}"
        Path("hook").mkdir()
        Path("hook/sitecustomize.py").write_text(hook)
        options = {"environment": {"PYTHONPATH": str(Path("hook").resolve())}}
    with view("data", **options) as app:
        app.show()
        app.open(1)
        app.tag("reject")
        until(saved)
    assert not Path("database-firedata").exists()
    assert list(boxes_of(firedata.exclude(firedata.read("data"), file=Path("rejects.json")))) == [
        "painted0"
    ]
