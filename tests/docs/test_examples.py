"""Everything under docs/examples runs as its README says."""

import csv
import json
import re
import runpy
import shutil

import numpy as np
import pytest
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

import treehood
from tests.environment import ROOT

EXAMPLES = ROOT / "docs" / "examples"

pytestmark = pytest.mark.slow


def test_the_criteria_package(environment):
    shutil.copytree(EXAMPLES / "criteria", environment.cwd, dirs_exist_ok=True)
    environment.install(".")
    assert int(re.search(r"(\d+) passed", environment.run("python -m pytest -q"))[1]) > 40


def test_the_boosting_package(environment):
    shutil.copytree(EXAMPLES / "boosting", environment.cwd, dirs_exist_ok=True)
    environment.install(".")
    assert "4 passed" in environment.run("python -m pytest -q")
    fit, predict = re.findall(r"(?m)^treehood .*", (environment.cwd / "README.md").read_text())
    assert "60 trees" in environment.run(fit)
    assert environment.run(predict).count("setosa") == 50


def test_the_survival_package(environment):
    shutil.copytree(EXAMPLES / "survival", environment.cwd, dirs_exist_ok=True)
    environment.install(".")
    assert "7 passed" in environment.run("python -m pytest -q")
    rows = (f"{30 + n % 60},{n % 7 + (1 if n % 60 > 30 else 20)},{n % 4 > 0}\n" for n in range(90))
    (environment.cwd / "trial.csv").write_text("age,months,died\n" + "".join(rows))
    fit, predict = re.findall(r"(?m)^treehood .*", (environment.cwd / "README.md").read_text())
    assert "age <= 60.5" in environment.run(fit)
    assert environment.run(predict).startswith("rate,S(")


def test_the_charges_package(environment):
    shutil.copytree(EXAMPLES / "charges", environment.cwd, dirs_exist_ok=True)
    environment.install(".")
    assert "5 passed" in environment.run("python -m pytest -q")
    [fit] = re.findall(r"(?m)^treehood .*", (environment.cwd / "README.md").read_text())
    tree = environment.run(fit).partition("all rows")[2].partition("Learner")[0]
    assert "petal_length" in tree
    assert "petal_width" not in tree


def test_the_vantage_package(environment):
    shutil.copytree(EXAMPLES / "vantage", environment.cwd, dirs_exist_ok=True)
    environment.install(".")
    assert "5 passed" in environment.run("python -m pytest -q")
    [evaluate] = re.findall(r"(?m)^treehood .*", (environment.cwd / "README.md").read_text())
    assert "canberra" in environment.run(evaluate)


def test_the_names_package(environment):
    shutil.copytree(EXAMPLES / "names", environment.cwd, dirs_exist_ok=True)
    environment.install(".")
    assert "4 passed" in environment.run("python -m pytest -q")
    page = (environment.cwd / "README.md").read_text()
    line, printed = re.search(r"(?ms)^\$ (treehood .*?)\n(.*?)```", page).groups()
    assert environment.run(line) == printed


@pytest.fixture
def assignment(environment):
    """The example assignment's folder, and a function that finds a command on its pages."""
    shutil.copytree(EXAMPLES / "assignment", environment.cwd, dirs_exist_ok=True)
    pages = (environment.cwd / "README.md").read_text() + (ROOT / "docs/courses.md").read_text()
    return lambda words: next(line for line in pages.splitlines() if words in line)


def test_the_solution_passes_the_assignment_and_the_starter_earns_nothing(environment, assignment):
    run = environment.run
    assert "failed" not in run("SUBMISSION=solution.py python -m pytest -q test_hw.py")
    assert "passed" not in run("python -m pytest -q --tb=no", status=1).splitlines()[-1]

    run("mkdir -p submissions/{one,two}; cp hw.py submissions/two; cp solution.py hw.py")
    run("cp solution.py submissions/one/hw.py")
    run(assignment("marks.csv"), status=1)
    with (environment.cwd / "marks.csv").open() as file:
        assert [row["status"] for row in csv.DictReader(file)] == ["passed"] * 5 + ["failed"] * 5
    assert "0.2467" in run(assignment("treehood trace playtennis"))
    handout = " ".join((environment.cwd / "README.md").read_text().split())
    questions = re.findall(r"`(treehood .*?)`", handout.partition("## Questions")[2])
    assert len(questions) == 2
    for line in questions:
        run(line)


