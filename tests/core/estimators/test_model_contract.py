"""Classes from outside: saving, loading and pickling them, and subclasses of the built-ins."""

import copy
import json
import math
import pickle

import numpy as np
import pytest

import treehood
from tests.tables import mixed, queries
from treehood import ModelFileError

X, LABELS, TARGETS = mixed(0, 40)


@treehood.model(version=1)
class Doubled(treehood.Model):
    task = "regression"

    def __init__(self, depth=2):
        self.depth = depth

    def fit(self, X, y, sample_weight=None):
        self.tree_ = treehood.TreeRegressor(max_depth=self.depth).fit(X, y, sample_weight)
        return self

    def predict(self, X):
        return 2 * self.tree_.predict(X)

    def get_state(self):
        return {"tree": self.tree_}

    def set_state(self, state):
        self.tree_ = state["tree"]


@treehood.model(version=2, aliases=["Former"])
class Keeper(treehood.Model):
    """Keeps whatever it is given."""

    def __init__(self, option=None):
        self.option = option

    def fit(self, X, y):
        self.kept_, self.classes_in_fit_ = None, self.classes_.tolist()
        return self

    def get_state(self):
        return {"kept": self.kept_}

    def set_state(self, state, version):
        self.kept_, self.version_ = state["kept"], version


@pytest.fixture
def path(tmp_path, monkeypatch):
    """Where to save. The classes above are registered, for one test only."""
    monkeypatch.setattr(treehood.registry, "_registry", treehood.registry.Registry())
    treehood.register(Doubled)
    treehood.register(Keeper)
    return tmp_path / "m.json"


def saved_and_loaded(model, path, **changes):
    model.save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    return treehood.load(path)


def keeping(value):
    model = Keeper().fit(X, LABELS)
    model.kept_ = value
    return model


def test_an_outside_model_comes_back_whole(path):
    model = Doubled(depth=3).fit(X, TARGETS)
    for other in saved_and_loaded(model, path), pickle.loads(pickle.dumps(model)):
        assert (type(other), other.depth, other.schema_.names) == (Doubled, 3, tuple(X))
        assert other.predict(queries(0)).tolist() == model.predict(queries(0)).tolist()
    assert json.loads(path.read_text())["estimator"] == "local/Doubled"


def test_a_model_class_is_a_learner_by_its_name(path):
    assert repr(treehood.learner("Doubled", depth=1)) == "Doubled(depth=1)"


def test_a_fit_sees_its_classes_and_a_failed_one_keeps_the_last():
    assert Keeper().fit(X=X, y=LABELS).classes_in_fit_ == ["low", "mid", "top"]
    model = Doubled().fit(X, TARGETS)
    with pytest.raises(treehood.DataError):
        model.fit([[1], [2]], ["a", "b"])
    assert (model.n_features_in_, len(model.predict(X))) == (4, 40)
    with pytest.raises(treehood.NotFittedError, match="Call fit"):
        Doubled().predict(X)


@pytest.mark.parametrize(
    "value",
    [
        [1, 2.5, "é", None, True, [[]], -math.inf, 10**30],
        {"a": {1: "b", (2, 3): [4]}, "$array": {"$model": 1}},
        np.arange(6, dtype=np.uint8).reshape(2, 3),
        np.array([[np.nan, np.inf], [0.1, -0.0]]),
        np.array([np.nan, -np.inf, 0.1], np.float32),
        np.array([2**64 - 1], np.uint64),
        np.zeros((0, 3), bool),
        np.array(7),
        np.array(["a", "bc"]),
        np.array(["a", 1], object),
        np.array(["2030-01-01", "NaT"], "M8[D]"),
        [treehood.KNNRegressor(k=2), math.nan],
    ],
    ids=repr,
)
def test_a_state_keeps_its_values_and_their_types(value, path):
    assert repr(saved_and_loaded(keeping(value), path).kept_) == repr(value)


def test_a_state_and_a_setting_may_hold_models(path):
    tuned = treehood.learner("tuned_tree").fit(X, LABELS)
    model = Keeper(option=Doubled(5)).fit(X, LABELS)
    model.kept_ = [tuned]
    loaded = saved_and_loaded(model, path)
    assert (loaded.option.depth, loaded.kept_[0].chosen_) == (5, tuned.chosen_)
    assert loaded.kept_[0].predict(X).tolist() == tuned.predict(X).tolist()


