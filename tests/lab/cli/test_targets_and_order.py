"""The default target and task, and the columns by which rows are held out."""

from pathlib import Path

import numpy as np
import pytest

import treehood
import treehood_lab as lab


def write(header, rows, name="t.csv"):
    Path(name).write_text("\n".join([header, *rows]) + "\n")


def squeeze(text):
    return " ".join(text.split())


@pytest.mark.parametrize(
    ("note", "why"),
    [
        (lambda n: "", "empty"),
        (lambda n: "checked", "one value"),
        (lambda n: f"row {n}", "40 labels in 40 rows"),
        (lambda n: n % 3 if n < 10 else "", "mostly empty"),
    ],
)
def test_the_default_target_is_the_last_column_that_could_be_one(command, note, why):
    write("x,y,note", (f"{n % 4},{'ab'[n % 2]},{note(n)}" for n in range(40)))
    status, out, _ = command("fit t.csv --no-estimate")
    assert status == 0
    assert "Target y (the last column that could be one" in squeeze(out)
    assert f"Passed over note ({why})" in squeeze(out)
    assert "0 of 40 rows" in out
    assert f"Passed over: note ({why})" in command("evaluate t.csv --folds 2")[2]
    assert "Passed over" not in command("fit t.csv --no-estimate --target y")[1]


@pytest.mark.parametrize("name", ["fit", "evaluate"])
def test_a_dozen_whole_values_may_be_labels_or_amounts(command, name):
    write("x,count", (f"{n % 18},{3 + n % 18}" for n in range(90)))
    status, _, remarks = command(f"{name} t.csv")
    assert status == 1
    assert "18 whole values, from 3 to 20" in remarks
    assert "RMSE" in command(f"{name} t.csv --task regression")[1]
    assert "RMSE" in command(f"{name} t.csv --numeric count")[1]
    assert "error" in command(f"{name} t.csv --task classification")[1]
    assert "error" in command(f"{name} t.csv --categorical count")[1]
    assert "error" in command(f"{name} t.csv --learner c45")[1]


def test_ten_digits_are_labels():
    assert lab.fit({"x": np.arange(50) % 10, "y": np.arange(50) % 10}).data.task == "classification"


@pytest.fixture
def drifting():
    """The target wanders from day to day, so neighbouring days give it away."""
    rng = np.random.default_rng(0)
    return {"day": np.arange(120), "x": rng.random(120), "y": rng.normal(size=120).cumsum()}


def test_a_study_in_order_of_time_scores_the_model_that_fit_makes(drifting):
    plain = lab.fit(drifting)
    timed = lab.fit(drifting, time="day")
    assert str(timed.model) == str(plain.model)
    study = lab.evaluate(drifting, time="day", folds=5, importance=True)
    assert {one.column for one in study.importances} == set(plain.model.schema_.names)
    assert timed.held_out.value == pytest.approx(study.score)
    assert timed.held_out.value > 1.5 * plain.held_out.value
    assert "in order of day" in timed.held_out.basis


def test_an_ignored_time_still_orders_the_rows(drifting):
    fit = lab.fit(drifting, time="day", ignore="day")
    assert fit.model.schema_.names == ("x",)
    study = lab.evaluate(drifting, time="day", ignore=["day"], folds=5)
    assert fit.held_out.value == pytest.approx(study.score)


def test_neither_fit_nor_a_study_learns_from_the_group_and_both_say_so(command):
    rng = np.random.default_rng(0)
    marks = rng.random(12)
    write("who,x,y", (f"p{n % 12},{marks[n % 12]},{'ab'[n % 2]}" for n in range(60)))
    _, out, _ = command("fit t.csv --group who -o m.json")
    assert treehood.load("m.json").schema_.names == ("x",)
    assert "not learned from" in out
    assert "not learned from" in command("evaluate t.csv --group who")[1]
    fit = lab.fit("t.csv", group="who")
    assert fit.held_out.value == pytest.approx(lab.evaluate("t.csv", group="who", folds=5).score)
    assert fit.held_out.value > lab.fit("t.csv", ignore="who").held_out.value
    assert "Out-of-bag" not in str(lab.fit("t.csv", "forest", n_trees=5, group="who").scores())


ARFF = "@relation r\n@attribute x numeric\n@attribute y {}\n@data\n{}\n"


@pytest.mark.parametrize("n_values", [3, 18])
def test_a_target_that_the_file_declares_numeric_is_regression(command, n_values):
    rows = "\n".join(f"{n % 7},{n % n_values}" for n in range(90))
    Path("t.arff").write_text(ARFF.format("numeric", rows))
    assert lab.fit("t.arff", estimate=False).data.task == "regression"
    assert "RMSE" in command("evaluate t.arff --folds 2")[1]


def test_the_files_own_weights_count_in_the_fit_and_in_its_scores(command):
    Path("t.arff").write_text(ARFF.format("{a,b}", "1,a\n1,a\n1,b,{8}"))
    fit = lab.fit("t.arff", test="t.arff")
    assert (fit.training.value, fit.held_out.value, fit.baseline.value) == pytest.approx([0.2] * 3)
    assert lab.evaluate("t.arff", test="t.arff").score == pytest.approx(0.2)


def test_predict_answers_a_row_of_gaps(command):
    write("x,z,y", ["1,1,a", "9,1,b", "9,1,b"])
    write("x,z", ["1,1", ",", "1,1"], "new.csv")
    command("fit t.csv -o m.json --no-estimate")
    assert command("predict m.json new.csv")[1].split() == ["prediction", "a", "b", "a"]


@pytest.mark.parametrize("name", ["fit --no-estimate", "evaluate --folds 2"])
def test_the_readers_options_are_flags(command, name):
    write("size,y", ["cm,kind", '"s,a', "s,a", "l,b", "l,b"])
    status, out, remarks = command(f"{name} t.csv --header-rows 2 --no-quotes")
    assert status == 0, remarks
    assert "kind" not in out
