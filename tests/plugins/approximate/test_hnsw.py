import sys

import numpy as np
import pytest

import treehood
from treehood import NearestNeighbors
from treehood_lab import evaluate

X = np.random.default_rng(0).normal(size=(1500, 8))


@pytest.mark.parametrize("distance", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize(("shift", "unit"), [(0, 1), (1e9, 1), (0, 1e-30)])
def test_it_finds_nearly_all_the_neighbours_in_any_unit(distance, shift, unit):
    rows = X * unit + shift * (distance != "cosine")
    found, true = (
        NearestNeighbors(distance=distance, index=index).fit(rows[100:]).kneighbors(rows[:100])[1]
        for index in ("hnsw", "every_pair")
    )
    assert (found == true).mean() > 0.97


def test_loading_and_threads_change_no_miss(tmp_path):
    model = NearestNeighbors(index="hnsw(links=2, breadth=2, build_breadth=2)").fit(X)
    found = model.kneighbors()[1]
    assert (found != NearestNeighbors(index="every_pair").fit(X).kneighbors()[1]).any()
    model.save(tmp_path / "m.json")
    loaded = treehood.load(tmp_path / "m.json").set_params(n_jobs=2)
    np.testing.assert_array_equal(loaded.kneighbors()[1], found)


def test_evaluate_reports_the_recall():
    y, index = X[:, 0] > 0, "hnsw(links=2, breadth=2)"
    result = evaluate((X[:1200], y[:1200]), "knn", index=index, test=(X[1200:], y[1200:]))
    seed = result.folds[0]["seed"]
    found, true = (
        NearestNeighbors(index=one, random_state=seed).fit(X[:1200]).kneighbors(X[1200:])
        for one in (index, "auto")
    )
    is_true = (found[1][:, :, None] == true[1][:, None, :]).any(axis=2) & (found[0] < np.inf)
    assert 0 < result.index_recall == pytest.approx(is_true.mean())
    assert result.index_recall < 0.95
    assert "index recall" in str(result)
    assert "index recall" not in str(evaluate("iris", "knn", folds=2))


def test_without_faiss_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "faiss", None)
    with pytest.raises(treehood.SettingError, match=r"treehood\[faiss\]"):
        NearestNeighbors(index="hnsw").fit(X)
