"""A fault is planted for every check of every kind. That check must be the first to fail."""

import itertools
import json
import math
import sys
from functools import partial

import numpy as np
import pytest

import treehood
from treehood import criterion, distance, impurity, pruner, recipe, stopping_rule, tie_breaker, vote
from treehood.components.model_class import as_component
from treehood_lab.testing import cases, check
from treehood_lab.testing.subject import same

PLANTED = []
calls = itertools.count()


def planted(failing, *words):
    """The message must hold the words, which name the mistake or the smallest input."""

    def note(component):
        PLANTED.append((component, failing, words))
        return component

    return note


def plant(decorator, function, failing, *words):
    planted(failing, *words)(decorator(name="faulty")(function))


def declaring(decorator, **declared):
    return lambda name: decorator(name=name, **declared)


def gini(p):
    return 1 - (p**2).sum(axis=-1)


def gain(counts):
    return treehood.component("criterion", "treehood/gini").score(counts)


def l1(u, v):
    return np.abs(u - v).sum(axis=-1)


def l2(u, v):
    return np.sqrt(((u - v) ** 2).sum(axis=-1))


def doubled(values):
    values *= 2
    return values


@planted("absent_classes", "0 * log 0", "p = [1, 0]", "See line", "np.log2(p)")
@impurity()
def log_of_zero(p):
    return -(p * np.log2(p)).sum(axis=-1)


@planted("absent_classes", "0 * log 0", "p = [1, 0]")
@impurity()
def log_of_zero_by_hand(p):
    return -sum(share * math.log2(share) for share in p)


@planted("batch", "axis is missing", "axis=-1", "one number for a batch of 2", "np.sum(p**2)")
@impurity()
def no_axis(p):
    return 1 - np.sum(p**2)


@planted("batch", "axis is missing", "one at a time", "p.max()")
@impurity()
def one_axis_missing(p):
    return gini(p) * p.max()


@planted("batch", "np.where")
@impurity()
def with_if(p):
    return 0 if p.max(axis=-1) == 1 else gini(p)


@planted("sign", "sign is reversed", "minus sign", "counts = [[1, 0], [0, 1]]")
@impurity(strictly_concave=True)
def no_minus(p):
    return (p * np.log2(np.where(p > 0, p, 1))).sum(axis=-1)


@planted("runs", "not been written yet", "line")
@impurity()
def unwritten(p):
    raise NotImplementedError


@planted("inputs_unchanged", "changes its input")
@impurity()
def unlocks(p):
    p.setflags(write=True)
    return gini(doubled(p))


@planted("runs", "refuses every input", "never")
@impurity()
def refuses(p):
    raise treehood.SettingError("never")


plant(impurity, lambda p: gini(doubled(p)), "inputs_unchanged", "x = x / 2")
plant(impurity, lambda p: p[..., 0] * p[..., 2], "runs", "IndexError", "p = [0.5, 0.5]")
plant(impurity, lambda p: sys.exit(3), "runs", "sys.exit(3)")
plant(impurity, lambda p: "pure", "runs", "not a real number")
plant(impurity, lambda p: None, "shape", "return is missing")
plant(impurity, lambda p: p * (1 - p), "shape", "shape (2,); expected one number", "axis=-1")
plant(impurity, lambda p: gini(p) / (p[..., 0] - p[..., 1]), "finite", "division by zero")
plant(impurity, lambda p: gini(p) + np.random.random(), "repeatable", "rng")
plant(impurity, lambda p: p.sum(axis=-1), "sign", "No split scores more")
plant(
    declaring(impurity, strictly_concave=True),
    lambda p: 1 - p.max(axis=-1),
    *("strictly_concave", "Remove strictly_concave", "gains 0"),
)
plant(
    declaring(criterion, strictly_concave=True),
    lambda counts: np.abs(gain(counts)) ** 0.2 * (gain(counts) > 1e-12),
    *("strictly_concave", "moved either way"),
)
plant(
    declaring(impurity, symmetric=True),
    lambda p: p[..., 0] * (1 - p[..., 0]),
    *("symmetric", "another order"),
)
plant(
    declaring(impurity, symmetric=True),
    lambda p: gini(p) / p.shape[-1],
    *("symmetric", "one that is absent"),
)
plant(criterion, lambda counts: -gain(counts), "sign", "sign is reversed", "before minus after")
plant(criterion, lambda counts: gain(counts) - 1, "no_gain", "counts = [[1, 1], [1, 1]]")
plant(
    criterion,
    lambda counts: np.where(counts.max(axis=(-1, -2)) > 500, np.inf, gain(counts)),
    *("finite", "501"),
)
plant(
    declaring(criterion, statistics=lambda y: y * 1.0),
    lambda sums: sums.sum(axis=(-1, -2)),
    *("runs", "[row, statistic]"),
)
plant(
    declaring(criterion, statistics=lambda y, side: np.stack([side[:, 0], side[:, 0] * y], -1)),
    lambda sums: (sums[..., 1] / sums[..., 0]).var(axis=-1),
    *("finite", "0 / 0", "side = "),
)
plant(
    declaring(impurity, task="regression", statistics=lambda y: np.stack([y, y**2], -1)),
    lambda means: means[..., 0] ** 2 - means[..., 1],
    *("sign", "sign is reversed"),
)
plant(declaring(impurity, leaf_value=lambda sums: sums), gini, "in_a_model", "sum to 1")
plant(declaring(impurity, choose=lambda cuts: cuts.scores), gini, "in_a_model", "'score'")
plant(
    declaring(impurity, choose=lambda cuts: cuts.score - cuts.score.max()),
    gini,
    *("in_a_model", "cannot take a batch"),
)
plant(declaring(impurity, symmetric=lambda: 1 / 0), gini, "declarations", "ZeroDivisionError")

