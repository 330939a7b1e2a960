"""Pickles of release 0.1, which name classes that have since moved or gone. Never remake them."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest

import treehood

pytestmark = pytest.mark.filterwarnings("ignore:The distance .* cannot take a batch")

SAMPLES = Path(__file__).with_name("pickles_v1")
RECORDED = json.loads((SAMPLES / "answers.txt").read_text())
X, ANSWERS = RECORDED["X"], RECORDED["answers"]


def opened(name):
    return pickle.loads((SAMPLES / f"{name}.pkl").read_bytes())


def assert_answers_as_recorded(model, name):
    methods = ["score_samples"] if model.task == "density" else ["predict", "predict_proba"]
    for method, recorded in zip(methods, ANSWERS[name], strict=False):
        ours = np.ravel(getattr(model, method)(X)).tolist()
        assert ours == pytest.approx(np.ravel(recorded).tolist())


@pytest.mark.parametrize("name", ANSWERS)
def test_an_old_pickle_answers_as_it_did_and_pickles_again(name):
    model = opened(name)
    assert_answers_as_recorded(model, name)
    assert_answers_as_recorded(pickle.loads(pickle.dumps(model)), name)
    assert str(model) != repr(model)


@pytest.mark.parametrize("name", [name for name in ANSWERS if not name.startswith("knn_")])
def test_an_old_pickle_saves_as_a_model_file(name, tmp_path):
    opened(name).save(tmp_path / "m.json")
    assert_answers_as_recorded(treehood.load(tmp_path / "m.json"), name)


def test_old_joblib_files_open():
    models = joblib.load(SAMPLES / "all.joblib")
    assert models.keys() == ANSWERS.keys()
    for name, model in models.items():
        assert_answers_as_recorded(model, name)


def test_old_settings_are_kept():
    assert opened("knn_set_after_fit").get_params()["k"] == 9
    assert opened("tree_of_components").pruning.spec == "pessimistic(confidence=0.4)"
    assert opened("tuned_knn").chosen_["k"] == opened("tuned_knn").best_estimator_.k
    with pytest.raises(treehood.ModelFileError, match="bare function"):
        opened("knn_bare_function").save("never written.json")


def test_old_unfitted_models_have_every_setting_of_today():
    models = opened("unfitted")
    assert len({type(model) for model in models}) == 14
    for model in models:
        assert repr(type(model)(**model.get_params())) == repr(model)
    assert models[0].fit([[0], [1]] * 4, [0, 1] * 4).predict([[1]]).tolist() == [1]


def test_old_trees_tables_and_schemas_open_alone():
    tree, table, schema = opened("bare_tree"), opened("bare_table"), opened("bare_schema")
    assert tree.classes[tree.label[tree.apply(schema.encode(X))]].tolist() == ANSWERS["tree"][0]
    assert str(tree) == str(opened("tree"))
    assert treehood.Schema.from_json(schema.to_json()) == schema == table.encode()[0]
    assert table.take([0, 1]).shape == (2, 6)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tree", "knn", "forest", "tuned_knn", "bare_tree", "bare_table"])
def test_an_old_pickle_opens_in_a_process_that_has_imported_nothing(name):
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer))"
    with (SAMPLES / f"{name}.pkl").open("rb") as file:
        run = subprocess.run([sys.executable, "-c", code], stdin=file, capture_output=True)
    assert run.stdout.decode().splitlines() == str(opened(name)).splitlines(), run.stderr
