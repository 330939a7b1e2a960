"""With no flags, the commands give what Python's defaults give, and say what they did."""

from pathlib import Path

import numpy as np
import pytest

import treehood
import treehood_lab as lab


def write(header, rows, name="t.csv"):
    Path(name).write_text("\n".join([header, *rows]) + "\n")


def squeeze(text):
    return " ".join(text.split())


def write_sorted(n_rows):
    """Only the row number tells the label."""
    noise = np.random.default_rng(0).integers(3, size=n_rows)
    write("Id,len,kind", (f"{n},{noise[n]},{'ab'[2 * n >= n_rows]}" for n in range(n_rows)))


@pytest.mark.parametrize("learner", ["tree", "knn", "forest --n-trees 3", "tuned_tree"])
def test_the_summary_names_the_identifiers_once(command, learner):
    write_sorted(40)
    status, out, remarks = command(f"fit t.csv --learner {learner} --no-estimate")
    assert (status, remarks) == (0, "")
    assert "Left out Id (as identifiers" in squeeze(out)
    kept = command(f"fit t.csv --learner {learner} --no-estimate --identifiers keep")[1]
    assert "Left out" not in kept


@pytest.mark.filterwarnings("ignore::treehood.errors.IdentifierWarning")
@pytest.mark.usefixtures("command")
def test_a_fold_too_small_to_show_an_identifier_leaves_it_out_too():
    write_sorted(32)
    assert lab.fit("t.csv").held_out.value == lab.fit("t.csv", ignore="Id").held_out.value
    assert lab.evaluate("t.csv").score == lab.evaluate("t.csv", ignore=["Id"]).score
    assert lab.evaluate("t.csv", identifiers="keep").score < 0.1


@pytest.mark.parametrize(
    "line",
    [
        "fit iris --no-estimate --learner {}",
        "tune iris --folds 2 --vary identifiers=drop --learner {}",
    ],
)
def test_saving_a_knn_says_that_it_holds_the_rows(command, line):
    line = f"{line} -o m.json"
    assert "holds the training rows" in squeeze(" ".join(command(line.format("knn"))[1:]))
    assert "holds the training" not in squeeze(" ".join(command(line.format("tree"))[1:]))


def test_advice_on_scikit_learns_names_is_that_of_python(command):
    with pytest.raises(treehood.SettingError, match="best_first") as refusal:
        treehood.TreeClassifier(max_leaf_nodes=3)
    advice = str(refusal.value).partition("That is")[2]
    assert advice in command("fit iris --max-leaf-nodes 3")[2]
    assert "name for variance" in command("fit iris --criterion squared_error")[2]


def test_neighbors_measures_names_and_advises_nothing(command):
    write("name,town", [f"p{n},t{n % 2}" for n in range(40)] + ["p7,t1"])
    status, out, remarks = command("neighbors t.csv --radius 0")
    assert (status, remarks) == (0, "")
    assert [line.split(",")[:3] for line in out.split()[1:]] == [["8", "1", "41"], ["41", "1", "8"]]


OUTSIDERS = """
import numpy as np, treehood

@treehood.model()
class Unnamed(treehood.Model):
    task = "regression"
    def fit(self, X, y): return self
    def predict(self, X): return np.tile([1.0, 3.0], (len(X), 1))
    def get_state(self): return {}
    def set_state(self, state): pass

@treehood.model()
class Named(Unnamed):
    outputs_ = ("low", "high")

@treehood.model()
class Flat(treehood.Model):
    task = "density"
    def fit(self, X, y=None): return self
"""


@pytest.mark.usefixtures("own_registry")
def test_an_outside_model_names_its_outputs_or_is_told_to(command):
    Path("mine.py").write_text(OUTSIDERS)
    write("x,y", (f"{n},{n % 3 + 0.5}" for n in range(9)))

    def run(line):
        return command(f"{line} --plugin mine.py")

    assert "by the output low" in run("fit t.csv --learner Named -o named.json")[1]
    assert run("predict named.json t.csv")[1].split()[:2] == ["low,high", "1.0,3.0"]
    for line in "fit t.csv --learner Unnamed -o m.json", "predict m.json t.csv":
        status, _, remarks = run(line)
        assert (status, "outputs_ = " in remarks) == (1, True)
    for name in "fit", "evaluate":
        status, _, remarks = run(f"{name} t.csv --learner Flat")
        assert (status, "Flat has no score_samples(X)" in remarks) == (1, True)


def test_no_advice_is_to_scale_a_column_that_was_left_out(command):
    write("Id,a,b,y", (f"{1000 * n},{n % 3},{n % 4},{'ab'[n % 2]}" for n in range(40)))
    assert "swamps" not in command("fit t.csv --learner knn")[1]
    assert "Id swamps" in command("fit t.csv --learner knn --identifiers keep")[1]


def test_rows_of_different_fits_are_never_ranked_together_for_lift():
    with pytest.raises(treehood.SettingError, match="one row has no lift"):
        lab.evaluate("playtennis", metric="lift", folds="loo")


@pytest.mark.parametrize("learner", ["tree", "cart", "rpart"])
def test_kaggles_titanic_needs_only_its_target(shared, learner):
    fit = lab.fit(shared / "data" / "raw" / "titanic-kaggle.csv", learner, target="Survived")
    assert fit.model.identifiers_ == ("PassengerId", "Name")
    assert fit.held_out.value <= 0.226


def test_the_default_knn_weighs_a_mixed_tables_columns_alike():
    fit = lab.fit("penguins", "knn")
    assert fit.held_out.value < 0.03
    assert fit.advice == []


def test_a_category_that_the_file_left_out_is_not_called_new(command):
    write("street,kind", (f"s{n % 40},{'ab'[n % 40 == 7]}" for n in range(400)))
    command("fit t.csv --categorical-split one_vs_rest --no-estimate -o m.json")
    model = treehood.load("m.json")
    assert model.schema_.columns[0].categories == ("s7",)
    assert model.predict({"street": ["s1", "s2", "s3"]}).tolist() == ["a"] * 3
    status, _, remarks = command("predict m.json t.csv")
    assert (status, remarks) == (0, "")
