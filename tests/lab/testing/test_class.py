"""A class's answers to the example assignment are marked with no false pass and no false fail."""

import gzip
import json
import math
import warnings
from functools import partial
from pathlib import Path

import attrs
import numpy as np
import pytest

import treehood
from tests.environment import ROOT
from treehood_lab.testing import check
from treehood_lab.testing.contract import Contract, prepare
from treehood_lab.testing.key import load_keys, make_key, save_keys
from treehood_lab.testing.subject import same

pytestmark = pytest.mark.slow

ASSIGNMENT = ROOT / "docs" / "examples" / "assignment"
SOLUTION = {c.name: c for c in treehood.components_in(ASSIGNMENT / "solution.py")}


def entropy_in_loops(p):
    total = 0
    for share in p:
        if share > 0:
            total -= share * math.log2(share)
    return total


def too_few_with_if(node, *, rows=10):
    if node.rows >= rows:  # noqa: SIM103
        return False
    return True


def unhelpful_by_recursion(tree):
    def below(node):
        children = [child for child in range(len(tree.parent)) if tree.parent[child] == node]
        return sum(map(below, reversed(children))) if children else tree.validation_mistakes[node]

    return [n for n in range(len(tree.parent)) if tree.validation_mistakes[n] <= below(n)]


def city_in_loops(u, v):
    return sum(abs(a - b) for a, b in zip(u, v, strict=True) if not math.isnan(a + b))


def saved(tree, field="validation_mistakes"):
    return getattr(tree, field) - tree.sum_over_leaves(getattr(tree, field))


def log2(p):
    return np.log2(np.where(p > 0, p, 1))


