import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

import firedata
from firedata import Dataset, ImageFile, Origin, Sample
from firedata.core import packing
from firedata.imaging import generating
from painting import FIRE, SAMPLES, dataset, digests

KINDS = [("real", "train"), ("real", "val"), ("flip", "val"), *[("flip", "train")] * 9]


def pack_nearly_all(patch):
    patch.setattr(packing, "LOOSE", 2)
    patch.setattr(packing, "BATCH", 3)
    patch.setattr(generating, "_PLANS_HELD", 5)


@given(st.lists(st.sampled_from(KINDS), max_size=40), st.slices(40))
def test_packed_samples_read_as_a_tuple_does(kinds, part):
    image = ImageFile("a.jpg", 8, 8, "jpeg", 99)
    plain = tuple(Sample(str(n), image, (), Origin(k), s) for n, (k, s) in enumerate(kinds))
    with pytest.MonkeyPatch.context() as patch:
        pack_nearly_all(patch)
        data = Dataset((), ()).with_samples(plain)
    assert data == Dataset(plain, ())
    assert data.samples[part] == plain[part]
    assert [data.samples[n] for n in range(-len(plain), len(plain))] == [*plain, *plain]
    assert plain[:1] + data.samples + plain[:2] == plain[:1] + plain + plain[:2]
    assert list(packing.by_name(data.samples)) == sorted(plain, key=lambda sample: sample.name)
    assert data.real() == [sample for sample in plain if not sample.generated]
    for split in ("train", "val", "test"):
        assert list(data.subset(split)) == [sample for sample in plain if sample.split == split]


def test_packing_changes_no_output(monkeypatch):
    settings = {"source": SAMPLES / "forest", "size": 160}
    plain = firedata.run("iffdm", "plain", settings, store="one")
    pack_nearly_all(monkeypatch)
    for out in ("packed", "cached"):
        packed = firedata.run("iffdm", out, settings, store="two")
        assert not isinstance(packed.data.samples, tuple)
        assert packed.version.id == plain.version.id
        own = ["data.yaml", "report.html"]
        assert digests(out, own) == digests("plain", own)


def test_generated_images_leave_little_in_memory(monkeypatch):
    source = dataset({name: [FIRE] for name in "abcdef"})
    monkeypatch.setattr(packing, "LOOSE", 0)
    firedata.augment(source, mosaic4=400, size=32)  # Imports and caches are not to be counted.
    tracemalloc.start()
    try:
        data = firedata.augment(source, mosaic4=1000, size=32)
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held / (len(data) - len(source)) < 600
