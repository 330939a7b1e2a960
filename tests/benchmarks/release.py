"""This code beside release 0.1, which needs an environment of its own.

git worktree add ../release 3a843dc && python -m venv old && old/bin/pip install ../release
RELEASE_PYTHON=old/bin/python python -m tests.benchmarks release

Start-up depends on what else is installed. To time it too, set FRESH_PYTHON to the Python of an
environment that is like the release's, but holds this code.
"""

import csv
import os
import pickle
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.datasets import load_iris, make_regression

from tests.benchmarks.accuracy import DATA
from tests.benchmarks.harness import Row, timed_in_turn
from tests.benchmarks.trees import synthetic

WITHIN_A_TENTH = 0.91
"""The least ratio of any case: nothing may take a tenth longer than it did."""
VOTE = DATA / "uci" / "vote.csv"

# Each side is a process that runs the line that it is sent, and answers with the time and result.
WORKER = """
import gc, os, pickle, sys, time, warnings, zlib
import numpy as np, treehood
from treehood import *
warnings.simplefilter("ignore")
T = {name: pickle.load(open(name, "rb")) for name in os.listdir() if "." not in name}
file = f"{os.getpid()}.json" + ".gz" * hasattr(treehood, "Model")

def digest(found):
    if isinstance(found, np.ndarray):
        return zlib.crc32(found.tobytes())
    trees = getattr(found, "trees_", None) or [found.tree_]
    return digest(np.concatenate([np.r_[tree.rows, tree.n_children] for tree in trees]))

for line in sys.stdin:
    gc.collect()
    start = time.process_time()
    exec(line)
    print(time.process_time() - start, digest(found), flush=True)
"""

KNN = "KNNClassifier().fit(*T[{0!r}]).predict(T[{0!r}][0][:2000] + 0.1)"
CASES = [
    ("full tree, 200,000 x 20, Gini", "TreeClassifier('gini').fit(*T['two'])", None),
    ("its predict", "model.predict(T['two'][0])", None),
    ("the same tree by entropy", "TreeClassifier().fit(*T['two'])", None),
    ("regression tree, 200,000 x 20", "TreeRegressor().fit(*T['numbers'])", 1.6),
    ("100,000 x 20, 10 classes, Gini", "TreeClassifier('gini').fit(*T['ten'])", 1.6),
    ("the same by entropy", "TreeClassifier().fit(*T['ten'])", 1.6),
    ("20 trees on 50,000 x 20", "ForestClassifier('gini', n_trees=20).fit(*T['less'])", 1.5),
    ("their predict", "model.predict(T['less'][0])", 1.5),
    ("50,000 x 20 categories", "TreeClassifier().fit(*T['words'])", None),
    ("the same by subsets", "TreeClassifier(categorical_split='subset').fit(*T['words'])", None),
    ("iris, 200 fits", "[TreeClassifier().fit(*T['iris']) for _ in range(200)][0]", None),
    ("forest of 100 on iris", "ForestClassifier('gini').fit(*T['iris'])", None),
    ("3,000 levels deep", "TreeClassifier().fit(*T['deep'])", None),
    ("vote, 20 fits", "[TreeClassifier().fit(*T['vote']) for _ in range(20)][0]", None),
    ("kNN on iris, 50 fits and predicts", f"[{KNN.format('iris')} for _ in range(50)][0]", None),
    ("kNN, 50,000 x 32, 2,000 queries", KNN.format("narrow"), None),
    ("kNN, 50,000 x 128, 2,000 queries", KNN.format("wide"), None),
]

STARTS = {
    "import treehood": ["-c", "import treehood"],
    "treehood fit, 200 x 8": ["-m", "treehood_lab", "fit", "hw.csv", "-o", "tree.json"],
    "treehood predict": ["-m", "treehood_lab", "predict", "tree.json", "hw.csv"],
    "load and predict in Python": [
        "-c",
        "import treehood; treehood.load('tree.json').predict([[0] * 8])",
    ],
    "read a table and fit a kNN": [
        "-c",
        "from treehood import KNNClassifier, read_table\n"
        "KNNClassifier().fit(*read_table('hw.csv').split_target())",
    ],
}


