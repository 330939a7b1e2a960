"""A column that only names or numbers the rows is not learned from."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest

import treehood
from tests.tables import mixed
from treehood import TreeClassifier, TreehoodWarning

N = 60
X, LABELS, TARGETS = mixed(0, N)
NAMES = [f"person {number}" for number in range(N)]
KEYS = np.random.default_rng(0).permutation(10 * N)[:N]
SORTED = np.repeat(["b", "a", "c"], N // 3)
LEARNERS = {
    "forest": {"n_trees": 5},
    "tree": {},
    "cart": {},
    "rpart": {},
    "j48": {},
    "optimal_tree": {"max_depth": 2},
    "tuned_tree": {},
    "knn": {},
    "tuned_knn": {},
}


def find_left_out(columns, y=LABELS, learner="tree", task=None, **settings):
    with treehood.inner_fits():
        return treehood.learner(learner, task, **settings).fit(X | columns, y).identifiers_


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_model_answers_as_if_the_column_were_not_there(learner, tmp_path):
    with pytest.warns(TreehoodWarning, match="Did not learn from 'name', 'PID'") as caught:
        model = treehood.learner(learner, **LEARNERS[learner]).fit(
            X | {"name": NAMES, "PID": KEYS}, LABELS
        )
    assert len(caught) == 1
    assert model.schema_.names == (*X, "name", "PID")
    new = mixed(1, N)[0]
    expected = treehood.learner(learner, **LEARNERS[learner]).fit(X, LABELS).predict_proba(new)
    model.save(tmp_path / "m.json")
    assert "person" not in (tmp_path / "m.json").read_text()
    assert b"person" not in pickle.dumps(model)
    for one in model, treehood.load(tmp_path / "m.json"):
        for rows in new, new | {"PID": NAMES, "name": KEYS}:
            assert one.predict_proba(rows) == pytest.approx(expected)


@pytest.mark.parametrize(
    "name", ["id", "Id", "PID", "PassengerId", "order_no", "userid", "RowNumber", "", "Unnamed: 0"]
)
def test_distinct_whole_numbers_under_the_name_of_an_id(name):
    assert find_left_out({name: KEYS}) == (name,)
    assert find_left_out({name: KEYS // 100}) == ()
    assert find_left_out({name: KEYS + 0.5}) == ()


@pytest.mark.parametrize("name", ["paid", "price index", "number of visits", "2020", "цена"])
def test_distinct_whole_numbers_under_another_name_are_kept(name):
    assert find_left_out({name: KEYS}) == ()


@pytest.mark.parametrize(
    "counter", [np.arange(N) + 1001, np.arange(N)[::-1], np.delete(np.arange(N + 9), range(5, 14))]
)
def test_a_counter_is_left_out_where_the_rows_are_sorted_by_the_target(counter):
    assert find_left_out({"n": counter}, SORTED) == ("n",)
    assert find_left_out({"n": counter}, np.sort(TARGETS), task="regression") == ("n",)
    assert find_left_out({"n": counter}, LABELS) == ()
    assert find_left_out({"year": counter}, SORTED) == ()


def test_a_measurement_that_the_rows_are_sorted_by_is_kept():
    assert find_left_out({"salary": np.sort(KEYS) * 10}, SORTED) == ()


def test_text_is_left_out_if_nearly_all_of_it_differs():
    assert find_left_out({"name": NAMES[:-2] + NAMES[:2]}) == ("name",)
    assert find_left_out({"name": NAMES[: N // 2] * 2}) == ()
    assert find_left_out({"remark": NAMES[:20] + [None] * (N - 20)}) == ()


def test_what_is_asked_for_or_all_that_there_is_stays():
    assert find_left_out({"name": NAMES}, identifiers="keep") == ()
    assert find_left_out({"name": NAMES}, categorical="name") == ()
    assert find_left_out({"id": KEYS}, side_columns="id") == ()
    assert find_left_out({"name": NAMES}, learner="id3") == ()
    assert TreeClassifier().fit({"id": KEYS}, LABELS).identifiers_ == ()
    assert TreeClassifier().fit({"id": KEYS[:29], "x": [0] * 29}, LABELS[:29]).score(
        {"id": KEYS[:29], "x": [0] * 29}, LABELS[:29]
    ) == pytest.approx(1)
    with pytest.raises(treehood.SettingError, match="Did you mean 'drop'"):
        find_left_out({}, identifiers="dropp")


def test_a_search_for_similar_rows_keeps_text():
    assert find_left_out({"name": NAMES, "id": KEYS}, None, "NearestNeighbors") == ("id",)


def test_new_rows_may_come_as_an_array_or_a_file():
    frame = pd.DataFrame({"id": KEYS, "x": TARGETS})
    with treehood.inner_fits():
        model = TreeClassifier().fit(frame, LABELS)
    expected = model.predict(frame).tolist()
    assert model.predict(frame.to_numpy()).tolist() == expected
    for written in frame.assign(id=NAMES), frame[["x"]]:
        file = io.StringIO(written.to_csv(index=False))
        assert model.predict(treehood.read_table(file, schema=model.schema_)).tolist() == expected


@pytest.mark.parametrize("learner", ["tree", "knn"])
@pytest.mark.parametrize(("name", "first"), [("Id", 1), ("n", 1001)])
def test_a_row_number_on_glass_changes_no_answer(learner, name, first, shared):
    glass = pd.read_csv(shared / "data/uci/glass.csv").sort_values("Type", kind="stable")
    y = glass.pop("Type")
    numbered = glass.assign(**{name: np.arange(len(glass)) + first})
    held = np.arange(len(glass)) % 10 == 0
    with treehood.inner_fits():
        model = treehood.learner(learner).fit(numbered[~held], y[~held])
        plain = treehood.learner(learner).fit(glass[~held], y[~held])
    assert model.predict(numbered[held]).tolist() == plain.predict(glass[held]).tolist()
