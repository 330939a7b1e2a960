"""A scikit-learn tree or forest gives the same answers once it is one of ours."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, model_selection, pipeline, tree

import treehood
from tests.plugins.exporters.running import in_onnx, in_python, in_sqlite, statements
from treehood_lab import datasets, explain, report

KINDS = [
    tree.DecisionTreeClassifier,
    tree.DecisionTreeRegressor,
    tree.ExtraTreeClassifier,
    tree.ExtraTreeRegressor,
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
]


def draw_estimator(seed):
    """An estimator of random settings, fitted on numbers of many sizes, and those numbers."""
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    kind = KINDS[seed % len(KINDS)]
    X = rng.normal(size=(80, 4)) * 10.0 ** rng.integers(-3, 12, 4)
    X[:, 0] = rng.integers(-9, 9, 80) / 10
    X[:, 1] = 2**24 + rng.integers(-8, 8, 80)  # float32 cannot hold all of these
    y = X[:, 0] + rng.random(80)
    X[rng.random(X.shape) < pick(0, 0.2)] = np.nan
    settings = {"max_depth": pick(1, 4, None), "ccp_alpha": pick(0, 0, 0.01), "random_state": seed}
    settings["max_leaf_nodes"] = pick(None, None, 9)  # which numbers the nodes in another order
    if issubclass(kind, ensemble.BaseEnsemble):
        settings["n_estimators"] = pick(1, 2, 6)
    if "Classifier" in kind.__name__:
        labels = pick(["b", "a", "c"], [10, 9, -1], [True, False, True], [2.0, 0.0, 1.0])
        y = np.array(labels)[np.digitize(y, [0, 1])]
        settings["criterion"] = pick("gini", "entropy")
        settings["class_weight"] = pick(None, "balanced", {labels[0]: 2.5})
    else:
        settings["criterion"] = pick("squared_error", "absolute_error", "poisson")
        y = pick(y + 1, y + 1, np.column_stack([y + 1, y**2]))
    weights = pick(None, rng.integers(3, size=80), rng.random(80))
    return kind(**settings).fit(X, y, sample_weight=weights), X


def rows_at_thresholds(estimator, X, rng):
    """Rows that reach each split, with values at and around its threshold, and with gaps."""
    rows = [X, np.where(rng.random(X.shape) < 0.3, np.nan, X)]
    for one in getattr(estimator, "estimators_", [estimator]):
        grown = one.tree_
        paths = one.decision_path(X).toarray()
        for node in ((grown.feature >= 0) & np.isfinite(grown.threshold)).nonzero()[0]:
            cut = grown.threshold[node]
            near = np.float32(cut)
            singles = np.array([np.nextafter(near, -np.inf), near, np.nextafter(near, np.inf)])
            singles = singles.astype(float)
            values = np.r_[cut, singles, (singles[1:] + singles[:-1]) / 2]
            values = np.r_[values, np.nextafter(values, np.inf), np.nextafter(values, -np.inf)]
            block = np.tile(X[paths[:, node].argmax()], (len(values), 1))
            block[:, grown.feature[node]] = values
            rows.append(block)
    return np.concatenate(rows)


@pytest.mark.parametrize("seed", range(64))
def test_random_estimators_at_their_thresholds_and_gaps(seed, tmp_path):
    estimator, X = draw_estimator(seed)
    rows = rows_at_thresholds(estimator, X, np.random.default_rng(seed))
    model = treehood.from_sklearn(estimator)
    model.save(tmp_path / "model.json")
    for one in model, treehood.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        if one.task == "classification":
            assert one.predict(rows).tolist() == estimator.predict(rows).tolist()
            found, expected = one.predict_proba(rows), estimator.predict_proba(rows)
        else:
            found, expected = one.predict(rows), estimator.predict(rows)
        np.testing.assert_allclose(found, expected, rtol=1e-13, atol=1e-15)
    np.testing.assert_allclose(
        model.feature_importances_, estimator.feature_importances_, atol=1e-9
    )


@pytest.mark.parametrize("seed", [0, 3, 4, 6])
def test_its_exports_give_scikit_learns_answers(seed):
    estimator, X = draw_estimator(seed)
    rows = rows_at_thresholds(estimator, X, np.random.default_rng(seed))
    model = treehood.from_sklearn(estimator, feature_names=list("abcd"))
    cells = np.where(np.isnan(rows), None, rows).T.tolist()
    table = dict(zip("abcd", cells, strict=True))
    expected = estimator.predict(rows).tolist()
    if model.task == "regression":
        expected = pytest.approx(expected)
    assert in_python(model, table) == expected
    assert in_onnx(model, table) == expected
    assert in_sqlite(statements(table), model.export("sql")) == expected


def test_it_prints_short_numbers_that_are_true_of_float32():
    X = pd.DataFrame({"age": [25, 25, 60, 70], "dose": [1.9, 3.0, 1.9, 3.0]})
    estimator = tree.DecisionTreeClassifier(random_state=0).fit(X, list("abcc"))
    assert estimator.predict(pd.DataFrame({"age": [20], "dose": [2.45]})) == ["b"]
    assert str(treehood.from_sklearn(estimator)).splitlines() == [
        "all rows  [a: 1, b: 1, c: 2]",
        "|-- age <= 42.5  [a: 1, b: 1]",
        "|   |-- dose < 2.45 -> a  [a: 1]",
        "|   `-- dose >= 2.45 -> b  [b: 1]",
        "`-- age > 42.5 -> c  [c: 2]",
    ]


def test_it_prints_the_routes_that_gaps_learned():
    estimator = tree.DecisionTreeClassifier().fit([[1], [np.nan], [5], [6], [7]], list("aabbb"))
    assert "x0 <= 3 or missing -> a" in str(treehood.from_sklearn(estimator))
    estimator.fit([[1], [np.nan]], list("ab"))
    assert "x0 is missing -> b" in str(treehood.from_sklearn(estimator))


@pytest.mark.parametrize("kind", [tree.DecisionTreeClassifier, ensemble.RandomForestClassifier])
def test_a_frame_of_dummies_is_explained_and_reported_on(kind, tmp_path):
    X, y = datasets.load("penguins").split_target()
    frame = pd.get_dummies(pd.DataFrame({name: X[name] for name in X.names}))
    estimator = kind(max_depth=3, random_state=0).fit(frame, y)
    model = treehood.from_sklearn(estimator)
    expected = estimator.predict(frame).tolist()
    assert model.predict(frame[frame.columns[::-1]]).tolist() == expected
    assert [one.prediction for one in explain(model, frame[:3])] == expected[:3]
    totals = model.contributions(frame[:9]).sum(axis=1) + model.expected_value_
    np.testing.assert_allclose(totals, estimator.predict_proba(frame[:9]), atol=1e-12)

    frame.assign(species=y).to_csv(tmp_path / "t.csv", index=False)
    model.save(tmp_path / "m.json")
    report(tmp_path / "m.json", test=tmp_path / "t.csv", output=tmp_path / "page.html")
    assert "flipper_length_mm" in (tmp_path / "page.html").read_text("utf-8")


class Cautious(tree.DecisionTreeClassifier):
    def predict(self, X):
        return self.predict_proba(X)[:, 1] > 0.9


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        (ensemble.GradientBoostingRegressor(n_estimators=1), [0, 1] * 2, "a GradientBoosting"),
        (ensemble.BaggingClassifier(n_estimators=1), [0, 1] * 2, "a BaggingClassifier"),
        (pipeline.make_pipeline(tree.DecisionTreeRegressor()), [0, 1] * 2, "last step"),
        (model_selection.GridSearchCV(tree.ExtraTreeRegressor(), {}, cv=2), [0, 1] * 2, "best_"),
        (tree.DecisionTreeClassifier(), [[0, 1], [1, 0]] * 2, "has 2 targets"),
        (Cautious(), [0, 1] * 2, "Cautious has its own predict"),
    ],
)
def test_what_it_cannot_take_is_refused_by_name(estimator, y, message):
    with pytest.raises(treehood.SettingError, match=message):
        treehood.from_sklearn(estimator.fit([[0], [1], [2], [3]], y))


def test_it_needs_a_fit_and_a_name_for_each_column():
    estimator = ensemble.RandomForestRegressor(1)
    with pytest.raises(treehood.NotFittedError, match="RandomForestRegressor is not fitted"):
        treehood.from_sklearn(estimator)
    with pytest.raises(treehood.SettingError, match="reads 2 columns, but has 1 different name"):
        treehood.from_sklearn(estimator.fit([[0, 1]], [0]), feature_names=["a", "a"])
