import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

import firedata
from firedata.store import step_cache
from painting import FIRE, SAMPLES, boxes_of, digests, tree, voc

FOREST = SAMPLES / "forest"
RECIPE = """\
settings:
  source: ../data
read:
  source: ${source}
steps:
  - split:
      ratios: 8:1:1
  - augment:
      flip: 4
  - anchors:
      k: 6
"""


@pytest.fixture
def recipe():
    shutil.copytree(FOREST, "project/data")
    return tree({"r.yaml": RECIPE}, "project/recipes") / "r.yaml"


def run(recipe, settings=None, **options):
    return firedata.run(recipe, "out", settings, overwrite=True, **options)


def test_the_demo_needs_no_input(cli):
    said = cli("run", "demo")
    files = digests("demo-dataset")
    assert {
        "data.yaml",
        "report.html",
        "yolo_anchors.txt",
        "anchors.yaml",
        "anchors.cfg",
    } <= files.keys()
    assert f"yolo detect train data={Path('demo-dataset/data.yaml').resolve()}" in said
    found = firedata.audit(firedata.read("demo-dataset"))
    assert found.verdict == "fit"
    assert len(found.splits["train"].origins) == 7


def test_iffdm(cli):
    found = cli(
        "run", "iffdm", "--set", f"source={FOREST}", "--set", "size=320", "-o", "out", "--json"
    )
    origins = {split: counts["origins"] for split, counts in found["splits"].items()}
    assert list(origins["train"]) == ["real", "flip", "fused", "mosaic4", "mosaic6"]
    assert (origins["val"].keys(), origins["test"]) == ({"real"}, {"real": 5})
    assert not firedata.read("out").findings
    assert len(list(Path("out/VOC2007/Annotations").iterdir())) == found["images"]


def test_iffdm_on_smoke_alone_says_why_it_fuses_nothing(cli):
    said = cli("run", "iffdm", "--set", f"source={FOREST}", "--drop", "fire", "--set", "size=128")
    assert "1 fusion step skipped" in said
    assert "no fire box" in said


def test_flame_uav_has_one_class_and_sides_that_fit_the_stride(cli):
    cli(
        "run",
        "flame-uav",
        "--set",
        f"source={FOREST}",
        "--rename",
        "fire=x,smoke=fire",
        "-o",
        "out",
    )
    data = firedata.read("out")
    assert data.classes == ("fire",)
    assert {(s.image.width, s.image.height) for s in data.samples} == {(608, 448), (608, 608)}


def test_worker_count_and_place_change_neither_id_nor_bytes():
    shutil.copytree(SAMPLES, "copy")
    with firedata.configure(workers=1):
        one = firedata.run("demo", "one", store="store1")
    with firedata.configure(workers=2):
        moved = {"source": "copy/forest", "backgrounds": "copy/backgrounds"}
        two = firedata.run("demo", "two", moved, store="store2")
    assert one.version.id == two.version.id
    holding_paths = ["data.yaml", "report.html"]
    assert digests("one", holding_paths) == digests("two", holding_paths)


def test_a_rerun_does_only_what_changed(recipe):
    first = run(recipe)
    assert first.steps_run == ["split", "augment", "anchors"]
    written = digests("out")
    again = run(recipe)
    assert (again.steps_run, again.new, digests("out")) == ([], False, written)
    assert run(recipe, {"anchors.k": 3}).steps_run == ["anchors"]
    assert run(recipe, {"augment.flip": 5}).steps_run == ["augment", "anchors"]
    assert len(firedata.log()) == 3
    assert (first.version.recipe, first.version.seed) == (RECIPE, 0)


