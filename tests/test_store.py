import json
import os
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

import firedata
from firedata import Box
from firedata.store.folder import Store
from firedata.store.objects import with_digests
from painting import FIRE, SAMPLES, boxes_of, dataset, digests, splits_of

IMAGES = {"a": ("train", [FIRE]), "b": ("train", [FIRE]), "c": ("val", [])}


def objects():
    return sorted(Path(".firedata/objects").glob("*/*"))


def test_the_id_depends_on_content_alone():
    first = firedata.commit(dataset(IMAGES), message="one")
    assert firedata.commit(dataset(IMAGES, "elsewhere"), "other-store").id == first.id
    assert firedata.commit(dataset(IMAGES), message="two") == first
    assert firedata.commit(dataset(IMAGES | {"c": ("test", [])})).id != first.id
    assert (len(firedata.log()), len(objects())) == (2, 3)


def test_a_version_exports_after_its_sources_are_gone_and_is_safe_from_trainers():
    data = dataset(IMAGES)
    firedata.commit(data, tag="paper")
    originals = digests("painted")
    shutil.rmtree("painted")
    firedata.export("paper", "out")
    assert digests("out/images/train") | digests("out/images/val") == originals
    assert (boxes_of("out"), splits_of(firedata.read("out"))) == (boxes_of(data), splits_of(data))
    Path("out/images/train/a.png").write_bytes(b"rewritten")
    assert not firedata.verify().damage


def test_any_command_takes_a_version(cli):
    version = cli("commit", SAMPLES / "forest", "--json")["id"]
    assert cli("audit", version[:6], "--json")["images"] == 50
    assert cli("split", "latest", "-o", "out", "--json")["splits"]["test"]["images"] == 5
    cli("tag", "latest", "v1")
    assert [(v["id"], v["tags"]) for v in cli("log", "--json")] == [(version, ["v1"])]
    assert "Did you mean 'v1'" in cli("export", "v11", "-o", "x", code=1)


def test_a_tag_moves_only_when_asked():
    firedata.commit(dataset(IMAGES), tag="best")
    newer = firedata.commit(dataset({"a": []}))
    with pytest.raises(firedata.FiredataError, match="--move"):
        firedata.tag(newer.id, "best")
    firedata.tag(newer.id, "best", move=True)
    assert firedata.tags() == {"best": newer.id}


def test_diff_speaks_of_images_boxes_and_splits(cli):
    data = dataset(IMAGES | {"d": [], "e": []})
    a, b, c, d, e = data.samples
    before = firedata.commit(data.with_samples([a, b, c, d]))
    a = replace(a, boxes=(Box("fire", (12, 12, 42, 36)),))
    b = replace(b, boxes=(Box("smoke", FIRE[1:]),))
    after = firedata.commit(data.with_samples([a, b, replace(c, split="test"), e]))
    found = cli("diff", before.id, after.id, "--json")
    assert (found["added"], found["removed"]) == (["e"], ["d"])
    assert found["split_changed"] == {"c": ["val", "test"]}
    assert [(x["image"], x["change"]) for x in found["boxes"]] == [
        ("a", "moved"),
        ("b", "relabelled"),
    ]
    assert found["class_counts"] == {"fire": [2, 1], "smoke": [0, 1]}
    assert "Boxes moved: 1" in cli("diff", before.id, after.id)


def test_lineage_reaches_the_source_files(cli):
    data = firedata.augment(
        firedata.augment(dataset(IMAGES), flip=2), mosaic4=1, use="flip", size=64
    )
    firedata.commit(data)
    firedata.write(data, "out")
    for image in ("mosaic4_000000", "out/images/train/mosaic4_000000.jpg"):
        origin = cli("lineage", image, "--json")["origin"]
        assert len(origin["drawn"]["tiles"]) == 4
        assert {flip["parents"][0]["file"] for flip in origin["parents"]} == {"a.png", "b.png"}
    assert "painted/a.png" in cli("lineage", "mosaic4_000000")


def test_verify_names_the_damage_and_a_new_commit_mends_it(cli):
    data = dataset(IMAGES)
    version = firedata.commit(data)
    altered, missing, _ = objects()
    stat = altered.stat()
    altered.chmod(0o644)
    altered.write_bytes(bytes(stat.st_size))
    os.utime(altered, ns=(stat.st_atime_ns, stat.st_mtime_ns))  # As a failing disk would leave it.
    missing.unlink()
    said = cli("verify", code=1)
    assert f"{altered.name} is altered" in said
    assert f"{missing.name} is missing" in said
    with pytest.raises(firedata.FiredataError, match="2 damaged or missing images"):
        firedata.export(version.id, "out")
    manifest = Path(f".firedata/versions/{version.id}.jsonl")
    manifest.write_bytes(manifest.read_bytes().replace(b"40.0", b"41.0"))
    assert "checksum" in cli("verify", code=1)
    firedata.commit(data)
    cli("verify")


def test_gc_takes_only_what_nothing_needs():
    kept, forgotten = firedata.commit(dataset(IMAGES)), firedata.commit(dataset({"x": []}, seed=9))
    assert firedata.gc().files == 0
    assert firedata.gc(forget=[forgotten.id], dry_run=True).files == 1
    with Store().job():
        assert firedata.gc(forget=[forgotten.id]).running_jobs == 1
    assert len(objects()) == 4
    (cached := Path(".firedata/cache/step")).parent.mkdir(exist_ok=True)
    cached.touch()
    firedata.gc()
    assert cached.exists()
    firedata.gc(forget=[forgotten.id])
    assert not cached.exists()  # A cached step may name an image that is gone.
    assert (firedata.log(), firedata.verify()) == ([kept], (1, 3, []))


def test_a_newer_store_or_a_strangers_folder_is_refused():
    firedata.commit(data := dataset(IMAGES))
    Path(".firedata/store.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(firedata.FiredataError, match="has format 99"):
        firedata.log()
    with pytest.raises(firedata.FiredataError, match="not a firedata store"):
        firedata.commit(data, "painted")


def test_gc_keeps_a_tagged_version():
    version = firedata.commit(dataset(IMAGES), tag="paper")
    with pytest.raises(firedata.FiredataError, match="is tagged paper"):
        firedata.gc(forget=[version.id])
    assert (firedata.gc().files, firedata.log(), len(objects())) == (0, [version], 3)


def test_verify_finds_a_manifest_under_another_id_and_a_tag_of_nothing():
    version = firedata.commit(dataset(IMAGES), tag="paper")
    Path(f".firedata/versions/{version.id}.jsonl").rename(
        ".firedata/versions/0123456789abcdef.jsonl"
    )
    misnamed, dangling = firedata.verify().damage
    assert ("holds another version" in misnamed, "The tag paper" in dangling) == (True, True)


def test_a_file_that_changes_after_it_was_hashed_is_not_stored():
    data = with_digests(dataset(IMAGES))
    Path("painted/a.png").write_bytes(Path("painted/b.png").read_bytes())
    with pytest.raises(firedata.FiredataError, match="changed while it was being stored"):
        firedata.commit(data)
    assert not firedata.log()


def test_verify_finds_swapped_manifests_whichever_id_is_larger():
    first, second = (
        Store(".firedata").manifest_path(firedata.commit(dataset({name: ("train", [FIRE])})).id)
        for name in "ab"
    )
    first.rename("held")
    second.rename(first)
    Path("held").rename(second)
    assert len(firedata.verify().damage) == 2
