"""How often the studies' 95% intervals hold the truth, on tables drawn from known populations.

The truth is what the folds' models score on fresh rows, on average.
"""

import warnings

import attrs
import numpy as np

import treehood
from tests.benchmarks.harness import Row
from treehood_lab.studies.intervals import interval
from treehood_lab.studies.learner import Learner
from treehood_lab.studies.metrics import choose
from treehood_lab.studies.problem import prepare

OF_LABELS = "error", "balanced_accuracy", "f1", "auc", "log_loss"
LEARNERS = "tree(max_depth=2)", "knn(k=5)", "tree"


@attrs.frozen
class Population:
    """Two noisy columns that tell the target. `shares` are the classes', or None in regression."""

    rows: int
    shares: tuple[float, ...] | None
    splits: dict = attrs.field(factory=dict)
    group_size: int = 1
    """The rows of a group share half of their noise's variance."""
    fresh_rows: int = 3000
    skewed: bool = False
    """The regression target is log-normal, so a few rows hold most of the squared error."""

    def draw(self, n, rng, group_size):
        group = np.arange(n) // group_size
        noise = (rng.normal(size=(n, 2)) + rng.normal(size=(n, 2))[group]) / np.sqrt(2)
        if self.shares is None:
            y = rng.normal(size=n)
        else:
            y = rng.choice(len(self.shares), n, p=self.shares)
        table = {
            "a": 1.5 * y + noise[:, 0],
            "b": y + noise[:, 1],
            "y": np.exp(y) if self.skewed else y,
        }
        if "time" in self.splits:
            table["time"] = np.arange(n)
        return table | ({"group": group} if group_size > 1 else {})


POPULATIONS = {
    "30 rows": Population(30, (0.5, 0.5)),
    "200 rows": Population(200, (0.5, 0.5)),
    "60 rows, 10% rare": Population(60, (0.9, 0.1)),
    "300 rows, 5% rare": Population(300, (0.95, 0.05)),
    "90 rows, 3 uneven classes": Population(90, (0.6, 0.3, 0.1)),
    "30 of 100 rows held out, 20% rare": Population(100, (0.8, 0.2), {"holdout": 0.3}),
    "60 rows, 5 folds 3 times": Population(60, (0.7, 0.3), {"folds": 5, "repeats": 3}),
    "8 groups of 15 rows": Population(120, (0.7, 0.3), {"group": "group"}, 15),
    "regression, 30 rows": Population(30, None),
    "regression, 200 rows": Population(200, None),
    # These had no part in setting the intervals' allowance for overlapping folds.
    "20 rows, leave-one-out": Population(20, (0.6, 0.4), {"folds": "loo"}, fresh_rows=1000),
    "100 rows in order of time": Population(100, (0.7, 0.3), {"time": "time", "folds": 4}),
    "regression, 100 rows, log-normal": Population(100, None, skewed=True),
}


def trial(population, learner, seed):
    """For one table, by metric: the interval, and the truth. Each fold is fitted once for all."""
    rng = np.random.default_rng(seed)
    table = population.draw(population.rows, rng, population.group_size)
    while population.shares and np.bincount(table["y"], None, len(population.shares)).min() < 2:
        table = population.draw(population.rows, rng, population.group_size)
    fresh = population.draw(population.fresh_rows, rng, 1)
    y = fresh.pop("y")
    task = "classification" if population.shares else "regression"
    problem, folds, _ = prepare(table, [task], {"target": "y", "task": task} | population.splits)
    predicted, shares = [], []  # for each fold: of its held-out rows, and of the fresh ones
    for fold in folds:
        train, asked = problem.data.take(fold.train), (problem.held.take(fold.test).X, fresh)
        model = Learner.of(learner, {}).build(task, seed).fit(train.X, train.y)
        predicted.append([model.predict(X) for X in asked])
        if population.shares:
            places = np.eye(len(population.shares))[model.classes_]
            shares.append([model.predict_proba(X) @ places for X in asked])
    found = {}
    for name in OF_LABELS if population.shares else ("rmse", "mae"):
        if name == "auc" and problem.splits.is_leave_one_out:
            continue
        own = attrs.evolve(problem, metric=choose(name, task, y, problem.classes))
        held, new = zip(*(shares if own.metric.probabilities else predicted), strict=True)
        scores = [
            own.scorer.score(own.held.y[f.test], a, None) for f, a in zip(folds, held, strict=True)
        ]
        truth = own.scorer.combine([own.scorer.score(y, answers, None) for answers in new])
        found[name] = *interval(own, folds, held, own.scorer.combine(scores)), truth
    return found


def coverage(population, tables):
    """By metric: the share of the intervals that held the truth, and of tables that had none."""
    with warnings.catch_warnings(action="ignore", category=treehood.TreehoodWarning):
        trials = [trial(population, LEARNERS[n % len(LEARNERS)], n) for n in range(tables)]
    found = {}
    for name in trials[0]:
        low, high, truth = np.transpose([one[name] for one in trials])
        given = ~np.isnan(low)
        found[name] = ((low <= truth) & (truth <= high))[given].mean(), 1 - given.mean()
    return found


def run():
    for title, population in POPULATIONS.items():
        for name, (covered, none) in coverage(population, 150).items():
            note = f"no interval on {none:.0%} of the tables" * bool(none)
            yield Row(f"{name}: {title}", "share of intervals that cover", covered, 0.9, note=note)
