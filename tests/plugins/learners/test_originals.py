"""j48, rpart and ctree give the answers of Weka and R, and chaid those worked out by hand."""

import csv

import numpy as np
import pytest

import treehood
from tests.benchmarks import accuracy

ORACLE = accuracy.DATA / "oracle"
LARGE = ("adult", "mushroom", "abalone", "hypothyroid", "splice", "segment")


def list_cases():
    for path in sorted(ORACLE.glob("*/*.proba.csv")):
        case = path.parent.name, path.name.removesuffix(".proba.csv")
        marks = [pytest.mark.slow] if case[1] in LARGE else []
        yield pytest.param(*case, marks=marks)


@pytest.mark.filterwarnings("ignore::treehood.TreehoodWarning")
@pytest.mark.parametrize(("learner", "name"), list(list_cases()))
def test_the_original_gives_the_same_answers(learner, name):
    with (ORACLE / learner / f"{name}.proba.csv").open() as file:
        header, *theirs = csv.reader(file)
    folder = "regression" if header == ["prediction"] else "uci"
    X, y = accuracy.table(folder, name)
    is_held = np.loadtxt(accuracy.DATA / folder / f"{name}.folds", int) == 0
    task = "regression" if folder == "regression" else "classification"
    model = treehood.learner(learner, task).fit(X.take(~is_held), y[~is_held])
    ours = np.zeros((is_held.sum(), len(header)))
    if task == "regression":
        ours[:, 0] = model.predict(X.take(is_held))
    else:
        ours[:, [header.index(str(c)) for c in model.classes_]] = model.predict_proba(
            X.take(is_held)
        )
    assert np.abs(ours - np.array(theirs, float)).max() < 1e-4
