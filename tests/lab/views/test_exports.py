"""The Python and the SQL answer as the model does, and users' text stays text."""

import datetime
import shutil
import sqlite3
import subprocess
from xml.etree import ElementTree

import duckdb
import numpy as np
import pandas as pd
import pytest

import treehood
from tests.tables import AWKWARD, mixed, queries, records
from treehood import TreeClassifier, TreeRegressor
from treehood_lab import explain, show

TYPES = {float: "DOUBLE", str: "VARCHAR", bool: "BOOLEAN", datetime.datetime: "TIMESTAMP"}


def in_python(model, X):
    exec(show(model, "python"), scope := {})
    return [scope["predict"](row) for row in records(X)]


def in_sql(connect, model, X):
    kinds = [next(type(v) for v in values if v is not None) for values in X.values()]
    names = ['"' + name.replace('"', '""') + '"' for name in X]
    database = connect(":memory:")
    columns = [f"{name} {TYPES[kind]}" for name, kind in zip(names, kinds, strict=True)]
    database.execute(f"CREATE TABLE data ({', '.join(columns)})")
    rows = [
        [str(v) if isinstance(v, datetime.datetime) else v for v in row.values()]
        for row in records(X)
    ]
    database.executemany(f"INSERT INTO data VALUES ({', '.join('?' * len(X))})", rows)
    found = [row[-1] for row in database.execute(show(model, "sql")).fetchall()]
    database.close()
    return found


def assert_all_agree(model, X):
    expected = model.predict(X).tolist()
    assert in_python(model, X) == expected
    assert in_sql(sqlite3.connect, model, X) == expected
    assert in_sql(duckdb.connect, model, X) == expected


@pytest.mark.parametrize("kind", [TreeClassifier, TreeRegressor])
@pytest.mark.parametrize(
    ("numbers", "categories"),
    [("threshold", "multiway"), ("range", "subset"), ("oblique", "one_vs_rest")],
)
def test_with_gaps_and_unseen_categories(kind, numbers, categories):
    X, labels, targets = mixed(0)
    model = kind(numeric_split=numbers, categorical_split=categories)
    model.fit(X, labels if kind is TreeClassifier else targets)
    assert {numbers, categories} <= {node.shape for node in model.tree_.walk()}
    assert_all_agree(model, {name: X[name] + more for name, more in queries(0).items()})


def test_at_each_threshold_and_the_floats_beside_it():
    rng = np.random.default_rng(0)
    x = np.sort(rng.normal(size=60) * 10.0 ** rng.integers(-20, 20, 60))
    model = TreeRegressor().fit({"x": x}, np.arange(60))
    cuts = np.array([node.threshold for node in model.tree_.walk() if not node.is_leaf])
    assert_all_agree(model, {"x": np.r_[cuts, np.nextafter(cuts, np.inf)].tolist()})


def test_dates_truth_values_and_ordered_categories():
    rng = np.random.default_rng(0)
    X = {
        "when": [datetime.datetime(2031, 3, 1, 0, 0, s) for s in rng.integers(9, size=80)],
        "paid": (rng.random(80) < 0.5).tolist(),
        "grade": rng.choice(["low", "fair", "high"], 80).tolist(),
    }
    frame = pd.DataFrame(X | {"grade": pd.Categorical(X["grade"], ["low", "fair", "high"], True)})
    model = TreeClassifier().fit(frame, rng.integers(3, size=80))
    assert_all_agree(model, {name: [*values, None] for name, values in X.items()})


def test_a_chain_deeper_than_python_or_sql_nest():
    X = {"x": np.arange(300.0).tolist()}
    assert_all_agree(TreeClassifier().fit(X, list("ab" * 150)), X)


@pytest.fixture(params=AWKWARD, ids=range(len(AWKWARD)))
def awkward(request):
    """The text, a table with it as a column's name and a category, and a model that answers it."""
    text = request.param
    X = {text: [text, "plain"]}
    return text, X, TreeClassifier().fit(X, [text, "other"])


def test_text_in_code(awkward):
    assert_all_agree(awkward[2], awkward[1])


def test_text_in_a_terminal(awkward):
    _, X, model = awkward
    shown = [show(model), show(model, "rules"), str(explain(model, X))]
    assert all(line.isprintable() for text in shown for line in text.split("\n"))
    assert len(shown[0].splitlines()) == 3


def drawn_text(svg):
    picture = ElementTree.fromstring(svg)
    assert not {element.tag.partition("}")[2] for element in picture.iter()} & {"b", "script"}
    return "".join("".join(picture.itertext()).split())


def test_text_in_a_drawing(awkward):
    text, _, model = awkward
    assert "".join(text.split()) in drawn_text(show(model, "svg")) or not text.isprintable()


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_text_in_dot(awkward):
    text, _, model = awkward
    svg = subprocess.run(
        ["dot", "-Tsvg"], input=show(model, "dot").encode(), capture_output=True, check=True
    )
    assert svg.stdout.count(b'class="node"') == 3
    assert "".join(text.split()) in drawn_text(svg.stdout) or not text.isprintable()


def test_rules_merge_the_tests_on_a_column():
    X = {"x": [1, 2, 3, 4, 5], "pet": list("aabcd")}
    numbers = TreeClassifier().fit({"x": X["x"]}, list("pqrst"))
    assert "IF 1.5 < x <= 2.5 THEN q" in show(numbers, "rules")
    pets = TreeClassifier(categorical_split="one_vs_rest").fit({"pet": X["pet"]}, list("ppqrs"))
    assert all(line.count("pet") <= 1 for line in show(pets, "rules").splitlines())


def test_text_lists_empty_branches_on_request():
    X = {"a": list("xxyyy"), "b": list("pqppr")}
    model = TreeClassifier().fit(X, list("ABCCC"))
    assert "b = r" not in show(model)
    assert "b = r -> A" in show(model, empty=True)


def test_a_big_tree_is_folded_and_a_notebook_gets_the_drawing():
    model = TreeClassifier().fit(*mixed(0, 2000)[:2])
    widths = [
        float(ElementTree.fromstring(show(model, "svg", max_leaves=n)).get("width"))
        for n in (16, 0)
    ]
    assert widths[0] < 2500 < 10_000 < widths[1]
    assert model._repr_mimebundle_()["image/svg+xml"] == show(model, "svg")


def test_explain_gives_the_models_own_reasons():
    X, y, _ = mixed(0)
    tree, knn = TreeClassifier().fit(X, y), treehood.KNNClassifier(3, distance="gower").fit(X, y)
    assert [one.node.index for one in explain(tree, queries(0))] == tree.apply(queries(0)).tolist()
    for model in tree, knn:
        found = explain(model, queries(0))
        assert [one.prediction for one in found] == model.predict(queries(0)).tolist()
    assert [one.ballot.rows[0] for one in found] == knn.kneighbors(queries(0))[1][:, 0].tolist()