def test_the_leaderboard_runs_on_the_layout_that_is_graded(environment, assignment):
    run, solution = environment.run, (environment.cwd / "solution.py").read_text()
    run("mkdir -p submissions/{ada,bob,cyd}; cp hw.py submissions/cyd")
    for student, rows in ("ada", 10), ("bob", 1000):  # each has a helper of the same name
        folder = environment.cwd / "submissions" / student
        (folder / "helpers.py").write_text(f"def least(): return {rows}")
        (folder / "hw.py").write_text(
            "import helpers\n" + solution.replace("< rows", "< helpers.least()")
        )
    shutil.copy(ROOT / "lab/treehood_lab/datasets/iris.csv", environment.cwd / "train.csv")
    for more, baseline in ("", "tree"), ("--learner knn", "knn"):
        line = assignment("--submissions submissions").replace("tree ", f"{baseline} ")
        assert "cyd failed" in run(f"{line} {more} --folds 3 -o ranks.json")
        ranks = json.loads((environment.cwd / "ranks.json").read_text())["mean_ranks"]
        assert ranks.keys() == {"ada", "bob", baseline}
        assert (ranks["ada"] < ranks["bob"]) == (baseline == "tree")


def test_the_starter_notebook_and_gradescopes_script_run_on_frozen_cases(environment, assignment):
    pytest.importorskip("nbclient")
    run, home = environment.run, environment.cwd
    run(assignment("--freeze"))
    run("python -c 'from nbclient.cli import main; main()' --output ran hw.ipynb")
    ran = (home / "ran.ipynb").read_text()
    assert "0 of 5 passed" in ran
    assert "It has not been written yet" in ran

    def marks(handed_in):
        run(f"rm -rf submission; mkdir -p submission/work; {handed_in}; ./run_autograder")
        return json.loads((home / "results/results.json").read_text())

    run(assignment("--freeze marking.json"))
    run("bash -n setup.sh; mkdir source; cp marking.json points.toml source")
    assert marks("true")["score"] == marks("cp hw.ipynb submission")["score"] == 0
    results = marks("sed s/nansum/sum/ solution.py > submission/work/hw.py")
    assert results["score"] == 7
    assert [(t["score"], t["max_score"]) for t in results["tests"]] == [
        (2, 2),
        (1, 1),
        (3, 3),
        (0, 3),
        (1, 1),
    ]
    assert "A gap is NaN" in results["tests"][3]["output"]


@pytest.fixture
def homework(environment, shared):
    """Run a script, with COURSE for the folder of the handouts, and read the files named."""

    def run(line, *files):
        line = line.replace("COURSE", str(shared / "course"))
        printed = environment.run(f"python {EXAMPLES}/homework/{line}")
        return [(environment.cwd / file).read_text().splitlines() for file in files] or printed

    return run


def test_cmu_trees_give_the_official_files(homework, shared):
    def official(*names):
        folder = shared / "course" / "cmu-trees"
        return [(folder / f"{name}.txt").read_text().splitlines() for name in names]

    small = "COURSE/cmu-trees/small_train.tsv COURSE/cmu-trees/small_test.tsv"
    assert homework(f"inspection.py {small.split()[0]} out", "out") == official("small_inspect")
    assert homework(f"decision_tree.py {small} 3 a b c", "a", "b", "c") == official(
        "small_3_train_labels", "small_3_test_labels", "small_3_metrics"
    )
    assert homework(f"decision_tree.py {small} 2 a b c d", "d") == official("small_2_tree")
    heart = homework(f"decision_tree.py {small.replace('small', 'heart')} 3 a b c")
    assert [heart.splitlines()] == official("heart_3_tree.computed")