def test_a_changed_file_is_noticed_even_with_its_size_and_time_kept(recipe, monkeypatch):
    monkeypatch.setattr("firedata.store.objects._SETTLED_NS", 0)
    first = run(recipe)
    image = Path("project/data/photo_00.jpg")
    stat, content = image.stat(), bytearray(image.read_bytes())
    content[30] += 1  # In a quantisation table.
    image.write_bytes(content)
    os.utime(image, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert run(recipe).version.id != first.version.id


def test_a_cached_image_that_was_lost_is_made_again(recipe):
    first = run(recipe)
    Path(next(s for s in first.data.samples if s.generated).image.path).unlink()
    assert run(recipe).steps_run == ["augment", "anchors"]
    assert not firedata.verify().damage


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("- augment", "- augmnet", "line 8: unknown step 'augmnet'. Did you mean 'augment'"),
        ("flip: 4", "flips: 4", "line 9: unknown augment option 'flips'. Did you mean 'flip'"),
        ("flip: 4", "fill: maen", "line 9: unknown fill 'maen'. Did you mean 'mean'"),
        ("flip: 4", "flip: lots", "line 9: augment: flip is 'lots'"),
        ("k: 6", "k: six", "line 11: k takes a whole number"),
        ("k: 6", "k: 600", "line 11: anchors: k is 600; it must be from 1 to 48"),
        ("8:1:1", "most", "line 7: split: ratios is 'most'"),
        ("      k: 6", "    k: 6", "line 11: indent this option"),
        ("${source}", "${sauce}", "line 4: unknown setting 'sauce'. Did you mean 'source'"),
        ("steps:", "step:", "line 5: unknown section 'step'. Did you mean 'steps'"),
        ("k: 6", "k: 6\n  - split", "line 12: `split` changes the train boxes"),
        ("flip: 4", "flip: [4", "cannot be read"),
    ],
)
def test_a_mistake_is_placed_before_any_work(old, new, message):
    path = tree({"r.yaml": RECIPE.replace(old, new)}) / "r.yaml"
    with pytest.raises(firedata.BadOption, match=re.escape(message)):
        run(path)
    assert os.listdir() == ["src"]


def test_a_wrong_setting_or_recipe_name_gets_the_nearest(cli):
    assert "Did you mean 'iffdm'" in cli("run", "ifdm", code=1)
    assert "--set source=DIR" in cli("run", "iffdm", code=1)
    assert "Did you mean 'backgrounds'" in cli("run", "demo", "--set", "background=x", code=1)


def test_a_dry_run_counts_and_writes_nothing(cli):
    plan = cli("run", "demo", "--dry-run", "--json")
    assert "10 flip" in cli("run", "demo", "--dry-run")
    assert not os.listdir()
    assert plan[-1]["images"] == {split: c.images for split, c in run("demo").data.counts().items()}


def test_init_writes_a_recipe_that_runs_from_anywhere(cli):
    cli("init", FOREST, "--drop", "smoke", "-o", "plans/mine.yaml")
    assert "--overwrite" in cli("init", FOREST, "-o", "plans/mine.yaml", code=1)
    done = run("plans/mine.yaml", {"size": 128})
    assert (done.data.classes, len(done.data.anchors.long_side)) == (("fire",), 9)


def test_a_model_file_is_patched_into_the_output(cli, recipe):
    Path("m.yaml").write_text("nc: 80\nanchors:\n  - [1,1]\n  - [2,2]\n")
    said = cli("run", recipe, "--set", "write.model=m.yaml", "-o", "out")
    assert Path("out/m.yaml").read_text().startswith("nc: 2\n")
    assert f"--cfg {Path('out/m.yaml').resolve()} --noautoanchor" in said


def test_a_users_function_can_be_a_step(recipe):
    def dusk(data, factor: float = 0.5):
        darker = [
            firedata.derive(
                s, "dusk", (firedata.decode(s.image) * factor).astype("uint8"), by=factor
            )
            for s in data.subset("train")[:3]
        ]
        return data.with_samples([*data.samples, *darker])

    def leaky(data):
        parent = data.subset("test")[0]
        child = replace(firedata.derive(parent, "x", firedata.decode(parent.image)), split="train")
        return data.with_samples([*data.samples, child])

    recipe.write_text(RECIPE.replace("- augment:\n      flip: 4", "- own:"))
    done = run(recipe, {"own.factor": "0.25"}, steps={"own": dusk})
    assert [s.origin.drawn for s in done.data.samples if s.generated] == [{"by": 0.25}] * 3
    assert run(recipe, {"own.factor": "0.25"}, steps={"own": dusk}).steps_run == ["own"]
    with pytest.raises(firedata.FiredataError, match="its parents must be in train"):
        run(recipe, steps={"own": leaky})


