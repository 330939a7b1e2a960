"""c45 and cart beside J48 and rpart, on the stored folds of the tables in ../shared/data."""

import csv
import json
import sys
from pathlib import Path

import numpy as np

import treehood
from tests.benchmarks.harness import Row

DATA = Path(__file__).parents[3] / "shared" / "data"

PAIRS = {
    "c45": ("j48", "J48"),
    "cart": ("rpart_full", "rpart"),
    "cart(cost='error')": ("rpart_full", "rpart"),
}


def table(folder, name):
    """X and y, with the columns that the folder's schema lists read as categories."""
    schema = json.loads((DATA / folder / "schema.json").read_text())[name]
    read = treehood.read_table(
        DATA / folder / f"{name}.csv", categorical=schema["categorical"], missing=()
    )
    return read.split_target(schema["target"])


def peers(task):
    with (DATA / "peers.csv").open() as file:
        return {row["set"]: row for row in csv.DictReader(file) if row["task"] == task}


def cross_validated(learner, name, task="classification"):
    """Accuracy or root mean square error, pooled over the rows; and the mean number of leaves."""
    folder = "uci" if task == "classification" else "regression"
    X, y = table(folder, name)
    folds = np.loadtxt(DATA / folder / f"{name}.folds", int)
    answers, leaves = y.copy() if folder == "uci" else np.zeros(len(y)), []
    for fold in range(10):
        model = treehood.learner(learner, task).fit(X.take(folds != fold), y[folds != fold])
        answers[folds == fold] = model.predict(X.take(folds == fold))
        # J48 counts empty branches, which only its multiway splits have.
        nodes = model.tree_.walk(empty=True) if hasattr(model, "tree_") else ()
        leaves.append(sum(node.is_leaf for node in nodes))
    score = np.mean(answers == y) if folder == "uci" else np.sqrt(np.mean((answers - y) ** 2))
    return float(score), float(np.mean(leaves))


def run():
    if not DATA.is_dir():
        print("accuracy: skipped, since there is no ../shared/data", file=sys.stderr)
        return
    sets = peers("classification")
    for learner, (peer, title) in PAIRS.items():
        ours = np.array([cross_validated(learner, name) for name in sets])
        theirs = np.array(
            [[row[f"{peer}_acc"], row[f"{peer}_leaves"]] for row in sets.values()], float
        )
        (accuracy, leaves), (their_accuracy, their_leaves) = ours.mean(axis=0), theirs.mean(axis=0)
        lead = dict(zip(sets, 100 * (ours[:, 0] - theirs[:, 0]), strict=True))
        worst, best = min(lead, key=lead.get), max(lead, key=lead.get)
        yield Row(
            f"{learner}, mean accuracy on {len(sets)} tables",
            f"{title}, points ahead",
            100 * (accuracy - their_accuracy),
            target=-1,
            note=f"{accuracy:.2%} against {their_accuracy:.2%}; {leaves:.1f} leaves against "
            f"{their_leaves:.1f}; from {lead[worst]:+.1f} ({worst}) to {lead[best]:+.1f} ({best})",
        )
    for name, row in peers("regression").items():
        error, theirs = (
            cross_validated("cart", name, "regression")[0],
            float(row["rpart_full_rmse"]),
        )
        yield Row(
            f"cart on {name}",
            "rpart, its RMSE over ours",
            theirs / error,
            note=f"{error:.3f} against {theirs:.3f}",
        )
