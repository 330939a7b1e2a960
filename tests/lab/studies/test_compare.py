import csv
import json
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import attrs
import numpy as np
import pytest
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import treehood
from treehood_lab import compare, evaluate, tune
from treehood_lab.studies.fits import FitJob
from treehood_lab.studies.learner import Learner
from treehood_lab.studies.study_file import read_study

STUDY = """
folds = 3
[data.a]
target = "label"
[data.small]
file = "b.csv"
folds = "b.folds"
ignore = ["v"]
[learners.stump]
max_depth = 1
[learners.knn]
scale = "standard"
grid = { k = "1..9:4" }
inner_folds = 2
"""
IMPURITY = "import treehood\n@treehood.impurity()\ndef mine(p):\n    {}\n"
GINI = IMPURITY.format("return 1 - (p**2).sum(axis=-1)")


@pytest.fixture
def study(folder):
    (folder / "b.folds").write_text("0\n1\n" * 20)
    (folder / "study.toml").write_text(STUDY)
    return folder / "study.toml"


@pytest.fixture
def fits(monkeypatch):
    """The jobs that have been run."""
    jobs, run = [], FitJob.run
    monkeypatch.setattr(FitJob, "run", lambda job: jobs.append(job) or run(job))
    return jobs


def untimed(result):
    return [attrs.evolve(record, seconds=0) for record in result.records]


def test_the_paired_test_is_nadeau_and_bengios_with_holms_correction(noisy):
    learners = {"one": {"k": 1}, "stump": {"max_depth": 1}, "majority": {}}
    noisy = noisy[0], noisy[0][:, 0] > 0
    result = compare(noisy, learners, folds=5, repeats=2)
    scores = {
        name: np.array([r.score for r in result.records if r.learner == name]) for name in learners
    }
    assert scores["one"].tolist() == [
        f["score"] for f in evaluate(noisy, k=1, folds=5, repeats=2).folds
    ]
    for test in result.tests:
        gaps = scores[test.first] - scores[test.second]
        t = gaps.mean() / np.sqrt((1 / 10 + 1 / 4) * gaps.var(ddof=1))
        assert test.p == pytest.approx(2 * stats.t.sf(abs(t), 9))
    ordered = sorted(result.tests, key=lambda test: test.p)
    holm = np.maximum.accumulate([test.p * n for test, n in zip(ordered, (3, 2, 1), strict=True)])
    assert [test.adjusted_p for test in ordered] == pytest.approx(holm.clip(max=1))
    better = [min(t.first, t.second, key=lambda name: scores[name].mean()) for t in ordered]
    assert [test.winner for test in ordered] == [
        name if p < 0.05 else None for name, p in zip(better, holm, strict=True)
    ]
    assert ordered[0].winner == "stump"


def test_ranks_and_tests_over_the_sets_are_scipys():
    tables = [np.random.default_rng(seed).normal(size=(30, 2)) for seed in range(7)]
    sets = [(X, X[:, 0] > 0) for X in tables]
    result = compare(sets, ["knn(k=1)", "knn(k=9)", "majority"], folds=2, baseline="majority")
    scores = result.scores.round(12)
    ranks = stats.rankdata(scores, axis=1).mean(axis=0)
    assert result.mean_ranks == pytest.approx(dict(zip(result.learners, ranks, strict=True)))
    assert result.friedman_p == pytest.approx(stats.friedmanchisquare(*scores.T).pvalue)
    assert [(t.second, t.p, t.winner == t.first) for t in result.overall_tests] == [
        ("majority", pytest.approx(2 / 2**7), True)
    ] * 2


def test_a_learner_is_not_told_apart_from_itself(noisy):
    result = compare(noisy, vary="criterion=entropy,mutual_information", max_depth=1, folds=3)
    assert [(test.p, test.winner) for test in result.tests] == [(1, None)]
    assert list(result.mean_ranks.values()) == [1.5, 1.5]


def test_a_class_is_ranked_though_some_submissions_fail(run, folder):
    work = {
        "ada": GINI,
        "bob": IMPURITY.format("return (p**2).sum(axis=-1) - 1"),
        "cyd": IMPURITY.format("return 1 / 0"),
        "dee": "def mine(:",
        "eve": IMPURITY.format("raise SystemExit('bye')"),
        "=fay": "x = 1",
    }
    (folder / "class").mkdir()
    for name, text in work.items():
        (folder / "class" / f"{name}.py").write_text(text)
    line = "compare a.csv b.csv --submissions class --max-depth 1 --folds 3 -o r.json -o r.csv"
    status, out, _ = run(line)
    saved = json.loads((folder / "r.json").read_text())
    assert (status, saved["mean_ranks"]) == (0, {"ada": 1, "bob": 2})
    reasons = {"cyd": "ZeroDivision", "dee": "SyntaxError", "eve": "bye", "=fay": "no component"}
    for name, words in reasons.items():
        assert any(s.startswith(f"{name} failed on a, b") and words in s for s in out.split("\n"))
    assert "\na,'=fay," in (folder / "r.csv").read_text()


