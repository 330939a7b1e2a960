"""`--target a,b` in fit, predict and evaluate, and the refusals of everything else."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import treehood
import treehood_lab
from treehood import SettingError, TreehoodWarning


@pytest.fixture
def shop():
    rng = np.random.default_rng(0)
    age = rng.integers(18, 80, 120)
    town = rng.choice(["a", "b", "c"], 120)
    columns = {"age": age, "town": town}
    columns["buys"] = np.where(age + rng.normal(0, 9, 120) > 50, "yes", "no")
    columns["stars"] = (town == "a") + rng.integers(1, 3, 120)
    columns["spend"] = age * 2.5 + rng.normal(0, 9, 120)
    columns["minutes"] = (town == "b") * 4 + rng.random(120)
    return pd.DataFrame(columns)


LABELS = {"target": "buys,stars", "ignore": ["spend", "minutes"]}
NUMBERS = {"target": ["spend", "minutes"], "ignore": ["buys", "stars"]}


@pytest.mark.parametrize("learner", ["tree", "forest", "knn"])
def test_fit_scores_each_target_and_predict_writes_each(shop, learner, tmp_path):
    shop.to_csv(tmp_path / "shop.csv", index=False)
    path = tmp_path / "shop.csv"
    result = treehood_lab.fit(path, learner, test=path, output=tmp_path / "m.json", **LABELS)
    said = treehood_lab.predict(tmp_path / "m.json", path, probabilities=True, keep="buys")
    errors = {
        name: np.mean(said[f"prediction({name})"] != shop[name]) for name in ("buys", "stars")
    }
    found = {name: score.value for name, score in result.held_out.by_target.items()}
    assert found == pytest.approx(errors)
    assert result.held_out.value == pytest.approx(np.mean(list(errors.values())))
    assert np.add(said["P(buys=no)"], said["P(buys=yes)"]) == pytest.approx(1)
    commonest = shop.stars.value_counts(normalize=True).max()
    assert result.baseline.by_target["stars"].value == pytest.approx(1 - commonest)
    assert "buys, stars" in str(result)


@pytest.mark.parametrize("n_jobs", [None, 2])
@pytest.mark.parametrize(("reading", "metric"), [(LABELS, "auc,f1"), (NUMBERS, "rmse,mae")])
def test_evaluate_gives_each_target_what_a_knn_of_its_own_gets(shop, reading, metric, n_jobs):
    study = {"learner": "knn", "metric": metric, "folds": np.arange(120) % 3, "importance": True}
    together = treehood_lab.evaluate(shop, n_jobs=n_jobs, **reading, **study)
    for name, own in together.by_target.items():
        alone = treehood_lab.evaluate(shop[["age", "town", name]], **study)
        assert str(own) == str(alone)
    assert len(together.by_target) == 2


def test_the_estimate_and_a_study_fit_one_tree_to_all_the_targets(shop):
    X = shop[["age", "town"]]
    y = shop[["spend", "minutes"]]
    study = treehood_lab.evaluate((X, y), max_depth=2, folds=np.arange(120) % 2)
    expected = treehood.TreeRegressor(max_depth=2).fit(X[1::2], y[1::2]).predict(X[::2])
    np.testing.assert_allclose(study.predictions[:60], expected)
    misses = study.predictions - y.to_numpy()[study.held_out_rows]
    assert study.score == pytest.approx(np.sqrt(np.mean(misses**2)))
    estimate = treehood_lab.fit(shop, max_depth=2, **NUMBERS).held_out
    assert estimate.by_target["minutes"].value > 1.5  # the tree spends its splits on the larger


def test_a_row_that_lacks_any_target_is_dropped_and_told_of(shop):
    shop.loc[[3, 4], "spend"] = np.nan
    shop.loc[[4, 9], "minutes"] = np.nan
    with pytest.warns(TreehoodWarning, match="Dropped 3 of 120"):
        model = treehood_lab.fit(shop, "knn", **NUMBERS).model
    np.testing.assert_array_equal(model.training_rows()[1], shop.dropna()[["spend", "minutes"]])


def test_a_name_with_a_comma_is_one_target(shop):
    frame = shop.rename(columns={"buys": "buys, ever"})
    assert treehood_lab.fit(frame, target="buys, ever", estimate=False).model.n_outputs_ == 1


def test_targets_of_two_kinds_are_refused(shop):
    with pytest.raises(SettingError, match="'buys' looks like labels, and 'spend' like amounts"):
        treehood_lab.fit(shop, target="buys,spend")


@pytest.mark.parametrize("name", ["curve", "compare", "tune", "trace", "inspect", "report"])
def test_other_commands_refuse_by_name(shop, name):
    more = {"vary": "max_depth=1,2"} if name in ("curve", "tune") else {}
    with pytest.raises(SettingError, match="takes one target, and there are 2: 'buys', 'stars'"):
        getattr(treehood_lab, name)(shop, **LABELS, **more)


def test_views_refuse_a_model_of_several_targets(shop):
    model = treehood_lab.fit(shop, estimate=False, **LABELS).model
    with pytest.raises(SettingError, match="An explanation takes one target"):
        treehood_lab.explain(model, shop)
    with pytest.raises(SettingError, match="A report takes one target"):
        treehood_lab.report(model, test=shop)


def test_a_tree_of_several_labels_prints_and_draws_them_and_is_no_query(shop):
    model = treehood_lab.fit(shop, max_depth=1, estimate=False, **LABELS).model
    buys, stars = model.predict(shop[shop.age == shop.age.max()])[0]
    for text in str(model), model.export("rules"), model.export("dot"), model.export("svg"):
        assert f"buys: {buys}" in text
        assert f"stars: {stars}" in text
    for format in "sql", "python", "onnx":
        with pytest.raises(SettingError, match="takes one target"):
            model.export(format)


def test_the_query_for_several_numbers_has_a_column_for_each(shop):
    model = treehood_lab.fit(shop, "forest", n_trees=3, estimate=False, **NUMBERS).model
    with closing(sqlite3.connect(":memory:")) as database:
        shop[["age", "town"]].to_sql("data", database, index=False)
        found = pd.read_sql(model.export("sql"), database)
    np.testing.assert_allclose(found[["spend", "minutes"]], model.predict(shop))
