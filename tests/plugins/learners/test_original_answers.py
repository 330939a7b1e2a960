"""The replicas give the answers of R and Weka that are kept in originals/."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import treehood
from treehood_lab import datasets

FOLDER = Path(__file__).with_name("originals")
CASES = list(csv.DictReader((FOLDER / "cases.csv").read_text().splitlines()))


def name_case(case):
    return ".".join(case[key] for key in ("learner", "table", "target", "gaps"))


def prepare_rows(case):
    """X and y, as make.R prepares them."""
    rows = pd.read_csv(Path(datasets.__file__).with_name(f"{case['table']}.csv"), comment="#")
    if case["columns"] != "all":
        rows = rows[[*case["columns"].split(), case["target"]]]
    rows = rows.dropna(subset=None if case["gaps"] == "dropped" else case["target"])
    X = rows.drop(columns=case["target"])
    if case["gaps"] == "added":
        X = X.mask(np.indices(X.shape).sum(axis=0) % 4 == 0)
    return X, rows[case["target"]]


@pytest.mark.parametrize("case", CASES, ids=name_case)
def test_a_replica_answers_as_its_original_does(case):
    theirs = pd.read_csv(FOLDER / f"{name_case(case)}.csv")
    X, y = prepare_rows(case)
    is_query = np.arange(len(y)) % 3 == 0
    task = "regression" if "prediction" in theirs else "classification"
    model = treehood.learner(case["learner"], task).fit(X[~is_query], y[~is_query])
    if task == "regression":
        ours = model.predict(X[is_query])[:, None]
    else:
        assert model.classes_.tolist() == list(theirs)
        ours = model.predict_proba(X[is_query])
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-6)