def test_an_endless_plugin_is_stopped(noisy):
    @treehood.impurity()
    def endless(p):
        while True:
            pass

    result = compare(noisy, {"e": {"criterion": endless}}, holdout=0.5, timeout=0.05)
    assert "was stopped" in result.failures["table 1", "e"]


def test_a_learner_that_answers_nonsense_fails_alone(noisy):
    class Numbers(treehood.MajorityClassifier):
        def predict(self, X):
            return np.zeros(len(X))

    result = compare(noisy, {"odd": Numbers(), "plain": "majority", "none": "nothing"}, folds=2)
    assert "0.0, which is not a label" in result.failures["table 1", "odd"]
    assert "no learner 'nothing'" in result.failures["table 1", "none"]
    assert result.mean_ranks == {"plain": 1}


def test_a_study_file_sets_each_tables_columns_folds_and_inner_grid(study):
    result = compare(study)
    options = {"ignore": ["v"], "folds": [0, 1] * 20}
    searched = tune("b.csv", vary="k=1,5,9", scale="standard", inner_folds=2, **options)
    assert result.scores[1].tolist() == [
        evaluate("b.csv", max_depth=1, **options).score,
        searched.score,
    ]
    assert result.splits == {"a": "3 stratified folds", "small": "2 given folds"}
    logged = list(csv.DictReader(study.with_name("study.folds.csv").read_text().splitlines()))
    assert [float(line["score"]) for line in logged] == [r.score for r in result.records]
    assert (logged[1]["seed"], logged[1]["leaves"], logged[3]["chosen"][:2]) == ("1", "2", "k=")
    assert all(float(line["seconds"]) > 0 for line in logged)


def test_an_interrupted_study_resumes(study, fits):
    def interrupt(event):
        if (event.what, event.done) == ("Fitting", 5):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), treehood.listen(treehood.Progress, interrupt):
        compare(study)
    log = study.with_name("study.folds.csv")
    assert len(log.read_text().splitlines()) == 1 + 4
    log.write_bytes(log.read_bytes()[:-30])  # as if the machine had stopped in the last line
    resumed = compare(study)
    assert resumed.resumed == 3
    assert untimed(resumed) == untimed(compare(study, log="other.csv"))
    fits.clear()
    assert compare(study).records == resumed.records
    assert not fits


@pytest.mark.slow
@pytest.mark.usefixtures("own_registry")
def test_whatever_changes_is_run_again(folder):
    def resumed(**changes):
        treehood.register(treehood.components_in("mine.py")[0])
        options = {"vary": "criterion=gini,mine", "max_depth": 1, "folds": 2} | changes
        return compare("b.csv", log="log.csv", **options).resumed

    (folder / "mine.py").write_text(GINI)
    assert (resumed(), resumed(), resumed(vary="criterion=gini,error")) == (0, 4, 2)
    assert resumed(seed=1) == resumed(max_depth=0) == resumed(metric="auc") == resumed(folds=3) == 0
    (folder / "mine.py").write_text(GINI.replace("2", "3"))
    assert resumed() == 2
    (folder / "b.csv").write_text(
        (folder / "b.csv").read_text().replace("\n", "\n1", 1).replace("1-", "-1")
    )
    assert resumed() == 0


def test_the_command_draws_and_says_what_it_resumed(run, study):
    assert run("compare study.toml")[::2] == (0, "")
    status, out, err = run("compare study.toml --plot ranks.svg")
    assert (status, err) == (0, "10 of 10 folds were read from the log.\n")
    assert "mean rank" in out
    assert "<svg" in study.with_name("ranks.svg").read_text()


