import csv
import json
from pathlib import Path

import attrs
import numpy as np
import pytest
from scipy import stats

import treehood
from treehood_lab import compare, evaluate, tune
from treehood_lab.studies.fits import Job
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
    jobs, run = [], Job.run
    monkeypatch.setattr(Job, "run", lambda job: jobs.append(job) or run(job))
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
