import gzip
import json
import os
import pickle
import signal
from pathlib import Path

import numpy as np
import pytest

import treehood
from tests.tables import mixed, queries
from treehood import ModelFileError, Progress, TreeClassifier
from treehood.forms import SHAPES
from treehood_compiled import accelerator

VERSION_1 = Path(__file__).with_name("models_v1")
VERSION_2 = Path(__file__).with_name("models_v2")
NEW_FORMS = ["tree_intervals_rest", "tree_shares", "tree_stand_ins", "regression_tree_formulas"]
LEARNERS = [(recipe.name, task) for recipe in treehood.plugins("learner") for task in recipe.tasks]
SMALL = {"forest": {"n_trees": 3}, "optimal_tree": {"max_depth": 2}}
ODD_VALUES = [
    None,
    -1,
    0,
    1,
    2,
    3,
    7,
    2**31,
    2**63,
    10**30,
    0.5,
    -1e308,
    "",
    "x",
    True,
    [],
    {},
    [[]],
]


def answers(model, X):
    if isinstance(model, treehood.NearestNeighbors):
        return [part.tolist() for part in model.kneighbors(X)]
    if model.task == "density":
        return [model.score_samples(X).tolist()]
    shares = [model.predict_proba(X).tolist()] if model.task == "classification" else []
    return [model.predict(X).tolist(), *shares]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "task"), LEARNERS)
def test_every_learner_comes_back_whole(name, task, tmp_path):
    X, labels, targets = mixed(0, 60)
    model = treehood.learner(name, task, **SMALL.get(name, {}))
    model.fit(X, targets if task == "regression" else labels).save(tmp_path / "first.json")
    loaded = treehood.load(tmp_path / "first.json")
    for other in loaded, pickle.loads(pickle.dumps(model)):
        assert answers(other, queries(0)) == answers(model, queries(0))
        assert str(other) in str(model)
    loaded.save(tmp_path / "second.json")
    assert (tmp_path / "second.json").read_text() == (tmp_path / "first.json").read_text()


@pytest.mark.parametrize(
    "y",
    [
        [True, False],
        np.array([-128, 127], np.int8),
        [2**63 - 1, 0],
        np.array([b"\xff", b"a"]),
        ["", "é"],
    ],
)
def test_labels_keep_their_type(y, tmp_path):
    model = TreeClassifier().fit([[0], [1]], y)
    model.save(tmp_path / "m.json")
    again = treehood.load(tmp_path / "m.json").predict([[0], [1]])
    assert (again.tolist(), again.dtype) == (list(y), model.classes_.dtype)


def load_samples(folder):
    return {path.name.split(".")[0]: treehood.load(path) for path in folder.glob("*.json*")}


def test_the_samples_of_version_2_hold_every_stored_form():
    trees = [model.tree_ for model in load_samples(VERSION_2).values() if hasattr(model, "tree_")]
    nodes = [node for tree in trees for node in tree.walk()]
    assert {node.shape for node in nodes} == set(SHAPES)
    assert any(node.stand_ins for node in nodes)
    assert any(0 < node.gap_share < 1 and node.rows % 1 for node in nodes)
    for field in "outputs", "fill", "costs":
        assert any(np.size(getattr(tree, field)) > 1 for tree in trees)
    assert b"$bytes" in gzip.decompress((VERSION_2 / "packed.json.gz").read_bytes())


@pytest.mark.parametrize(
    ("folder", "n_classes"), [(VERSION_1, 10), (VERSION_2, 11)], ids=["1", "2"]
)
def test_the_files_of_each_version_still_open_and_answer_alike(folder, n_classes):
    expected, models = json.loads((folder / "answers.txt").read_text()), load_samples(folder)
    assert len({type(model) for model in models.values()}) == n_classes
    assert models.keys() == expected["answers"].keys()
    for name, model in models.items():
        for ours, theirs in zip(
            answers(model, expected["X"]), expected["answers"][name], strict=True
        ):
            assert np.ravel(ours).tolist() == pytest.approx(np.ravel(theirs).tolist())


