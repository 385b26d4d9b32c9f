"""push and pull, to a folder and to a real S3 server."""

import itertools
import shutil
import subprocess
from pathlib import Path

import fsspec
import pytest
from msgspec.structs import replace

import firedata
from buckets import s3_server
from firedata.store import manifest, sharing
from firedata.store.folder import Store
from firedata.store.remotes import Remote
from painting import FIREDATA, digests, scattered

PLACES = itertools.count()


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    pytest.importorskip("s3fs", reason="the s3 extra is not installed")
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS is not on PATH")
    with (
        s3_server(tmp_path_factory.mktemp("s3")) as variables,
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in variables.items():
            patch.setenv(name, value)
        yield


@pytest.fixture(params=["folder", "s3"])
def url(request):
    if request.param == "folder":
        return Path("remote").resolve().as_uri()
    request.getfixturevalue("s3")
    return f"s3://fires/{next(PLACES)}"


def test_a_pulled_version_has_the_same_bytes_and_history_and_only_news_travel(cli, url):
    data = scattered(6)
    firedata.commit(data.with_samples(data.samples[:4]), tag="v1", message="first")
    assert cli("push", url, "--json")["images"] == 4
    cli("pull", url, "--store", "theirs")
    firedata.commit(firedata.augment(data, flip=1), tag="v2")
    for verb, store in (("push", ".firedata"), ("pull", "theirs")):
        moved = cli(verb, url, "--store", store, "--json")
        assert (moved["images"], moved["tags"], len(moved["versions"])) == (3, ["v2"], 1)
        assert "0 versions, 0 tags and 0 images" in cli(verb, url, "--store", store)
    assert (firedata.log("theirs"), firedata.tags("theirs")) == (firedata.log(), firedata.tags())
    firedata.export("v2", "ours-out", "coco")
    firedata.export("v2", "theirs-out", "coco", store="theirs")
    assert digests("ours-out") == digests("theirs-out")
    assert not firedata.verify("theirs").damage


def test_a_stopped_transfer_shows_no_version_and_goes_on_where_it_was(url, monkeypatch):
    firedata.commit(scattered(6), tag="v1")
    monkeypatch.setattr(sharing, "_PACK_BYTES", 1)

    def stopped(name, move):
        calls, whole = itertools.count(), getattr(sharing, name)

        def until_the_fifth(*arguments):
            if next(calls) >= 4:
                raise KeyboardInterrupt
            whole(*arguments)

        with (
            monkeypatch.context() as patch,
            firedata.configure(workers=1),
            pytest.raises(KeyboardInterrupt),
        ):
            patch.setattr(sharing, name, until_the_fifth)
            move()

    stopped("_send", lambda: firedata.push(url))
    assert firedata.pull(url, "theirs") == ([], [], 0, 0)
    assert firedata.push(url).images == 2
    stopped("_fetch", lambda: firedata.pull(url, "theirs"))
    assert not firedata.log("theirs")
    assert firedata.pull(url, "theirs").images == 2


def test_two_people_push_at_once_and_one_tag_cannot_move(url):
    ids = [firedata.commit(scattered(4, seed=n), f"s{n}", tag="v1").id for n in range(2)]
    pushes = [subprocess.Popen([*FIREDATA, "push", url, "--store", f"s{n}"]) for n in range(2)]
    codes = [push.wait() for push in pushes]
    assert sorted(codes) == [0, 1]
    loser = f"s{codes.index(1)}"
    for move in (firedata.push, firedata.pull):
        with pytest.raises(firedata.FiredataError, match="The tag v1 would move"):
            move(url, loser)
    Path(loser, "tags/v1").unlink()
    firedata.push(url, loser)
    assert firedata.pull(url, "all").versions == sorted(ids)
    assert firedata.tags("all") == {"v1": ids[codes.index(0)]}


def test_of_two_tags_that_race_the_first_stays(url):
    with Remote.at(url) as remote:
        remote.claim()
        assert [remote.put_tag("v1", target) for target in ("aaaa", "bbbb")] == ["aaaa"] * 2


def test_altered_bytes_are_never_stored(url):
    firedata.commit(scattered(2))
    firedata.push(url)
    files, root = fsspec.core.url_to_fs(url, skip_instance_cache=True)
    (pack,) = files.glob(f"{root}/packs/*.pack")
    files.pipe_file(pack, files.cat_file(pack)[:-1] + b"x")
    with pytest.raises(firedata.FiredataError, match="is damaged"):
        firedata.pull(url, "theirs")
    assert firedata.verify("theirs") == (0, 1, [])


def test_a_manifest_cannot_lead_outside_the_store():
    version = firedata.commit(scattered(1))
    firedata.push("remote")
    (sample,) = (data := Store().load(version.id)).samples
    bad = data.with_samples(
        [replace(sample, image=replace(sample.image, digest="../../../outside"))]
    )
    version.id = manifest.content_id(bad)
    Path(f"remote/versions/{version.id}.jsonl").write_bytes(b"".join(manifest.encode(version, bad)))
    with pytest.raises(firedata.FiredataError, match="no digest"):
        firedata.pull("remote", "a/b/theirs")
    assert not firedata.log("a/b/theirs")


def test_a_place_with_other_files_or_with_nothing_is_refused(cli):
    firedata.commit(scattered(1))
    assert "holds other files" in cli("push", "painted", code=1)
    assert "Nothing has been pushed" in cli("pull", "nowhere", "--store", "new", code=1)
    assert not Path("new").exists()


def test_a_password_is_neither_printed_nor_stored(cli, s3, monkeypatch):
    firedata.commit(scattered(1))
    cli("push", "s3://fires/secrets")
    assert not any(
        b"a-secret-key" in path.read_bytes() for path in Path().rglob("*") if path.is_file()
    )
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "a-wrong-key")
    assert "a-wrong-key" not in cli("push", "s3://fires/secrets", code=1)
    said = cli("push", "unknown://me:hunter2@127.0.0.1/x?token=opensesame", code=1)
    assert ("unknown://127.0.0.1/x" in said, "hunter2" in said, "opensesame" in said) == (
        True,
        False,
        False,
    )
