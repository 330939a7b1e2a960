"""Probabilities and costs, on the stored folds of the tables in ../shared/data."""

import sys
import warnings

import numpy as np

import treehood
from tests.benchmarks.accuracy import DATA, peers, table
from tests.benchmarks.harness import Row

COSTS = {"bad": {"good": 5}}


def rare_event(seed, n):
    """Eight columns, four of which move the log odds of an event that 9% of the rows have."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 8))
    risk = 0.7 * X[:, 0] + 0.5 * X[:, 1] + 0.6 * (X[:, 2] > 0.5) * (X[:, 3] > 0)
    risk += rng.logistic(size=n)
    return X, np.where(risk > np.quantile(risk, 0.91), "event", "none")


def cross_validate(model, X, y, folds):
    """Each row's held-out probabilities and label."""
    classes, X = np.unique(y), treehood.as_table(X)
    shares, labels = np.zeros((len(y), len(classes))), y.copy()
    with treehood.inner_fits(y):
        for held in (folds == fold for fold in np.unique(folds)):
            model.fit(X.take(~held), y[~held])
            known, new = np.ix_(held, classes.searchsorted(model.classes_)), X.take(held)
            shares[known], labels[held] = model.predict_proba(new), model.predict(new)
    return shares, labels


def judge(model, X, y, folds):
    """Log loss, clipped at 0.001; and AUC, averaged over the folds and then the classes."""
    shares, codes = cross_validate(model, X, y, folds)[0], np.unique(y, return_inverse=True)[1]
    aucs = [treehood.auc_by_class(codes[folds == f], shares[folds == f]) for f in np.unique(folds)]
    loss = -np.log(shares[np.arange(len(y)), codes].clip(0.001)).mean()
    return float(loss), float(np.ma.masked_invalid(aucs).mean(axis=0).mean())


def price(model, X, y, folds):
    """An applicant's mean cost, and mean probability of being bad."""
    shares, labels = cross_validate(model, X, y, folds)
    return float(np.mean((labels != y) * np.where(y == "bad", 5, 1))), float(shares[:, 0].mean())


def stored(name):
    return *table("uci", name), np.loadtxt(DATA / "uci" / f"{name}.folds", int)


def run():
    shallow = treehood.TreeClassifier(max_depth=3)
    for n in 1000, 5000:
        tables = [(*rare_event(seed, n), np.arange(n) % 3) for seed in range(5)]
        theirs = np.mean([judge(shallow, *one)[1] for one in tables])
        for metric in "auc", "log_loss":
            model = treehood.learner("tuned_tree", metric=metric)
            ours = np.mean([judge(model, *one)[1] for one in tables])
            yield Row(
                f"tuned_tree by {metric}, AUC on a 9% event in {n:,} rows",
                "a tree of depth 3, points ahead",
                100 * (ours - theirs),
                target=0,
                note=f"{ours:.3f} against {theirs:.3f}",
            )
    if not DATA.is_dir():
        print("decisions: the rest is skipped, since there is no ../shared/data", file=sys.stderr)
        return

    for metric in "error", "log_loss":
        model = treehood.learner("tuned_tree", metric=metric, costs=COSTS)
        cost, bad = price(model, *stored("credit-g"))
        work, note = f"tuned_tree by {metric} on credit-g", f"mean P(bad) {bad:.3f}"
        yield Row(work, "an applicant's cost", cost, target=0.6, at_most=True, note=note)

    sets, models = peers("classification"), ("tuned_tree(metric='log_loss')", "c45")
    with warnings.catch_warnings(action="ignore", category=treehood.TreehoodWarning):
        found = [[judge(treehood.learner(m), *stored(name)) for m in models] for name in sets]
    (loss, auc), (their_loss, their_auc) = np.mean(found, axis=0)
    work, n_better = f"tuned_tree by log_loss, {len(sets)} tables", sum(a < b for a, b in found)
    note = f"{loss:.3f} against {their_loss:.3f}; lower on {n_better}"
    yield Row(work, "mean log loss over c45's", loss / their_loss, 0.7, note=note, at_most=True)
    note = f"{auc:.3f} against {their_auc:.3f}"
    yield Row(work, "c45's mean AUC, points ahead", 100 * (auc - their_auc), 2, note=note)
