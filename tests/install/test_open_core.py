"""A separate package adds a shape, an index, a reader and a model, as the built-ins do."""

import json
import runpy
import sqlite3
from pathlib import Path

import pytest

BY_NAME = """
import treehood

X, y = treehood.read_table("rows.jsonl", reader="json_lines").split_target()
tree = treehood.TreeClassifier(numeric_split="thirds").fit(X, y)
assert tree.n_leaves_ == 3 and tree.depth_ == 1 and tree.score(X, y) == 1

# The true neighbour is far along the first column, so only this index misses it.
rows = [[n, 1000] for n in range(200)] + [[300, 0]], [0] * 200 + [1]
def nearest(index): return treehood.KNNClassifier(1, index=index).fit(*rows).predict([[0, 0]])[0]
assert (nearest("auto"), nearest("first_column")) == (1, 0)

treehood.learner("Doubled", depth=1).fit([[0], [1]], [1.5, 4]).save("python.json")
assert treehood.load("python.json").predict([[0], [1]]).tolist() == [3, 8]
"""
SIZES = ["small"] * 4 + ["medium"] * 4 + ["large"] * 4


@pytest.mark.slow
def test_each_works_by_name_and_the_tree_outlives_the_package(environment):
    run, home = environment.run, environment.cwd
    source = Path(__file__).with_name("four_kinds.py").read_text()
    environment.install(environment.package("samples", source))
    rows = [{"kg": n + 0.5, "size": size} for n, size in enumerate(SIZES)]
    (home / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (home / "new.csv").write_text("kg\n3.9\n4.1\n8.1\n")
    (home / "prices.csv").write_text("kg,price\n1,1.5\n2,1.5\n7,4.25\n9,4.25\n")

    def predict(model):
        return run(f"treehood predict {model} new.csv 2>/dev/null").split()[1:]

    environment.python(BY_NAME)
    assert "4 of 4 passed" in run("treehood check samples")
    assert "3 leaves" in run("treehood fit rows.jsonl --numeric-split thirds -o tree.json")
    run("treehood fit rows.jsonl --learner knn -k 1 --index first_column -o knn.json")
    run("treehood fit prices.csv --task regression --learner Doubled --set depth=1 -o twice.json")
    assert '"samples/first_column"' in (home / "knn.json").read_text()
    assert '"samples/Doubled"' in (home / "twice.json").read_text()
    assert predict("knn.json") == predict("tree.json") == ["small", "medium", "large"]
    assert list(map(float, predict("twice.json"))) == [3, 3, 8.5]

    run("python -m pip uninstall -q -y samples")
    assert predict("tree.json") == ["small", "medium", "large"]
    assert "samples" in run("treehood predict twice.json new.csv", status=1)
    assert "4 < kg <= 8" in run("treehood show tree.json --format rules")
    run("treehood show tree.json -o tree.py; treehood show tree.json -o tree.sql --table data")
    exported = runpy.run_path(home / "tree.py")["predict"]
    assert [exported(row) for row in rows] == SIZES
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE data (kg REAL)")
    database.executemany("INSERT INTO data VALUES (:kg)", rows)
    assert [row[-1] for row in database.execute((home / "tree.sql").read_text())] == SIZES
    database.close()