RIGHT = [
    ("entropy", "slow", entropy_in_loops),
    ("entropy", "slow", lambda p: -np.sum(p[p > 0] * np.log2(p[p > 0]))),
    ("entropy", "passed", lambda p: np.nansum(p * np.log(1 / p), axis=-1) / np.log(2)),
    ("entropy", "passed", lambda p: -(p * np.log2(p + 1e-12)).sum(-1)),
    ("entropy", "passed", lambda p: -np.einsum("...i,...i", p, np.log2(np.clip(p, 1e-15, 1)))),
    ("too_few", "slow", too_few_with_if),
    ("too_few", "passed", lambda node, *, rows=10: node.rows <= rows - 1),
    ("too_few", "passed", lambda n, *, rows=10: np.where(n.rows >= rows, 0, 1)),
    ("unhelpful", "passed", unhelpful_by_recursion),
    ("unhelpful", "passed", lambda tree: ~tree.is_leaf & ~(saved(tree) > 0)),
    ("unhelpful", "passed", lambda tree: treehood.Edits(collapse=saved(tree) <= 1e-12)),
    ("city", "slow", city_in_loops),
    ("city", "passed", lambda a, b: np.where(np.isnan(a - b), 0, abs(a - b)).sum(axis=-1)),
    ("city", "passed", lambda u, v: np.linalg.norm(np.nan_to_num(u - v), 1, axis=-1)),
    ("closer", "slow", lambda neighbors: [1 / (1 + float(d)) for d in neighbors.distances]),
    ("closer", "passed", lambda neighbors: (neighbors.distances + 1.0) ** -1),
]
WRONG = [
    ("entropy", "against", lambda p: -(p * log2(p) * (p > 1e-5)).sum(axis=-1)),
    ("entropy", "against", lambda p: -(p * log2(p))[..., :10].sum(axis=-1)),
    ("city", "nearly right", lambda u, v: np.nansum(abs(u - v), axis=-1).round(4)),
    ("entropy", "natural log", lambda p: entropy_in_loops(p) * math.log(2)),
    ("entropy", "sign is reversed", lambda p: -entropy_in_loops(p)),
    ("entropy", "0 * log 0", lambda p: -sum(share * math.log2(share) for share in p)),
    ("entropy", "0 * log 0", lambda p: -(p * np.log2(p)).sum(axis=-1)),
    ("entropy", "axis=-1 in place of axis=1", lambda p: -(p * log2(p)).sum(axis=1)),
    ("entropy", "[..., i]", lambda p: -sum((p * log2(p))[:, i] for i in range(p.shape[1]))),
    ("entropy", "p = [", lambda p: -(p * log2(p))[..., :2].sum(axis=-1)),
    ("entropy", "nearly right", lambda p: np.round(-(p * log2(p)).sum(axis=-1), 4)),
    ("too_few", "compare < with <=", lambda node, *, rows=10: node.rows <= rows),
    ("too_few", "have weights", lambda node, *, rows=10: node.weight < rows),
    ("too_few", "counts", lambda node, *, rows=10: node.counts.sum(axis=-1) < rows),
    ("too_few", "use the parameter", lambda node, *, rows=10: node.rows < 10),
    ("too_few", "Its rows is 5", lambda node, *, rows=5: node.rows < rows),
    ("too_few", "no parameter 'rows'", lambda node: node.rows < 10),
    ("too_few", "is reversed", lambda node, *, rows=10: not too_few_with_if(node, rows=rows)),
    ("too_few", "return is missing", lambda node, *, rows=10: True if node.rows < rows else None),
    ("unhelpful", "validation_mistakes", lambda tree: saved(tree) < 0),
    ("unhelpful", "validation_weight", lambda tree: saved(tree, "mistakes") <= 0),
    ("unhelpful", "leaves the tree", lambda tree: saved(tree) >= 0),
    ("unhelpful", "leaves the tree", lambda tree: (saved(tree) <= 0) & (tree.depth > 0)),
    ("city", "A gap is NaN", lambda u, v: abs(u - v).sum(axis=-1)),
    ("city", "A gap is NaN", lambda u, v: abs(np.nan_to_num(u) - np.nan_to_num(v)).sum(axis=-1)),
    ("city", "A gap is NaN", lambda u, v: np.where(np.isnan(u), 0, abs(u - v)).sum(axis=-1)),
    ("city", "A gap is NaN", lambda u, v: np.nanmean(abs(u - v), axis=-1) * u.shape[-1]),
    ("city", "A gap is NaN", lambda u, v: sum(abs(d) for d in u - v if d != np.nan)),
    ("city", "np.abs", lambda u, v: np.nansum(u - v, axis=-1)),
    ("city", "axis=-1", lambda u, v: np.nansum(abs(u - v), axis=2)),
    ("city", "u = [", lambda u, v: abs(np.nansum(u - v, axis=-1))),
    ("closer", "distances=", lambda neighbors: 1 / neighbors.distances),
    ("closer", "distances=", lambda neighbors: 1 / 1 + neighbors.distances),
    ("closer", "rank=", lambda neighbors: 1 / (1 + neighbors.rank)),
    ("closer", "distances=", lambda neighbors: 1 // (1 + neighbors.distances)),
]


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """The answer keys as the solution gives them, and as they come back from a file."""
    made, path = list(map(make_key, SOLUTION.values())), tmp_path_factory.mktemp("key") / "c.json"
    save_keys(made, path)
    return [{key.name: key for key in each} for each in (made, load_keys(str(path)))]


def mark(function, key, like, forgives_slow=True):
    work = attrs.evolve(like, function=function)
    return Contract(*prepare(work, key), forgives_slow=forgives_slow).result()


def mark_twice(part, function, keys):
    live, frozen = (mark(function, each[part], SOLUTION[part]) for each in keys)
    assert live == frozen
    return live


@pytest.mark.parametrize(("part", "status", "function"), RIGHT)
def test_correct_work_passes(part, status, function, keys):
    result = mark_twice(part, function, keys)
    assert result.status == status, result.text()


@pytest.mark.parametrize(("part", "words", "function"), WRONG)
def test_a_usual_mistake_fails_and_is_named(part, words, function, keys):
    result = mark_twice(part, function, keys)
    assert result.status == "failed"
    assert words in result.text()


def test_batches_can_be_required(keys):
    result = mark(entropy_in_loops, keys[0]["entropy"], SOLUTION["entropy"], forgives_slow=False)
    assert [fault.check for fault in result.faults] == ["batch"]


def rule(field, threshold, compare):
    return lambda node, split: compare(
        getattr(split if field in ("score", "n_candidates") else node, field), threshold
    )


@pytest.mark.parametrize(
    ("field", "threshold"),
    [
        ("rows", 30),
        ("rows", 1234),
        ("weight", 57),
        ("depth", 40),
        ("score", 0.137),
        ("fraction", 0.03),
        ("error", 0.15),
        ("tree_error", 0.35),
        ("n_candidates", 500),
    ],
)
def test_any_threshold_of_a_stopping_rule_is_met_exactly(field, threshold):
    solution = treehood.stopping_rule(name="stop")(rule(field, threshold, np.less))
    key = make_key(solution)
    assert mark(rule(field, threshold, np.less_equal), key, solution).status == "failed"
    assert mark(rule(field, threshold, lambda a, b: ~(a >= b)), key, solution).status == "passed"


@pytest.mark.parametrize(
    ("decorator", "written"),
    [
        (treehood.vote, lambda less: lambda neighbors: less(neighbors.distances, 37.5)),
        (treehood.vote, lambda less: lambda neighbors: less(neighbors.rank, 45)),
        (treehood.pruner, lambda less: lambda tree: less(tree.rows, 75)),
        (treehood.distance, lambda less: lambda u, v: (~less(abs(u - v), 0.35)).sum(axis=-1)),
        (
            treehood.criterion,
            lambda less: (
                lambda counts: np.where(
                    less(counts.sum(axis=(-1, -2)), 150),
                    -np.inf,
                    treehood.component("criterion", "gini").score(counts),
                )
            ),
        ),
    ],
)
def test_thresholds_of_other_kinds_are_met_exactly(decorator, written):
    solution = decorator(name="mine")(written(np.less))
    faults = mark(written(np.less_equal), make_key(solution), solution).faults
    assert "against" in [fault.check for fault in faults]


def test_rounding_at_a_threshold_is_forgiven_but_a_wrong_comparison_is_not():
    @treehood.stopping_rule(task="classification")
    def mostly(node, *, share=0.56):
        return node.counts.max(axis=-1) / node.weight >= share

    def multiplied(compare):
        return lambda node, *, share=0.56: compare(node.counts.max(axis=-1), share * node.weight)

    assert 14 / 25 >= 0.56 and not 14 >= 0.56 * 25  # noqa: PT018
    key = make_key(mostly)
    assert mark(multiplied(np.greater_equal), key, mostly).status == "passed"
    assert mark(multiplied(np.greater), key, mostly).status == "failed"


def test_another_default_is_not_taken_for_rounding():
    solution = treehood.stopping_rule(name="stop")(lambda node, *, least=0.1: node.error < least)
    work = mark(lambda node, *, least=0.09: node.error < least, make_key(solution), solution)
    assert "Its least is 0.09" in work.text()


def largest(start=-np.inf):
    return lambda y, weights: np.where(weights > 0, y, start).max(axis=-1, initial=start)


@pytest.mark.parametrize(
    ("decorator", "right", "wrong"),
    [
        (treehood.tie_breaker, lambda tie: -tie.prior, lambda tie: -tie.prior.round(3)),
        (
            treehood.vote,
            lambda neighbors, *, radius=2.0: neighbors.distances <= radius,
            lambda neighbors, *, radius=2.0: neighbors.distances <= int(radius),
        ),
        (partial(treehood.leaf, task="regression"), largest(), largest(start=-999.0)),
    ],
)
def test_work_that_counts_on_round_or_small_numbers_fails(decorator, right, wrong):
    solution = decorator(name="mine")(right)
    assert mark(wrong, make_key(solution), solution).faults[0].check == "against"


def test_the_order_of_a_trees_branches_is_no_difference():
    one, other = "all\n|-- x = p -> a\n`-- x = q -> b", "all\n|-- x = q -> b\n`-- x = p -> a"
    assert same(one, other)
    assert not same(one, other.replace("q -> b", "q -> a"))


def notebook(*cells):
    cells = [{"cell_type": "code", "source": cell.splitlines(True)} for cell in cells]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "# Mine"}, *cells]})