plant(stopping_rule, lambda node: doubled(node.counts)[..., 0] > 3, "inputs_unchanged")
plant(stopping_rule, lambda node: node.size < 3, "runs", "no field 'size'")
plant(stopping_rule, lambda node: node.validation_mistakes < 1, "runs", "needs_validation=True")
plant(stopping_rule, lambda node: node.counts > 3, "shape", "expected one number")
plant(stopping_rule, lambda node: node.depth / node.depth, "finite", "depth=0")
plant(stopping_rule, lambda node: node.rows < next(calls) % 7, "repeatable")
plant(stopping_rule, lambda node: node.rows < 5 or node.depth > 3, "batch", "np.where, &, |")
plant(stopping_rule, lambda node: node.depth - 3, "true_or_false", "-3")
plant(declaring(stopping_rule, min_branch_rows=0), lambda node: node.rows < 2, "in_a_model")

plant(pruner, lambda tree: doubled(tree.mistakes) > 0, "inputs_unchanged")
plant(pruner, lambda tree: tree.mistakes, "runs", "True or False for each", "y = [a, a]")
plant(pruner, lambda tree: tree.validation_mistakes > 0, "runs", "needs_validation=True")
plant(pruner, lambda tree: tree.depth == next(calls) % 5, "repeatable", "all rows")

plant(distance, lambda u, v: l1(doubled(u), v), "inputs_unchanged")
plant(distance, lambda u, v: l1(u[..., 1], v[..., 1]), "runs", "IndexError")
plant(distance, lambda u, v: np.abs(u - v), "shape", "axis=-1")
plant(distance, lambda u, v: (np.abs(u - v) / (u + v)).sum(-1), "finite", "u = [0], v = [0]")
plant(distance, lambda u, v: np.sqrt((u - v).sum(-1)), "finite", "np.abs missing")
plant(distance, lambda u, v: l1(u, v) + next(calls), "repeatable")
plant(distance, lambda u, v: np.abs(u - v).sum(), "batch", "axis is missing")
plant(distance, lambda u, v: np.exp(-l1(u, v)), "sign", "sign is reversed")
plant(distance, lambda u, v: (u - v).sum(axis=-1), "sign", "np.abs")
plant(declaring(distance, gaps=True), l1, "gaps", "gaps=True", "u = [nan]")
plant(
    declaring(distance, categories=True, learn=lambda columns: {"n": len(columns[0].categories)}),
    lambda u, v, learned: np.where((learned["n"] > 0) & (u[..., 0] < 0), np.nan, l1(u, v)),
    *("categories", "u = [-1]"),
)
metric = declaring(distance, metric=True)
plant(metric, lambda u, v: l2(u, v) ** 2, "metric", "metric=True", "triangle inequality", "= 4")
plant(metric, lambda u, v: (np.abs(u - v) ** 0.9).sum(-1) ** (1 / 0.9), "metric", "triangle")
plant(metric, lambda u, v: l1(u, v) + 1, "metric", "1 from itself")
plant(metric, lambda u, v: l1(u, v) + (u > v).sum(axis=-1), "metric", "not symmetric")
plant(declaring(distance, minkowski=1), l2, "minkowski", "minkowski=1", "true neighbours")
plant(declaring(distance, minkowski=2.2), l2, "minkowski", "minkowski=2.2")
plant(declaring(distance, minkowski=0), l2, "minkowski", "above 0")
plant(declaring(distance, minkowski=1), lambda u, v: np.minimum(l1(u, v), 2), "minkowski")
plant(
    declaring(distance, minkowski=1, learn=lambda X: {"spread": X.std(axis=0)}),
    lambda u, v, learned: l1(u / learned["spread"], v / learned["spread"]),
    *("minkowski", "transform"),
)
plant(
    declaring(distance, minkowski=1, transform=lambda X: X - X.mean(axis=0)),
    l1,
    *("minkowski", "each row treated alone"),
)
plant(declaring(distance, learn=lambda X: X.std(axis=0)), l1, "runs", "expected a dict")
plant(declaring(distance, learn=lambda X: {"unit": "cm"}), l1, "runs", "cannot be saved")