def places(value):
    """Every (container, key) in some JSON data, but only a few items of a long list."""
    for key in value if isinstance(value, dict) else range(0, len(value), len(value) // 4 + 1):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::treehood.TreehoodWarning")
@pytest.mark.parametrize(
    "path",
    [*sorted(VERSION_1.glob("*.json")), *(VERSION_2 / f"{name}.json" for name in NEW_FORMS)],
    ids=lambda path: path.stem,
)
def test_an_altered_file_is_refused_or_is_a_sound_model(path, tmp_path):
    """The interpreter checks every index, so a model that passes here is safe when compiled."""
    rng, altered = np.random.default_rng(0), tmp_path / "m.json"
    X, refused = json.loads((VERSION_1 / "answers.txt").read_text())["X"], 0
    rounds = int(os.environ.get("FUZZ_ROUNDS", 150))
    for _ in range(rounds):
        data = json.loads(path.read_text())
        spots = list(places(data))
        container, key = spots[rng.integers(len(spots))]
        print(key, "was", str(container[key])[:60], end=", ")
        container[key] = ODD_VALUES[rng.integers(len(ODD_VALUES))]
        print("is", container[key])
        if rng.random() < 0.1:
            del container[key]
        altered.write_text(json.dumps(data))
        with accelerator.forced(False):
            try:
                model = treehood.load(altered)
            except ModelFileError:
                refused += 1
                continue
            try:
                assert str(model)
                assert len(answers(model, X)[0]) == len(X["size"])
            except (treehood.DataError, treehood.SettingError):  # a column or n_jobs has changed
                pass
    assert refused > rounds / 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "", "not a treehood model"),
        (lambda text: "size,colour\n1,red\n", "not a treehood model"),
        (lambda text: '{"a":' * 200_000, "nested too deeply"),
        (lambda text: text.replace('"version": 3', '"version": 4'), "Upgrade treehood"),
        (lambda text: text.replace("TreeClassifier", "os.system"), "estimator"),
        (lambda text: text.replace('"n_children": [2', '"n_children": [0'), "describe a tree"),
        (lambda text: text.replace('"column": [0', '"column": [1'), "column"),
        (lambda text: text.replace('"high": [0.5', '"high": [NaN'), "NaN"),
    ],
)
def test_a_refusal_says_why(change, message, tmp_path):
    TreeClassifier().fit([[0], [1]], ["a", "b"]).save(path := tmp_path / "m.json")
    path.write_text(change(path.read_text()))
    with pytest.raises(ModelFileError, match=message):
        treehood.load(path)


@pytest.mark.parametrize("failure", [OSError(28, "No space left"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file_whole(failure, tmp_path, monkeypatch):
    def fail(descriptor):
        raise failure

    (path := tmp_path / "m.json").write_text("the old model")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises((ModelFileError, KeyboardInterrupt)):
        TreeClassifier().fit([[0], [1]], ["a", "b"]).save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["the old model"]


@pytest.mark.parametrize("name", ["tree", "forest"])
def test_ctrl_c_ends_a_fit_at_once_and_keeps_the_last_one(name):
    rng, heard = np.random.default_rng(0), []
    model = treehood.learner(name, n_jobs=2).fit([[0], [1]], ["a", "b"])

    def interrupt(event):
        if event.what.startswith("Growing") and event.done:
            heard.append(event)
            signal.raise_signal(signal.SIGINT)

    with treehood.listen(Progress, interrupt), pytest.raises(KeyboardInterrupt):
        model.fit(rng.normal(size=(30_000, 8)), rng.integers(2, size=30_000))
    assert [event.done < event.total for event in heard] == [True]
    assert model.predict([[0], [1]]).tolist() == ["a", "b"]


def test_a_name_that_ends_in_gz_is_compressed(tmp_path):
    model = TreeClassifier().fit(*mixed(0)[:2])
    model.save(tmp_path / "m.json")
    model.save(packed := tmp_path / "m.json.gz")
    assert gzip.decompress(packed.read_bytes()) == (tmp_path / "m.json").read_bytes()
    assert str(treehood.load(packed)) == str(model)
    whole = packed.read_bytes()
    for damaged in whole[:-20], whole[:50] + bytes(20) + whole[70:], whole[:-8] + bytes(8):
        packed.write_bytes(damaged)
        with pytest.raises(ModelFileError, match="cut short or damaged"):
            treehood.load(packed)


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    TreeClassifier().fit([[0], [1]], ["a", "b"]).save("~/m.json")
    assert [file.name for file in tmp_path.iterdir()] == ["m.json"]
    assert treehood.load(Path("~/m.json")).n_leaves_ == 2


@pytest.mark.parametrize("name", ["tree", "knn", "forest"])
def test_a_setting_that_a_file_lacks_takes_its_default(name, tmp_path):
    data = json.loads((VERSION_1 / f"{name}.json").read_text())
    del data["settings"]["n_jobs"], data["settings"]["class_weight"]
    (tmp_path / "m.json").write_text(json.dumps(data))
    ours, whole = treehood.load(tmp_path / "m.json"), treehood.load(VERSION_1 / f"{name}.json")
    assert (ours.n_jobs, ours.class_weight, str(ours)) == (None, None, str(whole))


def test_a_loaded_model_knows_which_columns_had_no_gaps(tmp_path):
    TreeClassifier().fit({"x": [0, 1]}, ["a", "b"]).save(tmp_path / "m.json")
    with pytest.warns(treehood.TreehoodWarning, match="all 3 rows have a gap"):
        treehood.load(tmp_path / "m.json").predict({"x": [None] * 3})


def test_a_compressed_file_packs_long_arrays_and_loses_nothing(tmp_path):
    X, _, y = mixed(7, 600)
    model = treehood.ForestRegressor(n_trees=2).fit(X, y, np.linspace(1, 2, 600))
    model.save(tmp_path / "plain.json")
    model.save(tmp_path / "packed.json.gz")
    treehood.load(tmp_path / "packed.json.gz").save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == (tmp_path / "plain.json").read_text()

    text = gzip.decompress((tmp_path / "packed.json.gz").read_bytes()).decode()
    (tmp_path / "cut.json").write_text(text.replace('"base64": "', '"base64": "?', 1))
    with pytest.raises(ModelFileError, match="base64 is not an array of"):
        treehood.load(tmp_path / "cut.json")
