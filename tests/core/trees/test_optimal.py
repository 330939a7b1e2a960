import time
from functools import cache

import numpy as np
import pytest

import treehood
from treehood import OptimalTreeClassifier, TreeClassifier, TreehoodWarning
from treehood_lab import datasets


def enumerated(X, y, weights, is_category, split, depth, min_rows=1):
    """The least (mistakes, leaves) of any tree, by trying every one. A gap is -1."""

    def divisions(rows, column):
        values = sorted({X[row, column] for row in rows})
        if is_category[column] and split == "multiway":
            yield [{value} for value in values]
        elif is_category[column]:
            yield from ([{value}, set(values) - {value}] for value in values)
        else:
            present = [value for value in values if value >= 0]
            for cut in range(len(present) + 1):
                yield [{-1, *present[:cut]}, set(present[cut:])]
                yield [set(present[:cut]), {-1, *present[cut:]}]

    @cache
    def best(rows, depth):
        counts = np.bincount(y[list(rows)], weights[list(rows)])
        found = (counts.sum() - counts.max(), 1)
        for column in range(X.shape[1] if depth and found[0] else 0):
            for sides in divisions(rows, column):
                parts = [tuple(row for row in rows if X[row, column] in side) for side in sides]
                if len(parts) > 1 and min(map(len, parts)) >= min_rows:
                    below = [best(part, depth - 1) for part in parts]
                    found = min(found, tuple(map(sum, zip(*below, strict=True))))
        return found

    return best(tuple(range(len(y))), len(y) if depth is None else depth)


@pytest.mark.slow
@pytest.mark.parametrize("depth", [0, 1, 2, 3, 4, None])
@pytest.mark.parametrize("split", ["multiway", "one_vs_rest"])
def test_the_search_equals_enumeration(split, depth, either_way):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        n, is_category = rng.integers(5, 15 if depth is None else 24), rng.random(3) < 0.5
        X, y = rng.integers(-(seed % 2), 3, (n, 3)), rng.integers(2 + seed % 3 // 2, size=n)
        weights = rng.integers(1, 9, n) / 4 if seed % 4 > 1 else np.ones(n)
        table, columns = np.where(X < 0, np.nan, X), is_category.nonzero()[0].tolist()
        model = OptimalTreeClassifier(depth, categorical_split=split, categorical=columns)
        mistakes = weights[model.fit(table, y, weights).predict(table) != y].sum()
        assert (mistakes, model.n_leaves_) == enumerated(X, y, weights, is_category, split, depth)
        assert model.is_optimal_
        assert depth is None or model.depth_ <= depth


@pytest.mark.parametrize("n_classes", [2, 3, 6])
@pytest.mark.parametrize("depth", [2, 3])
def test_many_values_and_classes_equal_enumeration(depth, n_classes, either_way):
    """Numbers with no gaps, on which the last two levels skip the most cuts."""
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = rng.integers(14 if seed % 2 else 6, size=(18, 2))
        y = (X @ [2, 1] // 5 + (rng.random(18) < 0.3)) % n_classes
        weights = rng.integers(1, 5, 18) if seed > 2 else np.ones(18)
        model = OptimalTreeClassifier(depth).fit(X, y, weights)
        found = weights[model.predict(X) != y].sum(), model.n_leaves_
        assert found == enumerated(X, y, weights, [False] * 2, "multiway", depth)


def test_the_exercise():
    def written(node):
        if node.is_leaf:
            return node.prediction
        return f"{node.column}({', '.join(map(written, node.children))})"

    model = treehood.learner("optimal_tree").fit(*datasets.load("exercise").split_target())
    assert written(model.tree_.node(0)) == "B(A(+, -), C(-, +))"


@pytest.mark.parametrize(
    ("name", "expected"), [("tic-tac-toe", [216, 137]), ("kr-vs-kp", [198, 144]), ("vote", [12, 5])]
)
def test_the_mistakes_that_pystreed_finds(shared, name, expected):
    X, y = treehood.read_table(shared / "data" / "uci" / f"{name}.csv").split_target()
    models = [OptimalTreeClassifier(d, categorical_split="one_vs_rest").fit(X, y) for d in (3, 4)]
    assert [(model.predict(X) != y).sum() for model in models] == expected


def test_at_the_time_limit_it_is_no_worse_than_greedy(monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.integers(2, size=(300, 12)), rng.integers(2, size=300)
    clock = iter(range(10**9))
    monkeypatch.setattr(time, "monotonic", lambda: next(clock))  # a second passes at every look
    with pytest.warns(TreehoodWarning, match="time_limit of 200 s"):
        model = OptimalTreeClassifier(6, time_limit=200).fit(X, y)
    assert not model.is_optimal_
    assert model.score(X, y) > TreeClassifier(max_depth=6).fit(X, y).score(X, y)


def test_stopping_rules_limit_the_search():
    rng, beats_greedy, is_limited = np.random.default_rng(0), False, False
    for _ in range(6):
        X, y = rng.integers(4, size=(24, 3)), rng.integers(2, size=24)
        problem = X, y, np.ones(24), [False] * 3, "multiway", 3
        model = OptimalTreeClassifier(3, min_samples_leaf=3).fit(X, y)
        greedy = TreeClassifier(max_depth=3, min_samples_leaf=3).fit(X, y)
        found = (model.predict(X) != y).sum(), model.n_leaves_
        assert found == enumerated(*problem, min_rows=3)
        assert min(node.rows for node in model.tree_.walk()) >= 3
        beats_greedy |= model.score(X, y) > greedy.score(X, y)
        is_limited |= found > enumerated(*problem)
    assert beats_greedy
    assert is_limited


def test_a_shape_with_too_many_splits_is_refused():
    X, y = datasets.load("iris").split_target()
    with pytest.raises(treehood.SettingError, match="too many splits"):
        OptimalTreeClassifier(categorical_split="subset").fit(X, y)
