"""What `fit` and `predict` say of the user's files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import treehood
import treehood_lab as lab
from treehood_lab.modelling import predicting


def write(name, header, rows):
    Path(name).write_text("\n".join([header, *rows]) + "\n")


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["tree", "tuned_tree", "tuned_knn", "forest"])
def test_a_class_weight_may_name_a_label_that_a_fold_lacks(command, learner):
    write("t.csv", "x,y", ["1,ok"] * 8 + ["5,warn"] * 6 + ["9,fail"])
    _, out, _ = command(f"fit t.csv --learner {learner} --class-weight fail=5")
    assert "Estimated error" in out
    status, _, remarks = command(f"fit t.csv --learner {learner} --class-weight fial=5")
    assert (status, "Did you mean 'fail'" in remarks) == (1, True)


def test_weights_that_sum_to_one_leave_c45_its_split(command):
    write("t.csv", "x,w,y", ["1,0.025,a", "9,0.025,b"] * 20)
    assert "2 leaves" in command("fit t.csv --weights w --learner c45")[1]


@pytest.mark.parametrize("line", ["fit t.csv --test u.csv", "report t.csv --test u.csv -o p.html"])
def test_a_test_file_with_no_known_label_is_refused(command, line):
    write("t.csv", "x,y", ["1,low", "9,high"] * 50)
    write("u.csv", "x,y", ["1,low.", "9,high."] * 50)
    status, out, remarks = command(line)
    assert (status, out) == (1, "")
    assert "'high.', 'low.'. The training labels are 'high', 'low'" in remarks


@pytest.mark.parametrize(
    ("rows", "is_blamed"),
    [
        (["a,low.", "b,high"], False),
        (["0,low", "1,high"], False),
        ([",low", ",high"], False),
        (["a,high", "b,high"], True),
    ],
)
def test_advice_does_not_blame_the_model_for_the_test_file(command, rows, is_blamed):
    write("t.csv", "x,y", ["a,low", "b,high"] * 50)
    write("u.csv", "x,y", rows * 50)
    _, out, remarks = command("fit t.csv --test u.csv")
    assert "Test error      50.0%" in out
    assert ("overfits" in out, "warning" not in remarks) == (is_blamed, is_blamed)


def test_a_last_column_of_names_is_refused_as_the_target(command):
    write("t.csv", "age,name", (f"{n % 7},p{n}" for n in range(100)))
    status, _, remarks = command("fit t.csv")
    assert (status, "--target" in remarks) == (1, True)


@pytest.mark.parametrize("cell", ["", "7"])
def test_predict_warns_once_of_a_lost_column(command, monkeypatch, cell):
    monkeypatch.setattr(predicting, "MOST_ROWS", 40)
    write("t.csv", "x,z,y", ["a,1,low", "b,1,high"] * 5)
    write("q.csv", "x,z", [f"{cell},1"] * 100)
    command("fit t.csv -o m.json")
    status, _, remarks = command("predict m.json q.csv --probabilities")
    assert (status, remarks.count("warning")) == (0, 1)


def test_printing_a_result_fits_nothing(monkeypatch):
    result = lab.fit("playtennis", "optimal_tree", max_depth=2)
    monkeypatch.setattr("treehood_lab.modelling.setup.Setup.fit", None)
    assert "greedy" in str(result)


def test_fit_prints_what_a_model_says_of_itself():
    class Doubled(treehood.Model):
        task = "regression"

        def fit(self, X, y):
            self.tree_ = treehood.TreeRegressor().fit(X, y).tree_
            return self

        def predict(self, X):
            return np.zeros(len(X))

        def get_facts(self):
            return {"size": "2 stages", "summary": {"Rate": 0.5}}

    text = str(lab.fit({"x": [1, 2, 3], "y": [0.5, 1, 2]}, Doubled(), estimate=False))
    assert "Size     2 stages\nRate     0.5" in text
    assert "all rows" not in text  # its tree is not what answers


def test_a_declared_class_is_not_called_the_last_column(command):
    write("t.tab", "alive\tage", ["d\tc", "class\t", "yes\t3", "no\t70"])
    assert "alive (the file's class; --target" in command("fit t.tab --no-estimate")[1]


@pytest.mark.parametrize("name", ["fit", "evaluate"])
def test_test_labels_that_are_no_class_are_named_with_their_file(command, name):
    write("t.csv", "x,y", ["1,0", "9,1"])
    write("some.csv", "x,y", ["1,-1", "9,1"])
    write("words.csv", "x,y", ["1,no", "9,yes"])
    status, _, remarks = command(f"{name} t.csv --test some.csv")
    assert (status, "some.csv has labels that no training row has: -1" in remarks) == (0, True)
    status, _, remarks = command(f"{name} t.csv --test words.csv")
    assert (status, "words.csv: " in remarks, "labels are 0, 1" in remarks) == (1, True, True)


def test_a_study_refuses_labels_indexed_in_another_order():
    X, y = pd.DataFrame({"x": [1, 2, 8, 9]}), pd.Series(list("aabb"))
    with pytest.raises(treehood.DataError, match="in another order"):
        lab.evaluate((X, y[::-1]), folds=2)


def test_small_weights_show_in_the_confusion_matrix(command):
    write("t.csv", "x,w,y", ["1,0.498,a", "9,0.002,b"] * 2)
    assert "0.004" in command("evaluate t.csv --weights w --folds 2")[1].splitlines()[-1]


def test_the_results_may_not_replace_a_new_log(command):
    status, _, remarks = command("compare iris --learner id3,knn --log o.csv -o o.csv")
    assert (status, "o.csv is given twice" in remarks) == (1, True)


@pytest.mark.slow
def test_a_fit_in_chunks_checks_the_test_labels(command):
    Path("parts").mkdir()
    write("parts/t.csv", "x,y", ["1,low", "9,high"] * 5)
    write("u.csv", "x,y", ["1,small", "9,large"])
    status, _, remarks = command("fit parts --bins 16 --test u.csv")
    assert (status, "only labels that no training row has" in remarks) == (1, True)
