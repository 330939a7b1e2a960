"""Each promise is checked by solving the problem again, in plain Python, from its tables."""

import csv
import math
import re
import shutil
import subprocess
from collections import Counter
from functools import cache
from itertools import pairwise

import pytest

import treehood
import treehood_lab as lab

IMPURITIES = {
    "entropy": lambda shares: -sum(p * math.log2(p) for p in shares),
    "gini": lambda shares: 1 - sum(p * p for p in shares),
    "error": lambda shares: 1 - max(shares),
}
slow = pytest.mark.slow


def rows_of(table):
    return tuple(zip(*table.values(), strict=True))


def flat(sheet):
    return " ".join(str(sheet).split())


def labels_of(rows):
    return Counter(row[-1] for row in rows)


def list_splits(rows, column):
    """Each split of a column, as a function that gives a row's branch."""
    values = sorted({row[column] for row in rows})
    if isinstance(values[0], str):
        return [lambda row: row[column]] * (len(values) > 1)
    return [lambda row, t=(a + b) / 2: row[column] > t for a, b in pairwise(values)]


def divide(rows, split):
    return {
        key: tuple(row for row in rows if split(row) == key) for key in sorted({*map(split, rows)})
    }


def grow(rows, criterion, margins):
    """A tree as (majority, split, children). It notes by how much each choice was won."""

    def impurity(some):
        return IMPURITIES[criterion]([n / len(some) for n in labels_of(some).values()])

    def gain(split):
        after = sum(len(part) * impurity(part) for part in divide(rows, split).values())
        return round(impurity(rows) - after / len(rows), 9)

    def choose(splits):
        ranked = sorted(splits, key=gain, reverse=True)
        gains = list(map(gain, ranked))
        margins.extend(gains[0] - other for other in gains[1:])
        return ranked[0]

    (majority, most), *others = labels_of(rows).most_common()
    if not others:
        return majority, None, {}
    columns = [list_splits(rows, column) for column in range(len(rows[0]) - 1)]
    split = choose([choose(splits) for splits in columns if splits])
    children = {key: grow(part, criterion, margins) for key, part in divide(rows, split).items()}
    return majority if most > others[0][1] else None, split, children


def classify(tree, row, removed=()):
    while tree[1] and not any(tree is node for node in removed):
        tree = tree[2][tree[1](row)]
    return tree[0]


def list_inner(tree, removed=()):
    """The nodes that split, level by level."""
    found = [tree]
    for node in found:
        found += [] if any(node is one for one in removed) else node[2].values()
    return [node for node in found if node[1] and not any(node is one for one in removed)]


def count_leaves(tree):
    return sum(map(count_leaves, tree[2].values())) or 1


@cache
def count_fewest_leaves(rows):
    if len(labels_of(rows)) == 1:
        return 1
    splits = (one for column in range(len(rows[0]) - 1) for one in list_splits(rows, column))
    return min(sum(map(count_fewest_leaves, divide(rows, one).values())) for one in splits)


@pytest.mark.parametrize(
    ("count", "options"),
    [
        pytest.param(20, {}, marks=slow),
        (8, {"ties": True}),
        (5, {"numeric": True, "criterion": "gini"}),
        (5, {"criterion": "error"}),
        pytest.param(10, {"teach": "greedy"}, marks=slow),
        pytest.param(4, {"teach": "greedy", "numeric": True}, marks=slow),
        pytest.param(4, {"teach": "greedy", "ties": True, "criterion": "error"}, marks=slow),
    ],
)
def test_a_tree_problem_keeps_its_promises(count, options):
    for seed in range(count):
        [task] = lab.exercise("tree", seed=seed, **options)
        rows, margins, answer = rows_of(task.tables["training"]), [], flat(task.answer)
        tree = grow(rows, options.get("criterion", "entropy"), margins)
        assert 8 <= len(rows) <= 10
        assert 2 <= len(list_inner(tree)) <= 5
        assert all(margin >= 0.03 for margin in margins if margin)
        assert (0 in margins) == ("Tie" in answer) == ("ties" in options)
        assert ("furthest left" in flat(task)) == ("ties" in options)
        assert answer.count("Leaf ") == count_leaves(tree)
        asked = re.findall(r" \([ab]\) (.*?)[;.]", flat(task))
        values = [[pair.split(" = ")[1] for pair in one.split(", ")] for one in asked]
        new_rows = [[int(one) if one.isdigit() else one for one in row] for row in values]
        assert len(new_rows) == 2
        assert re.findall(r"Answer: (\w+)", answer) == [classify(tree, row) for row in new_rows]
        if "teach" in options:
            fewest = count_fewest_leaves(rows)
            assert fewest < count_leaves(tree)
            assert (
                f"It has {fewest} leaves, against the greedy tree's {count_leaves(tree)}" in answer
            )


