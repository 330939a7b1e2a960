"""The contract of a gap rule, as an outside author meets it."""

import json
import pickle

import numpy as np
import pytest

import treehood
from tests.tables import mixed, queries
from treehood import PluginError, StandIn, TreeRegressor

GAP = np.nan
STEP = [[1], [2], [3], [4]], [0, 0, 0, 8]
TWINS = [[1, 10], [2, 20], [3, 30], [4, 40]], [0, 0, 8, 8]


@treehood.gap_rule()
def evenly(split):
    return np.ones_like(split.weights)


def test_a_divided_row_gets_the_mean_of_its_leaves_and_applies_to_the_heaviest():
    assert TreeRegressor(gaps=evenly).fit(*STEP).predict([[GAP]]).tolist() == [4]
    model = TreeRegressor(gaps="fractional").fit(STEP[0], [8, 0, 0, 0])
    assert (model.predict([[GAP]]).tolist(), model.apply([[GAP]]).tolist()) == ([2], [2])


def test_the_shares_serve_in_training_too():
    model = TreeRegressor(gaps=evenly, max_depth=1).fit([*STEP[0], [GAP]], [*STEP[1], 14])
    assert model.tree_.rows.tolist() == [5, 3.5, 1.5]
    assert model.predict([[1], [4]]).tolist() == [7 / 3.5, 15 / 1.5]


@pytest.mark.parametrize(("least", "n_leaves"), [(2, 2), (3, 1)])
def test_the_least_rows_of_a_branch_are_counted_among_those_with_the_value(least, n_leaves):
    X, y = [[1], [2], [3], [4], [GAP], [GAP]], [0, 0, 8, 8, 4, 4]
    assert TreeRegressor(gaps=evenly, min_samples_leaf=least).fit(X, y).n_leaves_ == n_leaves


def test_shares_of_0_stop_the_row_at_the_split():
    nowhere = treehood.gap_rule(name="nowhere")(lambda split: 0 * split.weights)
    model = TreeRegressor(gaps=nowhere).fit([*STEP[0], [GAP]], [*STEP[1], 12])
    assert model.tree_.rows.tolist() == [5, 3, 1]
    assert model.predict([[GAP], [1], [4]]).tolist() == [4, 0, 8]


def test_a_score_is_discounted_by_the_known_share_which_choose_sees():
    seen = []

    def choose(cuts):
        seen.append((cuts.known.reshape(-1).tolist(), cuts.score.reshape(-1).tolist()))
        return cuts.score

    gini = treehood.impurity(name="gini", choose=choose)(lambda p: 1 - (p**2).sum(axis=-1))
    X = [[1, 1], [2, GAP], [3, GAP], [4, 4]]
    treehood.TreeClassifier(gini, gaps=evenly).fit(X, list("aabb"), [1, 3, 3, 1])
    assert seen == [([1, 0.25], [0.5, 0.125])]


@pytest.mark.parametrize(("unseen", "answer"), [(False, 2), (True, 4)])
def test_a_new_category_is_a_gap_only_if_the_rule_says_so(unseen, answer):
    rule = treehood.gap_rule(unseen=unseen)(evenly.function)
    model = TreeRegressor(gaps=rule).fit({"sky": ["sun"] * 3 + ["fog"]}, STEP[1])
    assert model.predict({"sky": ["hail", None]}).tolist() == [answer, 4]


def standing_in(*stand_ins):
    return treehood.gap_rule(name="mine", stand_ins=lambda branch: stand_ins)(evenly.function)


def test_stand_ins_are_tried_before_the_shares():
    model = TreeRegressor(gaps=standing_in(StandIn(1, (1, 0), 35))).fit(*TWINS)
    assert model.predict([[GAP, 35], [GAP, 36], [GAP, GAP], [1, 35]]).tolist() == [8, 0, 4, 0]


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda split: -split.weights, "0 or more"),
        (lambda split: split.weights * np.inf, "finite"),
        (lambda split: split.weights * np.nan, "NaN"),
        (lambda split: split.weights.sum(axis=-1), r"expected shape \(2,\)"),
        (lambda split: None, "return missing"),
        (lambda split: split.wieghts, "'weights'"),
        (lambda: "half", "half"),
        (lambda: None, "finite numbers"),
    ],
)
@pytest.mark.parametrize("searched", [False, True])
def test_wrong_shares_are_refused_by_name(function, words, searched):
    rule = treehood.gap_rule(name="mine", searched=searched)(function)
    with pytest.raises(PluginError, match=f"gap rule 'mine'.*{words}"):
        TreeRegressor(gaps=rule).fit(*STEP)


@pytest.mark.parametrize(
    "stand_in",
    [
        StandIn(1, (0, 2), 25),
        StandIn(1, (0, 0), 25),
        StandIn(1, (0, 1)),
        StandIn(1, (0, 1), np.inf),
        StandIn(2, (0, 1), 25),
        StandIn(-1, (0, 1), 25),
        (1, (0, 1), 25),
        None,
    ],
    ids=str,
)
def test_wrong_stand_ins_are_refused_by_name(stand_in):
    with pytest.raises(PluginError, match="gap rule 'mine'"):
        TreeRegressor(gaps=standing_in(stand_in)).fit(*TWINS)


