"""An exporter from outside works wherever a built-in does."""

from pathlib import Path

import pytest

import treehood
from treehood_lab import show

X, Y = {"size": [1, 2, 3, 7, 8, 9]}, list("aaabbb")

PLUGIN = """
import treehood

@treehood.exporter(suffixes=["count"])
def leaf_count(model, *, prefix="", tree=None):
    return prefix + str(sum(node.is_leaf for node in treehood.pick_tree(model, tree).walk()))

@treehood.exporter(suffixes=[".png"])
def picture(model):
    return b"\\x89PNG\\r\\n"
"""


def test_parameters_go_in_the_name_or_beside_it():
    model = treehood.TreeClassifier().fit(X, Y)
    assert model.export("sql(table='pets')") == model.export("sql", table="pets")
    assert model.export("sql", table="pets") == show(model, "sql", table="pets")
    assert model.export("svg") == model.tree_.svg()


def test_a_tuned_learner_hands_over_its_choice():
    name = treehood.exporter(name="name")(lambda model: type(model).__name__)
    assert treehood.learner("tuned_tree").fit(X, Y).export(name) == "TreeClassifier"


def test_faults_name_the_exporter():
    model = treehood.TreeClassifier().fit(X, Y)
    with pytest.raises(treehood.PluginError, match="'mute' returned None; expected text or bytes"):
        model.export(treehood.exporter(name="mute")(lambda model: None))
    with pytest.raises(treehood.PluginError, match=r"'wrong' failed.*AttributeError"):
        model.export(treehood.exporter(name="wrong")(lambda model: model.leaves))
    with pytest.raises(treehood.SettingError, match=r"no exporter 'sqll'.*sql"):
        model.export("sqll")
    with pytest.raises(treehood.NotFittedError):
        treehood.TreeClassifier().export("sql")


def test_show_finds_it_by_name_or_suffix(command):
    Path("mine.py").write_text(PLUGIN)
    treehood.TreeClassifier().fit(X, Y).save("m.json")

    def run(flags):
        return "".join(command(f"show m.json --plugin mine.py {flags}")[1:])

    assert run("""--format "leaf_count(prefix='n=')" """) == "n=2\n"
    run("-o m.COUNT --tree 1")
    assert Path("m.COUNT").read_text() == "2\n"
    run("-o m.png")
    assert Path("m.png").read_bytes() == b"\x89PNG\r\n"
    assert "is for the format sql, but this is leaf_count" in run("-o m.count --table t")


def test_without_exporters_a_notebook_shows_text(monkeypatch, own_registry):
    others = [one for one in treehood.discovery.installed() if one.value != "treehood_exporters"]
    monkeypatch.setattr(treehood.discovery, "installed", lambda: others)
    model = treehood.TreeClassifier().fit(X, Y)
    assert model._repr_mimebundle_() == {"text/plain": str(model)}
