import numpy as np
import pytest

import treehood

ROWS, LABELS = [[1], [1], [2], [np.nan], [0.0]], ["a", "b", "b", "c", "a"]


def test_the_memorizer_weighs_identical_rows_and_knows_gaps_and_both_zeros():
    model = treehood.Memorizer().fit(ROWS, LABELS, [1, 3, 1, 1, 1])
    shares = model.predict_proba([[1], [-np.nan], [-0.0]]).tolist()
    assert shares == [[0.25, 0.75, 0], [0, 0, 1], [1, 0, 0]]


@pytest.mark.parametrize("name", ["majority", "memorizer"])
def test_ties_follow_label_ties_and_class_weight(name):
    def answer(**settings):
        return treehood.learner(name, **settings).fit(ROWS, LABELS).predict([[1]])[0]

    assert (answer(), answer(label_ties="last"), answer(class_weight={"b": 2})) == ("a", "b", "b")


@pytest.mark.parametrize("name", ["majority", "memorizer", "knn"])
def test_a_tie_breaker_that_does_not_apply_is_refused_before_any_tie(name):
    with pytest.raises(treehood.SettingError, match=r"reads tie\.parent"):
        treehood.learner(name, label_ties="parent").fit([[n] for n in range(5)], list("aaaab"))
