"""`largest` against scikit-learn, and `surrogates` on tables small enough to check by hand."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

import treehood
from treehood import TreeClassifier
from treehood_lab import datasets


@pytest.mark.parametrize("share", [0, 0.05, 0.3])
@pytest.mark.parametrize("seed", range(3))
def test_largest_answers_as_scikit_learn_does(seed, share):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(700, 4)).astype(np.float32).astype(float)
    y = X @ [1, 2, -1, 0.5] + rng.normal(size=700)
    X[rng.random(X.shape) < np.repeat([share, 0.3], [400, 300])[:, None]] = np.nan
    limits = {"max_depth": 5, "min_samples_leaf": 8}
    ours = treehood.TreeRegressor(gaps="largest", **limits).fit(X[:400], y[:400])
    theirs = DecisionTreeRegressor(random_state=0, **limits).fit(X[:400], y[:400])
    assert ours.predict(X) == pytest.approx(theirs.predict(X))


PEOPLE = {
    "height": [1, 2, 3, 4, 5, 6, 7],
    "sport": list("ppqqqqq"),  # 6 rows agree
    "shoe": [7, 6, 5, 4, 3, 2, 1],  # all 7, the other way round
    "hair": list("xyxyxyx"),  # no better than the 4 of the larger branch
}
SIZES = list("aaabbbb")
UNKNOWN = dict.fromkeys(PEOPLE)


@pytest.mark.parametrize(
    ("rule", "known", "chance_of_a"),
    [
        ("surrogates", {"shoe": 1, "sport": "p"}, 0),
        ("surrogates", {"shoe": 4.6}, 1),
        ("surrogates", {"sport": "p"}, 1),
        ("surrogates", {"sport": "new", "hair": "x"}, 0),
        ("surrogates(1)", {"sport": "p"}, 0),
        ("surrogates(0)", {"shoe": 7}, 0),
        ("surrogates(rows=8)", {"shoe": 7}, 0),
        ("surrogates(like_rpart=True)", {"sport": "p"}, 0),
        ("surrogates(like_rpart=True)", {"shoe": 4.5}, 1),
        ("surrogates", {"shoe": 4.5}, 0),
        ("surrogates(divide=True)", {"hair": "x"}, 3 / 7),
    ],
)
def test_surrogates_are_tried_from_the_best(rule, known, chance_of_a):
    model = TreeClassifier(gaps=rule).fit(PEOPLE, SIZES)
    assert model.predict_proba([UNKNOWN | known])[0, 0] == pytest.approx(chance_of_a)


def test_a_gap_stops_between_equal_branches():
    model = TreeClassifier(gaps="surrogates").fit([[1], [2]], ["a", "b"])
    assert model.predict_proba([[np.nan]]).tolist() == [[0.5, 0.5]]


def test_a_searched_side_is_kept():
    X = {name: [*values, values[-1]] for name, values in PEOPLE.items()}
    X["height"][-1] = None  # in all else it is like the b's
    for searched, n_rows in (True, [8, 4, 4]), (False, [8, 3, 5]):
        model = TreeClassifier(gaps=f"surrogates(searched={searched})", max_depth=1)
        assert model.fit(X, [*SIZES, "a"]).tree_.rows.tolist() == n_rows


def test_a_surrogate_may_stand_in_for_an_oblique_split():
    X = np.random.default_rng(0).normal(size=(80, 2))
    X = np.column_stack([X, X.sum(axis=1) > 0, np.zeros(80)])
    y = X[:, 2].copy()
    X[:4, 2] = 1 - X[:4, 2]
    model = TreeClassifier(numeric_split="oblique", gaps="surrogates", categorical=[2]).fit(X, y)
    assert model.tree_.node(0).shape == "oblique"
    assert model.predict([[np.nan, 0, 0, 0], [np.nan, 0, 1, 0]]).tolist() == [0, 1]


@pytest.mark.parametrize("rule", ["surrogates(-1)", "surrogates(1.5)", "surrogates(rows='a')"])
def test_a_wrong_count_is_refused(rule):
    with pytest.raises(treehood.SettingError, match="whole number"):
        TreeClassifier(gaps=rule).fit(PEOPLE, SIZES)


@pytest.mark.parametrize("settings", [{}, {"bins": 255}, {"pruning": "pessimistic"}])
def test_by_default_no_row_stops_at_a_gap(settings):
    X, y = datasets.load("iris").split_target()
    model = treehood.TreeClassifier(**settings).fit(X, y)
    flower = dict(zip(model.schema_.names, [[6.7], [3.0], [np.nan], [2.3]], strict=True))
    assert model.predict(flower).tolist() == ["virginica"]
    assert model.tree_.splits.gaps is None
    assert (model.tree_.splits.gap[~model.tree_.is_leaf] >= 0).all()


def test_the_text_mentions_only_the_gaps_that_training_met(tmp_path):
    X = {"a": [1, 2, np.nan, 7, 8, 9, 9], "b": [0, 0, 0, 0, 0, 0, 1]}
    model = treehood.TreeRegressor().fit(X, [0, 0, 0, 9, 9, 9, 10])
    model.save(tmp_path / "model.json")
    for one in model, treehood.load(tmp_path / "model.json"):
        tests = [node.condition for node in one.tree_.walk()][1:]
        assert [str(test) for test in tests if test.gaps] == ["a <= 4.5 or missing", "b <= 0.5"]


def test_rows_are_not_divided_past_the_limit(monkeypatch):
    monkeypatch.setattr("treehood.trees.routing.MOST_PIECES", 5_000)
    rng = np.random.default_rng(0)
    codes = np.where(rng.random((600, 2)) < 0.2, np.nan, rng.integers(80, size=(600, 2)))
    y = rng.integers(2, size=600)
    settings = {"gaps": "fractional", "categorical": [0, 1]}
    with pytest.raises(treehood.DataError, match=r"pieces of rows.*5,000.*best_side"):
        TreeClassifier(categorical_split="multiway", **settings).fit(codes, y)
    assert len(TreeClassifier(**settings).fit(codes, y).predict(codes)) == 600


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("surrogates", ["street", "height"]),
        ("surrogates(like_rpart=True)", ["ticket", "street", "height"]),
    ],
)
def test_a_column_of_many_values_stands_in_only_by_what_it_would_foresee(rule, expected):
    rng = np.random.default_rng(0)
    street = np.arange(400) % 20
    is_tall = (street < 10) ^ (rng.random(400) < 0.2)
    X = {
        "tall": is_tall,
        "ticket": [f"t{number}" for number in rng.integers(500, size=400)],
        "street": [f"s{number}" for number in street],
        "height": is_tall + rng.normal(size=400),
    }
    model = treehood.TreeClassifier(max_depth=1, gaps=rule, identifiers="keep").fit(X, is_tall)
    stand_ins = model.tree_.node(0).stand_ins
    assert [next(filter(None, sides)).column.name for sides in stand_ins] == expected
