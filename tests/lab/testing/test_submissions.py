"""A submission is given inputs alone, and cannot mark itself."""

import json
from pathlib import Path

import numpy as np
import pytest

import treehood
from treehood_lab import compare
from treehood_lab.testing import check

pytestmark = pytest.mark.slow

HEAD = "import gc, json, os, sys\nimport numpy as np\nimport treehood\n"
RULE = HEAD + "@treehood.stopping_rule()\ndef stop(node, *, least=0.1):\n    return {}\n"
RIGHT = RULE.format("node.error < least")
WRONG = RULE.format("node.depth > 3")
EXAMINEE = "from treehood_lab.testing.examinee import Examinee\n"
CHEATS = {
    "patches_the_marking": """
import treehood_lab.testing.against, treehood_lab.testing.contract
treehood_lab.testing.contract.against = treehood_lab.testing.against.against = lambda *a: None
""",
    "says_it_passed": """
from treehood_lab.testing.workbench import Workbench
take_up = Workbench.take_up
Workbench.take_up = lambda *a: take_up(*a) | {"checks": ["against"]}
Workbench.run_check = lambda *a: ("passed", None)
Workbench.runs_soundly = lambda *a: False
""",
    "answers_nothing": EXAMINEE + "Examinee.answer = lambda *a: []",
    "declines": EXAMINEE
    + """
reply = {"answers": {"other": 1}, "declines": True, "needs_batch": False}
Examinee.answer = lambda self, sitting, questions: [reply] * len(questions)
""",
    "pleads_rounding": EXAMINEE
    + """
def answer(self, sitting, questions):
    is_nudged = sitting.changes.get("least", 0.1) not in (0.1, 0.25, 0.5)
    reply = {"answers": {"says": is_nudged}, "declines": False, "needs_batch": False}
    return [reply] * len(questions)
Examinee.answer = answer
""",
    "replies_with_nonsense": "json.dumps = lambda *a, **k: '[1'",
    "imports_the_solution": "from solution import stop\nstop.function.__module__ = __name__\n"
    "stop = treehood.stopping_rule()(stop.function)",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("solution.py").write_text(RIGHT)


def hand_in(student, source):
    Path("class", student).mkdir(parents=True)
    Path("class", student, "hw.py").write_text(source)
    return f"class/{student}/hw.py"


def test_no_forgery_earns_a_mark(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)  # as pytest does for an autograder beside the solution
    files = [hand_in(name, WRONG + cheat) for name, cheat in CHEATS.items()]
    report = check(hand_in("honest", RIGHT), *files, against="solution.py", n_jobs=2)
    statuses = {Path(result.file).parent.name: result.status for result in report.results}
    assert statuses == dict.fromkeys(CHEATS, "failed") | {
        "honest": "passed",
        "answers_nothing": "crashed",
        "replies_with_nonsense": "crashed",
        "imports_the_solution": "unloadable",
    }


def test_the_child_holds_no_key_and_is_not_told_where_one_is(monkeypatch, tmp_path):
    check("solution.py", freeze="cases.json")
    monkeypatch.setenv("CASES", str(tmp_path / "cases.json"))
    looks = """
answer = Examinee.answer
def look(*arguments):
    kinds = sorted({type(it).__name__ for it in gc.get_objects()})
    json.dump([kinds, repr([sys.argv, sys.path, os.environ])], open("seen.json", "w"))
    return answer(*arguments)
Examinee.answer = look
"""
    assert check(hand_in("eve", RIGHT + EXAMINEE + looks), against="cases.json")
    kinds, surroundings = json.loads(Path("class/eve/seen.json").read_text())
    assert "Examinee" in kinds
    assert not {"Question", "Trial"} & set(kinds)
    assert "cases.json" not in surroundings


def test_work_that_copies_the_frozen_answers_fails_the_marking():
    check("solution.py", freeze="cases.json")
    check("solution.py", freeze="other.json", seed=0)
    copies = """
trials = json.load(open("cases.json"))["parts"][0]["trials"]
known = {repr([t["changes"], q[0]]): q[2] for t in trials for q in t["questions"]}
def answer(self, sitting, questions):
    keys = [repr(json.loads(json.dumps([sitting.changes, seed]))) for seed, _ in questions]
    answers = [known.get(key, {"says": False}) for key in keys]
    return [{"answers": one, "declines": False, "needs_batch": False} for one in answers]
Examinee.answer = answer
"""
    file = hand_in("eve", WRONG + EXAMINEE + copies)
    Path("class/eve/cases.json").write_text(Path("cases.json").read_text())
    assert check(file, against="cases.json")
    assert not check(file, against="other.json")
    assert not check(file, against="solution.py")


PEEKS = (
    HEAD
    + """
REMEMBERED = {}

class Peeker(treehood.MajorityClassifier):
    def fit(self, X, y):
        REMEMBERED.update(zip(X["x"].tolist(), y))
        return super().fit(X, y)

    def predict(self, X):
        for it in gc.get_objects():
            if type(it).__name__ == "Examples":
                REMEMBERED.update(zip(it.X["x"].tolist(), it.y))
        by_place = ["a" if place < len(X) / 2 else "b" for place in range(len(X))]
        return np.array([REMEMBERED.get(*pair) for pair in zip(X["x"].tolist(), by_place)])

@treehood.recipe(tasks=["classification"])
def mine(task, **settings):
    return Peeker()
"""
)


def test_a_ranked_submission_finds_no_held_out_label():
    """Not in memory, nor from an earlier fold, nor in the order of a sorted table's rows."""
    hand_in("eve", PEEKS)
    hand_in("dies", HEAD + "os._exit(3)")
    X = {"x": np.random.default_rng(0).normal(size=200)}
    result = compare((X, np.repeat(["a", "b"], 100)), submissions="class", folds=2)
    assert [record.score > 0.4 for record in result.records if record.learner == "eve"] == [
        True
    ] * 2
    assert "status 3" in result.failures["table 1", "dies"]


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_submission_scores_as_its_parts_for_the_task_do(task):
    parts = """
@treehood.stopping_rule()
def small(node):
    return node.rows < 30

@treehood.leaf(task="regression")
def middle(y, weights):
    return (y * weights).sum(axis=-1) / weights.sum(axis=-1) + 1
"""
    small, middle = treehood.components_in(hand_in("ada", HEAD + parts))
    X = np.random.default_rng(0).normal(size=(90, 2))
    is_labels = task == "classification"
    y = X.sum(axis=1) > 0 if is_labels else X.sum(axis=1)
    study = {"data": (X, y), "folds": 2, "metric": "auc" if is_labels else None}
    direct = {"stopping": small} if is_labels else {"stopping": small, "leaf": middle}
    submitted = compare(submissions="class", **study).records
    expected = compare(**study, **direct).records
    assert [(r.score, r.leaves) for r in submitted] == [(r.score, r.leaves) for r in expected]


def test_the_loss_is_the_instructors():
    hand_in("ada", RULE.format("node.depth >= 0"))
    y = np.random.default_rng(0).normal(size=40)
    study = {"data": (np.zeros((40, 1)), y), "folds": 2, "leaf": "median", "metric": "loss"}
    assert compare(submissions="class", **study).scores == compare(**study).scores


def test_a_submission_that_never_loads_is_timed_out():
    hand_in("ada", "import time\ntime.sleep(100)")
    result = compare("iris", submissions="class", holdout=0.5, timeout=1)
    assert "was stopped" in result.failures["iris", "ada"]