def test_a_notebook_keeps_the_last_definition_of_each_part(tmp_path):
    part = "@treehood.vote()\ndef closer(neighbors, *, by=1):\n"
    part += "    return neighbors.distances * 0 - (by\n        != 0) * {}\n"
    (tmp_path / "hw.ipynb").write_text(
        notebook(
            "  import treehood\n  !echo it's indented",
            part.format(2),
            "%%time\n" + part.format(1),
            "other = closer.with_params(by=2)",
            "closer = 'a name used again'",
        )
    )
    [result] = check(tmp_path / "hw.ipynb").results
    assert result.name == "closer"
    assert "[-1]" in result.faults[0].problem  # and not the -2 of the first definition


def test_a_notebook_runs_as_in_ipython_and_in_its_own_folder(tmp_path):
    (tmp_path / "offset.txt").write_text("1")
    part = "@treehood.vote()\ndef closer(neighbors):\n    return {}\n"
    (tmp_path / "hw.ipynb").write_text(
        notebook(
            "%matplotlib inline\n%pip install treehood\n!echo one \\\n  two\nimport treehood",
            "%%writefile mine.py\ndef invert(x):\n    return 1 / x",
            "from mine import invert\n%time offset = int(open('offset.txt').read())\n"
            + part.format("invert(offset + neighbors.distances)"),
            "%%script false\n" + part.format("neighbors.distances"),
            "%%writefile draft.py\n" + part.format("neighbors.distances"),
        )
    )
    report = check(tmp_path / "hw.ipynb", against=SOLUTION["closer"])
    assert report, str(report)


