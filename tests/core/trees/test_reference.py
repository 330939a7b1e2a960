"""The engine grows the reference's tree, on tables full of ties, gaps and weights."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treehood
from tests.reference import tree as reference
from treehood_compiled.presorted import scan_sorted

REGRESSION = ("variance", "absolute_error")


def table(rng, n_rows, is_category, n_values):
    X = rng.integers(
        rng.integers(1, n_values + 1, len(is_category)), size=(n_rows, len(is_category))
    )
    X = np.where(is_category, X, X / 4 - 1)
    X[rng.random(X.shape) < rng.choice([0, 0, 0.2], len(is_category))] = np.nan
    return X


def cells(X):
    return [[None if np.isnan(x) else x for x in row] for row in X.tolist()]


def check(seed, n_rows, criterion, numeric, categorical, n_values=6, n_classes=3, **limits):
    rng = np.random.default_rng(seed)
    is_category = rng.random(rng.integers(1, 5)) < 0.4
    X = table(
        rng, n_rows, is_category, 5 if is_category.any() and categorical == "subset" else n_values
    )
    y = (
        rng.integers(n_classes, size=n_rows) * (rng.random(n_rows) < 0.6) + (X[:, 0] > 0)
    ) % n_classes
    weights = [np.ones(n_rows), rng.integers(4, size=n_rows), rng.choice([0.1, 0.2, 0.3], n_rows)]
    weights = weights[rng.integers(3)]
    weights[0] = 1

    kind = treehood.TreeRegressor if criterion in REGRESSION else treehood.TreeClassifier
    model = kind(
        criterion,
        numeric_split=numeric,
        categorical_split=categorical,
        categorical=is_category.nonzero()[0].tolist(),
        max_depth=limits.get("max_depth"),
        min_samples_leaf=limits.get("least", 1),
        stopping=() if limits.get("min_gain") is None else f"min_gain({limits['min_gain']})",
    ).fit(X, y, None if (weights == 1).all() else weights)
    rows = list(zip(cells(X), y.tolist(), weights.tolist(), strict=True))
    shapes = [categorical if one else numeric for one in is_category]
    expected = reference.grow(rows, shapes, criterion, gaps="largest", **limits)

    ours, theirs = list(model.tree_.walk()), list(reference.walk(expected))
    assert [(n.rows, n.column, len(n.children)) for n in ours] == [
        (n["rows"], f"x{n['column']}" if n["children"] else None, len(n["children"]))
        for n in theirs
    ]
    assert [n.score for n in ours] == pytest.approx([n.get("score", 0) for n in theirs], abs=1e-9)
    if criterion not in REGRESSION:
        assert [n.prediction for n in ours] == [n["label"] for n in theirs]
    elif criterion == "variance":
        assert [n.prediction for n in ours] == pytest.approx([n["mean"] for n in theirs])

    queries = np.vstack([X, table(rng, 40, is_category, n_values + 2) + ~is_category / 8])
    queries[rng.random(queries.shape) < 0.05] = np.nan
    place = {id(node): our.index for node, our in zip(theirs, ours, strict=True)}
    answering = [place[id(reference.answering(expected, row))] for row in cells(queries)]
    assert model.apply(queries).tolist() == answering


@settings(max_examples=200)
@given(
    seed=st.integers(0, 2**32),
    n_rows=st.integers(2, 40),
    criterion=st.sampled_from(["gini", "mutual_information", "error", "gain_ratio", *REGRESSION]),
    numeric=st.sampled_from(["threshold", "range"]),
    categorical=st.sampled_from(["multiway", "one_vs_rest", "subset"]),
    n_classes=st.integers(2, 4),
    max_depth=st.sampled_from([None, None, 2]),
    least=st.sampled_from([1, 1, 2, 4]),
    min_gain=st.sampled_from([None, None, 0, 0.05]),
)
def test_small_tables(either_way, **case):
    check(**case)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("criterion", "n_classes", "least"),
    [
        ("gini", 2, 1),
        ("mutual_information", 2, 7),
        ("mutual_information", 40, 1),
        ("variance", 9, 3),
    ],
)
def test_tables_that_overflow_the_buffer(
    either_way, monkeypatch, seed, criterion, n_classes, least
):
    monkeypatch.setattr(scan_sorted, "MOST_CELLS", 300)
    check(seed, 300, criterion, "threshold", "multiway", 60, n_classes, least=least)