@slow
@pytest.mark.parametrize(
    ("count", "options"),
    [(12, {}), (10, {"teach": "pruning"}), (4, {"ties": True}), (4, {"numeric": True})],
)
def test_a_pruning_problem_keeps_its_promises(count, options):
    for seed in range(count):
        [task] = lab.exercise("pruning", seed=seed, **options)
        tables = {role: rows_of(table) for role, table in task.tables.items()}
        tree, removed, has_tie = grow(tables["training"], "entropy", []), [], False

        def count_mistakes(role, removed, tree=tree, tables=tables):
            return sum(classify(tree, row, removed) != row[-1] for row in tables[role])

        assert 3 <= len(list_inner(tree)) <= 5
        assert all(node[0] is not None for node in list_inner(tree))
        starts, listed = [], []
        while True:
            starts.append(count_mistakes("validation", removed))
            inner = list_inner(tree, removed)
            after = [count_mistakes("validation", [*removed, node]) for node in inner]
            listed += after
            if min(after) >= starts[-1]:
                break
            has_tie |= after.count(min(after)) > 1
            removed.append(inner[after.index(min(after))])
        answer = flat(task.answer)
        assert removed
        assert min(after) > starts[-1]
        assert has_tie == ("Tie" in answer) == ("ties" in options)
        assert list(map(int, re.findall(r"starts with (\d+)", answer))) == starts
        in_tables = re.findall(r"  (\d+)(?:  V.*)?$", str(task.answer), re.M)
        assert list(map(int, in_tables)) == listed
        assert f"training rows it makes {count_mistakes('training', removed)} mistake" in answer
        if "teach" in options:
            full, pruned = count_mistakes("test", []), count_mistakes("test", removed)
            assert pruned < full
            assert re.search(rf"full tree makes {full} .* the pruned tree {pruned} mis", answer)


@pytest.mark.parametrize(
    ("count", "options"),
    [
        (20, {}),
        (10, {"ties": True, "distance": "manhattan"}),
        pytest.param(20, {"teach": "k"}, marks=slow),
        pytest.param(12, {"teach": "scaling"}, marks=slow),
    ],
)
def test_a_knn_problem_keeps_its_promises(count, options):
    for seed in range(count):
        [task] = lab.exercise("knn", seed=seed, **options)
        rows, problem = rows_of(task.tables["training"]), flat(task)
        query = list(map(int, re.search(r"has \w+ = (\d+), \w+ = (\d+)", problem).groups()))
        ks = list(map(int, re.findall(r"\d", re.search(r"answer, for (.*?)\?", problem)[1])))
        ranges = [max(row[at] for row in rows) - min(row[at] for row in rows) for at in (0, 1)]
        answers, has_tie = [], False
        for units in [(1, 1), ranges] if options.get("teach") == "scaling" else [(1, 1)]:
            steps = [[abs(row[at] - query[at]) / units[at] for at in (0, 1)] for row in rows]
            far = [sum(one) if "distance" in options else math.hypot(*one) for one in steps]
            distances, labels = zip(
                *sorted(zip(far, (row[-1] for row in rows), strict=True)), strict=True
            )
            assert len({round(one, 2) for one in distances}) == len(rows) == 7
            assert all(f"= {one:.4f}" in flat(task.answer) for one in distances)
            for k in ks:
                assert distances[k] >= 1.0999 * distances[k - 1]
                [(label, votes)] = Counter(labels[:k]).most_common(1)  # the nearest, on a tie
                has_tie |= 2 * votes == k
                answers.append(label)
        assert re.findall(r"Answer: (\w+)", flat(task.answer)) == answers
        assert has_tie == ("votes tie" in problem) == ("ties" in options)
        if "teach" in options:
            assert len(answers) == (3 if options["teach"] == "k" else 2)
            assert all(one != other for one, other in pairwise(answers))


