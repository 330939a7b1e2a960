"""A default forest against scikit-learn's, on the stored folds of the tables in ../shared/data.

scikit-learn gets the categories one-hot, with a gap as a category. The ratio is ours over theirs.
"""

import json
import warnings
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import treehood
from tests.benchmarks.harness import Row

DATA = Path(__file__).parents[3] / "shared" / "data"


def tables(folder):
    for name, about in json.loads((folder / "schema.json").read_text()).items():
        table = treehood.read_table(folder / f"{name}.csv", categorical=about["categorical"])
        with warnings.catch_warnings(action="ignore", category=treehood.TreehoodWarning):
            X, y = table.split_target()
        yield name, X, y, np.loadtxt(folder / f"{name}.folds", int)


def one_hot(X):
    schema, matrix = X.encode()
    parts = []
    for column, values in zip(schema.columns, matrix.T, strict=True):
        codes = np.nan_to_num(values, nan=-1)[:, None]
        parts.append(codes == np.unique(codes) if column.is_category else values)
    return np.column_stack(parts)


def held_out(model, X, y, folds):
    """Each row's prediction by the model that was fitted without its fold."""
    predicted = np.empty_like(y)
    for fold in np.unique(folds):
        predicted[folds == fold] = model.fit(X[folds != fold], y[folds != fold]).predict(
            X[folds == fold]
        )
    return predicted


def run():
    accuracies = []
    for name, X, y, folds in tables(DATA / "uci"):
        ours = (held_out(treehood.ForestClassifier(), X, y, folds) == y).mean()
        theirs = (
            held_out(RandomForestClassifier(random_state=0), one_hot(X), y, folds) == y
        ).mean()
        accuracies.append((ours, theirs))
        note = f"{ours:.4f} and {theirs:.4f}"
        yield Row(f"forest accuracy, {name}", "scikit-learn", ours / theirs, note=note)
    ours, theirs = np.mean(accuracies, axis=0)
    work = f"forest accuracy, mean of {len(accuracies)} tables"
    yield Row(work, "scikit-learn", ours / theirs, 1, note=f"{ours:.4f} and {theirs:.4f}")

    for name, X, y, folds in tables(DATA / "regression"):
        y = y.astype(float)
        ours, theirs = (
            np.sqrt(np.mean((held_out(model, rows, y, folds) - y) ** 2))
            for model, rows in (
                (treehood.ForestRegressor(), X),
                (RandomForestRegressor(random_state=0), one_hot(X)),
            )
        )
        note = f"{ours:.3f} and {theirs:.3f}"
        yield Row(f"forest RMSE, {name}", "scikit-learn", ours / theirs, note=note)
