"""The learners that need no settings: on the stored folds of ../shared/data, and on other tables.

Their lists were drawn up with the stored folds in view, so the other tables are the fairer test.
"""

import csv
import sys
import time

import numpy as np
from joblib import Parallel, delayed
from sklearn import datasets
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import treehood
from tests.benchmarks.accuracy import DATA, cross_validated, peers, table
from tests.benchmarks.harness import Row, timed

STORED = {"tuned_tree": ("rpart_full", "rpart", 0.855), "tuned_knn": ("ibk5", "IBk, k=5", 0.865)}
GRIDS = {
    "tuned_tree": GridSearchCV(
        DecisionTreeClassifier(random_state=0),
        {"criterion": ["gini", "entropy"], "ccp_alpha": [0, 0.001, 0.003, 0.01, 0.03]},
    ),
    "tuned_knn": GridSearchCV(
        make_pipeline(StandardScaler(), KNeighborsClassifier()),
        {"kneighborsclassifier__n_neighbors": [1, 3, 5, 7, 11, 15, 23, 35]}
        | {"kneighborsclassifier__weights": ["uniform", "distance"]},
    ),
}


def others():
    for name in "wine", "breast_cancer", "digits":
        yield getattr(datasets, f"load_{name}")(return_X_y=True)
    yield datasets.make_classification(1000, 20, n_informative=5, flip_y=0.1, random_state=0)
    yield datasets.make_moons(600, noise=0.3, random_state=0)
    yield datasets.make_hastie_10_2(1000, random_state=0)


def with_blanks(name):
    """tuned_tree's accuracy on intact test rows, and with a quarter of their cells blank."""
    X, y = table("uci", name)
    folds = np.loadtxt(DATA / "uci" / f"{name}.folds", int)
    schema, cells = X.encode()
    is_blank = np.random.default_rng(0).random(cells.shape) < 0.25
    blanked, right = schema.decode(np.where(is_blank, np.nan, cells)), np.zeros(2)
    for is_held in (folds == fold for fold in range(10)):
        model = treehood.learner("tuned_tree").fit(X.take(~is_held), y[~is_held])
        right += [(model.predict(one.take(is_held)) == y[is_held]).sum() for one in (X, blanked)]
    return right / len(y)


def gaps():
    with (DATA / "peers-gaps.csv").open() as file:
        sets = list(csv.DictReader(file))
    intact, blanked = np.mean(
        Parallel(-1)(delayed(with_blanks)(row["set"]) for row in sets), axis=0
    )
    for ours, peer, rows, against, target in (
        (blanked, "rpart_full_gaps", "a quarter of the cells blank", "rpart", 0),
        (intact, "treehood_tuned_tree", "intact rows", "itself without surrogates", -0.2),
    ):
        theirs = np.mean([float(row[f"{peer}_acc"]) for row in sets])
        work, note = f"tuned_tree, {len(sets)} tables, {rows}", f"{ours:.2%} against {theirs:.2%}"
        yield Row(work, f"{against}, points ahead", 100 * (ours - theirs), target, note=note)


def run():
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    for name, grid in GRIDS.items():
        ours, theirs = (
            np.mean(
                [cross_val_score(model, *pair, cv=folds, n_jobs=-1).mean() for pair in others()]
            )
            for model in (treehood.learner(name), grid)
        )
        against = "a scikit-learn grid search, points ahead"
        note = f"{ours:.2%} against {theirs:.2%}"
        yield Row(f"{name}, 6 other tables", against, 100 * (ours - theirs), note=note)
    if not DATA.is_dir():
        print("tuned: the rest is skipped, since there is no ../shared/data", file=sys.stderr)
        return

    yield from gaps()
    sets = peers("classification")
    for name, (peer, title, target) in STORED.items():
        found = Parallel(-1)(delayed(cross_validated)(name, one) for one in sets)
        accuracy, leaves = np.mean(found, axis=0)
        theirs = np.mean([float(row[f"{peer}_acc"]) for row in sets.values()])
        note = f"{accuracy:.2%} against {theirs:.2%}" + f"; {leaves:.1f} leaves" * bool(leaves)
        work, against = f"{name}, mean accuracy on {len(sets)} tables", f"{title}, points ahead"
        yield Row(
            work, against, 100 * (accuracy - theirs), round(100 * (target - theirs), 2), note=note
        )

        peer = "rpart_full" if name == "tuned_tree" else "sk_knn5"
        ratios = {
            one: float(row[f"{peer}_rmse"]) / cross_validated(name, one, "regression")[0]
            for one, row in peers("regression").items()
        }
        note = ", ".join(f"{one} {ratio:.2f}" for one, ratio in ratios.items())
        mean = np.exp(np.log(list(ratios.values())).mean())
        yield Row(f"{name}, 4 regression tables", f"{peer}, its RMSE over ours", mean, note=note)

        for one in "credit-g", "adult":
            X, y = table("uci", one)
            seconds, plain = (
                timed(lambda m=model, X=X, y=y: m.fit(X, y).predict(X), 2, time.perf_counter)[0]
                for model in (treehood.learner(name), treehood.learner(name.partition("_")[2]))
            )
            work = f"{name}, fit and predict on {one}, {len(y):,} rows"
            yield Row(
                work, "times the plain learner's time", seconds / plain, note=f"{seconds:.1f} s"
            )
