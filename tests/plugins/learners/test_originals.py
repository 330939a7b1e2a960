"""j48, rpart and ctree give the answers of Weka and R, and all four behave as any tree does."""

import csv

import numpy as np
import pytest

import treehood
import treehood_lab
from tests.benchmarks import accuracy
from tests.tables import mixed

ORACLE = accuracy.DATA / "oracle"
LEARNERS = ["j48", "rpart", "ctree", "chaid"]
LARGE = ("adult", "mushroom", "abalone", "hypothyroid", "splice", "segment")


def list_cases():
    for path in sorted(ORACLE.glob("*/*.proba.csv")):
        case = path.parent.name, path.name.removesuffix(".proba.csv")
        marks = [pytest.mark.slow] if case[1] in LARGE else []
        yield pytest.param(*case, marks=marks)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::treehood.TreehoodWarning")
@pytest.mark.parametrize(("learner", "name"), list(list_cases()))
def test_the_original_gives_the_same_answers(learner, name):
    with (ORACLE / learner / f"{name}.proba.csv").open() as file:
        header, *theirs = csv.reader(file)
    folder = "regression" if header == ["prediction"] else "uci"
    X, y = accuracy.table(folder, name)
    is_held = np.loadtxt(accuracy.DATA / folder / f"{name}.folds", int) == 0
    task = "regression" if folder == "regression" else "classification"
    model = treehood.learner(learner, task).fit(X.take(~is_held), y[~is_held])
    ours = np.zeros((is_held.sum(), len(header)))
    if task == "regression":
        ours[:, 0] = model.predict(X.take(is_held))
    else:
        ours[:, [header.index(str(c)) for c in model.classes_]] = model.predict_proba(
            X.take(is_held)
        )
    assert np.abs(ours - np.array(theirs, float)).max() < 1e-4


@pytest.mark.parametrize("name", ["iris", "tic-tac-toe", "servo"])
def test_ctree_splits_just_when_partykits_p_value_is_below_alpha(shared, name):
    folder, task = ("regression",) * 2 if name == "servo" else ("uci", "classification")
    X, y = accuracy.table(folder, name)
    trains = np.loadtxt(accuracy.DATA / folder / f"{name}.folds", int) != 0
    X, y = X.take(trains), y[trains]
    with (ORACLE / "ctree" / f"{name}.root.csv").open() as file:
        _, *tests = csv.reader(file)
    for column, (_, _, adjusted) in zip(X.names, tests, strict=True):
        alone = -np.expm1(np.log1p(-float(adjusted)) / len(tests))
        models = [
            treehood.learner("ctree", task, alpha=alone * f, max_depth=1) for f in (0.99, 1.01)
        ]
        assert [model.fit(X.select([column]), y).n_leaves_ for model in models] == [1, 2]