def test_each_table_can_have_its_own_file_of_folds(run, folder):
    for name, rows in ("a", 30), ("b", 20):
        (folder / f"{name}.folds").write_text("0\n1\n" * rows)
    status, out, _ = run("compare a.csv b.csv --learner majority,knn(k=3) --folds {name}.folds")
    assert status == 0
    assert "2 given folds" in out


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("a.csv a.csv", "each once"),
        ("a.csv study.toml", "give it alone"),
        ("a.csv --learner id3,id3", "Two learners"),
        ("a.csv --learner id3,c45 --baseline cart", "none of the learners"),
        ("a.csv --log b.csv", "not a log of folds"),
        ("a.csv --folds loo --metric auc", "one row has no AUC"),
        ("a.csv b.csv --folds 50", "b: 50 folds are too many"),
        ("a.csv --submissions nowhere", "neither a Python file"),
        ("study.toml -o b.csv", "also an input"),
        ("a.csv --criterion nothing", "no criterion 'nothing'"),
    ],
)
def test_mistakes_are_explained(run, study, line, words):
    before = study.with_name("b.csv").read_text()
    status, out, err = run(f"compare {line}")
    assert status == 1
    assert words in err + out
    assert study.with_name("b.csv").read_text() == before


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("folds = 3", "fold = 3", "Did you mean 'folds'"),
        ("target", "traget", r"\[data.a\] has the unknown key 'traget'"),
        ("folds = 3", "repeats = 'two'", "repeats is 'two'; expected int"),
        ("[data.a]", "[data.a", "is not TOML"),
        ('"1..9:4"', '"9..1"', "does not rise"),
    ],
)
def test_mistakes_in_a_study_file_are_explained(study, old, new, words):
    study.write_text(STUDY.replace(old, new))
    with pytest.raises(treehood.SettingError, match=words):
        compare(study)


def test_the_buntine_and_niblett_study_finds_its_tables(shared):
    found = read_study(Path(__file__).parents[3] / "docs" / "buntine-niblett.toml")
    assert len(found.sets) == 11
    assert all(source.is_file() for source, _ in found.sets.values())


HELPED = {
    "at the top": "import helper\n" + IMPURITY.format("return helper.impurity(p)"),
    "by name": "from helper import impurity\n" + IMPURITY.format("return impurity(p)"),
    "beside it": "import helper\n" + IMPURITY.format("return vars(helper)['impurity'](p)"),
    "late": IMPURITY.format("import helper; return helper.impurity(p)"),
}


@pytest.mark.slow
@pytest.mark.usefixtures("own_registry")
@pytest.mark.parametrize("plugin", HELPED)
def test_an_edit_to_a_plugins_helper_is_run_again(folder, monkeypatch, plugin):
    def resumed():
        for name in "helper", "deeper":
            sys.modules.pop(name, None)  # as in a new process
        treehood.register(treehood.components_in("mine.py")[0])
        return compare("b.csv", vary="criterion=gini,mine", folds=2, log="log.csv").resumed

    if plugin != "beside it":
        monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (folder / "mine.py").write_text(HELPED[plugin])
    helper = "import deeper\ndef impurity(p):\n    return 1 - (p**deeper.POWER).sum(axis=-1)\n"
    (folder / "helper.py").write_text(helper)
    (folder / "deeper.py").write_text("POWER = 2\n")
    assert (resumed(), resumed()) == (0, 4)
    (folder / "helper.py").write_text(helper.replace("1 - ", "2 - 2 * "))
    assert resumed() == 2
    (folder / "deeper.py").write_text("POWER = 3\n")
    assert resumed() == 2


@pytest.mark.slow
def test_a_notebooks_variable_and_a_pipelines_inner_setting_are_run_again(noisy, folder):
    def resumed(learner):
        return compare(noisy, learner, folds=2, log="log.csv").resumed

    cell = {"POWER": 2}
    exec(GINI.replace("2", "POWER"), cell)
    tree = treehood.TreeClassifier(criterion=cell["mine"])
    assert (resumed(tree), resumed(tree)) == (0, 2)
    cell["POWER"] = 3
    assert resumed(tree) == 0
    assert [resumed(make_pipeline(KNeighborsClassifier(k))) for k in (1, 1, 3)] == [0, 2, 0]


def test_another_version_of_treehood_is_run_again(noisy, folder, monkeypatch):
    assert [compare(noisy, folds=2, log="log.csv").resumed for _ in range(2)] == [0, 2]
    version = metadata.version
    monkeypatch.setattr(metadata, "version", lambda n: "99" if n == "treehood" else version(n))
    assert compare(noisy, folds=2, log="log.csv").resumed == 0