def write_tables(folder):
    (X, y), rng = synthetic(50_000), np.random.default_rng(0)
    words = np.array(list("abcdefgh"))[np.digitize(X, np.arange(-3, 4))]
    tables = {
        "two": synthetic(),
        "less": (X, y),
        "ten": synthetic(100_000, 10),
        "numbers": make_regression(200_000, 20, noise=20, random_state=0),
        "words": ({f"c{n}": column for n, column in enumerate(words.T)}, y),
        "iris": load_iris(return_X_y=True),
        "deep": (np.arange(3000.0)[:, None], np.arange(3000) % 2),
        "narrow": (rng.normal(size=(50_000, 32)), y),
        "wide": (rng.normal(size=(50_000, 128)), y),
    }
    if VOTE.exists():
        *columns, labels = zip(*csv.reader(VOTE.read_text().splitlines()), strict=True)
        tables["vote"] = {name: cells for name, *cells in columns}, list(labels[1:])
    for name, table in tables.items():
        Path(folder, name).write_bytes(pickle.dumps(table))


def race(sides, work, line, target, rounds=4):
    """The first round only warms up. Short work goes on for ten seconds, to outlast a busy host."""
    answers, start = [], time.perf_counter()
    while len(answers) < 2 * rounds or time.perf_counter() < start + 10:
        for side in sides:
            print(line, file=side.stdin, flush=True)
            answers.append(side.stdout.readline().split())
    before, now = (min(float(seconds) for seconds, _ in answers[first::2]) for first in (2, 3))
    same = answers[-1][1] == answers[-2][1]
    return Row(
        work,
        "release 0.1",
        before / now,
        target or WITHIN_A_TENTH,
        same,
        f"{now:.3f} s and {before:.3f} s",
    )


def race_starts(pythons, folder):
    """Whole runs of a new process, by the wall clock. Each side has a folder of its own."""
    X, y = synthetic(200)
    homes = [Path(folder, f"home.{side}") for side in range(2)]
    for home in homes:
        home.mkdir()
        header = ",".join([*"abcdefgh", "y"])
        np.savetxt(home / "hw.csv", np.c_[X[:, :8], y], "%.3g", ",", header=header, comments="")
    for work, arguments in STARTS.items():
        runs = [
            partial(subprocess.run, [python, *arguments], cwd=home, capture_output=True, check=True)
            for python, home in zip(pythons, homes, strict=True)
        ]
        (before, _), (now, _) = timed_in_turn(*runs, repeats=25, clock=time.perf_counter)
        yield Row(
            work,
            "release 0.1",
            before / now,
            WITHIN_A_TENTH,
            note=f"{now:.3f} s and {before:.3f} s",
        )


def run():
    if "RELEASE_PYTHON" not in os.environ:
        print("release: skipped, since it needs RELEASE_PYTHON", file=sys.stderr)
        return
    with tempfile.TemporaryDirectory() as folder:
        write_tables(folder)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": folder}
        pythons = os.path.abspath(os.environ["RELEASE_PYTHON"]), sys.executable
        old, new = sides = [subprocess.Popen([one, "-c", WORKER], **pipes) for one in pythons]
        with old, new:
            for work, call, target in CASES:
                if "vote" in call and not VOTE.exists():
                    continue
                kept = "found" if "predict" in call else "found = model"
                yield race(sides, work, f"{kept} = {call}", target)

            forest = "found = ForestClassifier('gini').fit(*T['less']); found.save(file)"
            for side in sides:
                print(forest, file=side.stdin, flush=True)
                side.stdout.readline()
            yield race(sides, "loading 100 trees, from .json.gz", "found = load(file)", 2, 3)
            before, now = (next(Path(folder).glob(f"{s.pid}.*")).stat().st_size for s in sides)
            note = f"{now / 1e6:.1f} MB and {before / 1e6:.1f} MB"
            yield Row(
                "the size of that file", "release 0.1's", now / before, 0.25, True, note, True
            )
        if "FRESH_PYTHON" in os.environ:
            yield from race_starts(
                [pythons[0], os.path.abspath(os.environ["FRESH_PYTHON"])], folder
            )