def test_cmu_knn_gives_the_handouts_figures(homework):
    files = " ".join(f"COURSE/cmu-knn/iris_{part}.csv" for part in ("train", "val", "test"))
    train, val, test, metrics = homework(f"knn.py {files} 0 0 1 3 a b c d", *"abcd")
    assert [line[:7] for line in train] == ["2,1,2,0", "2,1,1,0", "2,1,2,0"]
    assert ([line.count(",") for line in val], len(test)) == ([29] * 3, 30)
    assert metrics == [
        *(f"k={k} training error rate: {n / 90}" for k, n in [(1, 0), (2, 4), (3, 4)]),
        *(f"k={k} validation error rate: {n / 30}" for k, n in [(1, 2), (2, 2), (3, 1)]),
        "test error rate (train): 0.0",
        "test error rate (train + validation): 0.0",
    ]
    assert homework(f"knn.py {files} 1 1 1 3 a b c d", "d")[0] == [
        *(f"k={k} cross-validation error rate: {n / 120}" for k, n in [(1, 8), (2, 11), (3, 6)]),
        "test error rate: 0.0",
    ]


def test_pomonas_printed_tree(homework, shared):
    answer = re.search(r"```\n(\(homeowner.*?)```", (shared / "course/README.md").read_text(), re.S)
    assert homework("pomona_tree.py COURSE/pomona/default.csv") == answer[1]


def test_the_homework_scripts_on_a_table_of_our_own(environment):
    (environment.cwd / "or.tsv").write_text(
        "a\tb\ty\n" + "0\t0\t0\n0\t1\t1\n1\t0\t1\n1\t1\t1\n" * 3
    )

    def run(line):
        return environment.run(f"python {EXAMPLES}/homework/{line}")

    assert run("inspection.py or.tsv out; cat out") == "entropy: 0.811278\nerror: 0.250000\n"
    tree = run("decision_tree.py or.tsv or.tsv 1 a b c")
    assert tree == "[3 0/9 1]\n| a = 0: [3 0/3 1]\n| a = 1: [0 0/6 1]\n"
    tree = run("pomona_tree.py or.tsv")
    assert tree == "(a\n  (b\n    predict=0.0\n    predict=1.0)\n  predict=1.0)\n"
    metrics = run("knn.py or.tsv or.tsv or.tsv 1 0 1 1 a b c d; cat d")
    assert metrics == "k=1 cross-validation error rate: 0.0\ntest error rate: 0.0\n"


def test_the_isolation_forest_finds_the_outliers_that_scikit_learns_does(tmp_path, own_registry):
    isolation = runpy.run_path(str(EXAMPLES / "isolation" / "isolation.py"))["IsolationForest"]
    rng = np.random.default_rng(0)
    X = np.r_[rng.normal(size=(2000, 6)), rng.uniform(-3, 3, (100, 6))]
    is_odd = np.arange(len(X)) >= 2000
    model = isolation().fit(X)
    theirs = IsolationForest(random_state=0).fit(X)
    expected = roc_auc_score(is_odd, -theirs.score_samples(X))
    assert roc_auc_score(is_odd, -model.score_samples(X)) == pytest.approx(expected, abs=0.02)

    treehood.register(isolation)
    model.save(tmp_path / "model.json")
    loaded = treehood.load(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.score_samples(X), model.score_samples(X))


def test_the_isolation_forest_runs_as_its_page_says(environment):
    shutil.copytree(EXAMPLES / "isolation", environment.cwd, dirs_exist_ok=True)
    [code] = re.findall(r"(?s)```python\n(.*?)```", (environment.cwd / "README.md").read_text())
    (environment.cwd / "page.py").write_text(code)
    assert "131" in environment.run("python page.py")
    assert "2 of 2 passed" in environment.run("treehood check isolation.py")