def learn_a_marked_tree(X):
    tree = treehood.TreeRegressor().fit(np.eye(2), [0, 1])
    tree.stretch = 2  # no file holds this
    return {"tree": tree}


def stretched(u, v, learned):
    return l1(u, v) * getattr(learned["tree"], "stretch", 1)


plant(declaring(distance, learn=learn_a_marked_tree), stretched, "learned", "saved and loaded")
plant(declaring(distance, learn=lambda X: {"row": X[15]}), l1, "in_a_model", "out of bounds")

plant(vote, lambda neighbors: doubled(neighbors.distances), "inputs_unchanged")
plant(vote, lambda neighbors: neighbors.distance, "runs", "Did you mean 'distances'")
plant(vote, lambda neighbors: 1, "shape", "one number; expected shape (1,)")
plant(vote, lambda n: n.distances / n.distances, "finite", "distances=[0.]")
plant(vote, lambda n: np.random.random(n.rank.shape), "repeatable")
plant(vote, lambda n: n.distances.max() - n.distances, "batch", "axis is missing")
plant(vote, lambda n: -n.distances, "sign", "0 or more", "distances=[1.]")
plant(vote, lambda n: 1 / (n.rank + n.rank.shape[-1]), "padding", "multiplicity")
plant(vote, lambda n: n.rank * (1 if n.rank.shape[0] < 25 else next(calls) % 3), "in_a_model")

plant(tie_breaker, lambda tie: doubled(tie.index), "inputs_unchanged")
plant(tie_breaker, lambda tie: tie.names, "runs", "could not convert")
plant(tie_breaker, lambda tie: tie.prior.argmax(axis=-1), "shape", "one value for each")
plant(tie_breaker, lambda tie: tie.parent / tie.parent, "finite", "in a tree")
plant(tie_breaker, lambda tie: np.random.random(tie.tied.shape), "repeatable")
plant(tie_breaker, lambda tie: tie.index[::-1], "batch", "leading axes")
plant(tie_breaker, lambda tie: tie.index * (np.nan if "x0" in tie.names else 1), "in_a_model")


class First(treehood.Estimator):
    """Answers every row with the first label."""

    def __init__(self, k=1):
        self.k = k

    def fit(self, X, y):
        self.y_ = y
        return self

    def predict(self, X):
        return np.repeat(self.y_[:1], len(X))


def estimator(**methods):
    return lambda task, **settings: type("Faulty", (First,), methods)(**settings)


shared = First()
plant(recipe, estimator(fit=lambda self, X, y: doubled(X)), "inputs_unchanged")
plant(recipe, lambda task: treehood.TreeClassifier, "runs")
plant(recipe, estimator(fit=lambda self, X, y: None), "runs", "return self")
plant(recipe, estimator(predict=lambda s, X: np.random.choice(s.y_, len(X))), "repeatable")
plant(recipe, estimator(predict=lambda self, X: self.y_[0]), "predictions", "for each row")
plant(recipe, estimator(predict=lambda self, X: np.zeros(len(X))), "predictions", "labels")
plant(recipe, estimator(predict_proba=lambda self, X: X[:, :2]), "predictions", "sum to 1")
plant(recipe, estimator(predict=lambda self, X: np.resize(self.y_, len(X))), "batch", "alone")
plant(recipe, lambda task, **settings: First(), "settings", "ignores a setting", "k=2")
plant(recipe, lambda task: First(), "settings", "**settings")
plant(recipe, lambda task, **settings: shared, "settings", "same estimator twice")