@pytest.mark.filterwarnings("ignore:An earlier release")
def test_the_first_releases_study_and_log_open_and_give_no_old_score(folder):
    """Its log has folds that average to a balanced accuracy of 0.667, where 0.5 is right."""
    shutil.copytree(Path(__file__).with_name("released"), folder, dirs_exist_ok=True)

    def logged():
        return list(csv.DictReader((folder / "study.folds.csv").read_text().splitlines()))

    old, result = logged(), compare("study.toml")
    assert result.resumed == 0
    assert result.scores == pytest.approx(np.array([[0.5, 0.5], [30 / 45, 2 / 45]]))
    assert [record.score for record in result.records] == [float(line["score"]) for line in old]
    assert logged()[: len(old)] == [line | {"parts": ""} for line in old]
    again = compare("study.toml")
    assert (again.resumed, again.rows()) == (len(old), result.rows())


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_an_outside_pipeline_gets_the_users_own_frame(noisy, library):
    X, y = noisy
    columns = {"u": X[:, 0], "v": X[:, 1], "unit": np.arange(60) // 3}
    frames = pytest.importorskip(library)
    picking = make_column_transformer(("passthrough", ["u"]))
    pipeline = make_pipeline(picking, KNeighborsClassifier(3))
    expected = evaluate((X[:, :1], y), k=3, folds=3).score
    assert compare((frames.DataFrame(columns), y), pipeline, folds=3).scores.item() == expected
    assert not hasattr(pipeline[-1], "classes_")

    gappy = frames.DataFrame(columns | {"y": [None, *y[1:].tolist()]})
    with pytest.warns(treehood.TreehoodWarning, match="Dropped 1"):
        theirs, ours = (
            evaluate(gappy, learner, ignore=["v"], group="unit")
            for learner in (pipeline, "knn(k=3)")
        )
    assert theirs.predictions.tolist() == ours.predictions.tolist()
    whole = frames.DataFrame(columns | {"y": y})
    tuned = tune(whole, pipeline, vary="verbose=false", test=whole[:10])
    assert list(tuned.model.feature_names_in_) == list(columns)


def test_an_edit_to_any_of_treehoods_own_packages_is_run_again(noisy, folder, monkeypatch):
    read_bytes = Path.read_bytes
    assert [compare(noisy, folds=2, log="log.csv").resumed for _ in range(2)] == [0, 2]
    for package in "treehood", "treehood_lab", "treehood_compiled", "treehood_pruning":

        def edited(path, package=package):
            return read_bytes(path) + (b"# edited" if path.parent.name == package else b"")

        monkeypatch.setattr(Path, "read_bytes", edited)
        assert compare(noisy, folds=2, log="log.csv").resumed == 0


SCRIPT = """
import numpy as np, treehood, treehood_lab
POWER = 2

@treehood.impurity()
def mine(p):
    return 1 - sum(p[..., at] ** POWER for at in range(p.shape[-1]))

class Mine(treehood.KNNClassifier):
    def predict(self, X):
        return super().predict(X)

learners = {"own": treehood.TreeClassifier(mine), "class": Mine(), "named": "cart"}
print(treehood_lab.compare("b.csv", learners, folds=2, log="log.csv").resumed)
"""


@pytest.mark.slow
def test_another_process_resumes_a_scripts_own_code(folder):
    def run():
        return subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)

    assert [run().stdout.strip() for _ in range(2)] == ["0", "6"]


@pytest.mark.filterwarnings("ignore::treehood.TreehoodWarning")
def test_a_study_that_was_begun_under_the_old_defaults_keeps_them(folder):
    """The sample has an ID, gaps, a many-valued column, a time, and a target of 13 whole values."""
    shutil.copytree(Path(__file__).with_name("old_defaults"), folder, dirs_exist_ok=True)
    log = folder / "study.folds.csv"
    old = {
        (line["data"], line["learner"], int(line["fold"])): pytest.approx(float(line["score"]))
        for line in csv.DictReader(log.read_text().splitlines())
    }

    def scores(result):
        return {(r.data, r.learner, r.fold): r.score for r in result.records}

    with pytest.warns(treehood.TreehoodWarning, match="keeps that release's defaults"):
        assert scores(compare("study.toml")) == old
    again = compare("study.toml")
    assert (again.resumed, scores(again)) == (len(old), old)

    log.unlink()
    with pytest.raises(treehood.SettingError, match="--task"):
        compare("study.toml")
    today = scores(compare("study.toml", task="classification"))
    for learner in "tree", "cart", "knn":
        assert any(today[key] != old[key] for key in old if key[1] == learner)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("forest", {"max_features": "third", "categorical_split": "subset", "gaps": "best_side"}),
        ("extra_trees", {"max_features": "all", "categorical_split": "subset"}),
        ("m5", {"categorical_split": "subset", "gaps": "largest"}),
        ("ctree", {"categorical_split": "ctree_subset", "gaps": "fractional"}),
    ],
)
def test_an_old_studys_learners_get_the_settings_that_they_had(name, expected):
    settings = Learner(name, has_old_defaults=True).build("regression").get_params()
    assert {key: settings[key] for key in expected} == expected
