"""The course learners give the handouts' figures."""

import numpy as np
import pytest

import treehood

# Leaves, training mistakes and test mistakes, by depth from 0.
CMU = {
    "small": [(1, 14, 16), (2, 6, 8), (4, 6, 8), (4, 6, 8)],
    "heart": [
        *[(1, 98, 39), (2, 43, 27), (4, 43, 32), (8, 28, 17), (15, 25, 25), (24, 17, 25)],
        *[(35, 16, 24), (43, 14, 25), (47, 14, 25), (47, 14, 25)],
    ],
}


@pytest.fixture
def cmu(shared):
    return shared / "course" / "cmu-trees"


@pytest.fixture
def pomona(shared):
    return shared / "course" / "pomona"


def read(path):
    return treehood.read_table(path).split_target()


def mistakes(model, X, y):
    return int((model.predict(X) != y).sum())


@pytest.mark.parametrize("name", CMU)
def test_cmu_figures_at_every_depth(cmu, name):
    train, test = read(cmu / f"{name}_train.tsv"), read(cmu / f"{name}_test.tsv")
    depths = [*range(len(CMU[name])), 100]
    models = [treehood.learner("cmu_tree", max_depth=depth).fit(*train) for depth in depths]
    found = [(model.n_leaves_, mistakes(model, *train), mistakes(model, *test)) for model in models]
    assert found == [*CMU[name], CMU[name][-1]]


@pytest.mark.parametrize(
    ("name", "depth", "file"),
    [("small", 2, "small_2_tree.txt"), ("heart", 3, "heart_3_tree.computed.txt")],
)
def test_cmu_printed_trees(cmu, name, depth, file):
    def line(node):
        counts = f"[{node.counts[0]:g} 0/{node.counts[1]:g} 1]"
        if node.parent is None:
            return counts
        value = int(node.condition.operator == ">")
        return f"{'| ' * node.depth}{node.parent.column} = {value}: {counts}"

    model = treehood.learner("cmu_tree", max_depth=depth).fit(*read(cmu / f"{name}_train.tsv"))
    assert list(map(line, model.tree_.walk())) == (cmu / file).read_text().splitlines()


def test_cmu_labels_and_metrics(cmu):
    model = treehood.learner("cmu_tree", max_depth=3).fit(*read(cmu / "small_train.tsv"))
    metrics = []
    for part in "train", "test":
        X, y = read(cmu / f"small_{part}.tsv")
        labels = (cmu / f"small_3_{part}_labels.txt").read_text().split()
        assert list(map(str, model.predict(X))) == labels
        metrics.append(f"error({part}): {1 - model.score(X, y):.6f}")
    assert metrics == (cmu / "small_3_metrics.txt").read_text().splitlines()


@pytest.mark.parametrize(("name", "figures"), [("small", (1, 0.5)), ("heart", (0.999711, 0.49))])
def test_cmu_inspection(cmu, name, figures):
    decisions = []
    with treehood.listen(treehood.NodeDecision, decisions.append):
        treehood.learner("cmu_tree", max_depth=1).fit(*read(cmu / f"{name}_train.tsv"))
    root = decisions[0]
    assert (round(root.impurity, 6), root.node.mistakes / root.node.rows) == figures


@pytest.mark.parametrize(("name", "depth", "expected"), [("small", 0, 12), ("heart", 2, 27)])
def test_cmu_with_votes_tied_the_other_way(cmu, name, depth, expected):
    model = treehood.learner("cmu_tree", max_depth=depth, label_ties="first")
    model.fit(*read(cmu / f"{name}_train.tsv"))
    assert mistakes(model, *read(cmu / f"{name}_test.tsv")) == expected


@pytest.mark.parametrize("learner", ["cmu_tree", "pomona_tree"])
def test_the_first_of_equal_columns_wins(learner):
    X = {"weak": [0, 1, 1, 1], "z": [0, 0, 1, 1], "a": [1, 1, 0, 0]}
    assert treehood.learner(learner).fit(X, [0, 0, 1, 1]).tree_.node(0).column == "z"


def pomona_by_depth(X, y, depths):
    return [treehood.learner("pomona_tree", max_depth=depth).fit(X, y) for depth in range(depths)]


def test_pomona_default(pomona):
    def written(node):
        if node.is_leaf:
            return f"predict={node.prediction:.1f}"
        return f"({node.column} {' '.join(map(written, node.children))})"

    X, y = read(pomona / "default.csv")
    models = pomona_by_depth(X, y, 4)
    assert [mistakes(model, X, y) for model in models] == [3, 3, 1, 0]
    assert written(models[-1].tree_.node(0)) == (
        "(homeowner (married (income predict=-1.0 predict=1.0) predict=-1.0) predict=-1.0)"
    )


def test_pomona_titanic(pomona):
    X, y = read(pomona / "titanic-train.csv")
    models = pomona_by_depth(X, y, 7)
    assert [mistakes(model, X, y) for model in models] == [290, 157, 157, 157, 155, 149, 145]
    assert [model.n_leaves_ for model in models] == [1, 2, 4, 8, 16, 30, 51]


def test_pomona_single_splits(pomona):
    X, y = read(pomona / "titanic-train.csv")
    stump = treehood.learner("pomona_tree", max_depth=1)
    found = [mistakes(stump.fit(X.select([name]), y), X, y) for name in X.names]
    assert found == [232, 157, 290, 290, 275, 274]


@pytest.mark.parametrize(("file", "expected"), [("default.csv", 3), ("titanic-train.csv", 157)])
def test_pomona_when_a_split_must_improve(pomona, file, expected):
    X, y = read(pomona / file)
    assert (
        mistakes(treehood.learner("pomona_tree", stopping="min_gain").fit(X, y), X, y) == expected
    )


def test_pomona_tied_votes_take_the_parents_majority():
    X = np.array([[0], [0], [1], [1], [1]])
    for majority in -1, 1:
        model = treehood.learner("pomona_tree").fit(X, [-1, 1, majority, majority, majority])
        assert model.predict([[0]]).tolist() == [majority]