@pytest.mark.parametrize("kind", [float, str])
def test_ctree_turns_to_the_second_column_if_the_best_cannot_be_split(kind):
    y = np.r_[np.full(6, 50), np.arange(34) // 17]
    X = {"best": [kind(value == 50) for value in y], "second": np.arange(40) // 10 * 1.5}
    model = treehood.learner("ctree", "regression", max_depth=1)
    assert model.fit(X, y).tree_.node(0).column == "second"
    assert (
        treehood.learner("ctree", "regression", min_samples_leaf=6).fit(X, y).tree_.node(0).column
        == "best"
    )


def test_ctree_tests_only_the_columns_that_it_may_use():
    X = {"hidden": np.arange(40) // 20, "shown": (np.arange(40) + 2) // 11}
    model = treehood.learner("ctree", side_columns=["hidden"]).fit(X, X["hidden"])
    assert model.tree_.node(0).column == "shown"


def test_ctree_takes_tiny_weights_for_whole_rows():
    X, _, y = mixed(0)
    plain, weighted = (
        treehood.learner("ctree", "regression").fit(X, y, w) for w in (None, np.full(120, 1e-3))
    )
    assert plain.n_leaves_ == weighted.n_leaves_ > 2


@pytest.mark.parametrize(
    ("low", "high", "left", "right"),
    [(1, 3, 1.99, 2), (0.82, 0.86, 0.83, 0.84), (1.9, 3, 2.44, 2.45), (1 / 3, 2 / 3, 0.49, 0.5)],
)
def test_rpart_sends_a_value_at_the_cut_to_the_right(low, high, left, right):
    model = treehood.learner("rpart").fit([[low], [high]] * 10, list("ab") * 10)
    assert model.predict([[left], [right]]).tolist() == ["a", "b"]


def test_j48_leaves_a_tenth_of_a_class_on_each_side():
    X, y = np.arange(100)[:, None] / 2, np.arange(100) < 3
    assert treehood.learner("c45").fit(X, y).tree_.node(0).threshold == 1.25
    assert treehood.learner("j48", max_depth=1).fit(X, y).tree_.node(0).threshold == 2


@pytest.mark.slow
@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(
    "settings",
    [
        {"max_depth": 1},
        {"min_samples_leaf": 0.2},
        {"stopping": "max_depth(1)"},
        {"categorical_split": "multiway", "gaps": "largest", "pruning": "max_leaves(4)"},
        {"gaps": "fractional", "class_weight": "balanced", "max_depth": 1},
    ],
    ids=str,
)
def test_they_take_the_settings_of_any_tree(learner, settings, tmp_path):
    X, y, _ = mixed(0, 300)
    model = treehood.learner(learner, **settings).fit(X, y)
    assert 1 < model.n_leaves_ <= 5 < treehood.learner(learner).fit(X, y).n_leaves_
    model.save(tmp_path / "model.json")
    assert str(treehood.load(tmp_path / "model.json")) == str(model)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(
    ("X", "y"), [([[1]], "a"), ([[np.nan]] * 30, "ab" * 15), ([[1e300], [-1e300]] * 15, "ab" * 15)]
)
def test_tables_at_the_edge(learner, X, y):
    assert treehood.learner(learner).fit(X, list(y)).score(X, list(y)) == (
        0.5 if X[0][0] != X[0][0] else 1
    )


@pytest.mark.parametrize(
    "spec",
    [
        "rpart(cp=2)",
        "rpart(min_split='a')",
        "ctree(alpha=-1)",
        "chaid(alpha=0)",
        "chaid(merge='x')",
        "j48(confidence=2)",
    ],
)
def test_wrong_parameters_are_refused(spec):
    with pytest.raises(treehood.SettingError, match="was given"):
        treehood.learner(spec).fit(*mixed(0)[:2])


def test_they_work_by_name_in_commands(command):
    assert "petal" in command("fit iris --learner j48 --no-estimate")[1]
    status, out, _ = command(
        "compare iris --learner j48 --learner rpart --learner ctree --learner chaid --folds 2"
    )
    assert status == 0
    assert all(name in out for name in LEARNERS)


def test_rparts_cut_is_written_as_r_writes_it():
    model = treehood.learner("rpart", min_split=2).fit({"x": [1, 1, 1.4, 1.4]}, list("aabb"))
    tests = [child.condition for child in model.tree_.node(0).children]
    assert list(map(str, tests)) == ["x < 1.2", "x >= 1.2"]
    assert [test.brief()[1] for test in tests] == ["< 1.2", "≥ 1.2"]
    assert model.predict({"x": [1.2]}).tolist() == ["b"]
    assert treehood_lab.show(model, format="rules").startswith("IF x < 1.2 THEN a")


@pytest.mark.parametrize("learner", ["j48", "ctree"])
@pytest.mark.parametrize("trained_as", [np.float64, np.float32])
@pytest.mark.parametrize("n_low", range(1, 9))
def test_a_value_at_the_cut_goes_the_same_way_at_either_precision(learner, trained_as, n_low):
    X = np.arange(1, 10).repeat(10)[:, None] / 10
    y = np.arange(90) >= 10 * n_low
    model = treehood.learner(learner).fit(X.astype(trained_as), y)
    assert model.predict(X).tolist() == model.predict(X.astype(np.float32)).tolist() == y.tolist()
    assert str(model.tree_.node(1).condition) == f"x0 <= 0.{n_low}"