def halves(values):
    return (values.x > np.median(values.x, axis=-1, keepdims=True))[..., None, :]


shape, of_categories = treehood.split_shape, partial(treehood.split_shape, columns="category")
plant(shape, lambda values: halves(values)[..., 1:], "runs", "[..., candidate, value]")
plant(shape, lambda values: values.x.sort(), "inputs_unchanged", "changes its input")
plant(of_categories, lambda values: np.random.random(halves(values).shape) < 0.5, "repeatable")
plant(shape, lambda values: (values.x > values.x.mean())[..., None, :], "batch", "axis=-1")
plant(shape, lambda values: halves(values) * 0, "splits", "two branches")
plant(partial(shape, every_threshold=True), halves, "every_threshold", "Remove every_threshold")


class Mean(treehood.Model):
    task = "regression"

    def __init__(self, shift=0):
        self.shift = shift

    def fit(self, X, y, sample_weight=None):
        self.mean_ = float(np.mean(y)) + self.shift
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)

    def get_state(self):
        return {"mean": self.mean_}

    def set_state(self, state):
        self.mean_ = state["mean"]


def plant_model(failing, *words, **methods):
    made = treehood.model()(type("Faulty", (Mean,), methods))
    planted(failing, *words)(as_component(made))


def drifting_fit(self, X, y):
    Mean.fit(self, X, y)
    self.shift += 1
    return self


plant_model("runs", "KeyError", predict=lambda self, X: {}["x"])
plant_model("inputs_unchanged", fit=lambda self, X, y: X.sort())
plant_model("repeatable", predict=lambda self, X: np.random.random(len(X)))
plant_model("predictions", "for each row", predict=lambda self, X: self.mean_)
plant_model("batch", "alone", predict=lambda self, X: np.arange(len(X)) * 1.0)
plant_model("saved", "once saved", get_state=lambda self: {"mean": round(self.mean_)})
plant_model("saved", "does not come back", get_state=lambda self: {"mean": len})
plant_model("refit", "earlier fit", fit=drifting_fit)


def by_sorting(points, pick=lambda order, k: order[:, :k]):
    def search(queries, k):
        return pick(np.linalg.norm(queries[:, None] - points, axis=-1).argsort(axis=1), k)

    return search


def at_random(order, k):
    return np.random.permutation(order.T).T[:, :k]


index = treehood.index
plant(index, lambda points: points, "runs", "expected a function")
plant(index, lambda points: points.sort(), "inputs_unchanged")
plant(index, lambda points: by_sorting(points, at_random), "repeatable")
plant(index, lambda points: by_sorting(points, lambda order, k: order[:, -k:]), "finds", "reversed")
plant(partial(index, exact=True), by_sorting, "exact", "p = ", "minkowski=[2]")
plant(partial(index, radius=True, minkowski=[2]), by_sorting, "radius", "ties=True")


def rows_of(file):
    return [json.loads(line) for line in file]


reader = partial(treehood.reader, suffixes=[".jsonl"])
plant(reader, lambda file: [row["x"] for row in rows_of(file)], "runs", "KeyError")
plant(treehood.reader, lambda file: sys.exit(0), "runs", "sys.exit")
plant(reader, lambda file: np.random.permutation(rows_of(file)).tolist(), "repeatable")
plant(reader, lambda file: rows_of(file)[1:], "cells", "every row")
plant(reader, lambda file, options: rows_of(file)[: options.rows], "chunks")
plant(partial(reader, recognises=lambda head: head[0] == 123), rows_of, "recognises", "b''")
plant(partial(reader, recognises=lambda head: True), rows_of, "recognises", "plain CSV")


def refuses_all(model):
    raise treehood.SettingError("Not this one.")


exporter = treehood.exporter
plant(exporter, lambda model: 3, "runs", "expected text or bytes")
plant(exporter, lambda model: str(model.tree_), "runs", "AttributeError")
plant(exporter, refuses_all, "runs", "refuses every input")
plant(exporter, lambda model: str(next(calls)), "repeatable")
plant(exporter, lambda model: model.set_params(random_state=5).task, "model_unchanged")
plant(exporter, lambda model: str(model.get_params().get("criterion")), "saved", "treehood/")