def test_each_student_has_their_own_and_a_seed_gives_them_again():
    tasks = lab.exercise("knn", seed=5, count=30)
    assert len({frozenset(rows_of(task.tables["training"])) for task in tasks}) == 30
    assert list(map(str, lab.exercise("knn", seed=5, count=2))) == list(map(str, tasks[:2]))


def test_a_fresh_seed_is_stated_in_the_answer_alone():
    [task], [other] = lab.exercise("knn"), lab.exercise("knn")
    assert task.seed != other.seed
    assert f"treehood exercise knn --seed {task.seed}" in flat(task.answer)
    assert str(task.seed) not in str(task)
    assert str(lab.exercise("knn", seed=task.seed)[0]) == str(task)


def test_an_earlier_set_is_added_to_but_never_replaced(tmp_path):
    def read():
        return {path: path.read_bytes() for path in tmp_path.glob("*/*")}

    lab.exercise("knn", seed=1, count=2, output=tmp_path)
    first = read()
    for format in "text", "markdown":  # the second shares only its tables' names
        with pytest.raises(treehood.SettingError, match="another set of problems"):
            lab.exercise("knn", seed=2, count=3, output=tmp_path, format=format)
    assert read() == first
    lab.exercise("knn", seed=1, count=3, output=tmp_path)
    assert first.items() < read().items()


def test_the_answers_are_saved_apart_and_the_table_gives_the_same_tree(tmp_path):
    task, _ = lab.exercise("tree", seed=3, count=2, format="markdown", output=tmp_path / "week")
    names = sorted(path.relative_to(tmp_path / "week").as_posix() for path in tmp_path.rglob("*.*"))
    assert names == [
        *("answers/tree-01.md", "answers/tree-02.md", "problems/tree-01.csv"),
        *("problems/tree-01.md", "problems/tree-02.csv", "problems/tree-02.md"),
    ]
    table = tmp_path / "week/problems/tree-01.csv"
    assert list(csv.DictReader(table.read_text().splitlines())) == task.rows()
    assert str(lab.fit(table, estimate=False).model) in (tmp_path / "week" / names[0]).read_text()
    assert "Answer" not in table.with_suffix(".md").read_text()


@slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize(
    ("kind", "options"),
    [("tree", {"numeric": True}), ("pruning", {"teach": "pruning"}), ("knn", {"teach": "scaling"})],
)
def test_the_latex_compiles_and_fits_its_pages(kind, options, tmp_path):
    lab.exercise(kind, seed=1, format="latex", output=tmp_path, **options)
    sheets = list(tmp_path.rglob("*.tex"))
    assert len(sheets) == 2
    for sheet in sheets:
        line = ["pdflatex", "-interaction=nonstopmode", sheet.name]
        done = subprocess.run(line, cwd=sheet.parent, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout
        assert "Overfull" not in done.stdout


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("forest", {}, "is 'tree', 'pruning' or 'knn', not 'forest'"),
        ("tree", {"teach": "k"}, "can teach is 'greedy', not 'k'"),
        ("tree", {"distance": "manhattan"}, "no use for --distance"),
        ("tree", {"teach": "greedy", "criterion": "error"}, "Add --ties"),
        ("knn", {"numeric": True}, "no use for --numeric"),
        ("knn", {"count": 5000}, "from 1 to 1,000"),
        ("knn", {"seed": -1}, "0 or more"),
        ("knn", {"format": "pdf"}, "text, markdown or latex"),
        ("knn", {"output": __file__}, "Cannot make the folder"),
    ],
)
def test_what_cannot_be_set_is_refused(kind, options, message):
    with pytest.raises(treehood.SettingError, match=message):
        lab.exercise(kind, **options)
