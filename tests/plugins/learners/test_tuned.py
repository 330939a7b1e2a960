import numpy as np
import pytest

import treehood
from tests.tables import mixed, queries
from treehood_lab import datasets
from treehood_learners import tuned_trees


def noisy_step(seed, n=400):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4)) * [1, 1000, 1, 1]
    return X, (X[:, 0] > 0) ^ (rng.random(n) < 0.1)


@pytest.mark.slow
@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("name", ["tree", "knn"])
def test_what_it_says_it_chose_is_the_model(name, task):
    X, labels, targets = mixed(0)
    y = labels if task == "classification" else targets
    tuned = treehood.learner(f"tuned_{name}", task).fit(X, y)
    plain = treehood.learner(name, task, **tuned.chosen_).fit(X, y)
    assert tuned.predict(queries(0)).tolist() == plain.predict(queries(0)).tolist()
    assert tuned.chosen_.items() <= tuned.scores_[0].items()
    assert tuned.scores_[0].get("leaves") == getattr(plain, "n_leaves_", None)
    assert all(repr(value) in str(tuned) for value in tuned.chosen_.values())


def test_the_tree_does_not_fit_noise_and_keeps_to_max_leaves():
    assert treehood.learner("tuned_tree").fit(*noisy_step(0)).n_leaves_ == 2
    X, y = datasets.load("penguins").split_target()
    sizes = [treehood.learner("tuned_tree", max_leaves=n).fit(X, y).n_leaves_ for n in (None, 3)]
    assert sizes[0] > sizes[1] == 3


@pytest.mark.parametrize("n_gaps", [0, 3])
def test_the_tree_answers_a_gap_by_the_other_columns(n_gaps):
    size = np.random.default_rng(0).normal(size=200)
    X = np.column_stack([size, size + np.random.default_rng(1).normal(size=200) / 5])
    X[:n_gaps, 0] = np.nan
    model = treehood.learner("tuned_tree").fit(X, size > 0)
    assert model.tree_.node(0).column == "x0"
    assert model.predict([[np.nan, -1], [np.nan, 1]]).tolist() == [False, True]


def test_the_tree_keeps_gaps_that_tell_the_label():
    X, _ = noisy_step(0, 200)
    is_ill = np.arange(200) % 3 == 0
    X[is_ill, 2] = np.nan
    model = treehood.learner("tuned_tree").fit(X, is_ill)
    assert (model.n_leaves_, model.score(X, is_ill)) == (2, 1)


@pytest.mark.parametrize(
    ("candidate", "rule"),
    [
        ({"gaps": "fractional"}, "fractional"),
        ({"constraints": "monotone({0: 1})"}, "largest"),
        ({}, "searched"),
    ],
)
def test_a_candidate_gets_a_gap_rule_that_suits_it(monkeypatch, candidate, rule):
    only = candidate or {"numeric_split": "oblique"}
    monkeypatch.setitem(tuned_trees.CANDIDATES, "classification", [only])
    X, y = noisy_step(0, 100)
    X[:5, 0] = np.nan
    assert rule in treehood.learner("tuned_tree").fit(X, y).chosen_["gaps"]


@pytest.mark.filterwarnings("ignore:Many-valued")
def test_the_knn_is_not_swamped_by_a_scale_nor_fooled_by_an_id():
    X, y = noisy_step(1)
    table = {"id": [f"row {n}" for n in range(len(y))], "x": X[:, 0], "wide": X[:, 1]}
    with pytest.warns(treehood.TreehoodWarning, match="Did not learn from 'id'"):
        model = treehood.learner("tuned_knn").fit(table, y)
    X, y = noisy_step(2)
    assert model.score({"id": ["new"] * len(y), "x": X[:, 0], "wide": X[:, 1]}, y) > 0.85
    assert model.scores_[0]["error"] > 0.05


def test_a_user_can_add_candidates():
    X = np.random.default_rng(0).normal(size=(300, 2))
    model = treehood.learner("tuned_tree").fit(X, X[:, 0] > X[:, 1])
    assert {node.shape for node in model.tree_.walk()} == {"leaf", "threshold"}
    assert (
        model.set_params(candidates=[{"numeric_split": "oblique"}])
        .fit(X, X[:, 0] > X[:, 1])
        .n_leaves_
        == 2
    )
    rays = X * 10.0 ** np.random.default_rng(1).integers(-4, 4, (300, 1))
    model = treehood.learner("tuned_knn", candidates={"distance": "cosine"})
    assert model.fit(rays, X[:, 0] > X[:, 1]).chosen_["distance"] == "cosine"
    with pytest.raises(treehood.SettingError, match="list of settings"):
        model.set_params(candidates="cosine").fit(X, X[:, 0] > 0)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::treehood.TreehoodWarning")
def test_a_namesake_does_not_change_the_list(own_registry):
    before = str(treehood.learner("tuned_tree").fit(*mixed(1)[:2]))
    treehood.register(treehood.impurity(name="gini")(lambda p: (p**2).sum(axis=-1)))
    assert str(treehood.learner("tuned_tree").fit(*mixed(1)[:2])) == before


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tuned_tree", "tuned_knn"])
def test_class_weights_count_in_the_choice(name):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 1))
    y = rng.random(400) < 0.3 * (X[:, 0] > 0)
    models = [treehood.learner(name, class_weight=w).fit(X, y) for w in (None, "balanced")]
    plain, balanced = (model.predict(np.linspace(0.1, 2, 99)[:, None]).mean() for model in models)
    assert plain < 0.2 < 0.7 < balanced


@pytest.mark.parametrize("name", ["tuned_tree", "tuned_knn"])
@pytest.mark.parametrize(("y", "weights"), [("a", None), ("aaa", None), ("ab", [1, 0])])
def test_tables_with_nothing_to_choose(name, y, weights):
    X = np.arange(len(y))[:, None]
    assert set(treehood.learner(name).fit(X, list(y), weights).predict(X)) == {"a"}


def test_the_commands_say_what_was_chosen(command):
    assert "Chose " in command("fit iris --learner tuned_knn --no-estimate")[1]
    status, out, _ = command("trace iris --learner tuned_tree --max-leaves 2")
    assert (status, out.count("Node 0:")) == (0, 1)


def test_oblique_adds_a_candidate_that_wins_on_a_slanted_border(command):
    X = np.random.default_rng(0).random((200, 2))
    model = treehood.learner("tuned_tree", oblique=True).fit(X, X.sum(axis=1) > 1)
    assert model.chosen_["numeric_split"] == "treehood/oblique"
    assert model.n_leaves_ == 2
    assert "flipper" in command("fit penguins --learner tuned_tree --oblique --no-estimate")[1]
