"""What a model file holds of the training data, and what it refuses to open."""

import gzip

import numpy as np
import pandas as pd
import pytest

import treehood
from treehood import ModelFileError, TreeClassifier
from treehood.estimators import model_file


def make_customers(seed, n=400):
    """Streets that matter, spelt in ways that are easily confused, and doctors that do not."""
    rng = np.random.default_rng(seed)
    streets = np.array([f"street {n}" for n in range(60)] + ["street 1 ", "Street 2", "3", "3.0"])
    street = rng.integers(len(streets), size=n)
    X = {
        "street": np.where(rng.random(n) < 0.1, None, streets[street]),
        "doctor": [f"Dr. {n}" for n in rng.integers(40, size=n)],
        "age": rng.integers(90, size=n),
    }
    return X, (street % 7 == 1) ^ (X["age"] > 70)


@pytest.mark.parametrize(
    "model",
    [
        TreeClassifier(max_depth=1, categorical_split="one_vs_rest"),
        treehood.ForestClassifier(n_trees=2, max_depth=1, max_features=None),
        treehood.MajorityClassifier(),
    ],
    ids=repr,
)
def test_a_file_names_no_value_of_a_column_that_is_not_tested(model, tmp_path):
    X, _ = make_customers(0)
    model.fit(X, X["age"] > 40).save(tmp_path / "m.json")
    text = (tmp_path / "m.json").read_text()
    assert "Dr." not in text
    assert "street 1" not in text
    assert len(model.schema_.columns[1].categories) == 40
    assert treehood.load(tmp_path / "m.json").predict(X).tolist() == model.predict(X).tolist()


@pytest.mark.parametrize("shape", ["one_vs_rest", "subset", "multiway", None])
@pytest.mark.parametrize("gaps", ["best_side", "surrogates", "fractional", "largest"])
def test_a_tree_answers_alike_without_the_categories_that_it_does_not_test(shape, gaps, tmp_path):
    settings = {"categorical_split": shape} if shape else {}
    model = TreeClassifier(max_depth=4, gaps=gaps, **settings).fit(*make_customers(0, 150))
    model.save(tmp_path / "m.json")
    loaded = treehood.load(tmp_path / "m.json")
    new = make_customers(1, 2000)[0]
    assert loaded.predict_proba(new).tolist() == model.predict_proba(new).tolist()
    assert str(loaded) == str(model)
    if shape == "one_vs_rest" and gaps == "best_side":
        assert 0 < len(loaded.schema_.columns[0].categories) < 10


def test_a_tree_that_tests_sex_holds_nothing_of_a_passenger(shared, tmp_path):
    X, y = treehood.read_table(shared / "data/raw/titanic-kaggle.csv").split_target("Survived")
    with pytest.warns(treehood.TreehoodWarning, match="'PassengerId', 'Name'"):
        TreeClassifier(max_depth=1, categorical_split="one_vs_rest").fit(X, y).save(
            tmp_path / "m.json"
        )
    columns = treehood.load(tmp_path / "m.json").schema_.columns
    assert [c.categories for c in columns if c.categories] == [("female", "male")]


@pytest.mark.parametrize(
    "wrap", [pd.Index, pd.Series, np.array, set, lambda n: dict.fromkeys(n).keys()]
)
def test_columns_named_in_any_collection_come_back_as_categories(wrap, tmp_path):
    X, y = pd.DataFrame({"code": [1, 2, 3] * 2}), list("aba") * 2
    model = TreeClassifier(categorical=wrap(["code"])).fit(X, y)
    model.save(tmp_path / "m.json")
    assert str(treehood.load(tmp_path / "m.json").fit(X, y)) == str(model)
    assert "code = 2" in str(model)


def test_a_file_that_unpacks_beyond_all_reason_is_refused(tmp_path, monkeypatch):
    TreeClassifier().fit([[0], [1]], ["a", "b"]).save(tmp_path / "m.json")
    padded = (tmp_path / "m.json").read_bytes() + b" " * (3 << 20)
    (tmp_path / "m.json.gz").write_bytes(gzip.compress(padded))
    assert treehood.load(tmp_path / "m.json.gz").n_leaves_ == 2
    monkeypatch.setattr(model_file, "MOST_UNPACKED", 2 << 20)
    with pytest.raises(ModelFileError, match=r"unpacks to over 2 MB.*gunzip"):
        treehood.load(tmp_path / "m.json.gz")