def test_an_exclusion_takes_an_image_and_all_that_was_made_from_it():
    first = run("demo").data
    parent = next(s for s in first.samples if s.origin.kind == "flip").root
    Path("rejects.json").write_text(f'[{{"file": "{parent.file}"}}, {{"file": "typo.jpg"}}]')
    second = run("demo", {"exclude": "rejects.json"})
    gone = {s.name for s in first.samples} - {s.name for s in second.data.samples}
    assert gone == {s.name for s in first.samples if parent in s.origin.leaves()}
    assert second.steps_run == ["exclude", "anchors"]
    assert [f.detail for f in second.data.findings if f.kind.value == "stale-exclusion"] == [
        "typo.jpg"
    ]


def test_added_images_are_read_as_the_source_is(recipe):
    tree({"new.jpg": None, "new.xml": voc(FIRE, image="new.jpg")}, "project/more")
    firedata.write(firedata.split(firedata.read(FOREST)), "project/split")
    recipe.write_text(
        "read: {source: ../split, one_based: true, only: fire}\nsteps: [{split: {add: ../more}}]\n"
    )
    assert boxes_of(run(recipe).data)["new"] == [("fire", 9, 11, 40, 36)]


def test_a_step_may_work_in_numpy_numbers(forest):
    parent, box = forest.samples[0], firedata.Box("fire", tuple(np.float32([1, 2, 30, 40])))
    made = firedata.derive(parent, "dim", firedata.decode(parent.image), [box], gain=np.ones(2))
    version = firedata.commit(forest.with_samples([parent, made]))
    assert firedata.lineage(made.name).origin.drawn == {"gain": [1, 1]}
    assert boxes_of(version.id)[made.name] == [("fire", 1, 2, 30, 40)]


def test_a_rerun_notices_an_edited_box(recipe):
    run(recipe)
    label = Path("project/data/photo_01.json")
    label.write_text(label.read_text().replace('"fire"', '"smoke"', 1))
    assert run(recipe).steps_run == ["split", "augment", "anchors"]


def test_a_rerun_notices_the_content_of_a_file_that_a_step_names(recipe):
    recipe.write_text(RECIPE + "  - exclude: {file: ../../rejects.json}\n")
    for name in ("photo_01", "photo_02"):
        Path("rejects.json").write_text(f'[{{"file": "{name}.jpg"}}]')
        assert name not in boxes_of(run(recipe).data)


@pytest.mark.parametrize("changed", ["_code_digest", "library_versions"])
def test_a_rerun_notices_new_code_and_new_libraries(recipe, monkeypatch, changed):
    run(recipe)
    monkeypatch.setattr(step_cache, changed, lambda: "newer")
    assert run(recipe).steps_run == ["split", "augment", "anchors"]


def test_the_cache_key_covers_nested_code_whole_arrays_and_every_library(monkeypatch):
    package = tree({"store/step_cache.py": "", "steps/inner/deep.py": "1"}, "package")
    monkeypatch.setattr(step_cache, "__file__", str(package / "store/step_cache.py"))
    before = step_cache._code_digest.__wrapped__()
    tree({"steps/inner/deep.py": "2"}, "package")
    assert step_cache._code_digest.__wrapped__() != before
    assert step_cache.cache_key(np.arange(9999) == 5000) != step_cache.cache_key(
        np.arange(9999) == 5001
    )
    assert {"shapely", "scipy", "numpy"} <= step_cache.library_versions().keys()