def test_stand_ins_may_be_yielded():
    def one(branch):
        yield StandIn(1, (0, 1), 25)

    rule = treehood.gap_rule(stand_ins=one)(evenly.function)
    assert TreeRegressor(gaps=rule).fit(*TWINS).predict([[GAP, 40]]).tolist() == [8]


def test_a_side_column_never_stands_in():
    model = TreeRegressor(gaps="surrogates", side_columns=[1]).fit(*TWINS)
    assert model.predict([[GAP, 40]]).tolist() == [4]


@pytest.mark.parametrize("gaps", [evenly, "surrogates", "surrogates(2, divide=True)", "largest"])
@pytest.mark.parametrize("settings", [{"pruning": "pessimistic"}, {"n_trees": 3}], ids=str)
def test_a_saved_model_answers_alike_without_the_plugin(gaps, settings, tmp_path):
    model = treehood.learner("forest" if "n_trees" in settings else "tree", gaps=gaps, **settings)
    answers = model.fit(*mixed(0)[:2]).predict_proba(queries(0))
    assert answers.sum(axis=1) == pytest.approx(1)
    model.save(tmp_path / "model.json")
    for copy in treehood.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert copy.predict_proba(queries(0)).tolist() == answers.tolist()


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("shares", [0.5, 0.7]),
        ("shares", [-1, 2]),
        ("shares", [1]),
        ("takes_unseen", "no"),
        ("n_stand_ins", [2, 0, 0]),
        ("n_stand_ins", [0, 1, 0]),
        ("stand_ins", None),
        ("stand_ins.column", [2]),
        ("stand_ins.keys", [0, 2]),
        ("stand_ins.shape", [6]),
        ("stand_ins.gap", [0]),
    ],
)
def test_damaged_routes_are_refused(path, value, tmp_path):
    file = tmp_path / "model.json"
    TreeRegressor(gaps="surrogates(divide=True)").fit(*TWINS).save(file)
    saved = json.loads(file.read_text())
    *above, key = path.split(".")
    routes = saved["state"]["tree"]["gaps"]
    part = routes[above[0]] if above else routes
    assert key in part
    part[key] = value
    file.write_text(json.dumps(saved))
    with pytest.raises(treehood.ModelFileError, match="gaps"):
        treehood.load(file)


@pytest.mark.parametrize("gaps", ["fractional", "surrogates", "largest"])
def test_a_forest_of_all_the_rows_and_columns_is_the_tree(gaps, either_way):
    X, _, y = mixed(1, 60)
    shared = {"gaps": gaps, "categorical_split": "subset", "split_ties": "first", "max_depth": 4}
    forest = treehood.ForestRegressor(n_trees=3, bootstrap=False, max_features="all", **shared)
    expected = TreeRegressor(**shared).fit(X, y).predict(queries(1))
    assert forest.fit(X, y).predict(queries(1)) == pytest.approx(expected)


@pytest.mark.parametrize("gaps", ["fractional", "surrogates"])
def test_the_order_of_the_rows_does_not_matter(gaps):
    X, y, _ = mixed(2)
    order = np.random.default_rng(0).permutation(len(y))
    shuffled = {name: [values[row] for row in order] for name, values in X.items()}
    model = treehood.TreeClassifier(gaps=gaps, max_depth=5)
    answers = model.fit(X, y).predict_proba(queries(2))
    assert model.fit(shuffled, y[order]).predict_proba(queries(2)).tolist() == answers.tolist()


def test_raising_under_a_rule_that_divides_only_at_some_splits():
    @treehood.gap_rule()
    def mixed_rule(split):
        is_heaviest = split.weights == split.weights.max(axis=-1, keepdims=True)
        return np.where(split.column[..., None] % 2, split.weights, is_heaviest)

    for seed in range(12):
        X, y, _ = mixed(seed, 80, gaps=0.3)
        model = treehood.TreeClassifier("random", gaps=mixed_rule, pruning="pessimistic(0.5)")
        tree = model.set_params(max_depth=6).fit(X, y).tree_
        assert tree.rows.min() > 0
        assert tree.rows[tree.is_leaf].sum() == pytest.approx(80)


def test_a_step_sends_rows_through_one_split_and_divides_a_gap():
    X, y = np.array([[1.0], [2.0], [3.0], [4.0]]), ["a", "b", "b", "b"]
    tree = treehood.TreeClassifier(gaps="fractional").fit(X, y).tree_
    assert (tree.splits.shape[0], tree.splits.high[0]) == (treehood.forms.THRESHOLD, 1.5)
    rows, nodes = np.array([0, 1, 0]), np.array([0, 0, 1])  # the last is at a leaf already
    pieces = zip(*tree.step(np.array([[9.0], [np.nan]]), rows, nodes), strict=True)
    assert sorted(pieces) == [(0, 2, 1), (1, 1, 0.25), (1, 2, 0.75)]