def test_what_a_file_cannot_hold_is_named(path):
    with pytest.raises(ModelFileError, match=r"Keeper's state\['kept'\]\[1\] is a set"):
        keeping([1, {2}]).save(path)
    with pytest.raises(ModelFileError, match="setting option of local/Keeper is a function"):
        Keeper(option=lambda: 0).fit(X, LABELS).save(path)
    assert not path.exists()


def test_a_state_is_told_its_version_and_a_newer_one_is_refused(path):
    old = saved_and_loaded(keeping(1), path, estimator="local/Former", state_version=1, settings={})
    assert (old.version_, old.option) == (1, None)
    with pytest.raises(ModelFileError, match=r"version 3 of local/Keeper.* up to 2"):
        saved_and_loaded(keeping(1), path, state_version=3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"estimator": "boosters/Keeper"}, "Install the package"),
        ({"estimator": "local/Absent"}, "--plugin FILE"),
        ({"estimator": "this:s"}, "not a model's name"),
        ({"state": {}}, "damaged.*KeyError"),
        ({"state": {"kept": {"$array": {"type": "int8", "shape": [1], "values": [300]}}}}, "int8"),
        ({"state": {"kept": {"$array": {"type": "int8", "shape": [2], "values": [3]}}}}, "shape"),
        ({"settings": {"newer": 1}}, "no setting 'newer'"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(changes, message, path):
    with pytest.raises(ModelFileError, match=message):
        saved_and_loaded(keeping(1), path, **changes)


def test_a_plugin_file_offers_its_model_classes(tmp_path):
    code = "import treehood\n@treehood.model()\nclass Mine(treehood.Model):\n    'Says nothing.'\n"
    (tmp_path / "mine.py").write_text(code + "class Unmarked(Mine): pass\n")
    [found] = treehood.components_in(tmp_path / "mine.py")
    assert (found.kind, found.name, found.summary) == ("model", "Mine", "Says nothing.")


class Stump(treehood.TreeRegressor):
    def __init__(self, label="stump"):
        super().__init__(max_depth=1)
        self.label = label

    def fit(self, X, y):
        super().fit(X, y)
        self.spread_ = np.ptp(y)
        return self


def test_a_subclass_that_only_fits_otherwise_saves_as_its_parent(path):
    model = Stump().fit(X, TARGETS)
    loaded = saved_and_loaded(model, path)
    assert (type(loaded), loaded.max_depth) == (treehood.TreeRegressor, 1)
    assert loaded.predict(X).tolist() == model.predict(X).tolist()


@pytest.mark.parametrize(
    ("parent", "method"),
    [
        ("TreeRegressor", "predict"),
        ("TreeRegressor", "apply"),
        ("TreeClassifier", "predict_proba"),
        ("KNNClassifier", "_encode"),
        ("MajorityClassifier", "predict"),
        ("DensityTree", "score_samples"),
        ("TunedTreeRegressor", "predict"),
    ],
)
def test_a_subclass_that_answers_otherwise_is_not_saved_as_its_parent(parent, method, path):
    parent = treehood.component("model", parent).load()
    mixin = type("Mixin", (), {method: lambda self, X: getattr(parent, method)(self, X)[::-1]})
    model = type("Odd", (mixin, parent), {})().fit(X, TARGETS.round())
    with pytest.raises(ModelFileError, match=f"Odd has its own {method}"):
        model.save(path)


class Shifted(Doubled):
    def fit(self, X, y):
        self.shift_ = 3
        return super().fit(X, y)


def test_a_pickle_keeps_what_a_subclass_or_a_user_added():
    stump, shifted = Stump("mine").fit(X, TARGETS), Shifted().fit(X, TARGETS)
    stump.threshold_ = 0.3
    stump, shifted = pickle.loads(pickle.dumps((stump, shifted)))
    assert (stump.label, stump.spread_, stump.threshold_) == ("mine", np.ptp(TARGETS), 0.3)
    assert (stump.depth_, shifted.shift_, len(shifted.predict(X))) == (1, 3, 40)


@pytest.mark.parametrize("name", ["tree", "forest", "knn", "density_tree", "memorizer"])
def test_a_pickle_names_no_class_of_an_engine(name):
    data = pickle.dumps(treehood.learner(name).fit(X, LABELS))
    assert b"treehood.trees" not in data
    assert b"treehood.neighbors" not in data


def test_a_copy_answers_by_the_settings_of_its_fit():
    model = treehood.KNNClassifier(1, scale="range").fit(X, LABELS).set_params(k=20, scale=None)
    again = copy.deepcopy(copy.deepcopy(model))
    assert again.get_params() == model.get_params()
    assert again.predict_proba(queries(0)).tolist() == model.predict_proba(queries(0)).tolist()
