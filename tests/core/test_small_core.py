"""The core learns and answers. What reads, saves or shows is a feature that it finds when asked."""

import inspect
import subprocess
import sys
import tomllib
from importlib import import_module

import pytest

import treehood
from tests.environment import ROOT
from treehood import features

ENTRY_POINTS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
FORMULAS = {"criteria", "gaps", "shapes", "voting", "distances", "approximate"}
"""The packages of the kinds that a default tree or kNN takes its settings from."""


def list_loaded(source):
    """The packages beside the core that a new process has loaded, once it has run that."""
    report = "print(*{name.split('.')[0][9:] for name in sys.modules if name[:9] == 'treehood_'})"
    program = f"import sys, numpy as np, treehood\n{source}\n{report}"
    return set(subprocess.check_output([sys.executable, "-c", program], text=True).split())


def test_the_core_stays_small():
    n_lines = sum(len(path.read_text().splitlines()) for path in (ROOT / "core").rglob("*.py"))
    assert 0 < n_lines <= 10_500


def test_importing_the_core_loads_no_plugin():
    assert list_loaded("import treehood._engine, treehood.estimators.knn") == set()


@pytest.mark.parametrize("model", ["TreeClassifier", "TreeRegressor", "KNNClassifier"])
def test_a_fit_on_numbers_needs_no_feature_but_the_checks_and_the_choice_of_speed(model):
    X = "np.arange(12.0).reshape(6, 2)"
    loaded = list_loaded(f"treehood.{model}().fit({X}, np.arange(6) // 3).predict({X})")
    assert loaded - FORMULAS == {"audits", "cautions", "compiled"}


def test_answering_from_a_file_loads_no_plugin_that_grew_the_tree(tmp_path):
    (tmp_path / "rows.csv").write_text("x,y\n1,a\n2,b\n")
    table, saved = str(tmp_path / "rows.csv"), str(tmp_path / "m.json")
    treehood.TreeClassifier().fit(*treehood.read_table(table).split_target()).save(saved)
    loaded = list_loaded(f"treehood.load({saved!r}).predict(treehood.read_table({table!r}))")
    assert loaded == {"cautions", "compiled", "readers", "saving"}


def test_every_feature_and_public_name_can_be_found():
    for name in ENTRY_POINTS["treehood.features"]:
        found = getattr(features, name)
        assert inspect.ismodule(found) or found.__name__ == name
    assert [name for name in treehood.__all__ if not hasattr(treehood, name)] == []
    assert not hasattr(treehood, "cautions")


@pytest.mark.parametrize(("name", "module"), ENTRY_POINTS["treehood"].items())
def test_a_built_ins_entry_point_lists_all_its_hooks(name, module):
    hooks = [record.hook for record in treehood.KINDS.values()]
    assert set(name.split(".")[1:]) == {h for h in hooks if hasattr(import_module(module), h)}
