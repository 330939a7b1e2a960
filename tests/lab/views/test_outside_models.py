"""Every command takes a model from outside, or refuses it by name."""

from pathlib import Path

import pytest

import treehood
from treehood_lab import show

PLUGIN = '''
import treehood

@treehood.model()
class Doubled(treehood.Model):
    """It holds a tree, but answers otherwise, and in a plain list."""
    task = "regression"
    def __init__(self, depth=1): self.depth = depth
    def fit(self, X, y, sample_weight=None):
        self.tree_ = treehood.TreeRegressor(max_depth=self.depth).fit(X, y, sample_weight)
        return self
    def predict(self, X): return list(2 * self.tree_.predict(X))
    def get_state(self): return {"tree": self.tree_}
    def set_state(self, state): self.tree_ = state["tree"]

@treehood.model()
class Telling(Doubled):
    def get_facts(self):
        return {"trees": [self.tree_.tree_], "size": "one stump", "summary": {"Factor": 2}}

@treehood.model()
class Firsts(treehood.Model):
    """It has no probabilities and no state."""
    task = "classification"
    def fit(self, X, y): return self
    def predict(self, X): return [self.classes_[0]] * len(X)
'''


@pytest.fixture
def run(command):
    Path("mine.py").write_text(PLUGIN)
    rows = (f"{n % 8},{n % 3},{1.5 if n % 8 < 4 else 10.5}\n" for n in range(40))
    Path("t.csv").write_text("x,z,y\n" + "".join(rows))

    def run(line, status=0):
        found, out, remarks = command(f"{line} --plugin mine.py")
        assert found == status, remarks
        return out + remarks

    return run


@pytest.mark.parametrize("name", ["Doubled", "Telling"])
def test_its_answers_are_shown_and_never_those_of_its_tree(run, name):
    assert "->" not in run(f"fit t.csv --learner {name} -o m.json --plot regions.svg")
    assert run("predict m.json t.csv").split()[1:6] == ["3.0"] * 4 + ["21.0"]
    assert name in run("show m.json")
    assert run("explain m.json t.csv --row 5").startswith(f"Row 5: 21\n  {name}")
    assert '"nodes"' not in run(f"report t.csv --learner {name} -o -")
    for format in "rules", "dot", "svg", "python", "sql":
        assert name in run(f"show m.json --format {format}", status=1)
    assert name in run("explain m.json t.csv --row 5 --plot path.svg", status=1)
    assert name in run(f"trace t.csv --learner {name}", status=1)


def test_what_it_states_is_printed_and_its_trees_can_be_picked(run):
    lines = [line.split() for line in run("fit t.csv --learner Telling -o m.json").splitlines()]
    assert ["Size", "one", "stump"] in lines
    assert ["Factor", "2"] in lines
    assert "IF x <= 3.5 THEN 1.5" in run("show m.json --format rules --tree 1")


def test_one_that_only_predicts(run):
    assert "66.7%" in run("fit iris --learner Firsts")
    assert "Firsts on iris" in run("report iris --learner Firsts -o -")
    assert "Firsts has no way to be saved" in run("fit iris --learner Firsts -o m.json", status=1)


def test_a_subclass_that_answers_otherwise_is_not_exported_as_its_parent():
    class Shifted(treehood.TreeRegressor):
        def predict(self, X):
            return super().predict(X) + 1

    class Renamed(treehood.TreeRegressor):
        pass

    assert "SELECT" in show(Renamed().fit([[0], [1]], [0, 1]), "sql")
    with pytest.raises(treehood.SettingError, match="Shifted"):
        show(Shifted().fit([[0], [1]], [0, 1]), "sql")
