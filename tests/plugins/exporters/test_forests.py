"""Every export of a random tree or forest gives the answers of `predict`."""

import attrs
import numpy as np
import pandas as pd
import pytest

import treehood
from tests.plugins.exporters.running import (
    in_duckdb,
    in_onnx,
    in_python,
    in_sqlite,
    statements,
)
from tests.tables import OUTSIDE_SHAPES, gappy, related
from treehood import ForestClassifier, ForestRegressor, TreeClassifier, TreeRegressor

GRADES = list("qwerty")
WHOLE = ["largest", "best_side", "surrogates", "surrogates(searched=True, count=1)"]
DIVIDING = ["fractional", "surrogates(count=1, divide=True)"]


def draw_model(seed):
    """A model of random kind and settings, and rows with gaps and new categories to ask it."""
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    kind = [TreeClassifier, ForestClassifier, TreeRegressor, ForestRegressor][seed % 4]
    settings = {
        "gaps": (WHOLE + DIVIDING)[seed // 4 % 6],
        "numeric_split": pick("threshold", "threshold", "range", "oblique", OUTSIDE_SHAPES[1][0]),
        "categorical_split": pick("multiway", "subset", "one_vs_rest", OUTSIDE_SHAPES[1][1]),
        "max_depth": pick(0, 2, 3, 4, 4, 6, 6),
        "random_state": seed,
    }
    if kind in (ForestClassifier, ForestRegressor):
        settings["n_trees"] = pick(1, 2, 4, 4)  # an even number makes for ties
    if kind in (TreeClassifier, ForestClassifier):
        settings["costs"] = pick(None, None, {"low": {"top": 3}, "mid": {"top": 0.5}})
        settings["leaf"] = pick(None, None, "laplace")
    else:
        settings["leaf"] = pick(None, "linear", "quantiles([0.1, 0.9], pooled=False)")
        settings["min_samples_leaf"] = 8
    is_complete = settings["numeric_split"] == "oblique" and settings["gaps"] not in WHOLE[:2]
    X, labels, targets = related(seed, 90, gaps=0 if is_complete else pick(0, 0.15))
    X["doors"] = rng.integers(2, 5, 90).tolist()
    grades = np.clip(np.round(targets + rng.normal(size=90)), 0 if is_complete else -1, 5).astype(
        int
    )
    frame = pd.DataFrame(X | {"grade": pd.Categorical.from_codes(grades, GRADES, ordered=True)})
    model = kind(categorical=["doors"], **settings)
    model.fit(frame, labels if model.task == "classification" else targets)

    rows = gappy(seed, 60)
    rows["doors"] = [pick(2, 3, 4, 9, None) for _ in range(60)]
    rows["grade"] = [pick(*GRADES, None) for _ in range(60)]
    return model, rows


def assert_agrees(found, model, X):
    """`found` has a dict for each row, or a regression's one number."""
    rows = [row if isinstance(row, dict) else {"prediction": row} for row in found]
    if model.task == "classification":
        assert [row["prediction"] for row in rows] == model.predict(X).tolist()
        names, expected = [f"P({label})" for label in model.classes_], model.predict_proba(X)
    else:
        names = model.get_facts()["trees"][0].outputs or ["prediction"]
        expected = model.predict(X).reshape(len(rows), -1)
    numbers = [[row[name] for name in names] for row in rows]
    np.testing.assert_allclose(np.array(numbers, float), expected, rtol=1e-12, atol=1e-12)


def assert_all_agree(model, X, in_postgresql, as_text=False):
    flags = {"probabilities": True} if model.task == "classification" else {}
    trees = model.get_facts()["trees"]
    divides_rows = any(tree.splits.divides_rows for tree in trees)
    assert_agrees(in_python(model, X, **flags), model, X)

    if divides_rows:
        with pytest.raises(treehood.SettingError, match="divides a row with a gap"):
            model.export("onnx")
    else:
        assert_agrees(in_onnx(model, X, **flags), model, X)

    if divides_rows and model.answers_by == "forest":
        with pytest.raises(treehood.SettingError, match="divides a row with a gap"):
            model.export("sql")
        return
    query = model.export("sql", **flags)
    assert_agrees(in_sqlite(statements(X, as_text=as_text), query, True), model, X)
    for run in in_duckdb, in_postgresql:
        assert_agrees(run(statements(X), query, True), model, X)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(48))
def test_random_models_on_gaps_and_new_categories(seed, in_postgresql):
    assert_all_agree(*draw_model(seed), in_postgresql, as_text=seed % 3 == 0)


@pytest.mark.slow
def test_a_forest_of_100_trees(in_postgresql):
    X, y, _ = related(0, 200)
    assert_all_agree(ForestClassifier().fit(X, y), gappy(0, 300), in_postgresql)


def test_a_forests_tie_goes_by_votes_and_then_by_its_own_order(in_postgresql):
    rng = np.random.default_rng(0)
    X = {name: rng.integers(4, size=60).tolist() for name in "uvw"}
    model = ForestClassifier(n_trees=4, label_ties="last").fit(X, rng.choice(list("abc"), 60))
    grid = dict(zip("uvw", np.indices((4, 4, 4)).reshape(3, -1).tolist(), strict=True))
    # Ties in the probabilities are rarely broken by votes, so make every class equally likely.
    for equal in False, True:
        if equal:
            model.trees_ = [
                attrs.evolve(tree, estimates=np.full(tree.counts.shape, 1 / 3))
                for tree in model.trees_
            ]
            assert set(model.predict(grid)) == set("abc")
        firsts = model.classes_[model.predict_proba(grid).round(9).argmax(axis=1)]
        assert (firsts != model.predict(grid)).any()
        assert_all_agree(model, grid, in_postgresql)


@pytest.mark.parametrize("format", ["sql", "python", "onnx"])
def test_a_forest_that_pools_its_rows_is_refused(format):
    X, _, y = related(0, 40)
    model = ForestRegressor(n_trees=2, leaf="quantiles([0.1, 0.9])").fit(X, y)
    with pytest.raises(treehood.SettingError, match="pooled=False"):
        model.export(format)


def test_an_identifier_is_not_asked_for(in_postgresql):
    X, y, _ = related(0, 60)
    with pytest.warns(treehood.TreehoodWarning, match="Did not learn from 'id'"):
        model = ForestClassifier(n_trees=3).fit({"id": [f"c{n}" for n in range(60)], **X}, y)
    assert_all_agree(model, X, in_postgresql)


def test_columns_may_have_the_names_that_exports_use(in_postgresql):
    rng = np.random.default_rng(0)
    names = ["n", "one", "x1", "answer", "votes", "tree", "means", "Concat_0", "probabilities"]
    X = {name: rng.integers(4, size=50).tolist() for name in names}
    assert_all_agree(ForestClassifier(n_trees=4).fit(X, rng.choice(3, 50)), X, in_postgresql)
