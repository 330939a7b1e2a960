"""A sparse matrix is accepted wherever an array is."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import treehood
from treehood.tables import sparse as limits

X = sparse.random_array((60, 5), density=0.4, random_state=0)
y = X.toarray()[:, 0] > 0


@pytest.mark.parametrize("name", ["tree", "knn", "forest", "tuned_tree"])
@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.coo_array])
def test_it_gives_the_answers_of_the_array(name, form):
    settings = {"random_state": 0, "n_trees": 5} if name == "forest" else {}
    dense = treehood.learner(name, **settings).fit(X.toarray(), y)
    model = treehood.learner(name, **settings).fit(form(X), y)
    assert_array_equal(model.predict_proba(form(X)), dense.predict_proba(X.toarray()))
    assert model.score(form(X), y) == dense.score(X.toarray(), y)


def test_more_rows_than_the_limit_are_answered_in_blocks_but_not_learned_from(monkeypatch):
    tree = treehood.TreeClassifier().fit(X, y)
    nearest = treehood.NearestNeighbors().fit(X)
    monkeypatch.setattr(limits, "MOST_DENSE_CELLS", 100)
    monkeypatch.setattr(limits, "CELLS_IN_BLOCK", 35)
    assert_array_equal(tree.predict(X), y)
    assert_array_equal(nearest.kneighbors(X, k=2), nearest.kneighbors(X.toarray(), k=2))
    with pytest.raises(treehood.DataError, match=r"60 rows and 5 columns.*TruncatedSVD"):
        treehood.TreeClassifier().fit(X, y)


def test_pipelines_that_make_one():
    texts = ["red ripe apple", "green raw apple", "ripe plum", "raw plum"] * 3
    labels = ["eat", "wait"] * 6
    for encoder, rows in (TfidfVectorizer(), texts), (OneHotEncoder(), np.c_[texts]):
        pipeline = make_pipeline(encoder, treehood.TreeClassifier()).fit(rows, labels)
        assert pipeline.predict(rows).tolist() == labels
