"""Under every gap rule, the engine grows, prunes and answers as the reference does."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treehood
from tests.core.trees.test_reference import cells, table
from tests.reference import tree as reference
from tests.reference.gaps import RULES
from tests.reference.pruning import upper_bound

pytestmark = pytest.mark.filterwarnings("ignore::treehood.TreehoodWarning")


@treehood.gap_rule()
def evenly(split):
    return np.ones_like(split.weights)


class Case:
    """A table with gaps and columns that resemble each other, and both sides' trees of it."""

    def __init__(self, seed, n_rows, gaps, criterion="gini", shape="multiway", least=1, depth=4):
        rng = np.random.default_rng(seed)
        self.is_category = kinds = rng.random(rng.integers(2, 5)) < 0.4
        X = rng.integers(4, size=(n_rows, len(kinds)))
        X = np.where(rng.random(X.shape) < 0.4, X[:, :1], X)
        self.y = np.where(rng.random(n_rows) < 0.3, rng.integers(3, size=n_rows), X[:, -1] % 3)
        self.X = np.where(kinds, X, X / 4 - 1)
        self.X[rng.random(X.shape) < rng.choice([0, 0.1, 0.3], len(kinds))] = np.nan
        self.weights = rng.choice([[1, 1, 1], [1, 2, 3], [1.1, 1.2, 2.3]][rng.integers(3)], n_rows)
        if (self.weights % 1).any():  # pessimistic pruning would rescale any other sum
            self.weights /= self.weights.mean()
        queries = np.vstack([self.X, table(rng, 30, kinds, 6) + ~kinds / 16])
        self.queries = np.where(rng.random(queries.shape) < 0.25, np.nan, queries)

        self.model = (
            treehood.TreeRegressor if criterion == "variance" else treehood.TreeClassifier
        )(
            criterion,
            categorical_split=shape,
            categorical=kinds.nonzero()[0].tolist(),
            gaps=evenly if gaps == "evenly" else gaps,
            min_samples_leaf=least,
            max_depth=depth,
        )
        rows = list(zip(cells(self.X), self.y.tolist(), self.weights.tolist(), strict=True))
        shapes = [shape if kind else "threshold" for kind in kinds]
        self.expected = reference.grow(rows, shapes, criterion, depth, least, gaps=gaps)

    def fit(self, **validation):
        weights = None if (self.weights == 1).all() else self.weights
        return self.model.fit(self.X, self.y, weights, **validation)

    def check(self, expected):
        ours, theirs = list(self.model.tree_.walk()), list(reference.walk(expected))
        assert [(n.column, len(n.children)) for n in ours] == [
            (f"x{n['column']}" if n["children"] else None, len(n["children"])) for n in theirs
        ]
        assert [n.rows for n in ours] == pytest.approx([n["rows"] for n in theirs])
        is_label = self.model.task == "classification"

        def value(node):
            if not is_label:
                return node["mean"]
            return np.array([node["shares"].get(label, 0) for label in self.model.classes_])

        mixed = [
            sum(share * value(node) for node, share in reference.spread(expected, row))
            for row in cells(self.queries)
        ]
        answers = (self.model.predict_proba if is_label else self.model.predict)(self.queries)
        assert answers == pytest.approx(np.array(mixed), abs=1e-9)


@pytest.mark.slow
@settings(max_examples=150)
@given(
    seed=st.integers(0, 2**32),
    n_rows=st.integers(2, 40),
    gaps=st.sampled_from(list(RULES)),
    criterion=st.sampled_from(["gini", "mutual_information", "variance"]),
    shape=st.sampled_from(["multiway", "one_vs_rest", "subset"]),
    least=st.sampled_from([1, 1, 2, 4]),
)
def test_growing_and_answering(either_way, **given):
    case = Case(**given)
    nodes = case.fit().tree_.walk()
    case.check(case.expected)
    scores = [node.get("score", 0) for node in reference.walk(case.expected)]
    assert [node.score for node in nodes] == pytest.approx(scores, abs=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("new_branches", [False, True])
@pytest.mark.parametrize("gaps", ["fractional", "evenly", "surrogates(1, divide=True)"])
def test_pessimistic_pruning(either_way, gaps, new_branches):
    n_raised = 0
    for seed in range(16):
        case = Case(seed, 60, gaps, shape=["multiway", "subset"][seed % 4 == 0], depth=5)
        charge = partial(upper_bound, confidence=0.25)
        expected, raised = reference.pessimistic(case.expected, charge, new_branches)
        case.model.set_params(pruning=f"pessimistic(new_branches={new_branches})")
        case.fit()
        case.check(expected)
        n_raised += raised
    assert n_raised, "no case raised a subtree"


def prune_by_cost(node, cost, price=0):
    """The subtree of least `cost(node as a leaf, whether it is one)` plus `price` for each leaf."""
    as_leaf = cost(node, True) + price
    below = [prune_by_cost(child, cost, price) for child in node["children"]]
    as_split = cost(node, False) + sum(total for _, total in below) if below else np.inf
    if as_leaf <= as_split + 1e-9:
        return node | {"children": []}, as_leaf
    return node | {"children": [child for child, _ in below]}, as_split


@pytest.mark.parametrize("gaps", ["fractional", "surrogates"])
@pytest.mark.parametrize("seed", range(4))
def test_pruning_by_training_error_counts_each_share(gaps, seed):
    case = Case(seed, 60, gaps, "variance", "subset")

    def error(node, is_leaf):
        rows = node["members"] if is_leaf else reference.gap_rules.divide(node)[1]
        return sum(weight * (y - node["mean"]) ** 2 for _, y, weight in rows) / case.weights.sum()

    case.model.set_params(pruning="cost_complexity(0.01, cost='error')")
    case.fit()
    case.check(prune_by_cost(case.expected, error, 0.01)[0])


@pytest.mark.parametrize("gaps", ["fractional", "surrogates"])
@pytest.mark.parametrize("seed", range(4))
def test_validation_rows_are_divided_too(gaps, seed):
    case, seen = Case(seed, 60, gaps, "variance"), []
    targets = np.arange(len(case.queries)) % 3.0

    @treehood.pruner(needs_validation=True)
    def watch(tree):
        seen.append(tree.sum_over_leaves(tree.validation_mistakes)[0])
        return []

    case.model.set_params(pruning=watch)
    case.fit(X_val=case.queries, y_val=targets)
    losses = [
        share * (y - node["mean"]) ** 2
        for row, y in zip(cells(case.queries), targets, strict=True)
        for node, share in reference.spread(case.expected, row)
    ]
    assert seen == pytest.approx([sum(losses)])
