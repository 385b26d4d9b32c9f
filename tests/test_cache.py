from pathlib import Path

import pytest

import firedata
from firedata.analysis.scenes import looks
from firedata.runtime.cache import recall, remember

FILE = Path("cache/firedata/analyses.sqlite")


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def test_a_second_audit_decodes_nothing_and_gives_the_same(forest, monkeypatch):
    first = firedata.audit(forest)
    monkeypatch.setattr(looks, "decode", None)
    assert firedata.audit(forest) == first


@pytest.mark.parametrize(
    "spoil",
    [
        lambda content: content[: len(content) // 2],
        lambda content: b"not a database" * 100,
        lambda content: content[:100_000] + bytes(100_000) + content[200_000:],
    ],
)
def test_a_damaged_cache_changes_no_result(forest, spoil):
    first = firedata.audit(forest)
    FILE.write_bytes(spoil(FILE.read_bytes()))
    assert firedata.audit(forest) == first


def test_a_changed_value_is_a_miss():
    remember({b"a": b"first value", b"b": b"second value"})
    FILE.write_bytes(FILE.read_bytes().replace(b"first", b"worst"))
    assert list(recall([b"a", b"b"])) == [(1, b"second value")]


def test_a_cache_that_cannot_be_made_is_done_without():
    Path("cache").write_text("a file in the folder's place")
    remember({b"a": b"value"})
    assert list(recall([b"a"])) == []


def test_past_its_limit_the_least_lately_used_go(monkeypatch):
    monkeypatch.setenv("FIREDATA_CACHE_GB", "0.001")
    keys = [bytes([number]) for number in range(20)]
    for key in keys:
        remember({key: key * 100_000})
        assert list(recall(keys[:1]))
    kept = [position for position, _ in recall(keys)]
    assert kept[0] == 0 and kept[1] > 10 and kept[-1] == 19
    assert FILE.stat().st_size < 1_100_000
