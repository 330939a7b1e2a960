import pytest

import treehood
from treehood_lab import datasets


def test_each_round_closes_its_share_of_the_gap():
    model = treehood.learner("boosting(n_trees=2, learning_rate=0.5)", "regression")
    model.fit([[0], [1]], [0, 8])  # from the mean, 4, half of the way twice
    assert model.predict([[0], [1]]).tolist() == [1, 7]


def test_stumps_together_learn_what_one_cannot():
    X, y = datasets.load("iris").split_target()
    assert treehood.TreeClassifier(max_depth=1).fit(X, y).score(X, y) < 0.7
    assert treehood.learner("boosting(n_trees=20)", max_depth=1).fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize(
    ("task", "method"), [("classification", "predict_proba"), ("regression", "predict")]
)
def test_a_saved_model_answers_alike(task, method, tmp_path):
    X = {"size": [1, 2, None, 4, 5, 6], "pet": ["cat", "dog", "cat", "eel", None, "dog"]}
    model = treehood.learner("boosting(n_trees=3)", task).fit(X, [1, 2, 1, 3, 3, 2])
    model.save(tmp_path / "m.json.gz")
    loaded = treehood.load(tmp_path / "m.json.gz")
    assert getattr(loaded, method)(X).tolist() == getattr(model, method)(X).tolist()
