"""Models that release 0.1 stored under its own defaults, on a table with gaps, names and many
towns. Never remake them.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import treehood

pytestmark = pytest.mark.filterwarnings("ignore:No value in")

SAMPLES = Path(__file__).with_name("defaults_v2")
RECORDED = json.loads((SAMPLES / "answers.txt").read_text())
X, ANSWERS = RECORDED["X"], RECORDED["answers"]


def open_sample(file):
    path = SAMPLES / file
    return pickle.loads(path.read_bytes()) if path.suffix == ".pkl" else treehood.load(path)


def list_answers(model):
    if isinstance(model, treehood.NearestNeighbors):
        return model.kneighbors(X)
    if model.task == "density":
        return [np.maximum(model.score_samples(X), -1e300)]
    if model.task == "regression":
        return [model.predict(X)]
    return [model.predict(X), model.predict_proba(X)]


@pytest.mark.parametrize("suffix", [".json.gz", ".pkl"])
@pytest.mark.parametrize("name", ANSWERS)
def test_a_stored_model_keeps_its_answers_also_when_stored_again(name, suffix, tmp_path):
    model = open_sample(name + suffix)
    model.save(tmp_path / "m.json")
    for one in model, treehood.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model)):
        for ours, recorded in zip(list_answers(one), ANSWERS[name], strict=True):
            assert np.ravel(ours).tolist() == pytest.approx(np.ravel(recorded).tolist())


@pytest.mark.parametrize("file", ["tree.json.gz", "tree.pkl", "knn.json.gz", "knn.pkl"])
def test_a_stored_model_is_refitted_by_its_old_settings(file):
    model = open_sample(file).fit(RECORDED["training"], RECORDED["labels"])
    assert model.predict(X).tolist() == ANSWERS[file.split(".")[0]][0]


def test_unfitted_models_and_parts_of_models_open():
    parts = open_sample("parts.pkl")
    for model, name in zip(parts["unfitted"], ["knn", "tree"], strict=True):
        model.fit(parts["table"], RECORDED["labels"])
        assert model.predict(X).tolist() == ANSWERS[name][0]
    assert str(parts["tree"]) == str(open_sample("tree_of_towns.pkl"))
    assert parts["node"].condition == parts["condition"] == parts["tree"].node(1).condition
    assert parts["ballot"].prediction == ANSWERS["knn"][0][0]