def test_further_cases_are_other_ones_and_correct_work_passes_them(keys):
    for part, solution in SOLUTION.items():
        key = make_key(solution, draw=1)
        usual = keys[0][part].trials[0].questions
        assert [q.seed for q in key.trials[0].questions[: len(usual)]] == [q.seed for q in usual]
        assert len(key.trials[0].questions) > 1.2 * len(usual)
        for _, status, function in [right for right in RIGHT if right[0] == part]:
            assert mark(function, key, solution).status == status


def test_cases_frozen_by_the_first_release_mark_the_same(tmp_path):
    """The file holds a sample of the cases of the example solution, and of some built-ins."""
    packed = Path(__file__).with_name("cases-0.1.0.json.gz").read_bytes()
    (tmp_path / "cases.json").write_bytes(gzip.decompress(packed))
    with warnings.catch_warnings(action="ignore"):  # that the version differs
        released = {key.name: key for key in load_keys(str(tmp_path / "cases.json"))}
    for key in released.values():
        work = SOLUTION.get(key.name) or treehood.component(key.kind, key.name)
        verdict = Contract(*prepare(work, key)).verdict("against")
        assert verdict.status == "passed", f"{key.name}: {verdict.fault}"
    for part, words, function in {wrong[0]: wrong for wrong in reversed(WRONG[3:])}.values():
        assert words in mark(function, released[part], SOLUTION[part]).text()


def test_files_are_marked_alike_from_the_solution_and_from_frozen_cases(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    solution = (ASSIGNMENT / "solution.py").read_text()
    head, *parts = solution.split("\n\n\n")
    work = {
        "ada/hw.py": "from helpers import bits\n" + solution.replace("np.log2", "bits"),
        "ada/helpers.py": "from numpy import log2 as bits",
        "bob/hw.py": solution.replace("return -(p", "from helpers import np\n    return -(p"),
        "bob/helpers.py": "class np:\n    from numpy import log as log2, where",
        "cyd/hw.py": solution.replace("return node.rows < rows", "import os; os._exit(0)"),
        "dee/hw.ipynb": notebook(
            f"%matplotlib inline\n!echo hello\n{head}",
            parts[0].replace("log2", "log"),
            "raise ValueError('trying things out')",
            *parts[:4],
            parts[4].replace("return", "retrun"),
            "from treehood_lab.testing import check\ncheck('dee/hw.ipynb')",
        ),
    }
    for path, text in work.items():
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_text(text)
    files = [path for path in work if "hw" in path]
    assert check(ASSIGNMENT / "solution.py", freeze="cases.json")
    report = check(*files, against="cases.json")
    wrong = {(r.file[:3], r.name): r.status for r in report.results if r.faults}
    assert len(report.results) == 20
    assert wrong == {
        ("bob", "entropy"): "failed",
        ("cyd", "too_few"): "crashed",
        ("dee", "closer"): "missing",
    }
    assert "Code cell 8 failed: SyntaxError" in str(report)
    assert check(files[1], against=ASSIGNMENT / "solution.py").results == report.results[5:10]
    assert not any(words in Path("cases.json").read_text() for words in ("np.", "return", "log2"))
    assert not list(Path().glob("*/__pycache__"))


@pytest.mark.parametrize("log", ["np.log2(np.where(p > 0, p, 1))).sum(axis=1)", "0 * p).sum() + 1"])
def test_trace_takes_what_the_engine_takes(log, command):
    source = f"import numpy as np, treehood\n@treehood.impurity()\ndef mine(p): return -(p * {log}"
    Path("hw.py").write_text(source)
    status, out, _ = command("trace playtennis --plugin hw.py --criterion mine")
    assert status == 0
    assert ("0.2467" in out) == ("log2" in log)
