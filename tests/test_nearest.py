import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import firedata
from firedata.analysis.scenes import nearest


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


@given(st.sampled_from([1, 3, 50, 1100]), st.integers(1, 3), st.integers(1, 40), st.integers(0, 99))
def test_a_small_search_is_exact(count, views, groups, seed):
    rng = np.random.default_rng(seed)
    vectors, group = unit(rng.normal(size=(views, count, 12))), rng.integers(0, groups, count)
    rows = rng.permutation(count)[:90]
    even, odd = (vectors[:, rows, part] @ vectors[0, :, part].T for part in np.s_[:7, 7:])
    every = (even + np.abs(odd)).max(axis=0) * (group[rows, None] != group)
    wanted = -np.sort(-np.pad(every, ((0, 0), (0, 4))))[:, :4]
    found, _ = nearest.nearest(nearest.Search(vectors, 7, group, 4, 0.5), rows)
    got = np.where(found >= 0, np.take_along_axis(every, found, 1), 0)
    assert got == pytest.approx(wanted * (wanted > 0.5), abs=1e-5)


def test_a_large_search_finds_mirrored_relatives_whatever_the_workers(monkeypatch):
    monkeypatch.setattr(nearest, "REACH", 1000)
    rng = np.random.default_rng(0)
    originals = unit(rng.normal(size=(2000, 64)))
    relatives = unit(originals * np.repeat([1, -1], 32) + 0.6 * unit(rng.normal(size=(2000, 64))))
    vectors = np.concatenate([originals, relatives, np.zeros((500, 64), np.float32)])
    search, results = nearest.Search(vectors[None], 32, np.arange(4500), 4, 0.42), []
    for workers in (1, 3):
        with firedata.configure(workers=workers):
            results.append(nearest.nearest(search, np.arange(4500))[0])
    assert np.array_equal(*results)
    assert (results[0][:4000, 0] == (np.arange(4000) + 2000) % 4000).mean() > 0.995
    assert (results[0][4000:] == -1).all()


def test_a_large_search_of_equal_pictures_finds_them(monkeypatch):
    monkeypatch.setattr(nearest, "REACH", 500)
    vectors = np.tile(unit(np.ones(16)), (1, 1500, 1))
    found, _ = nearest.nearest(
        nearest.Search(vectors, 8, np.arange(1500), 4, 0.42), np.arange(1500)
    )
    assert (found >= 0).all()