plant(
    declaring(
        treehood.leaf, task="regression", answer=lambda stored, X: stored[:, 0] + np.sqrt(X[:, 1])
    ),
    lambda y, weights: np.where(weights > 0, y, np.inf).min(axis=-1)[..., None],
    *("answer", "-99"),
)

gap_rule, constraint = treehood.gap_rule, treehood.constraint
plant(gap_rule, lambda split: -split.weights, "runs")
plant(gap_rule, lambda split: split.weights.sort(), "inputs_unchanged")
plant(gap_rule, lambda split: np.random.random(split.weights.shape), "repeatable")
plant(gap_rule, lambda split: split.weights == split.weights.max(), "batch", "axis=-1")
plant(constraint, lambda node: node.depth < 2, "runs", "shape")
plant(constraint, lambda node: node.used.fill(True), "inputs_unchanged")
plant(constraint, lambda node: np.random.random(node.used.shape) < 0.5, "repeatable")
plant(constraint, lambda node: node.used | (node.used.sum() < 2), "batch", "axis=-1")

leaf = partial(treehood.leaf, task="regression")
plant(leaf, lambda y, weights: None, "runs", "None")
plant(leaf, lambda y, weights: y.sort(), "inputs_unchanged")
plant(leaf, lambda y, weights: np.random.random(y.shape[:-1]), "repeatable")
plant(leaf, lambda y, weights: (y * weights).sum() / weights.sum(), "batch", "axis=-1")
plant(leaf, lambda y, weights: y.mean(axis=-1), "padding", "weight 0")
plant(partial(tie_breaker, prefers_first=True), lambda tie: tie.index, "prefers_first")
plant(partial(impurity, squared_error=True), lambda p: 1 - p.max(axis=-1), "squared_error")
plant(partial(vote, uses_labels=False), lambda neighbors: 1 + neighbors.labels, "uses_labels")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("component", "failing", "words"), PLANTED, ids=[f"{c.kind}-{name}" for c, name, _ in PLANTED]
)
def test_a_planted_fault_is_caught_and_named(component, failing, words, own_registry):
    report = check(component)
    assert not report.passed
    fault = report.results[0].faults[0]
    assert fault.check == failing
    assert fault.advice
    assert [word for word in words if word not in str(fault)] == []


def test_every_check_of_every_kind_has_a_planted_fault():
    names = (case.name for case in cases(*treehood.plugins()))
    made = {(name.partition(":")[0], name.rpartition("-")[2]) for name in names}
    assert made - {(component.kind, failing) for component, failing, _ in PLANTED} == set()


def test_only_the_order_of_a_trees_branches_is_forgiven():
    def printed(*branches):
        lines = ["all rows"]
        for mark, below, (test, left, right) in zip("|`", "| ", branches, strict=True):
            lines += [f"{mark}-- {test}", f"{below}   |-- {left}", f"{below}   `-- {right}"]
        return "\n".join(lines)

    tree = printed(("a", "p -> yes", "q -> no"), ("b", "p -> no", "q -> yes"))
    assert same(tree, printed(("b", "q -> yes", "p -> no"), ("a", "p -> yes", "q -> no")))
    assert not same(tree, printed(("b", "p -> yes", "q -> no"), ("a", "p -> no", "q -> yes")))
    assert not same("first row\nsecond row", "second row\nfirst row")


@pytest.mark.slow
@pytest.mark.parametrize("skips_padding", [True, False])
def test_a_leaf_is_tried_with_as_much_padding_as_rows(skips_padding):
    @treehood.leaf(task="regression")
    def lower_median(y, weights, X):
        assert X.shape[:-1] == y.shape
        order = np.where((weights > 0) | (not skips_padding), y, np.inf).argsort(axis=-1)
        below = np.take_along_axis(weights, order, -1).cumsum(axis=-1)
        place = (below < below[..., -1:] / 2).sum(axis=-1, keepdims=True)
        place = np.minimum(place, (weights > 0).sum(axis=-1, keepdims=True) - 1)
        return np.take_along_axis(y, np.take_along_axis(order, place, -1), -1)[..., 0]

    faults = check(lower_median).results[0].faults
    assert [fault.check for fault in faults] == ([] if skips_padding else ["padding"])
